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

/// In place of a position in a list.
inline constexpr u32 kNone = ~0U;

/// A file of source that some line is in.
struct File {
  /// As the module has it. It is any bytes at all, and need not lead to the source.
  std::string path;
  /// Short and safe to print.
  std::string label;
  /// Whether it is the user's own, and not a library's or the toolchain's.
  bool is_own = false;
};

/// A line of source, over all the modules that have it. Costs that belong to no line have rows too, so that `self` and
/// `charged` each sum to the profile's total.
struct Line {
  enum class Kind : u8 { source, fees, pages, unknown };

  Kind kind = Kind::source;
  /// A position among the files and a number from 1, if the kind is `source`.
  u32 file = kNone;
  u32 number = 0;
  /// The instructions whose innermost line this is.
  u64 self = 0;
  /// The instructions whose nearest line of the user's own this is, through inlined functions and calls. Library code
  /// with no such line above it stays with its innermost line. Fees and page charges stay in their rows.
  u64 charged = 0;
  /// With everything that it called, fees and page charges too. Recursion counts each instruction once.
  u64 total = 0;
};

/// What a stack is made of. The page's script knows the kinds by number.
struct Frame {
  enum class Kind : u8 { root, call, callback, function, system_api, pages, inlined };

  /// Safe to print. A function that is called in one place and inlined in another is one frame, of the kind `function`.
  std::string name;
  Kind kind = Kind::root;
  /// A position among the programs. Canisters that run one module share its frames, but for those of calls.
  u32 program = 0;
  /// For a call, a position among the canisters.
  u32 canister = kNone;
  /// For a function, a position among the lines: the first of its lines that ran.
  u32 line = kNone;

  /// Whether it stands for a canister's work, rather than for the way in which that was entered.
  [[nodiscard]] bool is_code() const { return kind >= Kind::function; }
};

/// Amounts leave out the children's. The root is the first node, and a parent precedes its children.
struct Node {
  u32 parent = 0;
  u32 frame = 0;
  /// Inlined code is not called, so it has none.
  u64 calls = 0;
  u64 instructions = 0;
  u64 heap_growth = 0;
  u64 stable_growth = 0;
  /// A position among the canisters: that of the nearest call above. The root has none.
  u32 canister = kNone;
  /// Of a node of page charges: the pages that its messages first accessed there, and those that they first wrote.
  u64 pages_accessed = 0;
  u64 pages_written = 0;
};

/// The part of a node's own instructions that one line has. The parts of a node sum to its `instructions`.
struct NodeLine {
  u32 node = 0;
  /// Positions among the lines: whose `self` the part is in, and whose `charged`.
  u32 line = 0;
  u32 charged_line = 0;
  u64 instructions = 0;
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

/// Executions of one method that trapped in the same place with the same words.
struct Trap {
  /// The node of the first one's call context, and its position among all messages, which may be past the events.
  u32 call = 0;
  u64 message = 0;
  Entry entry = Entry::update;
  u64 times = 0;
  /// Whole, and as the canister wrote it, so not yet safe to print.
  TrapReport report;
};

/// One execution on the timeline.
struct Event {
  /// Its part of one node. Amounts leave out the children's.
  struct Share {
    u32 node = 0;
    u64 calls = 0;
    u64 instructions = 0;
  };

  u64 source = 0;
  u64 call_context = 0;
  /// The node of its call context.
  u32 call = 0;
  Entry entry = Entry::update;
  u64 instructions = 0;
  /// Both counters at its end. Counter 0 is less than `instructions` by `late_page_instructions`, and for no other
  /// reason.
  u64 counter_0 = 0;
  u64 counter_1 = 0;
  /// What ic-2025 charges for heap pages after the code has ended, where no counter can see it.
  u64 late_page_instructions = 0;
  bool trapped = false;
  /// A position among the traps, unless they had no room for it.
  u32 trap = kNone;
  /// In the order of the nodes, and summing to `instructions`. Empty if there was no more room to keep them.
  std::vector<Share> stacks{};
};

class Stacks {
 public:
  /// A call nested deeper joins the nearest call of the same method above it, or else the outermost calls.
  static constexpr u32 kMaxCallDepth = 32;
  /// After that many, a new stack is cut down to its method and its innermost function.
  static constexpr u32 kMaxNodes = 1'000'000;
  static constexpr u32 kMaxEvents = 2'000;
  static constexpr u32 kMaxTraps = 1'000;

  explicit Stacks(std::string_view title);

  void name_canister(const Principal& canister, std::string_view name);
  void add(const MessageRecord& record, u64 source);

  /// The root's name.
  [[nodiscard]] const std::string& title() const { return frames_[0].name; }
  [[nodiscard]] const std::vector<Frame>& frames() const { return frames_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Program>& programs() const { return programs_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  /// Their names, safe to print.
  [[nodiscard]] const std::vector<std::string>& canisters() const { return canisters_; }
  /// Empty unless some module was profiled by line.
  [[nodiscard]] const std::vector<File>& files() const { return files_; }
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
  std::vector<std::string> canisters_;
  std::vector<File> files_;
  std::vector<Line> lines_;
  std::vector<NodeLine> node_lines_;
  std::vector<Trap> traps_;
  u64 trapped_messages_ = 0;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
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
