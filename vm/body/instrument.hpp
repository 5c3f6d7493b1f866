// Makes a module count its own instructions as a replica does, so that any engine can run it metered.
#pragma once

#include <string_view>

#include "vm/metering/cost_model.hpp"
#include "vm/module/module.hpp"

namespace tally::vm {

/// The exported mutable i64 global that counts down, and where it starts.
inline constexpr std::string_view kInjectedCounter = "canister counter_instructions";
inline constexpr i64 kInjectedCounterStart = i64{1} << 62;

/// Charges for segments and lengths; pages and host fees are the host's to charge. A test that finds the counter below
/// zero executes `unreachable`. Imports and indices stay as they are. Validates every function, and throws Error.
Bytes instrument(const Module& module, const CostModel& costs);

}  // namespace tally::vm
