#include "jit/lower/counter.hpp"

namespace tally::jit {
namespace {

/// Differences of two pending amounts must fit an immediate.
constexpr i64 kMostPending = 1 << 28;

Arg place_of_counter(Metering metering) {
  return metering == Metering::in_register ? reg(kCounter) : TALLY_CONTEXT(counter);
}

}  // namespace

void Counter::debit(i64 instructions) {
  if (instructions == 0 || metering_ == Metering::none) return;
  if (metering_ == Metering::in_register || metering_ == Metering::in_memory) {
    return code_.emit(Inst::sub, place_of_counter(metering_), imm(instructions));
  }
  code_.move(reg(kScratch, 4), imm(instructions, 4));
  code_.call(code_.label_of(stubs_.debit));
}

void Counter::settle(i32 kept) {
  debit(i64{pending_} - kept);
  pending_ = kept;
}

/// Ends the slice if the debit just before it left the counter below zero. The counter never overflows, so "less" means
/// the same as "negative", and a jump on "less" fuses with the subtraction on every processor.
void Counter::test() {
  assert(pending_ == 0);
  const Label exhausted = code_.label();
  code_.jump(exhausted, Cond::less);
  const Label resumed = code_.here();
  const Assembler::Cold cold(code_);
  code_.bind(exhausted);
  exits_.call_service(Service::end_slice);
  code_.jump(resumed);
}

void Counter::charge(u64 price, bool is_tested) {
  if (metering_ == Metering::none) return;
  i64 owed = pending_ + static_cast<i64>(price);
  for (; owed > kMostPending; owed -= kMostPending) debit(kMostPending);
  pending_ = static_cast<i32>(owed);
  if (is_tested && pending_ == 0) code_.emit(Inst::cmp, place_of_counter(metering_), imm(0));
  if (is_tested || !merges_) settle();
  if (is_tested) test();
}

void Counter::charge_length(u32 length, Label below_zero) {
  assert(length != 0);
  if (metering_ == Metering::none) return;
  pending_ += static_cast<i32>(length);
  settle();
  code_.jump(below_zero, Cond::less);
}

bool Counter::can_open_loop(u64 price) const {
  const bool is_inline = metering_ == Metering::in_register || metering_ == Metering::in_memory;
  return is_inline && merges_ && price < u64{kMostPending};
}

Label Counter::open_loop(u64 price, LoopDebits& debits) {
  assert(can_open_loop(price));
  debits = {
      .are_open = true, .entry = {}, .head = {}, .entry_pending = pending_, .first_segment = static_cast<i32>(price)};
  pending_ = 0;
  debits.entry = code_.leave_gap();
  code_.align();
  const Label head = code_.here();
  code_.count_path();
  debits.head = code_.leave_gap();
  test();
  return head;
}

i32 Counter::close_loop(LoopDebits& debits) {
  assert(debits.are_open);
  debits.are_open = false;
  code_.fill(debits.entry, [&] { debit(debits.entry_pending - pending_); });
  code_.fill(debits.head,
             [&] { code_.emit(Inst::sub, place_of_counter(metering_), imm(debits.first_segment + pending_)); });
  return pending_;
}

}  // namespace tally::jit
