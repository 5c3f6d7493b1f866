#include "runtime/state/roster.hpp"

#include <algorithm>

#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

constexpr std::array kNeeds{Need::alarm, Need::heartbeat, Need::rent, Need::open_calls, Need::admission};

/// The last moment stands for any time after it.
u64 after(u64 time, u64 seconds) { return time + std::min(seconds * kSecond, ~time); }

std::optional<u64> alarm_of(const Canister& canister) {
  std::optional<u64> alarm;
  const auto note = [&](u64 time) { alarm = std::min(time, alarm.value_or(time)); };
  if (canister.is_timer_due(~u64{0})) note(canister.timer);
  // A deadline has passed once the next whole second has come.
  if (canister.earliest_deadline) note(after(*canister.earliest_deadline, 1));
  if (!canister.stop_requests.empty()) note(after(canister.stop_requests.front().time, limits::kStopSeconds));
  return alarm;
}

/// From when the canister has that need; empty if it has not.
std::optional<u64> time_of(Need need, const Canister& canister) {
  const auto at_once_if = [](bool holds) { return holds ? std::optional<u64>(0) : std::nullopt; };
  switch (need) {
    case Need::alarm: return alarm_of(canister);
    case Need::heartbeat: return at_once_if(canister.can_run(Entry::heartbeat));
    case Need::rent:
      if (canister.deferred_rent) return std::nullopt;
      return after(canister.rent_paid_until, limits::kSecondsBetweenRents);
    case Need::open_calls: return at_once_if(canister.has_open_calls());
    case Need::admission: break;
  }
  return at_once_if(!canister.execution_state || canister.status != CanisterStatus::running ||
                    !canister.is_topped_up() || canister.can_run(Entry::inspect_message));
}

/// Restoring in place spares a new instance. It must be certain to succeed, since by the time of a failure other
/// canisters would have been changed.
bool can_restore_in_place(const Canister& canister, const Program& program, const ExecutionState::Image& image) {
  const ExecutionState* state = canister.execution_state.get();
  return state != nullptr && state->program.get() == &program &&
         state->instance().memory().can_restore_safely(image.instance.memory);
}

}  // namespace

Canister& Roster::add(std::unique_ptr<Canister> canister) {
  std::unique_ptr<Canister>& place = canisters_[canister->id];
  assert(place == nullptr);
  place = std::move(canister);
  awake_.emplace(place->id, place.get());
  place->is_awake = true;
  unsaved_.insert(place->id);
  note_change(place->id);
  return *place;
}

void Roster::remove(const Canister& canister) {
  assert(canister.is_awake);
  const Principal id = canister.id;
  last_found_ = nullptr;
  awake_.erase(id);
  unsaved_.erase(id);
  for (std::optional<RunningSum>& sum : sums_) {
    if (!sum) continue;
    sum->total -= sum->parts[id];
    sum->parts.erase(id);
    sum->stale.erase(id);
  }
  canisters_.erase(id);
}

void Roster::note_change(const Principal& id) {
  for (std::optional<RunningSum>& sum : sums_) {
    if (sum) sum->stale.insert(id);
  }
}

Canister& Roster::wake(Canister& canister) {
  if (canister.is_awake) return canister;
  if (unsaved_.insert(canister.id).second) saved_.take(canister.id);
  note_change(canister.id);
  awake_.emplace(canister.id, &canister);
  canister.is_awake = true;
  strike(canister);
  rent_.settle(canister);
  return canister;
}

void Roster::enter(const Canister& sleeper) {
  for (const Need need : kNeeds) {
    if (const std::optional<u64> time = time_of(need, sleeper)) agenda_.emplace(need, *time, sleeper.id);
  }
  burnt_ += sleeper.account.burnt();
}

void Roster::strike(const Canister& sleeper) {
  for (const Need need : kNeeds) {
    if (const std::optional<u64> time = time_of(need, sleeper)) agenda_.erase({need, *time, sleeper.id});
  }
  burnt_ = burnt_ - sleeper.account.burnt();
}

void Roster::let_all_sleep() {
  last_found_ = nullptr;
  for (const auto& [id, canister] : awake_) {
    rent_.defer(*canister);
    enter(*canister);
    canister->is_awake = false;
  }
  awake_.clear();
}

const Canister* Roster::peek(const Principal& id) const {
  const auto found = canisters_.find(id);
  return found != canisters_.end() ? found->second.get() : nullptr;
}

std::vector<const Canister*> Roster::with(Need need, u64 time) const {
  std::vector<const Canister*> found;
  for (auto next = agenda_.lower_bound({need, 0, {}}); next != agenda_.end(); ++next) {
    const auto& [its_need, from, id] = *next;
    if (its_need != need || from > time) break;
    found.push_back(peek(id));
  }
  for (const auto& [id, canister] : awake_) {
    if (const std::optional<u64> from = time_of(need, *canister); from && *from <= time) found.push_back(canister);
  }
  std::ranges::sort(found, {}, &Canister::id);
  return found;
}

std::optional<u64> Roster::earliest(Need need) const {
  const auto first = agenda_.lower_bound({need, 0, {}});
  std::optional<u64> earliest;
  if (first != agenda_.end() && std::get<Need>(*first) == need) earliest = std::get<u64>(*first);
  for (const auto& [id, canister] : awake_) {
    if (const std::optional<u64> from = time_of(need, *canister)) earliest = std::min(*from, earliest.value_or(*from));
  }
  return earliest;
}

CyclesBurnt Roster::burnt() const {
  CyclesBurnt burnt = burnt_;
  burnt += rent_.owed();
  for (const auto& [id, canister] : awake_) burnt += canister->account.burnt();
  return burnt;
}

__uint128_t Roster::sum(Sum kind, const std::function<__uint128_t(Canister&)>& part) {
  std::optional<RunningSum>& sum = sums_[static_cast<u8>(kind)];
  if (!sum) {
    // clang 16 refuses emplace() for a nested struct whose members have initialisers.
    sum = RunningSum{};
    for (const auto& [id, canister] : canisters_) sum->stale.insert(sum->stale.end(), id);
  }
  std::erase_if(sum->stale, [&](const Principal& id) {
    Canister& canister = *canisters_.at(id);
    const __uint128_t now = part(canister);
    sum->total += now - std::exchange(sum->parts[id], now);
    return !canister.is_awake;
  });
  return sum->total;
}

void Roster::collect_rent(u64 time, const std::function<void(Canister&)>& on_bankruptcy) {
  if (!rent_.is_due(time) && earliest(Need::rent).value_or(~u64{0}) > time) return;
  // So that who is on the roll does not depend on who has lately been looked at.
  let_all_sleep();
  if (!rent_.is_affordable(time)) {
    for (const auto& [id, canister] : canisters_) wake(*canister);
  }
  rent_.collect(time);
  for (const Canister* payer : with(Need::rent, time)) {
    Canister& canister = *find(payer->id);
    if (!pay_rent(canister, time)) on_bankruptcy(canister);
  }
}

Roster::Image Roster::save() {
  let_all_sleep();
  std::erase_if(unsaved_, [this](const Principal& id) {
    Canister& canister = *canisters_.at(id);
    canister.counts.settle(canister.call_contexts);
    auto saved = std::make_shared<SavedCanister>(SavedCanister{canister, {}});
    if (canister.execution_state) saved->image = canister.execution_state->save();
    saved_.insert(id, std::move(saved));
    return true;
  });
  return {saved_, rent_};
}

void Roster::restore(const Image& image, const std::function<std::unique_ptr<Canister>(const CanisterState&)>& make,
                     const ProgramFor& program_for, bool renews_all) {
  // Null for one that the image lacks.
  std::map<Principal, const SavedCanister*> changed;
  for (const Principal& id : unsaved_) changed[id] = nullptr;
  image.canisters.for_each_change_since(saved_, [&](const Principal& id, const auto* /*present*/, const auto* saved) {
    changed[id] = saved != nullptr ? saved->get() : nullptr;
  });
  if (renews_all) {
    for (const auto& [id, saved] : image.canisters) changed[id] = saved.get();
  }

  // Everything that can fail comes before the first change.
  Canisters restored;
  for (const auto& [id, saved] : changed) {
    if (saved == nullptr) continue;
    Canister& canister = *restored.emplace(id, make(saved->state)).first->second;
    if (!saved->image) continue;
    const std::shared_ptr<const Program> program = program_for(saved->image->program);
    const Canister* present = peek(id);
    if (present == nullptr || !can_restore_in_place(*present, *program, *saved->image))
      canister.execution_state = std::make_unique<ExecutionState>(program, *saved->image);
  }

  saved_ = image.canisters;
  rent_ = image.rent;
  for (const auto& [id, saved] : changed) {
    auto replacement = restored.extract(id);
    if (const auto found = canisters_.find(id); found != canisters_.end()) {
      Canister& present = *found->second;
      if (!std::exchange(present.is_awake, true)) strike(present);
      if (replacement && saved->image && !replacement.mapped()->execution_state) {
        present.execution_state->restore(*saved->image);
        replacement.mapped()->execution_state = std::move(present.execution_state);
      }
      remove(present);
    }
    if (!replacement) continue;
    const Canister& canister = *canisters_.insert(std::move(replacement)).position->second;
    enter(canister);
    note_change(id);
    // The next snapshot must have the code that it now runs.
    if (saved->image && canister.execution_state->program != saved->image->program) {
      unsaved_.insert(id);
      saved_.take(id);
    }
  }
}

}  // namespace tally::runtime
