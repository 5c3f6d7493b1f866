// What a profile gathers as messages end: their call trees, joined under their call contexts. Every message waits for
// this, so it only adds up counts. Turning them into lines is left to the reports.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/profile/memory_recording.hpp"
#include "tally/cycles.hpp"

namespace tally::profile {

class Recording {
 public:
  /// A call nested deeper joins the nearest call of the same method above it, or else the outermost calls.
  static constexpr u32 kMaxCallDepth = 32;
  /// Past either of these limits, a new stack begins again directly beneath its method.
  static constexpr u32 kMaxStacks = 1'000'000;
  static constexpr u64 kMaxCounts = 10'000'000;
  static constexpr u32 kMaxEvents = 2'000;
  /// The nodes and counts that are kept apart for events, over all of them.
  static constexpr u64 kMaxEventEntries = 500'000;
  static constexpr u32 kMaxTraps = 1'000;
  /// Past either of these limits, all that further modules run is one frame.
  static constexpr u32 kMaxModules = 1'000;
  static constexpr u64 kMaxModuleBytes = 256 << 20;
  /// A call context that has made a call is remembered until at least so many later ones have.
  static constexpr u32 kRememberedContexts = 500'000;

  /// A module under one cost model, which prices its probes.
  struct Build {
    std::optional<Module> module;
    u32 program = 0;
    /// Whether any of its executions counted segments.
    bool has_counts = false;
    /// By function and offset, how often a trap kept an execution from going on past an instruction.
    std::map<std::pair<u32, u32>, u64> interruptions{};
  };

  struct Count {
    u32 probe = 0;
    u64 count = 0;
  };

  /// What tells a stack from the others.
  struct Key {
    u32 parent = kNone;
    u32 frame = 0;
    /// For a frame of code, as in a CallNode and its detail. Otherwise 0.
    u32 build = 0;
    u32 function = 0;
    u32 call_offset = 0;

    bool operator==(const Key&) const = default;
  };

  /// Amounts leave out the children's. The root is the first stack, and a parent precedes its children.
  struct Stack : Key {
    u64 calls = 0;
    u64 instructions = 0;
    u64 heap_growth = 0;
    u64 stable_growth = 0;
    u64 pages_accessed = 0;
    u64 pages_written = 0;
    /// In the order of the probes.
    std::vector<Count> counts{};
  };

  /// One message's part of a stack.
  struct Share {
    u32 stack = 0;
    u64 calls = 0;
    u64 instructions = 0;
    std::vector<Count> counts{};
  };

  explicit Recording(std::string_view title, u32 most_stacks = kMaxStacks);

  void name_canister(const Principal& canister, std::string_view name);
  /// These two are as Profile's. `whole` may be null.
  void add(const MessageRecord& record, u64 source, const Recording* whole = nullptr);
  void follow(const MessageRecord& record, u64 source);
  void add_cycles(const CyclesBurnt& cycles);

  // As Profile's functions of the same names. The first two are in packing.cpp.
  [[nodiscard]] Bytes pack() const;
  void add_packed(ByteView packed, const std::map<std::string, std::string>& new_names);
  [[nodiscard]] std::optional<Cycles> cycles() const { return fees && burnt ? burnt->total() : fees; }
  /// For each frame, the instructions that were spent beneath it in stacks that no longer show it.
  [[nodiscard]] std::vector<u64> hidden_totals() const;

  /// The frames that have run. The Locator adds the inlined ones, and their lines.
  std::vector<Frame> frames;
  std::vector<Program> programs;
  std::vector<Build> builds;
  std::vector<std::string> canisters;
  std::vector<Stack> stacks{Stack{}};
  /// The `call` of an event or a trap is a position among the stacks.
  std::vector<Event> events;
  std::vector<Trap> traps;
  /// The shares of each event. Empty where there was no room.
  std::vector<std::vector<Share>> shares;
  std::vector<std::vector<MemoryRecording::PageShare>> page_shares;
  MemoryRecording memory;
  NearestLimit nearest_limit;

  u64 messages = 0;
  u64 trapped_messages = 0;
  u64 instructions = 0;
  /// The sum of the records' cycles. Empty once one was counted by Costs::unit, which has no prices.
  std::optional<Cycles> fees = 0;
  std::optional<CyclesBurnt> burnt;
  bool has_joined_stacks = false;
  bool has_joined_calls = false;
  /// The build, without a module, that stands for the modules past the limits. kNone if there are none.
  u32 later_build = kNone;

 private:
  /// The distinct methods on the way to a call, however deep it is, as a tree. Calls take their totals from these.
  struct MethodPath {
    u32 parent = kNone;
    u32 frame = 0;
    u64 instructions = 0;
  };
  struct Context {
    u32 stack = 0;
    u32 path = 0;
  };

  struct Packed;
  class Joining;

  u32 build_of(const std::optional<Module>& module);
  u32 build_for_later_modules();
  u32 later_stack();
  u32 canister_of(const Principal& canister);
  u32 canister_named(std::string name);
  u32 frame(u32 program, Frame::Kind kind, std::string name);
  u32 function_frame(u32 program, u32 function);
  u32 new_function_frame(u32 program, u32 function);
  u32& slot_of(const Key& key);
  u32 stack_with(const Key& key);
  u32 child(Key key, u32 parent_when_full);
  Context known_context(u64 source, u64 number);
  Context context_of(const MessageRecord& record, u32 program, u64 source);
  Context new_context(const MessageRecord& record, u32 program, Context caller);
  void add_totals(const MessageRecord& record);
  u32 nest_call(u32 caller, u32 frame);
  u32 extend_path(u32 path, u32 frame);
  void add_tree(const MessageRecord& record, u32 build, u32 base);
  void add_counts(const MessageRecord& record);
  std::vector<MemoryRecording::PageShare> add_memory(const MessageRecord& record, u64 source, u32 build,
                                                     const Recording* whole);
  u32 build_or_none(const std::optional<Module>& module);
  std::vector<Count>::iterator add_count(std::vector<Count>& counts, std::vector<Count>::iterator next, Count count);
  void add_hidden_totals(const MessageRecord& record, u32 program);
  u32 add_trap(const MessageRecord& record, u32 build, u32 call);
  u32 add_trap(u32 call, u64 message, Entry entry, const TrapReport& report, u64 times);
  std::vector<Share> shares_of(const MessageRecord& record, u32 base);

  u32 most_stacks_;
  /// An open-addressed table of the stacks but the root, by key. A free slot holds 0.
  std::vector<u32> slots_ = std::vector<u32>(64);
  /// For each node of the latest record's call tree, its stack.
  std::vector<u32> stacks_by_node_;
  u64 counts_ = 0;
  u64 module_bytes_ = 0;
  u64 event_entries_ = 0;
  std::vector<u64> hidden_totals_;
  std::vector<MethodPath> paths_{MethodPath{}};
  std::map<std::pair<u32, u32>, u32> paths_by_parent_and_frame_;

  std::map<std::array<u8, 32>, u32> programs_by_hash_;
  std::map<std::pair<u32, Costs>, u32> builds_by_program_and_costs_;
  std::map<std::tuple<u32, Frame::Kind, std::string>, u32> frames_by_name_;
  /// By program and function.
  HashMap<std::pair<u32, u32>, u32> evaluated_frames_;
  std::map<std::string, u32> canisters_by_name_;
  std::unordered_map<Principal, u32> canisters_by_id_;
  std::map<std::string, u32> traps_by_description_;
  /// By source and number. When the newer map is full, it takes the place of the older.
  std::map<std::pair<u64, u64>, Context> contexts_;
  std::map<std::pair<u64, u64>, Context> older_contexts_;
};

}  // namespace tally::profile
