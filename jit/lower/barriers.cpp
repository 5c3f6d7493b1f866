#include "jit/lower/barriers.hpp"

namespace tally::jit {

namespace layout = vm::layout;

void Barriers::start_function(vm::Tracking tracking) {
  const vm::Memory::Watch watch = vm::TrackingPolicy::watch_of(tracking, tracked_);
  tests_loads_ = tracked_.loads && !watch.loads;
  tests_stores_ = tracked_.stores && !watch.stores;
}

void Barriers::load_address(const Arg& place) {
  assert(place.reg == kMemoryBase);
  if (place.index == no_reg) return code_.move(reg(kScratch), imm(place.value));
  if (place.value == 0) return code_.move(reg(kScratch), reg(place.index));
  code_.emit(Inst::lea, reg(kScratch), mem(place.index, place.value));
}

void Barriers::require_state(const Arg& place, bool is_write, Label refused) {
  if (place.index == no_reg) {
    code_.emit(Inst::cmp, mem(kMemoryBase, layout::kChunkStates + (place.value >> layout::kChunkShift), 1), kZeroByte);
  } else {
    load_address(place);
    code_.emit(Inst::shr, reg(kScratch), imm(layout::kChunkShift));
    code_.emit(Inst::cmp, chunk_state(kScratch), kZeroByte);
  }
  code_.jump(refused, !state_allows(is_write));
}

void Barriers::before_access(const Arg& place, bool is_write) {
  if (is_write ? tests_stores_ : tests_loads_) {
    const Label slow = code_.label();
    require_state(place, is_write, slow);
    const Label done = code_.here();

    const Assembler::Cold cold(code_);
    code_.bind(slow);
    load_address(place);
    exits_.call_barrier(stubs_.barriers[is_write ? 1 : 0].at(std::countr_zero(place.size)));
    code_.jump(done);
  }
  exits_.mark_access();
}

}  // namespace tally::jit
