// Where one execution's instructions went: each belongs to exactly one stack.
#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <vector>

#include "vm/body/watched.hpp"
#include "vm/exec/memory_uses.hpp"

namespace tally::vm {

class Code;

/// What a CallTree has found out about one execution.
struct ExecutionProfile {
  /// Its amounts leave out the children's.
  struct Node {
    u32 function;
    /// Where the call is in the module's bytes, or the access that paid for pages; or 0.
    u32 site;
    /// A position among the nodes. The root is the first, and its own parent.
    u32 parent;
    u64 calls;
    u64 self;
    /// In bytes.
    u64 heap_growth;
    u64 stable_growth;
    u64 pages_accessed;
    u64 pages_written;

    bool operator==(const Node&) const = default;
  };
  /// The count of one Probe, which goes by its number in the node's function.
  struct Count {
    u32 node;
    u32 probe;
    u64 count;
  };
  /// Instructions that were spent beneath a function, in stacks that no longer show it.
  struct HiddenTotal {
    u32 function;
    u64 instructions;
  };

  /// Each is followed by its subtree, and siblings are in the order of their functions and sites.
  std::vector<Node> nodes;
  /// By node, and none is zero.
  std::vector<Count> counts;
  /// Whether some stacks were merged or cut short, because of deep recursion or a full tree.
  bool are_joined = false;
  std::vector<HiddenTotal> hidden_totals;
  MemoryProfile memory;
};

/// A node's `self` gains the counter when the node gets control and loses it when the node gives control up, so it
/// ends as what was charged in between. Each `left` below is the counter's value at that moment.
///
/// One tree serves one execution at a time. It keeps its nodes for the next, which will probably have the same stacks;
/// what `take` gives does not depend on that.
class CallTree {
 public:
  /// Frames that are not functions. Imports are functions, and their fees are their `self`.
  static constexpr u32 kRoot = ~0U;
  static constexpr u32 kPageCharges = ~0U - 1;
  /// For the pages of a memory that the host keeps.
  static constexpr u32 kHostPageCharges = ~0U - 2;

  /// From this depth on, a recursive call is put beneath the latest function that was new to the stack. Such a stack
  /// has lost its repetitions and none of its functions, so every function's total stays right.
  static constexpr u32 kRecursionDepth = 200;
  /// Past one of these limits, a new stack is cut down to its innermost function. ExecutionProfile::hidden_totals keeps
  /// the totals of the functions that were cut off right.
  static constexpr u32 kMaxDepth = 400;
  static constexpr u32 kMaxStacks = 250'000;
  static constexpr u64 kMaxCounts = 8'000'000;

  struct alignas(64) Node {
    u64 self = 0;
    u64 calls = 0;
    /// One for each probe of the function.
    u64* counts = nullptr;
    /// By the number of each call in the function, the first node that it led to, or null. See `child_of_call`.
    Node** callees = nullptr;
    u32 function = kRoot;
    u32 site = 0;
    u32 probes = 0;
    u32 depth = 0;
    Node* parent = nullptr;

    u64 heap_growth = 0;
    u64 stable_growth = 0;
    u64 pages_accessed = 0;
    u64 pages_written = 0;
    /// Those of the `calls` that only went on with an earlier one.
    u64 resumptions = 0;
    std::vector<Node*> children{};
    u32 callee_count = 0;
    /// Among the nodes of the latest ExecutionProfile.
    u32 position = 0;
    /// What was spent in the calls beneath it that have no node there.
    u64 cut_off = 0;
    bool are_children_sorted = true;
    bool is_recursive = false;
    /// It stands for one call that the tree had no room for.
    bool is_temporary = false;
  };

  /// What compiled code reads and writes in place of calling `enter` and `leave`.
  struct Cursor {
    struct alignas(32) Edge {
      Node* from = nullptr;
      Node* to = nullptr;
      u32 function = 0;
      u32 site = 0;
    };
    /// The terms of the hash in `home`. Compiled code computes the same one, in jit/lower/probes.cpp.
    static constexpr u32 kEdgeShift = 5;
    static constexpr u32 kSpread = 0x61c8'8647;
    static constexpr u32 kSpreadShift = 22;
    static constexpr u32 salt(u32 function) { return function * 0x9e37'79b1U >> 7; }
    /// An edge's home: the place in the table where the search for it begins.
    [[nodiscard]] u32 home(const Node* from, u32 function, u32 at) const {
      const u32 spread = reinterpret_cast<std::uintptr_t>(from) * kSpread >> kSpreadShift;
      return ((spread ^ salt(function) ^ at << kEdgeShift) & edge_mask) >> kEdgeShift;
    }

    Node* current = nullptr;
    /// Where the latest call is in the module's bytes, in code that counts segments.
    u32 site = 0;
    /// That call's number in its function, from 1. A tail call has 0, since it leads on from another function's node.
    u32 call_number = 0;
    /// An open-addressed table of all calls. Compiled code looks only at an edge's home, so `child` moves it there.
    Edge* edges = nullptr;
    /// The offset of the last edge, in bytes.
    u32 edge_mask = 0;
    /// For each of the allocator's functions in turn, and then for the evaluator, the values of its latest call.
    std::array<u64, std::size_t{AllocatorFunction::kMost + 1} * AllocatorFunction::kReportedValues> reported_values{};
  };

  CallTree();
  CallTree(const CallTree&) = delete;
  CallTree& operator=(const CallTree&) = delete;

  /// Before each execution.
  void start(const Code& code);

  /// An engine calls this after the stack check and before the first charge. It keeps the result for `leave`, which
  /// it calls on return and before a tail call, but not for frames that a trap unwinds. `probes` is the Body's.
  Node* enter(u32 function, u32 probes, i64 left) noexcept {
    return watched_->hides(function) ? cursor_.current : enter_anyway(function, probes, left);
  }
  /// For a hidden function that is an execution's outermost, which has no caller to do its work.
  Node* enter_anyway(u32 function, u32 probes, i64 left) noexcept {
    Node* caller = cursor_.current;
    const Cursor::Edge& edge = cursor_.edges[cursor_.home(caller, function, cursor_.site)];
    const bool is_known = edge.from == caller && edge.function == function && edge.site == cursor_.site;
    Node* callee = is_known ? edge.to : child(function, probes);
    ++callee->calls;
    leave(callee, left);
    return caller;
  }
  void leave(Node* caller, i64 left) noexcept {
    cursor_.current->self -= left;
    caller->self += left;
    cursor_.current = caller;
  }
  /// The node for a call from the current one, at the cursor's site.
  Node* child(u32 function, u32 probes) noexcept;
  /// The same, and notes the node in its caller's Node::callees. Code that counts segments looks there before the
  /// edges, since the callees lie beside the caller's counts and so are in the processor's cache. `calls` is the
  /// highest call number in `function`.
  Node* child_of_call(u32 function, u32 probes, u32 calls) noexcept;

  /// Moves the instructions, which are being charged now, from the current node to a frame of page charges.
  void charge_pages(const PageCharge& charge, u32 site, u64 price_of_write) noexcept;
  /// For ProbeKind::reported_call. `position` is that of the running function among the allocator's, or the
  /// evaluator's. That enters the node of what it evaluates, and leaves it as if it were its own.
  void note_reported_call(u32 position, Memory& memory, i64 left) noexcept;

  /// Execution brackets each slice with these.
  void start_slice(i64 left) noexcept { cursor_.current->self += left; }
  void end_slice(i64 left) noexcept { cursor_.current->self -= left; }

  /// Where growth is noted, and probes count.
  [[nodiscard]] Node& current() const { return *cursor_.current; }
  [[nodiscard]] Cursor& cursor() { return cursor_; }

  /// Ends the execution, finished or not. `page_charges` are those made after the code ended, and go under the root.
  /// If it has reached its `limit`, what was charged last is taken off the nodes until they sum to that.
  [[nodiscard]] ExecutionProfile take(u64 page_charges, std::optional<u64> limit);

 private:
  template <typename Item>
  Item* zeros(u32 count);
  Cursor::Edge& find_edge(const Node* from, u32 function, u32 site);
  void rebuild_edges(std::size_t size, bool keeps_unused);
  Node* find_or_add(Node* caller, u32 function, u32 site, u32 probes);
  Node* add(Node* parent, u32 function, u32 site, u32 probes);
  [[nodiscard]] bool has_room(u32 probes);
  void drop_unused_nodes();
  void clear();

  Node* add_temporary(Node* caller, u32 function, u32 probes);
  void end_temporaries(const Node* kept);
  void add_hidden_totals();

  void enter_evaluated(std::span<const u64> values, Memory& memory, i64 left) noexcept;
  [[nodiscard]] const u32* current_position() noexcept;
  void cut_to(u64 limit, Node* late_pages);
  void move_out(Node& node, u32 parent, u64 limit, ExecutionProfile& stacks);

  Cursor cursor_;
  /// The root is the first.
  std::deque<Node> nodes_;
  /// Holds the nodes' counts and callees.
  std::pmr::monotonic_buffer_resource arena_;
  u64 arena_bytes_ = 0;
  std::vector<Cursor::Edge> edges_;
  std::size_t edge_count_ = 0;
  /// The number of counts in the nodes that the edges lead to.
  u64 probes_ = 0;
  /// Whether some nodes may be left from earlier executions.
  bool has_old_nodes_ = false;
  /// Code::serial of the code whose probes the nodes have counts for, or 0.
  u64 counted_code_ = 0;
  /// A guess at how many nodes the next execution will use.
  std::size_t last_size_ = 0;

  static inline const Watched kNothingWatched{};
  /// That of the running code. The reader is kept for the next execution, and the evaluator with it.
  const Watched* watched_ = &kNothingWatched;
  std::shared_ptr<const Evaluator> evaluator_;
  std::unique_ptr<Evaluator::Reader> reader_;
  /// That of the running code, and for each function whether it is among them.
  std::vector<AllocatorFunction> allocator_;
  std::vector<bool> is_allocators_;
  MemoryUses memory_uses_;

  bool are_joined_ = false;
  /// The calls that the tree had no room for, outermost first. The last ones may have returned.
  std::deque<Node> temporaries_;
  struct CutStacks {
    /// A child of the root, which takes the function's own amounts.
    Node* node = nullptr;
    u32 temporaries = 0;
    u64 hidden_total = 0;
  };
  std::unordered_map<u32, CutStacks> cut_stacks_;

  /// Stands in for a node that the host has no memory for. What it is charged goes to the root.
  Node spare_;
  std::unique_ptr<u64[]> spare_counts_;
};

}  // namespace tally::vm
