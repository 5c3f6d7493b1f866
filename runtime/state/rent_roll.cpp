#include "runtime/state/rent_roll.hpp"

#include <algorithm>

#include "runtime/state/billing.hpp"

namespace tally::runtime {

void RentRoll::defer(Canister& canister) {
  // One canister that is too poor makes all pay, so this keeps that rare.
  constexpr u64 kLeastAffordableSeconds = 30 * 86'400;
  assert(!canister.deferred_rent);
  const DailyRent rent = daily_rent(canister);
  const u64 affordable = affordable_seconds(canister.account, rent);
  if (affordable < kLeastAffordableSeconds) return;

  // A collection since that moment would have made this canister pay too, so its cohort owes nothing yet.
  const u64 moment = canister.rent_paid_until;
  if (!cohorts_.contains(moment)) {
    cohorts_.insert(moment, {});
    add_schedule(moment, {.leader = moment});
  }
  ++cohorts_.edit_at(moment).members;
  Schedule& schedule = schedules_.edit_at(moment);
  schedule.affordable_seconds = std::min(schedule.affordable_seconds, affordable);
  ++schedule.rents[rent];
  canister.deferred_rent = rent;
}

RentRoll::Periods RentRoll::periods_of(u64 cohort) const {
  Periods all;
  for (std::optional<u64> next = cohort; next; next = cohorts_.at(*next).leader) {
    for (const auto& [seconds, count] : cohorts_.at(*next).periods) all[seconds] += count;
  }
  return all;
}

Account RentRoll::settled_account(const Canister& canister) const {
  Account account = canister.account;
  if (!canister.deferred_rent) return account;
  CyclesBurnt owed;
  for (const auto& [seconds, count] : periods_of(canister.rent_paid_until))
    add_rent(owed, *canister.deferred_rent, seconds, count);
  for (const CyclesCause cause : {CyclesCause::storage, CyclesCause::compute_allocation}) {
    [[maybe_unused]] const bool has_paid = account.pay_rent(owed[cause], cause);
    assert(has_paid);
  }
  return account;
}

void RentRoll::settle(Canister& canister) {
  if (!canister.deferred_rent) return;
  u64 leader = canister.rent_paid_until;
  while (const std::optional<u64> next = cohorts_.at(leader).leader) leader = *next;
  const u64 paid_until = cohorts_.at(leader).paid_until;
  if (paid_until != canister.rent_paid_until) {
    const Account settled = settled_account(canister);
    owed_ = owed_ - (settled.burnt() - canister.account.burnt());
    canister.account = settled;
  }

  SharedMap<DailyRent, u64>& rents = schedules_.edit_at(paid_until).rents;
  if (--rents.edit_at(*canister.deferred_rent) == 0) rents.take(*canister.deferred_rent);
  if (rents.empty()) schedules_.take(paid_until);
  std::optional<u64> left = canister.rent_paid_until;
  while (left && --cohorts_.edit_at(*left).members == 0) left = cohorts_.take(*left).value().leader;
  canister.rent_paid_until = paid_until;
  canister.deferred_rent.reset();
}

bool RentRoll::is_due(u64 time) const {
  return !schedules_.empty() && rent_period(schedules_.begin()->first, time) != 0;
}

bool RentRoll::is_affordable(u64 time) const {
  for (const auto& [paid_until, schedule] : schedules_) {
    const u64 seconds = rent_period(paid_until, time);
    if (seconds == 0) break;
    if (seconds > schedule.affordable_seconds) return false;
  }
  return true;
}

void RentRoll::collect(u64 time) {
  while (is_due(time)) {
    const u64 paid_until = schedules_.begin()->first;
    const u64 seconds = rent_period(paid_until, time);
    Schedule schedule = schedules_.take(paid_until).value();
    assert(seconds <= schedule.affordable_seconds);
    schedule.affordable_seconds -= seconds;
    for (const auto& [rent, canisters] : schedule.rents) add_rent(owed_, rent, seconds, canisters);
    ++cohorts_.edit_at(schedule.leader).periods[seconds];
    add_schedule(time, std::move(schedule));
  }
}

/// If there is one for that time already, the two become one.
void RentRoll::add_schedule(u64 paid_until, Schedule schedule) {
  if (std::optional<Schedule> other = schedules_.take(paid_until)) {
    follow(std::max(schedule.leader, other->leader), std::min(schedule.leader, other->leader));
    schedule.leader = std::min(schedule.leader, other->leader);
    schedule.affordable_seconds = std::min(schedule.affordable_seconds, other->affordable_seconds);
    if (schedule.rents.size() < other->rents.size()) std::swap(schedule.rents, other->rents);
    for (const auto& [rent, canisters] : other->rents) schedule.rents[rent] += canisters;
  }
  cohorts_.edit_at(schedule.leader).paid_until = paid_until;
  schedules_.insert(paid_until, std::move(schedule));
}

void RentRoll::follow(u64 cohort, u64 leader) {
  Cohort& leading = cohorts_.edit_at(leader);
  Cohort& following = cohorts_.edit_at(cohort);
  for (const auto& [seconds, count] : leading.periods) following.periods[seconds] -= count;
  following.leader = leader;
  ++leading.members;
}

}  // namespace tally::runtime
