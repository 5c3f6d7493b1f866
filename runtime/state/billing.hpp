// What a canister owes for its memory and allocations, and whether it can afford a fee.
#pragma once

#include "runtime/state/canister.hpp"

namespace tally::runtime {

/// The parts of a canister's memory usage, in bytes.
struct MemoryMetrics {
  u64 wasm_memory = 0;
  u64 stable_memory = 0;
  u64 globals = 0;
  u64 wasm_binary = 0;
  u64 custom_sections = 0;
  u64 history = 0;
  u64 chunk_store = 0;
  u64 snapshots = 0;
  u64 log_store = 0;

  [[nodiscard]] u64 total() const {
    return wasm_memory + stable_memory + globals + wasm_binary + custom_sections + history + chunk_store + snapshots +
           log_store;
  }
};

/// `state` is the canister's or one that is to replace it, and may be null.
MemoryMetrics memory_metrics(const Canister& canister, const ExecutionState* state);

/// The bytes that a canister pays rent for.
struct Footprint {
  u64 usage = 0;
  u64 messages = 0;
};

inline Footprint footprint(const Canister& canister, const ExecutionState* state) {
  return {memory_metrics(canister, state).total(), canister.message_memory};
}
inline Footprint footprint(const Canister& canister) { return footprint(canister, canister.execution_state.get()); }

/// How much of a change in usage the memory allocation does not cover.
u64 growth_beyond_allocation(const Canister& canister, u64 usage_before, u64 usage);

Cycles idle_cycles_per_day(const Canister& canister, Footprint footprint);
Cycles freezing_limit(const Canister& canister, Footprint footprint);

/// How many cycles the canister lacks to pay the fee and stay unfrozen. If it is short and `is_topped_up`, it
/// first gets back the fees that it has paid, so this can change its balance.
Cycles shortfall(Canister& canister, Cycles fee, Footprint footprint);
Cycles shortfall(Canister& canister, Cycles fee);

/// As a replica writes an amount, such as 1_000_000.
std::string cycles_text(Cycles cycles);
/// Only a controller is told how many cycles are missing.
Reject out_of_cycles(const Canister& canister, Cycles missing, const Principal& sender);
Reject cannot_grow(u64 bytes, std::optional<Cycles> missing);

/// The seconds that rent is due for at `time`. It is zero until enough have passed.
u64 rent_period(u64 paid_until, u64 time);
/// Takes the rent that is due at this time. Gives false if the canister has run out of cycles.
bool pay_rent(Canister& canister, u64 time);
DailyRent daily_rent(const Canister& canister);
/// A time for which the balance is sure to pay that rent.
u64 affordable_seconds(const Account& account, const DailyRent& rent);
/// Adds the rent for so many periods of that length, each rounded by itself.
void add_rent(CyclesBurnt& sum, const DailyRent& rent, u64 seconds, u64 periods);

}  // namespace tally::runtime
