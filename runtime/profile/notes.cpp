#include "runtime/profile/notes.hpp"

#include <fmt/core.h>

#include "runtime/code/program.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

/// Whether functions without a name have a tenth or more of what the program's functions cost.
bool lacks_names(const Stacks& stacks, const Program& program) {
  u64 all = 0;
  u64 unnamed = 0;
  for (u32 function = 0; function < program.function_frames.size(); ++function) {
    const u32 frame = program.function_frames[function];
    if (stacks.frames()[frame].kind != Frame::Kind::function) continue;
    all += stacks.frame_totals()[frame].innermost;
    if (stacks.frames()[frame].name == fmt::format("func[{}]", function))
      unnamed += stacks.frame_totals()[frame].innermost;
  }
  return unnamed != 0 && unnamed >= all / 10;
}

void add_notes_on_memory(std::vector<std::string>& notes, const MemoryRecording& memory) {
  if (memory.has_unmapped_pages) {
    notes.push_back(
        fmt::format("the map has only the first {} pairs of a stack and a page; the lines have all the charges",
                    with_separators(MemoryRecording::kMaxPageUses)));
  }
  if (memory.has_lost_blocks) {
    notes.emplace_back("there were too many blocks to follow, so there is no table of kept memory");
  } else if (memory.has_missed_frees) {
    notes.emplace_back(
        "some blocks were freed by no call of the allocator, which the compiler may have inlined, so less memory may "
        "be kept than is shown");
  }
}

}  // namespace

std::vector<std::string> notes_on(const Recording& recording, const Stacks& stacks, bool lacks_inlined_nodes) {
  std::vector<std::string> notes;
  if (recording.has_joined_stacks) {
    notes.emplace_back(
        "some stacks were too deep or too many to keep apart, so they were joined; each function's own instructions "
        "and total are still exact");
    if (!stacks.files().empty()) notes.back() += ", but a line or an inlined function may lack what it called there";
  }
  if (recording.has_joined_calls) {
    notes.push_back(
        fmt::format("calls between canisters that were nested more than {} deep, or in too many ways, "
                    "were joined with earlier ones; each method's total is still exact",
                    Recording::kMaxCallDepth));
  }
  if (recording.later_build != kNone) {
    notes.push_back(fmt::format(
        "a profile keeps the first {} modules, up to {} MiB; all that ran in others is under [later modules]",
        Recording::kMaxModules, Recording::kMaxModuleBytes >> 20));
  }
  if (lacks_inlined_nodes) {
    notes.emplace_back("there are too many stacks for all of them to show inlined functions; the tables still do");
  }
  add_notes_on_memory(notes, recording.memory);
  for (u32 position = 0; position < stacks.programs().size(); ++position) {
    const Program& program = stacks.programs()[position];
    if (!program.module || !program.has_run()) continue;
    const runtime::Program& code = *runtime::Program::of(*program.module);
    const bool lacks_lines = code.options.profile_lines && code.why_no_debug_file().empty() &&
                             std::ranges::none_of(stacks.frames(), [&](const Frame& frame) {
                               return frame.program == position && frame.own_line != kNone;
                             });
    const std::string note = lacks_names(stacks, program) ? code.language().note_on_names()
                             : lacks_lines                ? code.language().note_on_lines()
                                                          : "";
    if (!note.empty()) notes.push_back(program.label() + ' ' + note);
  }
  return notes;
}

}  // namespace tally::profile
