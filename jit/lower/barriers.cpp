#include "jit/lower/barriers.hpp"

namespace tally::jit {

namespace layout = vm::layout;

void Barriers::start_function(const Plan& plan, const Liveness& liveness, Variant variant) {
  plan_ = &plan;
  liveness_ = &liveness;
  tests_loads_ = tracked_.loads && variant.tracking == vm::Tracking::barriers;
  tests_stores_ = tracked_.stores && variant.tracking == vm::Tracking::barriers;
  members_left_.clear();
  if (!may_share_ || !variant.shares_barriers || !tests_stores_) return;
  for (const AccessGroup& group : plan.groups) members_left_.push_back(group.members);
}

void Barriers::load_address(const Arg& place) {
  assert(place.reg == kMemoryBase);
  if (place.index == no_reg) return code_.move(reg(kScratch), imm(place.value));
  if (place.value == 0) return code_.move(reg(kScratch), reg(place.index));
  code_.emit(Inst::lea, reg(kScratch), mem(place.index, place.value));
}

void Barriers::compare_state(const Arg& place) {
  if (place.index == no_reg) {
    code_.emit(Inst::cmp, mem(kMemoryBase, layout::kChunkStates + (place.value >> layout::kChunkShift), 1), kZeroByte);
    return;
  }
  load_address(place);
  // The address may lie in the chunk before address 0.
  code_.emit(Inst::sar, reg(kScratch), imm(layout::kChunkShift));
  code_.emit(Inst::cmp, chunk_state(kScratch), kZeroByte);
}

void Barriers::require_state(const Arg& place, bool is_write, Label refused) {
  compare_state(place);
  code_.jump(refused, !state_allows(is_write));
}

void Barriers::emit_barrier(const Arg& place, bool is_write, Reach reach) {
  const Label slow = code_.label();
  require_state(place.shifted(-i64{reach.before}), is_write, slow);
  const Label done = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(slow);
  // A stack that starts at a page's end comes here all the time, so the second chance takes no call.
  compare_state(place.shifted(layout::second_chance(0, reach.after)));
  code_.jump(done, state_allows(is_write));
  load_address(place);
  code_.move(TALLY_CONTEXT(reach).sized(4), imm(std::bit_cast<i32>(reach), 4));
  exits_.call_barrier(stubs_.of(is_write ? Service::before_write : Service::before_read));
  code_.jump(done);
}

/// The first access of a group on a path tests the state of the group's whole range, and later ones need no test. If
/// the state is missing, the slow path tells the memory of this access alone, so that no page is charged too early.
void Barriers::before_access(u32 position, const Arg& place, bool is_write, Proven& proven) {
  const GroupedAccess access = members_left_.empty() ? GroupedAccess{} : plan_->accesses[position];
  const bool is_grouped = access.group != GroupedAccess::kNoGroup;
  const bool is_needed =
      (is_write ? tests_stores_ : tests_loads_) && !(is_grouped && proven.allows(access.group, is_write));
  if (is_grouped) --members_left_[access.group];

  if (is_needed && is_grouped && members_left_[access.group] != 0) {
    const AccessGroup& group = plan_->groups[access.group];
    emit_barrier(
        place, is_write,
        {place.size, static_cast<u8>(access.distance - group.first), static_cast<u16>(group.end - access.distance)});
    proven.remove_if([&](const Proven::Group& other) { return members_left_[other.index] == 0; });
    proven.add({access.group, is_write, liveness_->bits[group.local]});
  } else if (is_needed) {
    emit_barrier(place, is_write, {place.size, 0, place.size});
  }
  exits_.mark_access();
}

}  // namespace tally::jit
