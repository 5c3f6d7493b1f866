#include "jit/lower/barriers.hpp"

#include <cassert>

namespace tally::jit {

namespace layout = vm::layout;

void Barriers::start_function(Variant variant) {
  tests_loads_ = tracked_.loads && variant.tracking == vm::Tracking::barriers;
  tests_stores_ = tracked_.stores && variant.tracking == vm::Tracking::barriers;
  shares_ = may_share_ && variant.shares_barriers && tests_stores_;
  barriers_.clear();
}

void Barriers::load_address(const Arg& place) {
  assert(place.reg == kMemoryBase);
  if (place.index == no_reg) return code_.move(reg(kScratch), imm(place.value));
  code_.emit(Inst::lea, reg(kScratch), mem(place.index, place.value));
}

/// Tests the chunk that lies so many chunks on from the place's.
void Barriers::compare_state(const Arg& place, i64 chunks_on) {
  Arg state = chunk_state(no_reg).shifted(chunks_on + (place.value >> layout::kChunkShift));
  if (place.index != no_reg) {
    const i64 within_chunk = place.value & (layout::kChunkBytes - 1);
    if (within_chunk != 0) code_.emit(Inst::lea, reg(kScratch), mem(place.index, within_chunk));
    code_.emit(Inst::shrx, reg(kScratch), reg(within_chunk != 0 ? kScratch : place.index), kChunkShiftCount);
    state.index = kScratch;
  }
  code_.emit(Inst::cmp, state, kWritableByte);
}

/// Two chunks' states cover a range: that of its first byte, and the one before that of its last. The first fails at a
/// page's end and the second at its start, unless the neighbouring page is in use as well. A stack starts at a page's
/// end, so a store tests the second.
void Barriers::compare_state(const Arg& place, u32 bytes, bool is_write) {
  constexpr i64 kChunk = layout::kChunkBytes;
  const i64 within_chunk = place.value & (kChunk - 1);
  if (place.index == no_reg && ((place.value + bytes - 1) & (vm::kPageBytes - 1)) < kChunk)
    return compare_state(place, 0);
  // The chunk of an address a little before the range is as good, and finding it may take no addition.
  if (place.index != no_reg && !is_write && within_chunk + bytes <= kChunk)
    return compare_state(place.shifted(-within_chunk), 0);
  compare_state(place.shifted(bytes - 1), -1);
}

void Barriers::require_state(const Arg& place, u32 bytes, bool is_write, Label refused) {
  compare_state(place, bytes, is_write);
  code_.jump(refused, !state_allows(is_write));
}

bool Barriers::Range::include(const Range& other) {
  const Range both{std::min(first, other.first), std::max(end, other.end)};
  if (both.end - both.first > i64{layout::kChunkBytes}) return false;
  *this = both;
  return true;
}

Barriers::Barrier& Barriers::leader_of(u32 barrier) {
  while (barriers_[barrier].leader != barrier) {
    barrier = barriers_[barrier].leader = barriers_[barriers_[barrier].leader].leader;
  }
  return barriers_[barrier];
}

void Barriers::meet(Proven& at_label) {
  at_label.meet(values_.proven(), [&](u32 one, u32 other) {
    Barrier& leader = leader_of(one);
    Barrier& follower = leader_of(other);
    if (!leader.range.include(follower.range)) return false;
    follower.leader = leader.leader;
    return true;
  });
}

void Barriers::before_access(const MemoryOperand& operand, bool is_write) {
  const u16 value = operand.index.value;
  const i64 distance = operand.index.added + operand.place.value;
  const Range range{distance, distance + operand.place.size};
  const auto covers = [&](const Proven::Window& window) {
    return window.value == value && (window.is_writable || !is_write) && leader_of(window.barrier).range.include(range);
  };
  const auto windows = values_.proven().windows();
  if ((is_write ? tests_stores_ : tests_loads_) && std::none_of(windows.rbegin(), windows.rend(), covers)) {
    const auto number = static_cast<u32>(barriers_.size());
    const Position test = code_.leave_gap();
    const Label slow = code_.label();
    code_.jump(slow, !state_allows(is_write));
    barriers_.push_back(
        {operand, is_write, values_.holds_vectors(), range, number, test, slow, code_.here(), exits_.site()});
    if (shares_ && value != Pointer::kUnknown) values_.proven().add({value, is_write, number});
  }
  exits_.mark_access();
}

void Barriers::finish_function() {
  const Assembler::Cold cold(code_);
  for (const Barrier& barrier : barriers_) {
    const Arg& place = barrier.operand.place;
    const Range range = leader_of(barrier.leader).range;
    const i64 distance = barrier.operand.index.added + place.value;
    const Reach reach{place.size, static_cast<u8>(distance - range.first), static_cast<u16>(range.end - 1 - distance)};
    code_.fill(barrier.test, [&] {
      compare_state(place.shifted(range.first - distance), range.end - range.first, barrier.is_write);
    });
    code_.bind(barrier.slow);
    if (barrier.is_write && place.index != no_reg) {
      // An object at a page's start may come here at every store, so its second chance takes no call.
      compare_state(place.shifted(range.first - distance), 0);
      code_.jump(barrier.done, state_allows(true));
    }
    load_address(place);
    code_.move(TALLY_CONTEXT(reach).sized(4), imm(std::bit_cast<i32>(reach), 4));
    exits_.call_barrier(stubs_.barriers[barrier.is_write][barrier.keeps_vectors], barrier.site);
    code_.jump(barrier.done);
  }
}

}  // namespace tally::jit
