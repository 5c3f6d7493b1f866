#include "runtime/state/billing.hpp"

#include <fmt/core.h>

#include "runtime/state/limits.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

constexpr u64 kDay = 86'400;
/// The fees that a canister must have paid before it is topped up. One that has paid less is short for another reason.
constexpr Cycles kFeesBeforeTopUp = 1'000'000'000'000;

/// A daily rate for so many seconds, or all ones if that overflows.
Cycles prorated(Cycles daily, u64 seconds) {
  Cycles product = 0;
  if (__builtin_mul_overflow(daily, seconds, &product)) return ~Cycles{0};
  // Every message comes here, and a division of 128 bits is a slow call.
  return product <= ~u64{0} ? static_cast<u64>(product) / kDay : product / kDay;
}

Cycles storage_per_day(const Canister& canister, Footprint footprint) {
  const abi::Tariff& tariff = canister.host_subnet.tariff;
  const u64 memory = std::max(footprint.usage, static_cast<u64>(canister.settings.memory_allocation));
  return tariff.storage(memory, kDay) + (memory != 0 ? tariff.existence(kDay) : 0) +
         tariff.storage(footprint.messages, kDay);
}

Cycles compute_per_day(const Canister& canister) {
  return canister.host_subnet.tariff.compute(static_cast<u64>(canister.settings.compute_allocation), kDay);
}

bool top_up(Canister& canister) {
  if (!canister.is_topped_up() || canister.account.unrepaid_fees() < kFeesBeforeTopUp) return false;
  canister.account.repay_fees();
  canister.warn(canister.id,
                "it ran short of cycles, and tally has given it back its fees. On the network it would need a top-up");
  return true;
}

bool pay_or_top_up(Canister& canister, Cycles rent, CyclesCause cause) {
  Account& account = canister.account;
  if (account.pay_rent(rent, cause)) return true;
  if (!canister.is_topped_up() || account.unrepaid_fees() + account.balance() < kFeesBeforeTopUp) return false;
  // One jump of the clock can cost more than it ever had, so it pays what it has and is given the rest.
  account.subsidise(rent - account.balance(), cause);
  account.charge(rent, cause);
  return top_up(canister);
}

}  // namespace

MemoryMetrics memory_metrics(const Canister& canister, const ExecutionState* state) {
  // A header and an index, of one page of the replica's each.
  constexpr u64 kLogStoreOverhead = 8192;
  MemoryMetrics metrics{.history = canister.history.bytes(),
                        .chunk_store = canister.chunks.size() * limits::kChunkBytes};
  for (const auto& snapshot : canister.snapshots) metrics.snapshots += snapshot->bytes();
  const auto log_limit = static_cast<u64>(canister.settings.log_memory_limit);
  if (canister.host_subnet.release.has_log_store && log_limit != 0) metrics.log_store = kLogStoreOverhead + log_limit;
  if (state == nullptr) return metrics;
  const Program& program = *state->program;
  metrics.wasm_memory = state->heap_bytes();
  metrics.stable_memory = state->stable.size();
  // One more global is the replica's instruction counter.
  metrics.globals = kGlobalBytes * (program.saved_globals.size() + 1);
  metrics.wasm_binary = program.source_bytes().size();
  metrics.custom_sections = program.metadata_bytes;
  return metrics;
}

u64 growth_beyond_allocation(const Canister& canister, u64 usage_before, u64 usage) {
  const u64 covered = std::max(usage_before, static_cast<u64>(canister.settings.memory_allocation));
  return usage - std::min(usage, covered);
}

Cycles idle_cycles_per_day(const Canister& canister, Footprint footprint) {
  return storage_per_day(canister, footprint) + compute_per_day(canister);
}

Cycles freezing_limit(const Canister& canister, Footprint footprint) {
  const Cycles limit =
      prorated(idle_cycles_per_day(canister, footprint), static_cast<u64>(canister.settings.freezing_threshold));
  return limit - std::min(limit, canister.account.reserved());
}

Cycles shortfall(Canister& canister, Cycles fee, Footprint footprint) {
  const Cycles limit = freezing_limit(canister, footprint);
  const Cycles needed = limit + std::min(fee, ~limit);
  if (canister.account.balance() < needed) top_up(canister);
  return needed - std::min(needed, canister.account.balance());
}

/// Every call asks this twice, so it is worth compiling as one piece.
[[gnu::flatten]] Cycles shortfall(Canister& canister, Cycles fee) {
  return shortfall(canister, fee, footprint(canister));
}

Reject out_of_cycles(const Canister& canister, Cycles missing, const Principal& sender) {
  std::string message = fmt::format("Canister {} is out of cycles", canister.id.text());
  if (canister.is_controller(sender))
    message += fmt::format(": please top up the canister with at least {} additional cycles", cycles_text(missing));
  return {ErrorCode::canister_out_of_cycles, std::move(message)};
}

Reject cannot_grow(u64 bytes, std::optional<Cycles> missing) {
  std::string message = fmt::format("Canister cannot grow memory by {} bytes due to insufficient cycles.", bytes);
  if (missing) message += fmt::format(" At least {} additional cycles are required.", cycles_text(*missing));
  return {ErrorCode::insufficient_cycles_in_memory_grow, std::move(message)};
}

std::string cycles_text(Cycles cycles) {
  std::string text = with_separators(cycles);
  std::ranges::replace(text, ',', '_');
  return text;
}

u64 rent_period(u64 paid_until, u64 time) {
  const u64 seconds = (time - paid_until) / kSecond;
  return seconds >= limits::kSecondsBetweenRents ? seconds : 0;
}

bool pay_rent(Canister& canister, u64 time) {
  const u64 seconds = rent_period(canister.rent_paid_until, time);
  if (seconds == 0) return true;
  canister.rent_paid_until = time;
  return pay_or_top_up(canister, prorated(storage_per_day(canister, footprint(canister)), seconds),
                       CyclesCause::storage) &&
         pay_or_top_up(canister, prorated(compute_per_day(canister), seconds), CyclesCause::compute_allocation);
}

DailyRent daily_rent(const Canister& canister) {
  return {storage_per_day(canister, footprint(canister)), compute_per_day(canister)};
}

u64 affordable_seconds(const Account& account, const DailyRent& rent) {
  // The clock itself does not run for so long.
  constexpr Cycles kMostDays = 1'000'000;
  const Cycles daily = rent.first + rent.second;
  return static_cast<u64>(daily == 0 ? kMostDays : std::min(account.balance() / daily, kMostDays)) * kDay;
}

void add_rent(CyclesBurnt& sum, const DailyRent& rent, u64 seconds, u64 periods) {
  sum[CyclesCause::storage] += prorated(rent.first, seconds) * periods;
  sum[CyclesCause::compute_allocation] += prorated(rent.second, seconds) * periods;
}

}  // namespace tally::runtime
