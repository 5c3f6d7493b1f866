// The System API as a module imports it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "abi/ic0/call_context_record.hpp"
#include "vm/exec/instance.hpp"

namespace tally::abi {

struct SystemFunction {
  std::string_view name;
  /// A letter for each value: i (i32), l (i64) or a (as wide as the memory's addresses).
  std::string_view params;
  std::string_view results;
  bool wasm32_only;
  /// Expects the execution's host pointer to be a CallContextRecord.
  vm::HostFunction trampoline;
  /// Before a cost model's overrides.
  Fee base_fee;

  [[nodiscard]] vm::FuncType type(bool wasm64) const;
};

using SystemApi = std::span<const SystemFunction>;

/// Every function, bound to the Host interface.
SystemApi system_api();

/// Null if there is none of that name.
const SystemFunction* find_function(SystemApi api, std::string_view name);

/// Each function's fee under the model, by row. Throws Error if the model overrides a function that does not exist.
std::vector<Fee> fees_of(const vm::CostModel& costs);

}  // namespace tally::abi
