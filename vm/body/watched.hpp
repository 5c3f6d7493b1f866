// What a profile is told of a module beyond its calls and their costs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "vm/body/allocator.hpp"

namespace tally::vm {

class Memory;

/// The function with which a module runs a function of another language, as an interpreter of JavaScript does. A
/// profile gives those evaluated functions nodes of their own, whose numbers start past those of any module's
/// functions.
class Evaluator {
 public:
  static constexpr u32 kFirstEvaluated = 1U << 30;
  static constexpr bool is_evaluated(u32 function) { return function >> 30 == 1; }

  struct Call {
    /// An evaluated function, or the evaluator's own if it cannot be told which.
    u32 function = 0;
    /// Whether it goes on after an `await` or a `yield`, which is no new call.
    bool is_resumed = false;
  };
  /// One thread's means to tell what is being called.
  class Reader {
   public:
    virtual ~Reader() = default;
    /// Given the two parameters. It gives nothing for work that is the caller's, such as a built-in function's. The
    /// memory may hold anything at all.
    virtual std::optional<Call> read(u64 first, u64 second, Memory& memory) = 0;
  };

  Evaluator(u32 function, u32 first, u32 second) : function(function), first(first), second(second) {}
  virtual ~Evaluator() = default;
  [[nodiscard]] virtual std::unique_ptr<Reader> make_reader() const = 0;

  u32 function;
  /// The numbers of the two parameters, both integers, that say what is called.
  u32 first;
  u32 second;
};

/// Where a module with a garbage collector takes room on its heap.
struct AllocationSites {
  /// Its first parameter is a number of words.
  std::optional<u32> function{};
  /// The global that is the end of the heap. Code either adds a constant to it, or calls `setter` with its new value.
  std::optional<u32> pointer{};
  std::optional<u32> setter{};
};

struct Watched {
  /// The functions that report which blocks they allocate and free.
  std::vector<AllocatorFunction> allocator{};
  /// It needs code whose memory is tracked by barriers alone.
  std::shared_ptr<const Evaluator> evaluator{};
  /// They are counted only in code that counts segments.
  AllocationSites allocations{};
  /// By function, whether it is left out of the call tree, and its work is its caller's. Empty if none is. The
  /// evaluator must be.
  std::vector<bool> hidden{};
  /// By function, whether it is the user's own, which the work of other functions counts for. If this is given, code
  /// that counts segments joins the stacks of a branching recursion, which would otherwise be exponentially many.
  std::vector<bool> own{};
  /// By function, whether it has no lines, so that counting its segments would tell nothing. Empty if that is not
  /// known.
  std::vector<bool> without_lines{};

  [[nodiscard]] bool hides(u32 function) const { return function < hidden.size() && hidden[function]; }
  [[nodiscard]] bool lacks_lines(u32 function) const {
    return function < without_lines.size() && without_lines[function];
  }
  [[nodiscard]] bool is_evaluator(u32 function) const { return evaluator && evaluator->function == function; }
};

}  // namespace tally::vm
