// Binds the table to the Host interface, once for the whole program.
#include "abi/ic0/imports.hpp"

#include <fmt/core.h>

#include "abi/ic0/table.hpp"

namespace tally::abi {

vm::FuncType SystemFunction::type(bool wasm64) const {
  const auto types = [wasm64](std::string_view letters) {
    std::vector<vm::ValType> list;
    for (const char letter : letters) {
      list.push_back(letter == 'l' || (letter == 'a' && wasm64) ? vm::ValType::i64 : vm::ValType::i32);
    }
    return list;
  };
  return {types(params), types(results)};
}

SystemApi system_api() { return kSystemApi<Host>; }

const SystemFunction* find_function(SystemApi api, std::string_view name) {
  const auto found = std::ranges::find(api, name, &SystemFunction::name);
  return found == api.end() ? nullptr : &*found;
}

std::vector<Fee> fees_of(const vm::CostModel& costs) {
  const SystemApi api = system_api();
  std::vector<Fee> fees(api.size());
  if (costs.host_fees) std::ranges::transform(api, fees.begin(), &SystemFunction::base_fee);
  for (const vm::FeeOverride& change : costs.fee_overrides) {
    const SystemFunction* function = find_function(api, change.function);
    if (function == nullptr) {
      throw Error(fmt::format("the cost model {} sets a fee for '{}', which is not part of the System API", costs.name,
                              change.function));
    }
    Fee& fee = fees[function - api.data()];
    fee.base = change.base.value_or(fee.base);
    fee.per_byte = change.per_byte.value_or(fee.per_byte);
  }
  return fees;
}

}  // namespace tally::abi
