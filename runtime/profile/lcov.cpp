// Coverage of the user's own files, as an lcov tracefile.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "runtime/code/program.hpp"
#include "runtime/debug/own_source.hpp"
#include "runtime/profile/locator.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

/// Every copy of a line or function counts for itself, and the copies are added up. A compiler makes a copy for each
/// place where it inlines a function, and for each set of types that a generic one is used with.
class Coverage {
 public:
  Coverage(const Recording& recording, const std::string& source_root)
      : recording_(recording), source_root_(source_root), locator_(recording, source_root) {
    for (const Recording::Stack& stack : recording.stacks) {
      if (stack.counts.empty()) continue;
      std::vector<u64>& sums = counts_[{stack.build, stack.function}];
      sums.resize(std::max<std::size_t>(sums.size(), stack.counts.back().probe + 1));
      for (const auto [probe, count] : stack.counts) sums[probe] += count;
    }
    for (u32 build = 0; build < recording.builds.size(); ++build) {
      if (!recording.builds[build].has_counts) continue;
      const ModuleInfo& info = recording.builds[build].module.value().info();
      for (u32 defined = 0; defined < info.functions; ++defined) add_function(build, info.imports.size() + defined);
    }
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> warnings = locator_.warnings();
    for (const Recording::Build& build : recording_.builds) {
      if (!build.module ||
          (build.has_counts && runtime::Program::of(*build.module)->source_map(source_root_) != nullptr))
        continue;
      warnings.push_back(fmt::format("the coverage leaves out {}, whose module has no debug information (DWARF)",
                                     recording_.programs[build.program].label()));
    }
    if (recording_.later_build != kNone)
      warnings.push_back(fmt::format("the coverage has only the first {} modules", recording_.programs.size() - 1));
    if (files_.empty())
      warnings.emplace_back("the coverage is empty, as no code ran that has lines in files of your own");
    return warnings;
  }

  void write(std::ostream& out) const {
    for (const auto& [path, file] : files_) {
      out << "TN:\nSF:" << path << '\n';
      write_functions(out, file);
      for (const auto& [number, count] : file.lines) out << fmt::format("DA:{},{}\n", number, count);
      const auto hit = std::ranges::count_if(file.lines, [](const auto& line) { return line.second != 0; });
      out << fmt::format("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(), hit);
    }
  }

 private:
  /// Where a function is said to begin: the least of all that its copies offer.
  struct Start {
    bool never_ran = true;
    bool is_inlined = true;
    u32 line = kNone;

    auto operator<=>(const Start&) const = default;
  };
  struct Function {
    Start start;
    u64 calls = 0;
  };
  struct CoveredFile {
    std::map<u32, u64> lines;
    std::map<std::string, Function> functions;
  };
  /// The most runs of any instruction of a place, and of any that was inlined there.
  struct Runs {
    u64 direct = 0;
    u64 inlined = 0;
  };
  /// One copy of a function.
  struct Copy {
    u32 first_place = 0;
    /// The runs of its first instruction that ran.
    u64 calls = 0;
  };

  [[nodiscard]] bool is_own(const Place& place) const {
    return place.line != Line::kUnknown && locator_.files[locator_.lines[place.line].file].is_own;
  }

  /// A build in a container, or with remapped prefixes, names paths that do not exist here.
  [[nodiscard]] std::string present_path(const File& file) const {
    std::error_code ignored;
    if (std::filesystem::exists(file.path, ignored)) return file.path;
    const runtime::OwnSource found =
        runtime::read_own_source(file.versions.front(), source_root_, runtime::Tie::not_needed);
    return found.path.empty() ? file.path : found.path;
  }

  CoveredFile& file_of(const Line& line) {
    const auto [found, is_new] = files_by_position_.try_emplace(line.file);
    if (is_new) {
      // The format has no escapes, so a line break in a path would begin a record of its own.
      const std::filesystem::path path(printable(present_path(locator_.files[line.file])));
      found->second = &files_[path.lexically_normal().string()];
    }
    return *found->second;
  }

  /// Calls `visit` with the place and the runs of each instruction, in the order of the code.
  template <typename Visit>
  void each_instruction(u32 build, u32 function, Visit visit) {
    const auto& interruptions = recording_.builds[build].interruptions;
    const std::vector<Locator::Probe>& probes = locator_.probes(build, function);
    std::vector<u64>& counts = counts_[{build, function}];
    counts.resize(probes.size());
    for (std::size_t probe = 0; probe < probes.size(); ++probe) {
      if (probes[probe].counts_length) continue;
      u64 runs = counts[probe];
      for (const Locator::Probe::Instruction& instruction : probes[probe].instructions) {
        visit(instruction.place, runs);
        // A segment is counted as it begins, and a trap can keep the rest of it from running.
        const auto interrupted = interruptions.find({function, instruction.offset});
        if (interrupted != interruptions.end()) runs -= std::min(runs, interrupted->second);
      }
    }
  }

  /// Adds one of the module's functions, with all that was inlined into it. Each instruction reports its runs to its
  /// own place and to the places that it was inlined at. A place then counts as often as its most frequent instruction.
  void add_function(u32 build, u32 function) {
    std::unordered_map<u32, Runs> runs_by_place;
    // By the place that it was inlined at, and its frame.
    std::map<std::pair<u32, u32>, Copy> copies;
    each_instruction(build, function, [&](u32 innermost, u64 runs) {
      // The compiler gives no line to an instruction that it shares between lines, so its runs prove nothing.
      if (locator_.places[innermost].line == Line::kUnknown) return;
      for (u32 position = innermost; position != kNone; position = locator_.places[position].outer) {
        const auto [found, is_new] = runs_by_place.try_emplace(position);
        u64& most = position == innermost ? found->second.direct : found->second.inlined;
        // The places further out have then heard of as many runs already.
        if (!is_new && runs <= most) break;
        most = std::max(most, runs);
        const Place& place = locator_.places[position];
        if (!is_own(place)) continue;
        Copy& copy = copies.try_emplace({place.outer, place.frame}, Copy{position}).first->second;
        if (copy.calls == 0 && runs != 0) copy = {position, runs};
      }
    });

    // A loop inside an inlined function says nothing about its caller's line, if that has instructions of its own.
    for (const auto& [position, runs] : runs_by_place) {
      if (!is_own(locator_.places[position])) continue;
      const Line& line = locator_.lines[locator_.places[position].line];
      file_of(line).lines[line.number] += runs.direct != 0 ? runs.direct : runs.inlined;
    }
    for (const auto& [where, copy] : copies) {
      const Line& line = locator_.lines[locator_.places[copy.first_place].line];
      // lcov 1 ends a name at a comma.
      std::string name = locator_.frames[where.second].name;
      std::ranges::replace(name, ',', ';');
      Function& covered = file_of(line).functions[name];
      covered.calls += copy.calls;
      covered.start = std::min(covered.start, Start{copy.calls == 0, where.first != kNone, line.number});
    }
  }

  /// lcov 2 takes a function to reach as far as the next one's start, and refuses a file in which lines ran within a
  /// function that did not. Such a function, mostly a closure, is therefore left out. Its lines are still there.
  static void write_functions(std::ostream& out, const CoveredFile& file) {
    std::multimap<u32, const std::pair<const std::string, Function>*> by_start;
    for (const auto& function : file.functions) by_start.emplace(function.second.start.line, &function);
    std::vector<const std::pair<const std::string, Function>*> listed;
    u32 next_start = kNone;
    for (auto each = by_start.rbegin(); each != by_start.rend(); ++each) {
      const auto [start, function] = *each;
      const auto end = file.lines.lower_bound(std::max(next_start, start + 1));
      const auto ran = [](const auto& line) { return line.second != 0; };
      if (function->second.calls == 0 && std::any_of(file.lines.lower_bound(start), end, ran)) continue;
      listed.push_back(function);
      next_start = start;
    }
    std::ranges::reverse(listed);
    for (const auto* function : listed) out << fmt::format("FN:{},{}\n", function->second.start.line, function->first);
    for (const auto* function : listed) out << fmt::format("FNDA:{},{}\n", function->second.calls, function->first);
    const auto hit = std::ranges::count_if(listed, [](const auto* function) { return function->second.calls != 0; });
    out << fmt::format("FNF:{}\nFNH:{}\n", listed.size(), hit);
  }

  const Recording& recording_;
  const std::string& source_root_;
  Locator locator_;
  /// By build and function, each probe's count over all stacks.
  std::map<std::pair<u32, u32>, std::vector<u64>> counts_;
  /// By path.
  std::map<std::string, CoveredFile> files_;
  std::unordered_map<u32, CoveredFile*> files_by_position_;
};

}  // namespace

Tracefile tracefile_of(const Recording& recording, const ProfileOptions& options) {
  const Coverage coverage(recording, options.source_root);
  std::ostringstream text;
  coverage.write(text);
  return {std::move(text).str(), coverage.warnings()};
}

}  // namespace tally::profile
