// What canisters have paid, by cause.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tally/host.hpp"

namespace tally {

enum class CyclesCause : std::uint8_t {
  /// Receiving calls from users.
  ingress,
  /// The base fee and the instructions of updates, callbacks and system tasks.
  execution,
  /// Sending calls and receiving their responses.
  calls,
  /// Compiling and installing code, with its hooks; chunks; taking and loading snapshots.
  installation,
  /// Rent for memory, messages and memory allocation.
  storage,
  compute_allocation,
  creation,
  outcalls,
  /// What canisters destroyed with `ic0.cycles_burn128`.
  burn,
  /// What a canister held when it was deleted or could not pay its rent, and refunds that nobody was left to take.
  loss,
  /// Threshold signatures and vetKeys.
  signatures,
};

/// The enumerator's own name, such as "compute_allocation".
std::string_view name_of(CyclesCause cause);

/// Cycles that have left the canisters for good. What is prepaid counts once it is known how much of it was used.
class CyclesBurnt {
 public:
  /// Later releases may have more causes.
  static constexpr std::size_t kCauses = static_cast<std::size_t>(CyclesCause::signatures) + 1;

  [[nodiscard]] Cycles operator[](CyclesCause cause) const { return by_cause_[static_cast<std::size_t>(cause)]; }
  Cycles& operator[](CyclesCause cause) { return by_cause_[static_cast<std::size_t>(cause)]; }
  [[nodiscard]] Cycles total() const;

  CyclesBurnt& operator+=(const CyclesBurnt& more);
  /// What has been burnt since an earlier reading.
  [[nodiscard]] CyclesBurnt operator-(const CyclesBurnt& earlier) const;

 private:
  std::array<Cycles, kCauses> by_cause_{};
};

}  // namespace tally
