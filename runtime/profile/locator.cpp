#include "runtime/profile/locator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/code/program.hpp"
#include "runtime/debug/own_source.hpp"
#include "vm/body/probes.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

const runtime::Program& program_of(const Recording::Build& build) {
  return *runtime::Program::of(build.module.value());
}

bool is_in_function(const vm::Module& module, u32 function, u32 offset) {
  const ByteView body = module.functions[function].body;
  const std::ptrdiff_t start = body.data() - module.bytes.data();
  return !body.empty() && offset >= start && offset < start + std::ssize(body);
}

/// Leaves `instructions` in all. There are more only where an execution ran into its limit, which cut off its last
/// charge. That was most likely where most was spent, so the largest parts give way.
void fit_to_total(std::vector<Locator::Part>& parts, u64 instructions, u32 place_of_rest) {
  u64 sum = 0;
  for (const Locator::Part& part : parts) sum += part.instructions;
  if (sum < instructions) parts.push_back({place_of_rest, instructions - sum});
  while (sum > instructions) {
    u64& largest = std::ranges::max_element(parts, {}, &Locator::Part::instructions)->instructions;
    const u64 cut = std::min(largest, sum - instructions);
    largest -= cut;
    sum -= cut;
  }
  std::erase_if(parts, [](const Locator::Part& part) { return part.instructions == 0; });
}

}  // namespace

Locator::Locator(const Recording& recording, std::string source_root, bool uses_lines)
    : frames(recording.frames),
      lines{{.kind = Line::Kind::unknown}},
      recording_(recording),
      source_root_(std::move(source_root)),
      uses_lines_(uses_lines) {
  for (const Recording::Build& build : recording.builds) {
    if (build.has_counts) static_cast<void>(program_of(build).source_map(source_root_));
  }
  for (u32 frame = 0; frame < frames.size(); ++frame) {
    if (frames[frame].kind == Frame::Kind::function)
      frames_by_name_.try_emplace({frames[frame].program, frames[frame].name}, frame);
  }
}

u32 Locator::frame_named(u32 program, const std::string& name) {
  const auto [found, is_new] = frames_by_name_.try_emplace({program, name}, frames.size());
  if (is_new) frames.push_back({.name = name, .kind = Frame::Kind::inlined, .program = program});
  return found->second;
}

u32 Locator::file(const runtime::SourceFile& source) {
  if (const auto known = files_by_source_.find(&source); known != files_by_source_.end()) return known->second;
  const auto [found, is_new] = files_by_path_.try_emplace(source.path, files.size());
  if (is_new) {
    files.push_back({source.path, source.label, source.is_own});
    // Two modules can each have a src/lib.rs.
    const auto [namesake, is_unique] = files_by_label_.try_emplace(source.label, found->second);
    if (!is_unique) {
      for (const u32 each : {namesake->second, found->second}) files[each].label = printable(files[each].path);
    }
  }
  files[found->second].versions.push_back(source);
  files_by_source_.emplace(&source, found->second);
  return found->second;
}

u32 Locator::line(const runtime::SourceFile* source, u32 number, u32 frame) {
  if (source == nullptr || number == 0) return Line::kUnknown;
  const auto [found, is_new] = lines_by_file_and_number_.try_emplace({file(*source), number}, lines.size());
  if (is_new) lines.push_back({.file = found->first.first, .number = number, .frame = frame});
  if (frames[frame].line == kNone) frames[frame].line = found->second;
  if (frames[frame].own_line == kNone && files[found->first.first].is_own) frames[frame].own_line = found->second;
  return found->second;
}

u32 Locator::place(u32 outer, u32 frame, u32 line) {
  const auto [found, is_new] = places_by_content_.try_emplace({outer, frame, line}, places.size());
  if (is_new) places.push_back({outer, frame, line});
  return found->second;
}

/// `frame` is that of the module's function which the offset lies in. `end` is as for SourceMap::frames_at.
u32 Locator::place_at(u32 build, u32 frame, u32 offset, u64* end) {
  const runtime::SourceMap* map = program_of(recording_.builds[build]).source_map(source_root_);
  if (map == nullptr) return place(kNone, frame, Line::kUnknown);
  const u32 program = recording_.builds[build].program;
  const std::vector<runtime::SourceFrame> sources = map->frames_at(offset, end);

  // Neighbouring instructions share most of their way, so only the rest of it is looked up.
  const auto is_same = [](const runtime::SourceFrame& one, const runtime::SourceFrame& other) {
    return one.file == other.file && one.line == other.line &&
           one.inlined_function.data() == other.inlined_function.data();
  };
  if (!latest_way_.empty() && places[latest_way_[0].place].frame != frame) latest_way_.clear();
  const auto differing = std::ranges::mismatch(latest_way_, sources, is_same, &Step::source);
  latest_way_.erase(differing.in1, latest_way_.end());
  for (const runtime::SourceFrame& source : std::span(differing.in2, sources.end())) {
    const u32 outer = latest_way_.empty() ? kNone : latest_way_.back().place;
    if (outer != kNone) {
      const auto [found, is_new] = inlined_frames_.try_emplace({program, source.inlined_function});
      if (is_new) found->second = frame_named(program, printable(source.inlined_function));
      frame = found->second;
    }
    latest_way_.push_back({source, place(outer, frame, line(source.file, source.line, frame))});
  }
  return latest_way_.back().place;
}

u32 Locator::frame_of(u32 build, u32 function) {
  const u32 program = recording_.builds[build].program;
  const u32 frame = recording_.programs[program].function_frames[function];
  return frame != 0 ? frame
                    : frame_named(program, printable(program_of(recording_.builds[build]).frame_name(function)));
}

const std::vector<Locator::Probe>& Locator::probes(u32 build, u32 function) {
  const auto [found, is_new] = probes_by_build_and_function_.try_emplace({build, function});
  if (!is_new) return found->second;
  const runtime::Program& code = program_of(recording_.builds[build]);
  const u32 frame = frame_of(build, function);
  for (const vm::Probe& probe :
       vm::probes_of(code.module(), code.code->costs(), function, code.code->options().watched.allocations)) {
    Probe& located = found->second.emplace_back(Probe{probe.counts_length, {}, probe.bytes_each});
    if (probe.bytes_each != 0) located.place = place_at(build, frame, probe.offset);
    located.instructions.reserve(probe.instructions.size());
    u32 place = 0;
    u64 end_of_place = 0;
    for (const auto [offset, price] : probe.instructions) {
      if (offset >= end_of_place) place = place_at(build, frame, offset, &end_of_place);
      located.instructions.push_back({offset, price, place});
    }
  }
  return found->second;
}

std::vector<Locator::Part> Locator::parts(const Recording::Stack& stack, std::span<const Recording::Count> counts,
                                          u64 instructions) {
  std::vector<Part> parts;
  if (uses_lines_ && !counts.empty()) {
    const std::vector<Probe>& known = probes(stack.build, stack.function);
    for (const auto [probe, count] : counts) {
      for (const Probe::Instruction& instruction : known.at(probe).instructions) {
        sums_by_place_.add(instruction.place, count * instruction.price);
      }
    }
    sums_by_place_.drain([&](u32 place, u64 sum) { parts.push_back({place, sum}); });
  }
  fit_to_total(parts, instructions, place_of(stack));
  return parts;
}

u32 Locator::evaluated_place(const Recording::Stack& stack) {
  const runtime::Program& code = program_of(recording_.builds[stack.build]);
  const runtime::EvaluatedPlace found = code.language().place_of(stack.function);
  frames[stack.frame].embedded_line = found.embedded.line;
  if (!uses_lines_ || !code.options.profile_lines) return place(kNone, stack.frame, Line::kUnknown);
  u32 number = 0;
  if (found.original != nullptr) {
    const auto [text, is_new] = originals_.try_emplace(found.original);
    if (is_new) text->second = runtime::read_own_source(*found.original, source_root_).text;
    number = code.language().line_in_original(stack.function, text->second);
  }
  return place(kNone, stack.frame,
               number != 0 ? line(found.original, number, stack.frame)
                           : line(found.embedded.file, found.embedded.line, stack.frame));
}

u32 Locator::place_of(const Recording::Stack& stack) {
  if (!vm::Evaluator::is_evaluated(stack.function)) return place(kNone, stack.frame, Line::kUnknown);
  const auto [found, is_new] = evaluated_places_.try_emplace({stack.build, stack.function});
  if (is_new) found->second = evaluated_place(stack);
  return found->second;
}

u32 Locator::call_place(const Recording::Stack& stack) {
  const Recording::Stack& caller = recording_.stacks[stack.parent];
  if (frames[caller.frame].kind != Frame::Kind::function || vm::Evaluator::is_evaluated(caller.function))
    return place_of(caller);
  return call_place(caller.build, caller.function, stack.call_offset);
}

u32 Locator::call_place(u32 build, u32 caller, u32 offset) {
  const u32 frame = frame_of(build, caller);
  // After a tail call, the offset is in a function that is no longer on the stack.
  if (!uses_lines_ || !is_in_function(program_of(recording_.builds[build]).module(), caller, offset))
    return place(kNone, frame, Line::kUnknown);
  const auto [found, is_new] = call_places_by_build_and_offset_.try_emplace({build, offset});
  if (is_new) found->second = place_at(build, frame, offset);
  return found->second;
}

std::vector<std::string> Locator::warnings() const {
  std::vector<std::string> sentences;
  for (const Recording::Build& build : recording_.builds) {
    // A module whose debug information is too large may have been compiled without probes.
    if (!build.module || !build.module->options().profile_lines || !recording_.programs[build.program].has_run())
      continue;
    const runtime::SourceMap* map = program_of(build).source_map(source_root_);
    const std::string warning = map != nullptr ? map->warning().value_or("") : program_of(build).why_no_debug_file();
    if (!warning.empty()) {
      sentences.push_back(fmt::format("{}: {}; code without lines is profiled by function",
                                      recording_.programs[build.program].label(), printable(warning)));
    }
  }
  for (const Program& program : recording_.programs) {
    const runtime::Program* code = program.module ? runtime::Program::of(*program.module).get() : nullptr;
    const vm::Evaluator* evaluator = code != nullptr ? code->code->options().watched.evaluator.get() : nullptr;
    if (evaluator == nullptr || program.function_frames[evaluator->function] == 0) continue;
    sentences.push_back(
        fmt::format("{}: some functions of JavaScript have no name, since what the heap says of them is not in the "
                    "module's text, as after `eval`. They are shown as the interpreter's function of Wasm, {}",
                    program.label(), frames[program.function_frames[evaluator->function]].name));
  }
  return sentences;
}

}  // namespace tally::profile
