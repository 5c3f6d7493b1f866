// Where one execution's instructions went: each belongs to exactly one stack.
#pragma once

#include <array>
#include <deque>
#include <unordered_map>
#include <vector>

#include "vm/support/integers.hpp"

namespace tally::vm {

/// A node's `self` gains the counter when the node gets control and loses it when the node gives control up, so it
/// ends as what was charged in between. Each `left` below is the counter's value at that moment.
/// One tree serves one execution at a time, and is cheap to use again.
class CallTree {
 public:
  /// Frames that are not functions. Imports are functions, and their fees are their `self`.
  static constexpr u32 kRoot = ~0U;
  static constexpr u32 kPageCharges = ~0U - 1;
  /// For the pages of a memory that the host keeps.
  static constexpr u32 kHostPageCharges = ~0U - 2;
  /// Past either limit, a call joins the nearest frame of the same function on its stack, or else one beside the
  /// outermost, so that recursion takes bounded memory.
  static constexpr u32 kMaxDepth = 200;
  static constexpr u32 kMaxNodes = 250'000;

  struct Node {
    u64 self = 0;
    u64 calls = 0;
    /// In bytes.
    u64 heap_growth = 0;
    u64 stable_growth = 0;
    u32 function = kRoot;
    /// Positions among the nodes. The root is the first, and its own parent; a parent precedes its children.
    u32 parent = 0;
    u32 position = 0;
    u32 depth = 0;
  };

  /// What compiled code reads and writes in place of calling `enter` and `leave`.
  struct Cursor {
    struct alignas(32) Edge {
      Node* from = nullptr;
      Node* to = nullptr;
      u32 function = 0;
    };
    static constexpr u32 kEdges = 8192;
    static constexpr u32 salt(u32 function) { return function * 0x9e37'79b1U >> 8; }
    static u32 slot(const Node* from, u32 function) {
      return (static_cast<u32>(reinterpret_cast<std::uintptr_t>(from) >> 4) ^ salt(function)) % kEdges;
    }

    Node* current = nullptr;
    /// Recent answers of `child`.
    std::array<Edge, kEdges> edges{};
  };

  CallTree();
  CallTree(const CallTree&) = delete;
  CallTree& operator=(const CallTree&) = delete;

  /// An engine calls this after the stack check and before the first charge. It keeps the result for `leave`, which
  /// it calls on return and before a tail call, but not for frames that a trap unwinds.
  Node* enter(u32 function, i64 left) noexcept {
    Node* caller = cursor_.current;
    const Cursor::Edge& edge = cursor_.edges[Cursor::slot(caller, function)];
    Node* callee = edge.from == caller && edge.function == function ? edge.to : child(function);
    ++callee->calls;
    leave(callee, left);
    return caller;
  }
  void leave(Node* caller, i64 left) noexcept {
    cursor_.current->self -= left;
    caller->self += left;
    cursor_.current = caller;
  }
  /// The node for a call from the current one. If the host has no memory for it, the current one stands in.
  Node* child(u32 function) noexcept;

  /// Execution brackets each slice with these.
  void start_slice(i64 left) noexcept { cursor_.current->self += left; }
  void end_slice(i64 left) noexcept { cursor_.current->self -= left; }

  /// Where growth is noted.
  [[nodiscard]] Node& current() const { return *cursor_.current; }
  [[nodiscard]] Cursor& cursor() { return cursor_; }

  /// Ends the execution, finished or not, and leaves the tree empty. `page_charges` are those made after the code
  /// ended, and go under the root. The nodes' `self` then sum to `total`: what a limit cut off is taken from them.
  [[nodiscard]] std::vector<Node> take(u64 page_charges, u64 total);

 private:
  Node* find_or_add(Node* parent, u32 function);
  Node* add(Node* parent, u32 function);

  Cursor cursor_;
  std::deque<Node> nodes_;
  /// By the caller's position and the function.
  std::unordered_map<u64, Node*> children_;
  /// Whether the cursor remembers calls that `children_` had no room for.
  bool has_unlisted_edges_ = false;
};

}  // namespace tally::vm
