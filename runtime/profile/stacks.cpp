// Builds what the reports see from a recording, whose stacks differ by the place of each call and know no lines.
#include "runtime/profile/stacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/profile/locator.hpp"
#include "runtime/profile/tree.hpp"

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
  Builder(const Recording& recording, Wanted wanted, Stacks& out)
      : recording_(recording),
        out_(out),
        has_details_(wanted.details),
        locator_(recording, wanted.lines),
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
    describe_messages();

    out_.warnings_ = locator_.warnings();
    out_.frames_ = std::move(locator_.frames);
    out_.files_ = std::move(locator_.files);
    out_.lines_ = std::move(locator_.lines);
    finish_totals();
    finish_node_lines();
    write_notes();
  }

 private:
  struct Visit {
    u32 node = 0;
    u32 call_place = kNone;
    /// The nearest of the user's own lines that led to it, or kNone.
    u32 own_line = kNone;
    u32 call_frame = 0;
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

  void enter(u32 position, u64 subtree) {
    const Recording::Stack& stack = recording_.stacks[position];
    Visit& visit = visits_[position];
    if (position != 0) {
      const Visit& caller = visits_[stack.parent];
      visit.call_place = locator_.call_place(stack);
      visit.node = child(descend(caller.node, visit.call_place), stack.frame);
      const u32 own_line = locator_.places[visit.call_place].own_line;
      visit.own_line = own_line != kNone ? own_line : caller.own_line;
      visit.call_frame = locator_.frames[stack.frame].kind == Frame::Kind::call ? stack.frame : caller.call_frame;
    }
    enter_place(visit.call_place, subtree);
    frame_sums_.enter(stack.frame, subtree);

    Node& node = out_.nodes_[visit.node];
    node.calls += stack.calls;
    node.heap_growth += stack.heap_growth;
    node.stable_growth += stack.stable_growth;
    node.pages_accessed += stack.pages_accessed;
    node.pages_written += stack.pages_written;
    for (const Locator::Part& part : locator_.parts(stack, stack.counts, stack.instructions)) charge(position, part);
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
    totals_of(place.frame).self += part.instructions;
    if (place.frame != visit.call_frame) totals_of(visit.call_frame).self += part.instructions;

    // Code that the compiler gave no line, in one of the user's functions, is not its caller's doing.
    u32 charged_line = place.own_line;
    if (charged_line == kNone && !locator_.is_own(stack)) charged_line = visit.own_line;
    if (charged_line == kNone || place.line == Line::kFees || place.line == Line::kPages) charged_line = place.line;
    locator_.lines[place.line].self += part.instructions;
    locator_.lines[charged_line].charged += part.instructions;

    const u32 node = descend(visit.node, part.place);
    out_.nodes_[node].instructions += part.instructions;
    if (has_details_ && node_lines_.size() <= kMaxNodeLines) {
      node_lines_[{node, place.line, charged_line}] += part.instructions;
    }
  }

  void describe_messages() {
    for (Trap& trap : out_.traps_) trap.call = visits_[trap.call].node;
    for (std::size_t position = 0; position < out_.events_.size(); ++position) {
      Event& event = out_.events_[position];
      event.call = visits_[event.call].node;
      if (has_details_) event.stacks = stacks_of(recording_.shares[position]);
    }
  }

  std::vector<Event::Share> stacks_of(const std::vector<Recording::Share>& shares) {
    std::map<u32, Event::Share> by_node;
    for (const Recording::Share& share : shares) {
      const u32 node = visits_[share.stack].node;
      by_node[node].calls += share.calls;
      for (const auto [place, instructions] :
           locator_.parts(recording_.stacks[share.stack], share.counts, share.instructions)) {
        sums_by_node_.add(descend(node, place), instructions);
      }
    }
    sums_by_node_.drain([&](u32 node, u64 sum) { by_node[node].instructions = sum; });
    std::vector<Event::Share> stacks;
    stacks.reserve(by_node.size());
    for (const auto& [node, share] : by_node) stacks.push_back({node, share.calls, share.instructions});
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
      row.total = row.kind == Line::Kind::source ? line_sums_[line] : row.charged;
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
    if (out_.files_.empty() || node_lines_.size() > kMaxNodeLines) return;
    for (const auto& [key, instructions] : node_lines_)
      out_.node_lines_.push_back({key[0], key[1], key[2], instructions});
    std::ranges::sort(out_.node_lines_, {},
                      [](const NodeLine& part) { return std::tuple(part.node, part.line, part.charged_line); });
  }

  /// Whether functions without a name have a tenth or more of what the program's functions cost.
  [[nodiscard]] bool lacks_names(const Program& program) const {
    u64 all = 0;
    u64 unnamed = 0;
    for (u32 function = 0; function < program.function_frames.size(); ++function) {
      const u32 frame = program.function_frames[function];
      if (out_.frames_[frame].kind != Frame::Kind::function) continue;
      all += out_.frame_totals_[frame].self;
      if (out_.frames_[frame].name == fmt::format("func[{}]", function)) unnamed += out_.frame_totals_[frame].self;
    }
    return unnamed != 0 && unnamed >= all / 10;
  }

  void write_notes() {
    std::vector<std::string>& notes = out_.notes_;
    if (recording_.has_joined_stacks) {
      notes.emplace_back(
          "some stacks were too deep or too many to keep apart, so they were joined; each function's self and total "
          "are still exact");
      if (!out_.files_.empty()) {
        notes.back() += ", but a line or an inlined function may lack what it called there";
      }
    }
    if (recording_.has_joined_calls) {
      notes.push_back(
          fmt::format("calls between canisters that were nested more than {} deep, or in too many ways, "
                      "were joined with earlier ones; each method's total is still exact",
                      Recording::kMaxCallDepth));
    }
    if (recording_.later_build != kNone) {
      notes.push_back(fmt::format(
          "a profile keeps the first {} modules, up to {} MiB; all that ran in others is under [later modules]",
          Recording::kMaxModules, Recording::kMaxModuleBytes >> 20));
    }
    if (!out_.files_.empty() && !out_.has_own_lines()) {
      notes.emplace_back(
          "only libraries have lines here. To get your own, build with debug information: -g, or `debug = true` in "
          "Cargo's profile");
    }
    if (lacks_inlined_nodes_) {
      notes.emplace_back("there are too many stacks for all of them to show inlined functions; the tables still do");
    }
    for (const Program& program : out_.programs_) {
      if (!lacks_names(program)) continue;
      notes.push_back(fmt::format(
          "{} has functions without names. To keep the module's name section, leave `strip` off in Cargo's profile and "
          "-s off for clang, and give ic-wasm --keep-name-section or wasm-opt -g",
          program.label()));
    }
  }

  const Recording& recording_;
  Stacks& out_;
  bool has_details_;
  Locator locator_;
  /// For each of the recording's stacks.
  std::vector<Visit> visits_;
  OutermostSums frame_sums_;
  OutermostSums line_sums_;
  SparseSums sums_by_node_;
  /// By node, line and charged line.
  HashMap<std::array<u32, 3>, u64> node_lines_;
  /// By parent and frame.
  std::unordered_map<u64, u32> children_;
  /// By place, the latest answer of `descend`.
  std::vector<Descent> descents_;
  /// Room for `descend` to work in.
  std::vector<u32> inlined_;
  bool lacks_inlined_nodes_ = false;
};

Stacks::Stacks(const Recording& recording, Wanted wanted)
    : programs_(recording.programs),
      events_(recording.events),
      canisters_(recording.canisters),
      traps_(recording.traps),
      trapped_messages_(recording.trapped_messages),
      messages_(recording.messages),
      instructions_(recording.instructions),
      cycles_(recording.cycles()) {
  Builder(recording, wanted, *this).build();
}

u32 Stacks::call_depth(u32 call) const {
  u32 depth = 0;
  for (u32 node = nodes_[call].parent; node != 0; node = nodes_[node].parent) ++depth;
  return depth;
}

u32 Stacks::user_of_pages(const Node& pages) const {
  const Node& parent = nodes_[pages.parent];
  return frames_[parent.frame].kind == Frame::Kind::system_api ? nodes_[parent.parent].frame : parent.frame;
}

}  // namespace tally::profile
