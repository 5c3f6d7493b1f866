// The instruction counter, as compiled code keeps it.
//
// A segment's price need not leave the counter at once. It stays pending, as a number that only the compiler knows,
// until the counter could be seen: at a test, a call or a return. It is also settled on an edge to a label where
// another amount is pending. A trap finds what was pending in its Site.
#pragma once

#include "jit/lower/exits.hpp"

namespace tally::jit {

class Counter {
 public:
  /// The two debits of a loop whose amounts depend on its first back edge.
  struct LoopDebits {
    bool are_open = false;
    Position entry;
    Position head;
    i32 entry_pending = 0;
    i32 first_segment = 0;
  };

  Counter(Assembler& code, Exits& exits, const Stubs& stubs, const vm::CompileOptions& options)
      : code_(code),
        exits_(exits),
        stubs_(stubs),
        metering_(options.metering),
        merges_(Optimisations(options.disabled_optimisations).has(Optimisation::merged_charges)) {}

  [[nodiscard]] i32 pending() const { return pending_; }
  /// Goes on at a place where this much is pending. It emits nothing.
  void assume(i32 pending) { pending_ = pending; }

  /// A `charge` instruction.
  void charge(u64 price, bool is_tested);
  /// Debits what is pending, all but `kept`.
  void settle(i32 kept = 0);
  /// Subtracts from the counter and leaves `pending()` as it is, for code that only some paths run.
  void debit(i64 instructions);
  /// Settles, debits a length too, and jumps if the counter is then below zero.
  void charge_length(u32 length, Label below_zero);

  /// Whether `open_loop` can serve a loop whose first segment has this price.
  [[nodiscard]] bool can_open_loop(u64 price) const;
  /// Binds a loop's head, and charges its first segment. Whatever turns out to be pending on the loop's first back edge
  /// is added to the head's debit, so a round of several segments has one subtraction. The code that enters the loop
  /// pays that much less, since no round came before it.
  Label open_loop(u64 price, LoopDebits& debits);
  /// Emits the two debits, at the first back edge. Gives the amount that every edge to the head leaves pending.
  i32 close_loop(LoopDebits& debits);

 private:
  void test();

  Assembler& code_;
  Exits& exits_;
  const Stubs& stubs_;
  Metering metering_;
  bool merges_;
  i32 pending_ = 0;
};

}  // namespace tally::jit
