// A profile as its reports see it: the tree of all stacks, with inlined functions as frames, and the cost of each line.
#pragma once

#include <algorithm>

#include "runtime/profile/model.hpp"
#include "tally/cycles.hpp"

namespace tally::profile {

class Recording;

class Stacks {
 public:
  struct Wanted {
    /// Without them, it is a profile by function whatever the recording holds.
    bool lines = true;
    /// `node_lines` and each event's `stacks`, which take long to make and which only the page shows.
    bool details = false;
  };

  Stacks(const Recording& recording, Wanted wanted);

  /// The root's name.
  [[nodiscard]] const std::string& title() const { return frames_[0].name; }
  [[nodiscard]] const std::vector<Frame>& frames() const { return frames_; }
  [[nodiscard]] const std::vector<FrameTotals>& frame_totals() const { return frame_totals_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Program>& programs() const { return programs_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  /// The canisters' names, safe to print.
  [[nodiscard]] const std::vector<std::string>& canisters() const { return canisters_; }
  /// Empty unless some module was profiled by line.
  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  [[nodiscard]] bool has_own_lines() const { return std::ranges::any_of(files_, &File::is_own); }
  /// The rows that are not of source are always there. Some lines never ran, and have a `total` of 0.
  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
  /// In the order of the nodes. Empty if there are no files, or if there would be too many.
  [[nodiscard]] const std::vector<NodeLine>& node_lines() const { return node_lines_; }
  [[nodiscard]] const std::vector<Trap>& traps() const { return traps_; }
  /// All executions that trapped, also those that the traps had no room for.
  [[nodiscard]] u64 trapped_messages() const { return trapped_messages_; }
  /// Sentences, safe to print. A note helps to read the profile, and a warning says that something is missing from it.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] u64 messages() const { return messages_; }
  [[nodiscard]] u64 instructions() const { return instructions_; }
  /// As Profile's function of the same name.
  [[nodiscard]] std::optional<Cycles> cycles() const { return cycles_; }

  /// The number of calls that a call's node is nested in.
  [[nodiscard]] u32 call_depth(u32 call) const;
  /// The frame that answers for a node of page charges: the function that used the pages or had the System API use
  /// them, or the call or callback where they were charged after its end.
  [[nodiscard]] u32 user_of_pages(const Node& pages) const;

 private:
  class Builder;

  std::vector<Frame> frames_;
  std::vector<FrameTotals> frame_totals_;
  std::vector<Node> nodes_{Node{}};
  std::vector<Program> programs_;
  std::vector<Event> events_;
  std::vector<std::string> canisters_;
  std::vector<File> files_;
  std::vector<Line> lines_;
  std::vector<NodeLine> node_lines_;
  std::vector<Trap> traps_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  u64 trapped_messages_;
  u64 messages_;
  u64 instructions_;
  std::optional<Cycles> cycles_;
};

}  // namespace tally::profile
