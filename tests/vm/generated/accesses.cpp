// Addresses, accesses, copies and fills.
#include "tests/vm/generated/generator.hpp"

namespace tally::test::generation {

/// Turns the number of pages on top into the address that lies `back` bytes before their end.
void Generator::before_end_of_pages(u64 back) {
  number(address_, 16);
  on_addresses(Op::i32_shl, Op::i64_shl);
  number(address_, back);
  on_addresses(Op::i32_sub, Op::i64_sub);
}

/// How many of a range's bytes come before an edge: all, none, or a part, and sometimes it stops just short.
u64 Generator::bytes_before_edge(u64 bytes) {
  if (chance(2)) return below(bytes + 1);
  return pick(std::array<u64, 4>{0, bytes, bytes, bytes + 1});
}

/// For a range of `bytes` at `offset` from the address, which is to lie at or across the edge of a page or a chunk.
/// The edges are far enough from both ends of the memory for any offset below a page's size.
void Generator::edge_address(u64 offset, u64 bytes, int depth) {
  const u64 chunks_back = chance(3) ? below(200) : 0;
  const u64 back = offset + bytes_before_edge(bytes) + chunks_back * kChunkBytes;
  if (chance(2)) {
    number(address_, (2 + below(kPages - 3)) * kPageBytes - back);
  } else {
    // The compiler cannot know this page.
    masked(address_, 3, depth);
    number(address_, 2 + below(2));
    on_addresses(Op::i32_add, Op::i64_add);
    before_end_of_pages(back);
  }
  if (chance(2)) out_.op(Op::local_tee, some_pointer());
}

/// For a range that ends with the memory, however far that has grown, or that crosses into its last page. A few
/// reach past the end.
void Generator::last_page_address(u64 offset, u64 bytes) {
  out_.op(Op::memory_size, 0);
  const u64 back = chance(3) ? kPageBytes + bytes_before_edge(bytes) : chance(60) ? below(bytes + 1) : bytes + below(2);
  before_end_of_pages(offset + back);
}

/// For a range of `bytes` at `offset` from it. Mostly in bounds, and often a pointer that earlier accesses have used.
void Generator::address(u64 offset, u64 bytes, int depth) {
  if (is_small() && chance(2)) return void(out_.op(Op::local_get, some_pointer()));
  if (offset < kPageBytes && chance(4)) return edge_address(offset, bytes, depth);
  if (offset < kPageBytes && chance(10)) return last_page_address(offset, bytes);
  if (chance(8)) return number(address_, below((kPages - 1) * kPageBytes - 2000));
  if (chance(2)) return void(out_.op(Op::local_get, some_pointer()));
  masked(address_, chance(4) ? 0x3ffff : 0xffff, depth);
  if (chance(2)) out_.op(Op::local_tee, some_pointer());
}

u64 Generator::some_offset() {
  // The meter keeps an offset in a double.
  const u32 widest = address_ == kI32 ? 32 : suits_meter_ ? 53 : 64;
  if (chance(400)) return random_() >> (64 - widest + (chance(2) ? 0 : below(widest)));
  if (chance(2)) return 0;
  return below(chance(8) ? kPageBytes - 2000 : 300);
}

/// A load and a later store near one address. The counter in between shows when each of their charges fell.
void Generator::read_then_write(int depth) {
  const u32 pointer = some_pointer();
  edge_address(0, 8, depth);
  out_.op(Op::local_tee, pointer).op(Op::i64_load, 0).byte(0);
  fold(kI64);
  if (chance(2)) read_counter();
  out_.op(Op::local_get, pointer);
  expression(kI64, depth);
  out_.op(Op::i64_store, 0).byte(below(2) * 8);
  if (chance(2)) read_counter();
}

/// When only one range of a copy is out of bounds, the meter charges for the other. A replica touches neither.
bool Generator::must_stay_in_bounds(bool copies) const { return copies && suits_meter_; }

void Generator::bulk(int depth) {
  if (chance(10)) {
    out_.op(Op::memory_size, 0);
    return fold(address_);
  }
  if (chance(5)) {
    out_.constant(address_, {below(3)}).op(Op::memory_grow, 0);
    return fold(address_);
  }
  const bool copies = chance(2);
  // A long range covers at least one page whole, and so touches three or more.
  const bool is_long = chance(12);
  const u64 bytes =
      is_long ? 2 * kPageBytes + below(3) * below(kPageBytes / 2) : below(chance(3) ? 4 * kChunkBytes : 80);
  const bool is_constant = is_long || must_stay_in_bounds(copies);
  const auto range = [&] {
    if (!is_constant) return address(0, bytes, depth);
    number(address_, (1 + below(kPages - 3)) * kPageBytes - (chance(2) ? below(2) : below(kPageBytes)));
  };
  range();
  if (copies) {
    range();
  } else {
    expression(kI32, depth);
  }
  if (is_constant || chance(2)) {
    number(address_, bytes);
  } else {
    masked(address_, bytes, depth);
  }
  out_.op(copies ? Op::memory_copy : Op::memory_fill, 0);
  if (copies) out_.byte(0);
}

/// Sets the pointer to the start of `bytes` that lie across the edge of a page, or at the memory's end.
void Generator::aim(u32 pointer, u64 bytes, bool stays_in_bounds) {
  if (!stays_in_bounds && chance(5)) {
    last_page_address(0, bytes);
  } else if (!stays_in_bounds && chance(2)) {
    edge_address(0, bytes, 0);
  } else {
    hidden_number(address_, (1 + below(kPages - 1)) * kPageBytes - bytes_before_edge(bytes));
  }
  out_.op(Op::local_set, pointer);
}

void Generator::aim_again(u32 pointer, u64 reach, u64 bias) {
  aim(pointer, reach + 15);
  pointer_plus(pointer, 0 - bias);
  out_.op(Op::local_set, pointer);
}

void Generator::pointer_plus(u32 pointer, u64 distance) {
  out_.op(Op::local_get, pointer);
  if (distance == 0) return;
  const bool subtracts = chance(8);
  number(address_, subtracts ? 0 - distance : distance);
  on_addresses(subtracts ? Op::i32_sub : Op::i32_add, subtracts ? Op::i64_sub : Op::i64_add);
}

/// Moves the pointer back, often to where nothing is known of the memory.
void Generator::step(u32 pointer) {
  pointer_plus(pointer, 0 - pick(std::array<u64, 4>{8, kChunkBytes, 3 * kChunkBytes, kPageBytes / 4}));
  out_.op(Op::local_set, pointer);
}

/// Reaches `distance` past the pointer, by an offset, a sum or both. The sum is at least `least_added`.
void Generator::access_through(u32 pointer, u64 distance, u64 least_added) {
  const Op op = fitting(accesses_);
  const u64 offset = chance(2) ? distance : chance(2) ? 0 : below(distance + 1);
  pointer_plus(pointer, least_added + distance - offset);
  if (chance(10)) out_.op(Op::local_tee, local_of(address_));
  if (chance(20)) step(pointer);
  if (info(op).operand_count == 2) expression(letter_type(info(op).operands[1]), 0);
  instruction(op, offset);
  if (info(op).result != 0) fold(letter_type(info(op).result));
}

/// Accesses through one local, as to the fields of a structure. Some are skipped, so no page may be charged early.
void Generator::run_of_accesses() {
  const u32 pointer = reserved_local(run_pointer_, address_);
  const u64 reach = 1 + below(chance(2) ? 64 : kReach);
  // The pointer itself may be off, even beneath address 0, so that only a sum which wraps is in bounds.
  const u64 bias = chance(4) ? u64{below(600)} - 300 : 0;
  if (bias != 0 && bias < 300 && chance(2)) {
    hidden_number(address_, below(bias));
    out_.op(Op::local_set, pointer);
  } else {
    aim(pointer, reach + (chance(4) ? 7 : 15));
  }
  if (bias != 0) {
    pointer_plus(pointer, 0 - bias);
    out_.op(Op::local_set, pointer);
  }
  const bool repeats = chance(4);
  if (repeats) {
    access_through(pointer, below(reach), bias);
    open_loop();
  }
  for (u32 count = 2 + below(is_small() ? 2 : 6); count != 0; --count) {
    const bool is_conditional = chance(4);
    if (is_conditional) {
      condition(0);
      open(Op::if_);
    }
    access_through(pointer, chance(4) ? reach - 1 : below(reach), chance(200) ? 0 : bias);
    if (chance(12)) aim_again(pointer, reach, bias);
    if (is_conditional) close();
    if (chance(6)) call_statement(0);
  }
  if (!repeats) return;
  if (chance(2)) step(pointer);
  close_loop();
}

/// A short copy whose ranges overlap either way, or a short fill.
void Generator::short_bulk() {
  constexpr std::array<u64, 16> kLengths{0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 33, 128, 129, 256, 257};
  const u32 pointer = reserved_local(run_pointer_, address_);
  const u64 length = chance(2) ? pick(kLengths) : below(chance(2) ? 40 : 270);
  const bool copies = !chance(3);
  const u64 gap = copies ? below(chance(2) ? 18 : length + 20) : 0;
  aim(pointer, length + gap, must_stay_in_bounds(copies));
  // The first time opens the pages, so only the second can take the fast path.
  for (u32 count = 1 + below(2); count != 0; --count) {
    if (length >= 8 && chance(2)) {
      out_.op(Op::local_get, pointer).constant(kI64, {random_()});
      instruction(Op::i64_store, below(length - 7));
    }
    const bool is_upwards = chance(2);
    pointer_plus(pointer, is_upwards ? gap : 0);
    if (copies) {
      pointer_plus(pointer, is_upwards ? 0 : gap);
    } else {
      expression(kI32, 0);
    }
    if (chance(2)) {
      number(address_, length);
    } else {
      hidden_number(address_, length);
    }
    out_.op(copies ? Op::memory_copy : Op::memory_fill, 0);
    if (copies) out_.byte(0);
  }
}

}  // namespace tally::test::generation
