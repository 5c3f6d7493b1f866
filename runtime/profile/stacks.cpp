// Builds what the reports see from a recording, whose stacks differ by the place of each call and know no lines.
#include "runtime/profile/stacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/code/program.hpp"
#include "runtime/profile/memory_report.hpp"
#include "runtime/profile/notes.hpp"
#include "runtime/profile/tree.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

/// Past this many nodes, no more are made for inlined functions.
constexpr std::size_t kMaxNodes = 1'000'000;
constexpr std::size_t kMaxNodeLines = 1'000'000;

}  // namespace

/// One walk over the recorded stacks makes the nodes and all the sums. The sums come from the walk itself and not from
/// the nodes, so they stay exact when there is no room for more of those.
class Stacks::Builder {
 public:
  Builder(const Recording& recording, const Wanted& wanted, Stacks& out)
      : recording_(recording),
        out_(out),
        has_details_(wanted.details),
        locator_(recording, wanted.source_root, wanted.lines),
        owners_(recording, locator_, wanted.innermost_lines),
        visits_(recording.stacks.size()) {}

  void build() {
    std::vector<u32> parents;
    std::vector<u64> amounts;
    for (const Recording::Stack& stack : recording_.stacks) {
      parents.push_back(stack.parent);
      amounts.push_back(stack.instructions);
    }
    const std::vector<u64> subtrees = subtree_sums(parents, std::move(amounts));
    walk(
        parents, [&](u32 stack) { enter(stack, subtrees[stack]); }, [&](u32 stack) { leave(stack); });
    describe_memory();
    describe_messages();

    out_.warnings_ = locator_.warnings();
    out_.frames_ = std::move(locator_.frames);
    out_.files_ = std::move(locator_.files);
    out_.lines_ = std::move(locator_.lines);
    finish_totals();
    finish_node_lines();
    name_lines();
    out_.notes_ = notes_on(recording_, out_, lacks_inlined_nodes_);
  }

 private:
  struct Visit {
    u32 node = 0;
    u32 call_place = kNone;
    /// That of the call that led to it.
    Owner owner;
    /// For fees and page charges, the frame whose `self` they are in.
    u32 payer = kNone;
    u32 call_frame = 0;
    /// The collector and the start function move the end of the heap, and allocate nothing by that.
    bool moves_heap = false;
  };

  struct Descent {
    u32 from = kNone;
    u32 to = 0;
  };

  FrameTotals& totals_of(u32 frame) {
    out_.frame_totals_.resize(locator_.frames.size());
    return out_.frame_totals_[frame];
  }

  u32 child(u32 parent, u32 frame) {
    const auto [found, is_new] = children_.try_emplace(u64{parent} << 32 | frame, out_.nodes_.size());
    if (is_new) {
      const Frame& what = locator_.frames[frame];
      const u32 canister = what.kind == Frame::Kind::call ? what.canister : out_.nodes_[parent].canister;
      out_.nodes_.push_back({.parent = parent, .frame = frame, .canister = canister});
    }
    return found->second;
  }

  /// The node of a place's innermost function, beneath the node of its outermost.
  u32 descend(u32 node, u32 place) {
    // A function's places mostly come one after another, and share the outer parts of their way.
    descents_.resize(locator_.places.size());
    inlined_.clear();
    for (; locator_.places[place].outer != kNone && descents_[place].from != node;
         place = locator_.places[place].outer) {
      inlined_.push_back(place);
    }
    u32 reached = descents_[place].from == node ? descents_[place].to : node;
    for (; !inlined_.empty(); inlined_.pop_back()) {
      const u32 frame = locator_.places[inlined_.back()].frame;
      if (out_.nodes_.size() >= kMaxNodes && !children_.contains(u64{reached} << 32 | frame)) {
        lacks_inlined_nodes_ = true;
        break;
      }
      reached = child(reached, frame);
      descents_[inlined_.back()] = {node, reached};
    }
    return reached;
  }

  void enter_place(u32 place, u64 instructions) {
    for (; place != kNone; place = locator_.places[place].outer) {
      frame_sums_.enter(locator_.places[place].frame, instructions);
      line_sums_.enter(locator_.places[place].line, instructions);
    }
  }

  void leave_place(u32 place) {
    for (; place != kNone; place = locator_.places[place].outer) {
      frame_sums_.leave(locator_.places[place].frame);
      line_sums_.leave(locator_.places[place].line);
    }
  }

  [[nodiscard]] Frame::Kind kind_of(u32 frame) const { return locator_.frames[frame].kind; }
  [[nodiscard]] bool is_stable(const Recording::Stack& pages) const { return pages.function == CallNode::kStablePages; }

  void find_owner(const Recording::Stack& stack, const Visit& caller, Visit& visit) {
    const u32 calling_frame = locator_.places[visit.call_place].frame;
    if (!locator_.frames[stack.frame].is_code()) {
      // A record without a call tree has its instructions here.
      visit.owner = {owners_.row(Line::Kind::unknown, stack.frame)};
    } else if (!locator_.frames[calling_frame].is_code()) {
      const bool is_late = kind_of(stack.frame) == Frame::Kind::pages;
      visit.owner = is_late ? Owner{owners_.row(Line::Kind::pages, calling_frame)} : owners_.at_entry(stack.frame);
      visit.payer = stack.frame;
    } else if (kind_of(calling_frame) == Frame::Kind::system_api) {
      visit.owner = caller.owner;
      visit.payer = caller.payer;
    } else {
      visit.owner = owners_.at(visit.call_place, caller.owner);
      visit.payer = visit.owner.frame != kNone ? visit.owner.frame : calling_frame;
    }
  }

  Owner owner_of(u32 position, u32 place) {
    const bool is_function = kind_of(recording_.stacks[position].frame) == Frame::Kind::function;
    return is_function ? owners_.at(place, visits_[position].owner) : visits_[position].owner;
  }

  void enter(u32 position, u64 subtree) {
    const Recording::Stack& stack = recording_.stacks[position];
    Visit& visit = visits_[position];
    if (position != 0) {
      const Visit& caller = visits_[stack.parent];
      visit.call_place = locator_.call_place(stack);
      visit.node = child(descend(caller.node, visit.call_place), stack.frame);
      find_owner(stack, caller, visit);
      visit.call_frame = locator_.frames[stack.frame].kind == Frame::Kind::call ? stack.frame : caller.call_frame;
    }
    add_allocations(position);
    enter_place(visit.call_place, subtree);
    frame_sums_.enter(stack.frame, subtree);

    Node& node = out_.nodes_[visit.node];
    node.calls += stack.calls;
    node.heap_growth += stack.heap_growth;
    node.stable_growth += stack.stable_growth;
    node.pages_accessed += stack.pages_accessed;
    node.pages_written += stack.pages_written;
    if (kind_of(stack.frame) == Frame::Kind::pages) {
      out_.page_charges_.push_back({visit.node, visit.owner.line, is_stable(stack), stack.pages_accessed,
                                    stack.pages_written, stack.instructions});
    }
    for (const Locator::Part& part : locator_.parts(stack, stack.counts, stack.instructions)) charge(position, part);
  }

  void add_allocations(u32 position) {
    const Recording::Stack& stack = recording_.stacks[position];
    if (kind_of(stack.frame) != Frame::Kind::function) return;
    const Recording::Build& build = recording_.builds[stack.build];
    const bool moves_heap = visits_[position].moves_heap =
        visits_[stack.parent].moves_heap || locator_.frames[stack.frame].whose == runtime::Whose::collector ||
        runtime::Program::of(build.module.value())->module().start == stack.function;
    if (moves_heap || stack.counts.empty() || !locator_.uses_lines()) return;
    const std::vector<Locator::Probe>& probes = locator_.probes(stack.build, stack.function);
    for (const auto [number, count] : stack.counts) {
      const Locator::Probe& probe = probes.at(number);
      if (probe.bytes_each == 0 || static_cast<i64>(count) < 0) continue;
      const Owner owner = owner_of(position, probe.place);
      const u32 frame = owner.frame != kNone ? owner.frame : locator_.lines[owner.line].frame;
      allocated_.try_emplace({owner.line, build.program}, Kept{owner.line, frame, build.program}).first->second.bytes +=
          count * probe.bytes_each;
    }
  }

  void leave(u32 position) {
    frame_sums_.leave(recording_.stacks[position].frame);
    leave_place(visits_[position].call_place);
  }

  void charge(u32 position, const Locator::Part& part) {
    const Recording::Stack& stack = recording_.stacks[position];
    const Visit& visit = visits_[position];
    const Place place = locator_.places[part.place];
    enter_place(part.place, part.instructions);
    leave_place(part.place);
    const Frame::Kind kind = kind_of(stack.frame);
    const u64 pages = kind == Frame::Kind::pages ? part.instructions : 0;
    const u32 payer = kind == Frame::Kind::pages || kind == Frame::Kind::system_api ? visit.payer : place.frame;
    totals_of(place.frame).innermost += part.instructions;
    totals_of(payer).self += part.instructions;
    totals_of(payer).pages += pages;

    const Owner owner = owner_of(position, part.place);
    if (owner.frame != kNone) totals_of(owner.frame).with_libraries += part.instructions;
    Line& line = locator_.lines[owner.line];
    line.self += part.instructions;
    line.pages += pages;
    const u32 spender = place.line == owner.line ? place.frame : owner.frame;
    if (spender != kNone && spender != line.frame && line.kind == Line::Kind::source)
      other_spenders_[{owner.line, spender}] += part.instructions;

    const u32 node = descend(visit.node, part.place);
    out_.nodes_[node].instructions += part.instructions;
    if (has_details_ && node_lines_.size() <= kMaxNodeLines) {
      node_lines_[{node, owner.line}] += part.instructions;
    }
  }

  /// A line may hold several functions, as a list of derived traits does.
  void name_lines() {
    std::map<u32, std::vector<std::pair<u64, u32>>> spenders;
    for (const auto& [key, instructions] : other_spenders_) spenders[key.first].emplace_back(instructions, key.second);
    for (auto& [position, all] : spenders) {
      Line& line = out_.lines_[position];
      u64 of_first = line.self;
      for (const auto& [instructions, frame] : all) of_first -= instructions;
      all.emplace_back(of_first, line.frame);
      line.frame = std::ranges::max(all).second;
    }
  }

  void describe_memory() {
    MemoryReport report(recording_, locator_, owners_);
    std::map<std::vector<std::string>, u32> known_holdings;
    for (const MemoryRecording::PageUse& use : recording_.memory.page_uses) {
      const bool is_of_stable = is_stable(recording_.stacks[use.stack]);
      const auto [holdings, is_new] =
          known_holdings.try_emplace(report.holdings_of(use, is_of_stable), out_.holdings_.size());
      if (is_new) out_.holdings_.push_back(holdings->first);
      const Visit& visit = visits_[use.stack];
      out_.page_map_.push_back({visit.node, visit.owner.line, is_of_stable, use.accessed, use.written, use.instructions,
                                use.address / vm::kPageBytes, holdings->second});
    }
    out_.kept_ = report.kept();
    for (const auto& [key, sum] : allocated_) out_.allocated_.push_back(sum);
    std::ranges::stable_sort(out_.allocated_, std::greater(), &Kept::bytes);
    out_.advice_ = advice_for(recording_);
  }

  void describe_messages() {
    for (Trap& trap : out_.traps_) trap.call = visits_[trap.call].node;
    for (std::size_t position = 0; position < out_.events_.size(); ++position) {
      Event& event = out_.events_[position];
      event.call = visits_[event.call].node;
      if (!has_details_) continue;
      event.stacks = stacks_of(recording_.shares[position]);
      for (const MemoryRecording::PageShare& share : recording_.page_shares[position]) {
        PageCharges& paid = event.pages.emplace_back(out_.page_map_[share.use]);
        std::tie(paid.accessed, paid.written, paid.instructions) =
            std::tie(share.accessed, share.written, share.instructions);
      }
    }
  }

  std::vector<Event::Share> stacks_of(const std::vector<Recording::Share>& shares) {
    std::map<std::pair<u32, u32>, Event::Share> by_node_and_line;
    for (const Recording::Share& share : shares) {
      const u32 node = visits_[share.stack].node;
      by_node_and_line[{node, Line::kUnknown}].calls += share.calls;
      for (const auto [place, instructions] :
           locator_.parts(recording_.stacks[share.stack], share.counts, share.instructions)) {
        by_node_and_line[{descend(node, place), owner_of(share.stack, place).line}].instructions += instructions;
      }
    }
    std::vector<Event::Share> stacks;
    for (const auto& [key, share] : by_node_and_line) {
      // A node's calls go with its first line.
      if (!stacks.empty() && stacks.back().node == key.first && stacks.back().instructions == 0) {
        stacks.back().line = key.second;
        stacks.back().instructions = share.instructions;
      } else {
        stacks.push_back({key.first, key.second, share.calls, share.instructions});
      }
    }
    return stacks;
  }

  void finish_totals() {
    std::vector<FrameTotals>& totals = out_.frame_totals_;
    totals.resize(out_.frames_.size());
    std::vector<u64> hidden = recording_.hidden_totals();
    hidden.resize(totals.size());
    for (u32 frame = 0; frame < totals.size(); ++frame) totals[frame].total = frame_sums_[frame] + hidden[frame];
    for (u32 line = 0; line < out_.lines_.size(); ++line) {
      Line& row = out_.lines_[line];
      row.total = row.kind == Line::Kind::source ? line_sums_[line] : row.self;
    }
    for (u32 position = 0; position < visits_.size(); ++position) {
      const Recording::Stack& stack = recording_.stacks[position];
      const auto grow = [&](FrameTotals& frame) {
        frame.heap_growth += stack.heap_growth;
        frame.stable_growth += stack.stable_growth;
      };
      totals[stack.frame].calls += stack.calls;
      grow(totals[stack.frame]);
      if (visits_[position].call_frame != stack.frame) grow(totals[visits_[position].call_frame]);
    }
  }

  void finish_node_lines() {
    if (node_lines_.size() > kMaxNodeLines) return;
    for (const auto& [key, instructions] : node_lines_)
      out_.node_lines_.push_back({key.first, key.second, instructions});
    std::ranges::sort(out_.node_lines_, {}, [](const NodeLine& part) { return std::pair(part.node, part.line); });
  }

  const Recording& recording_;
  Stacks& out_;
  bool has_details_;
  Locator locator_;
  Owners owners_;
  /// For each of the recording's stacks.
  std::vector<Visit> visits_;
  OutermostSums frame_sums_;
  OutermostSums line_sums_;
  /// By node and line.
  HashMap<std::pair<u32, u32>, u64> node_lines_;
  /// By line and frame: what functions other than the line's first have spent there.
  HashMap<std::pair<u32, u32>, u64> other_spenders_;
  /// By line and program.
  std::map<std::pair<u32, u32>, Kept> allocated_;
  /// By parent and frame.
  std::unordered_map<u64, u32> children_;
  /// By place, the latest answer of `descend`.
  std::vector<Descent> descents_;
  /// Room for `descend` to work in.
  std::vector<u32> inlined_;
  bool lacks_inlined_nodes_ = false;
};

Stacks::Stacks(const Recording& recording, const Wanted& wanted)
    : programs_(recording.programs),
      events_(recording.events),
      canisters_(recording.canisters),
      nearest_limit_(recording.nearest_limit),
      has_lost_blocks_(recording.memory.has_lost_blocks),
      traps_(recording.traps),
      trapped_messages_(recording.trapped_messages),
      messages_(recording.messages),
      instructions_(recording.instructions),
      cycles_(recording.cycles()) {
  Builder(recording, wanted, *this).build();
}

u64 Stacks::collection() const {
  u64 instructions = 0;
  for (const Line& line : lines_) instructions += line.kind == Line::Kind::collection ? line.self : 0;
  return instructions;
}

void Stacks::rename(const std::map<std::string, std::string>& names) {
  for (Frame& frame : frames_) {
    if (const auto found = names.find(frame.name); found != names.end()) frame.name = found->second;
  }
}

u32 Stacks::call_depth(u32 call) const {
  u32 depth = 0;
  for (u32 node = nodes_[call].parent; node != 0; node = nodes_[node].parent) ++depth;
  return depth;
}

u32 Stacks::call_frame(u32 node) const {
  while (node != 0 && frames_[nodes_[node].frame].kind != Frame::Kind::call) node = nodes_[node].parent;
  return nodes_[node].frame;
}

std::optional<std::string> Stacks::nearest_limit() const {
  const std::optional<std::string> share = share_of_limit(nearest_limit_.instructions, nearest_limit_.limit);
  if (!share) return std::nullopt;
  return fmt::format("{} used {} of {}", nearest_limit_.execution, *share, with_separators(nearest_limit_.limit));
}

}  // namespace tally::profile
