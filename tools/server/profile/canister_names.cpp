#include "tools/server/profile/canister_names.hpp"

namespace tally::server {

CanisterName name_canister(const Subnet& subnet, const Principal& canister, const Module* module, bool is_network) {
  // `icp` tells each canister the ids of all the project's canisters, by their names.
  constexpr std::string_view kPrefix = "PUBLIC_CANISTER_ID:";
  const std::string id = canister.text();
  for (const EnvironmentVariable& variable : subnet.find_canister(canister).value_or(CanisterInfo()).environment) {
    if (variable.name.starts_with(kPrefix) && variable.value == id) return {variable.name.substr(kPrefix.size())};
  }
  if (module == nullptr || !is_network) return {};
  const auto has = [&](std::string_view method) { return module->find_method(method) != nullptr; };
  if (has("did_to_js") && has("merge_init_args")) return {std::string(kCandidUi), true};
  if (has("proxy") && module->info().methods.size() == 1) return {"icp's proxy", true};
  return {};
}

}  // namespace tally::server
