// What each kind of step does: the functions that TALLY_STEPS names. All are inlined into the dispatch loop.
#pragma once

#include "vm/interpreter/machine.hpp"
#include "vm/interpreter/vectors.hpp"

namespace tally::vm::interpreter {

using meaning::read;
using meaning::write;

/// The dispatch loop's variables. Nothing takes their address once all is inlined, so each gets a register.
struct Registers {
  const Step* step;
  u8* slots;
  Frame* frame;
  i64 left;
  u64 integer_accumulator;
  float float_accumulator;
  double double_accumulator;
  Vector vector_accumulator;
  u8* base;
  Machine* machine;

  template <typename T>
  TALLY_INLINE auto& accumulator() {
    if constexpr (std::is_same_v<T, float>) {
      return float_accumulator;
    } else if constexpr (std::is_same_v<T, double>) {
      return double_accumulator;
    } else if constexpr (std::is_integral_v<T>) {
      return integer_accumulator;
    } else {
      return vector_accumulator;
    }
  }

  template <typename T>
  [[nodiscard]] TALLY_INLINE T slot(u32 at) const {
    return read<T>(slots + at);
  }

  template <typename T, Form kForm>
  TALLY_INLINE T first() {
    if constexpr (kForm == acc_slot || kForm == acc_imm) {
      return static_cast<T>(accumulator<T>());
    } else {
      return slot<T>(step->a);
    }
  }

  template <typename T, Form kForm>
  TALLY_INLINE T second() {
    if constexpr (kForm == slot_acc) {
      return static_cast<T>(accumulator<T>());
    } else if constexpr (kForm >= slot_imm) {
      return read<T>(&step->b);
    } else {
      return slot<T>(step->b);
    }
  }

  TALLY_INLINE Outcome advance(u32 steps = 1) {
    step += steps;
    return Outcome::next;
  }

  TALLY_INLINE Outcome fail(Trap trap) const {
    machine->trap = trap;
    return Outcome::trapped;
  }

  /// Ends a step that only moves a value, and so leaves the accumulators alone.
  template <typename T>
  TALLY_INLINE Outcome put(T value, u32 steps = 1) {
    write(slots + static_cast<u32>(step->to), value);
    return advance(steps);
  }

  /// Ends a step that computes: the result goes to its slot and to its bank's accumulator.
  template <typename T>
  TALLY_INLINE Outcome give(T result) {
    if constexpr (meaning::kMayTrap<T>) {
      if (result.trap != Trap::none) [[unlikely]]
        return fail(result.trap);
      return give(result.value);
    } else if constexpr (std::is_integral_v<T>) {
      integer_accumulator = meaning::widen(result);
      return put(integer_accumulator);
    } else if constexpr (std::is_same_v<T, float>) {
      float_accumulator = result;
      return put(meaning::widen(result));
    } else {
      accumulator<T>() = result;
      return put(result);
    }
  }

  [[nodiscard]] TALLY_INLINE const Step* target() const {
    return reinterpret_cast<const Step*>(reinterpret_cast<const u8*>(step) + step->to);
  }

  /// Only a branch back to a loop's head tests the counter.
  TALLY_INLINE Outcome take_branch() {
    const i32 distance = step->to;
    left -= step->charge;
    step = target();
    if (left < 0) [[unlikely]] {
      if (distance <= 0) return Outcome::exhausted;
    }
    return Outcome::jumped;
  }

  TALLY_INLINE Outcome leave() {
    left -= step->charge;
    slots = frame->slots;
    step = frame->resume_at;
    ++frame;
    return Outcome::jumped;
  }

  /// An index below the size has a chunk state at any offset that a step can have, and the state decides the rest.
  [[nodiscard]] TALLY_INLINE bool has_state(u64 index) const {
    static_assert(kMostOffset + sizeof(Value) < layout::kGuardBytes);
    return index < read<u64>(base + layout::kSize);
  }
};

template <auto kFunction, Form kForm, typename Result, typename A>
TALLY_INLINE Outcome compute(Registers& r, Result (* /*type*/)(A)) {
  return r.give(kFunction(r.first<A, kForm>()));
}

template <auto kFunction, Form kForm, typename Result, typename A, typename B>
TALLY_INLINE Outcome compute(Registers& r, Result (* /*type*/)(A, B)) {
  return r.give(kFunction(r.first<A, kForm>(), r.second<B, kForm>()));
}

template <auto kFunction, Form kForm, typename Result, typename Stored>
TALLY_INLINE Outcome load(Registers& r, Result (* /*type*/)(Stored)) {
  const u64 index = r.first<u64, kForm>();
  const u64 address = index + r.step->b;
  if (!r.has_state(index) || !layout::may_load(r.base, address, sizeof(Stored))) [[unlikely]]
    return Outcome::slow_load;
  return r.give(kFunction(read<Stored>(r.base + address)));
}

template <auto kFunction, Form kForm, typename Stored, typename A>
TALLY_INLINE Outcome store(Registers& r, Stored (* /*type*/)(A)) {
  const u64 index = r.first<u64, kForm>();
  const u64 address = index + static_cast<u32>(r.step->to);
  if (!r.has_state(index) || !layout::may_store(r.base, address, sizeof(Stored))) [[unlikely]]
    return Outcome::slow_store;
  write(r.base + address, kFunction(r.second<A, kForm>()));
  return r.advance();
}

template <Op kOp, auto kFunction, Form kForm>
[[gnu::flatten]] TALLY_INLINE Outcome instruction(Registers& r) {
  if constexpr (info(kOp).access_bytes() == 0) {
    return compute<kFunction, kForm>(r, kFunction);
  } else if constexpr (info(kOp).result != 0) {
    return load<kFunction, kForm>(r, kFunction);
  } else {
    return store<kFunction, kForm>(r, kFunction);
  }
}

/// A branch needs `charge` for its charge, so its immediate has only the 32 bits of `b`.
template <auto kTest, Form kForm>
[[gnu::flatten]] TALLY_INLINE Outcome branch(Registers& r) {
  const u64 b = kForm >= slot_imm ? static_cast<u64>(static_cast<i32>(r.step->b)) : r.second<u64, kForm>();
  return kTest(r.first<u64, kForm>(), b) != 0 ? r.take_branch() : r.advance();
}

template <typename Lane>
TALLY_INLINE Outcome replace_lane(Registers& r) {
  return r.give(simd::replace(r.slot<Vector>(r.step->a), r.slot<Lane>(r.step->b), r.step->third()));
}

/// Selects by a mask, since a branch would often be mispredicted.
TALLY_INLINE Outcome select_by(Registers& r, u64 condition) {
  const u64 mask = condition != 0 ? ~u64{0} : 0;
  return r.give((r.slot<u64>(r.step->a) & mask) | (r.slot<u64>(r.step->b) & ~mask));
}

/// Clears the accumulators after the call. If one had to survive it, the compiler would keep that one on the stack in
/// every handler.
template <typename Result>
TALLY_INLINE Outcome call_computation(Registers& r) {
  const Step* step = r.step;
  const void* immediate = &step[1].a;
  const auto computation = reinterpret_cast<Computation>(const_cast<void*>(step[1].handler));
  computation(r.slots + step->to, r.slots + step->a, step->b != kNoSlot ? r.slots + step->b : immediate, immediate);
  r.integer_accumulator = 0;
  r.float_accumulator = 0;
  r.double_accumulator = 0;
  r.vector_accumulator = Vector{};
  r.accumulator<Result>() = r.slot<Result>(r.step->to);
  return r.advance(2);
}

namespace perform {

// clang-format off
TALLY_INLINE Outcome finish(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome call_slowly(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome leave_profile(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome count_segment(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome count_length(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome note_call_site(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome count_deduction(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome note_reported_value(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome note_reported_call(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome count_visit(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome bulk(Registers&) { return Outcome::slow_step; }
TALLY_INLINE Outcome unreachable(Registers& r) { return r.fail(Trap::unreachable); }
TALLY_INLINE Outcome jump(Registers& r) { return r.take_branch(); }

TALLY_INLINE Outcome copy(Registers& r) { return r.put(r.slot<u64>(r.step->a)); }
TALLY_INLINE Outcome copy_vector(Registers& r) { return r.put(r.slot<Vector>(r.step->a)); }
TALLY_INLINE Outcome constant(Registers& r) { return r.put(read<u64>(&r.step->b)); }
TALLY_INLINE Outcome vector_constant(Registers& r) { return r.put(data_of<Vector>(r.step), 2); }
TALLY_INLINE Outcome select(Registers& r) { return select_by(r, r.slot<u64>(r.step->third())); }
TALLY_INLINE Outcome select_acc(Registers& r) { return select_by(r, r.integer_accumulator); }
TALLY_INLINE Outcome global_get(Registers& r) { return r.give(r.machine->globals[r.step->b]->low); }
TALLY_INLINE Outcome vector_global_get(Registers& r) { return r.give(read<Vector>(r.machine->globals[r.step->b])); }
TALLY_INLINE Outcome replace_lane8(Registers& r) { return replace_lane<u8>(r); }
TALLY_INLINE Outcome replace_lane16(Registers& r) { return replace_lane<u16>(r); }
TALLY_INLINE Outcome replace_lane32(Registers& r) { return replace_lane<u32>(r); }
TALLY_INLINE Outcome replace_lane64(Registers& r) { return replace_lane<u64>(r); }
TALLY_INLINE Outcome compute_scalar(Registers& r) { return call_computation<u64>(r); }
TALLY_INLINE Outcome compute_vector(Registers& r) { return call_computation<Vector>(r); }
// clang-format on

TALLY_INLINE Outcome debit(Registers& r) {
  r.left -= read<i64>(&r.step->b);
  return r.advance();
}

TALLY_INLINE Outcome test(Registers& r) {
  r.left -= r.step->charge;
  ++r.step;
  if (r.left < 0) [[unlikely]]
    return Outcome::exhausted;
  return Outcome::next;
}

TALLY_INLINE Outcome table(Registers& r) {
  const u32 index = r.slot<u32>(r.step->a);
  const u32 last = r.step->b;
  r.step += u64{1} + (index < last ? index : last);
  return r.take_branch();
}

TALLY_INLINE Outcome call(Registers& r) {
  r.left -= r.step->charge;
  return enter(r, *r.machine, {r.target(), r.step->b, r.slots + r.step->a, r.step + 1});
}

TALLY_INLINE Outcome call_indirect(Registers& r) {
  const Table* table = r.machine->table;
  const u64 index = r.slot<u64>(r.step->b);
  if (table == nullptr || index >= table->size()) [[unlikely]]
    return Outcome::slow_step;
  const Table::Entry& entry = table->entries()[index];
  if (entry.type != data_of<Instr>(r.step).index || entry.code == nullptr) [[unlikely]]
    return Outcome::slow_step;
  r.left -= r.step->charge;
  return enter(r, *r.machine, {static_cast<const Step*>(entry.code), entry.function, r.slots + r.step->a, r.step + 2});
}

// After any return, the integer accumulator has the bits of a single result that is no vector.

TALLY_INLINE Outcome return_none(Registers& r) { return r.leave(); }

TALLY_INLINE Outcome return_acc(Registers& r) {
  write(r.slots, r.integer_accumulator);
  return r.leave();
}

TALLY_INLINE Outcome return_one(Registers& r) {
  r.integer_accumulator = r.slot<u64>(r.step->a);
  return return_acc(r);
}

TALLY_INLINE Outcome return_many(Registers& r) {
  for (u32 at = 0; at < r.step->b * kSlotBytes; at += kSlotBytes) write(r.slots + at, r.slot<Vector>(r.step->a + at));
  return r.leave();
}

TALLY_INLINE Outcome clear(Registers& r) {
  const u8* const end = r.slots + r.step->b;
  for (u8* slot = r.slots + r.step->a; slot != end; slot += kSlotBytes) {
    write(slot, Vector{});
    // Keeps the loop from becoming a call of memset, which is slow for the few locals that most functions have.
    asm volatile("");
  }
  return r.advance();
}

TALLY_INLINE Outcome select_vector(Registers& r) {
  return r.give(r.slot<Vector>(r.slot<u64>(r.step->third()) != 0 ? r.step->a : r.step->b));
}

TALLY_INLINE Outcome bitselect(Registers& r) {
  return r.give(simd::bitselect(r.slot<Vector>(r.step->a), r.slot<Vector>(r.step->b), r.slot<Vector>(r.step->third())));
}

TALLY_INLINE Outcome global_set(Registers& r) {
  r.machine->globals[r.step->b]->low = r.slot<u64>(r.step->a);
  return r.advance();
}

TALLY_INLINE Outcome vector_global_set(Registers& r) {
  write(r.machine->globals[r.step->b], r.slot<Vector>(r.step->a));
  return r.advance();
}

TALLY_INLINE Outcome add_offset(Registers& r) {
  const u64 offset = read<u64>(&r.step->b);
  const u64 address = r.slot<u64>(r.step->a) + offset;
  return r.give(address < offset ? ~u64{0} : address);
}

}  // namespace perform
}  // namespace tally::vm::interpreter
