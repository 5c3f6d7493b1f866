// Binds the table to the Host interface, once for the whole program.
#include "abi/ic0/imports.hpp"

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

}  // namespace tally::abi
