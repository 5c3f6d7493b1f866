// What a canister's controllers have chosen for it.
#pragma once

#include <optional>
#include <vector>

#include "abi/limits.hpp"
#include "tally/host.hpp"

namespace tally::runtime {

/// Who may read something, besides the controllers.
struct Visibility {
  bool is_public = false;
  std::optional<std::vector<Principal>> viewers{};
};

/// The amounts are of one type, so that one table can read and report them. All but the cycles fit in 64 bits.
struct Settings {
  std::vector<Principal> controllers;
  std::vector<EnvironmentVariable> environment;
  Visibility log_visibility;
  Visibility snapshot_visibility;
  Visibility status_visibility;
  /// A limit of zero means that there is none.
  Cycles wasm_memory_limit = Cycles{3} << 30;
  Cycles wasm_memory_threshold = 0;
  Cycles log_memory_limit = abi::limits::kLogBytes;
  Cycles minimum_incoming_canister_call_cycles = 0;
  /// In percent of a core.
  Cycles compute_allocation = 0;
  Cycles memory_allocation = 0;
  /// In seconds.
  Cycles freezing_threshold = 2'592'000;
  Cycles reserved_cycles_limit = 5'000'000'000'000;
};

}  // namespace tally::runtime
