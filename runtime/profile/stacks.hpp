// The tree of all stacks: call contexts, with their functions and their callees beneath them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tally/cycles.hpp"
#include "tally/record.hpp"
#include "vm/support/integers.hpp"

namespace tally::profile {

/// What a stack is made of. The page's script knows the kinds by number.
struct Frame {
  enum class Kind : u8 { root, call, callback, function, system_api, pages };

  /// Safe to print.
  std::string name;
  Kind kind = Kind::root;
  /// A position among the programs.
  u32 program = 0;

  /// Whether it stands for a canister's work, rather than for the way in which that was entered.
  [[nodiscard]] bool is_code() const { return kind >= Kind::function; }
};

/// Amounts leave out the children's. The root is the first node, and a parent precedes its children.
struct Node {
  u32 parent = 0;
  u32 frame = 0;
  u64 calls = 0;
  u64 instructions = 0;
  u64 heap_growth = 0;
  u64 stable_growth = 0;
};

/// A module that has run.
struct Program {
  std::optional<Module> module;
  std::vector<std::string> canisters;
  /// Each function's frame; 0 until it has run.
  std::vector<u32> function_frames;
  std::map<std::pair<Frame::Kind, std::string>, u32> frames;

  /// The first few canisters.
  [[nodiscard]] std::string label() const;
};

/// One execution on the timeline.
struct Event {
  u64 source = 0;
  u64 call_context = 0;
  /// The node of its call context.
  u32 call = 0;
  Entry entry = Entry::update;
  u64 instructions = 0;
  /// Both counters at its end.
  u64 counter_0 = 0;
  u64 counter_1 = 0;
  std::string trap;
};

class Stacks {
 public:
  /// A call nested deeper joins the nearest call of the same method above it, or else the outermost calls.
  static constexpr u32 kMaxCallDepth = 32;
  /// After that many, a new stack is cut down to its method and its innermost function.
  static constexpr u32 kMaxNodes = 1'000'000;
  static constexpr u32 kMaxEvents = 2'000;

  explicit Stacks(std::string_view title);

  void name_canister(const Principal& canister, std::string_view name);
  void add(const MessageRecord& record, u64 source);

  /// The root's name.
  [[nodiscard]] const std::string& title() const { return frames_[0].name; }
  [[nodiscard]] const std::vector<Frame>& frames() const { return frames_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Program>& programs() const { return programs_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  [[nodiscard]] u64 messages() const { return messages_; }
  [[nodiscard]] u64 instructions() const { return instructions_; }
  /// As Profile's functions of the same names.
  void add_cycles(const CyclesBurnt& cycles) {
    if (!burnt_) burnt_.emplace();
    *burnt_ += cycles;
  }
  [[nodiscard]] std::optional<Cycles> cycles() const { return estimate_ && burnt_ ? burnt_->total() : estimate_; }
  /// Empty if the cycles are an estimate.
  [[nodiscard]] const std::optional<CyclesBurnt>& burnt() const { return burnt_; }
  /// The number of calls that a call's node is nested in.
  [[nodiscard]] u32 call_depth(u32 call) const;

 private:
  u32 program_of(const MessageRecord& record);
  const std::string& name_of_canister(const Principal& canister);
  u32 frame(u32 program, Frame::Kind kind, std::string name);
  u32 function_frame(u32 program, u32 function);
  u32 child(u32 parent, u32 frame, u32 parent_when_full);
  u32 call_node(const MessageRecord& record, u32 program, u64 source);
  u32 nest_call(u32 caller, u32 frame);
  void add_tree(const MessageRecord& record, u32 program, u32 base);

  std::vector<Frame> frames_;
  std::vector<Node> nodes_{Node{}};
  std::vector<Program> programs_;
  std::vector<Event> events_;
  u64 messages_ = 0;
  u64 instructions_ = 0;
  std::optional<Cycles> estimate_ = 0;
  std::optional<CyclesBurnt> burnt_;

  /// By parent and frame.
  std::unordered_map<u64, u32> children_;
  std::map<std::array<u8, 32>, u32> programs_by_hash_;
  std::unordered_map<Principal, std::string> canister_names_;
  /// For each source, the node of each call context.
  std::unordered_map<u64, std::vector<u32>> call_nodes_;
};

}  // namespace tally::profile
