// A profile as its reports see it: the tree of all stacks, with inlined functions as frames, and the cost of each line.
#pragma once

#include <algorithm>
#include <map>

#include "runtime/profile/model.hpp"
#include "tally/profile.hpp"

namespace tally::profile {

class Recording;

class Stacks {
 public:
  struct Wanted {
    /// Without them, it is a profile by function whatever the recording holds.
    bool lines = true;
    /// As ProfileOptions::innermost_lines.
    bool innermost_lines = false;
    /// `node_lines` and each event's `stacks` and `pages`, which take long to make and which only the page shows.
    bool details = false;
    /// As ProfileOptions::source_root.
    std::string source_root{};
  };

  Stacks(const Recording& recording, const Wanted& wanted);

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
  /// Some lines never ran, and have a `total` of 0.
  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
  /// In the order of the nodes. Empty if there would be too many.
  [[nodiscard]] const std::vector<NodeLine>& node_lines() const { return node_lines_; }
  /// One for each stack of page charges, and then one for each page that such a stack paid for.
  [[nodiscard]] const std::vector<PageCharges>& page_charges() const { return page_charges_; }
  [[nodiscard]] const std::vector<PageCharges>& page_map() const { return page_map_; }
  /// Each is as MappedPage::holds.
  [[nodiscard]] const std::vector<std::vector<std::string>>& holdings() const { return holdings_; }
  [[nodiscard]] const std::vector<Kept>& kept() const { return kept_; }
  /// What a module with a garbage collector allocated, the most first.
  [[nodiscard]] const std::vector<Kept>& allocated() const { return allocated_; }
  /// The instructions of garbage collection.
  [[nodiscard]] u64 collection() const;
  /// Gives frames other names, for a comparison.
  void rename(const std::map<std::string, std::string>& names);
  /// Whether `kept` has all that the program's calls kept.
  [[nodiscard]] bool knows_kept(u32 program) const { return !has_lost_blocks_ && programs_[program].reports_blocks(); }
  [[nodiscard]] const std::vector<Advice>& advice() const { return advice_; }
  /// A sentence about the execution that came nearest to its limit, if that is worth knowing.
  [[nodiscard]] std::optional<std::string> nearest_limit() const;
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
  /// The frame of the nearest call at or above a node.
  [[nodiscard]] u32 call_frame(u32 node) const;
  [[nodiscard]] bool has_several_programs() const { return std::ranges::count_if(programs_, &Program::has_run) > 1; }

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
  std::vector<PageCharges> page_charges_;
  std::vector<PageCharges> page_map_;
  std::vector<std::vector<std::string>> holdings_;
  std::vector<Kept> kept_;
  std::vector<Kept> allocated_;
  std::vector<Advice> advice_;
  NearestLimit nearest_limit_;
  bool has_lost_blocks_;
  std::vector<Trap> traps_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  u64 trapped_messages_;
  u64 messages_;
  u64 instructions_;
  std::optional<Cycles> cycles_;
};

}  // namespace tally::profile
