#include "runtime/state/rent_roll.hpp"

#include <algorithm>
#include <cassert>

#include "runtime/state/billing.hpp"

namespace tally::runtime {

void RentRoll::collect(const Canisters& canisters, u64 time, const std::function<void(Canister&)>& on_bankruptcy) {
  if (rent_period(all_paid_until_, time) == 0) return;
  // Payers may have fallen asleep since the cohorts were made. Making them anew visits every canister, so it waits
  // until the payers have cost as much as that.
  if (visits_ > canisters.size() || !can_defer_until(time)) settle_all(canisters);
  if (!is_deferring_) defer_sleepers(canisters, time);

  note_due_periods(time);
  u64 paid_until = turns_.empty() ? time : cohorts_[turns_.front()].paid_until;
  // A bankruptcy sends rejects, which may wake other canisters. Those then owe nothing, and may be visited or not.
  for (const auto& [id, canister] : payers_) {
    if (!pay_rent(*canister, time)) on_bankruptcy(*canister);
    assert(is_deferring_);
    paid_until = std::min(paid_until, canister->rent_paid_until);
  }
  visits_ += payers_.size();
  all_paid_until_ = paid_until;
}

/// A canister that might not afford the rent which is due at this time is left to pay by itself.
void RentRoll::defer_sleepers(const Canisters& canisters, u64 time) {
  std::map<u64, std::size_t> cohort_by_time;
  for (const auto& [id, canister] : canisters) {
    const u64 affordable = canister->is_awake ? 0 : affordable_rent_seconds(*canister);
    if (affordable <= rent_period(canister->rent_paid_until, time)) {
      payers_.emplace_hint(payers_.end(), id, canister.get());
      continue;
    }
    const auto [found, is_new] = cohort_by_time.try_emplace(canister->rent_paid_until, cohorts_.size());
    if (is_new) cohorts_.push_back({.paid_until = canister->rent_paid_until});
    Cohort& cohort = cohorts_[found->second];
    cohort.affordable_seconds = std::min(cohort.affordable_seconds, affordable);
    canister->rent_cohort = found->second;
  }
  for (const auto& [paid_until, position] : cohort_by_time) turns_.push_back(position);
  is_deferring_ = true;
}

bool RentRoll::can_defer_until(u64 time) const {
  for (const std::size_t position : turns_) {
    const Cohort& cohort = cohorts_[position];
    const u64 seconds = rent_period(cohort.paid_until, time);
    if (seconds == 0) break;
    if (seconds > cohort.affordable_seconds) return false;
  }
  return true;
}

void RentRoll::note_due_periods(u64 time) {
  while (!turns_.empty()) {
    const std::size_t position = turns_.front();
    Cohort& cohort = cohorts_[position];
    const u64 seconds = rent_period(cohort.paid_until, time);
    if (seconds == 0) return;
    assert(seconds <= cohort.affordable_seconds);
    ++cohort.periods[seconds];
    cohort.affordable_seconds -= seconds;
    cohort.paid_until = time;
    turns_.pop_front();
    turns_.push_back(position);
  }
}

void RentRoll::settle(Canister& canister) {
  if (!canister.rent_cohort) return;
  const Cohort& cohort = cohorts_[*canister.rent_cohort];
  pay_affordable_rent(canister, cohort.periods);
  canister.rent_paid_until = cohort.paid_until;
  canister.rent_cohort.reset();
}

void RentRoll::wake(Canister& canister) {
  if (!is_deferring_) return;
  settle(canister);
  payers_.emplace(canister.id, &canister);
}

void RentRoll::settle_all(const Canisters& canisters) {
  if (!is_deferring_) return;
  for (const auto& [id, canister] : canisters) settle(*canister);
  cohorts_.clear();
  turns_.clear();
  payers_.clear();
  visits_ = 0;
  is_deferring_ = false;
}

}  // namespace tally::runtime
