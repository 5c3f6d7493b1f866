#include "tools/cli/session/canisters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/deployment.hpp"
#include "tools/cli/project/snapshot.hpp"

namespace tally::cli {

Principal create_canister(Session& session, const std::string& name, const CanisterOptions& options) {
  if (session.names.canisters().contains(name)) throw Error(fmt::format("there is a canister '{}' already", name));
  if (session.names.users.contains(name)) throw Error(fmt::format("there is a user '{}' already", name));
  const Principal id = session.subnet.create_canister(options);
  session.name(name, {id});
  return id;
}

void set_variable(Subnet& subnet, const Principal& canister, const EnvironmentVariable& variable, bool replaces) {
  std::vector<EnvironmentVariable> all = subnet.find_canister(canister).value_or(CanisterInfo{}).environment;
  const auto old = std::ranges::find(all, variable.name, &EnvironmentVariable::name);
  if (old == all.end()) {
    all.push_back(variable);
  } else if (replaces) {
    *old = variable;
  }
  subnet.set_environment(canister, std::move(all));
}

Response install(Session& session, const Installation& installation) {
  const Located& place = installation.place;
  Subnet& subnet = session.subnet;
  if (const NamedCanister* named = session.names.canisters().find(installation.name)) {
    for (const EnvironmentVariable& variable : place.environment) set_variable(subnet, named->id, variable, false);
  } else {
    const bool id_is_free = place.id && !subnet.find_canister(*place.id);
    if (!place.snapshot.empty() && !id_is_free) {
      warn(
          fmt::format("the snapshot {} gets a new canister id, so whatever in its memory names its old one is wrong "
                      "here. --canister-id, or a script's 'create', gives it the real one",
                      place.name));
    }
    create_canister(session, installation.name,
                    {.id = id_is_free ? place.id : std::nullopt,
                     .controllers = {installation.how.sender},
                     .environment = place.environment});
  }
  const NamedCanister canister{session.names.canisters().at(installation.name).id, installation.artifact,
                               installation.source};
  if (installation.how.mode == InstallMode::install) apply_settings(subnet, canister.id, place);
  if (!place.snapshot.empty()) {
    check_snapshot_mode(subnet, canister.id, installation.how.mode);
    session.load_snapshot(canister.id, place.snapshot);
    session.name(installation.name, canister);
    return {};
  }
  InstallOptions how = installation.how;
  how.arg = installation.argument();
  Response response = session.install(canister.id, installation.artifact->module, how, installation.work);
  if (!response.reject) session.name(installation.name, canister);
  return response;
}

std::shared_ptr<const Artifact> artifact_of(const Module& module) {
  constexpr std::string_view kNoInterface = "service : {}";
  const Metadata* service = module.find_metadata("candid:service");
  try {
    return std::make_shared<const Artifact>(module, service != nullptr ? text_of(service->content) : kNoInterface);
  } catch (const Error&) {
    // A subnet installs a module whatever its metadata say, so it must stay callable.
    return std::make_shared<const Artifact>(module, kNoInterface);
  }
}

std::shared_ptr<const Artifact> artifact_of(const Session& session, const Principal& canister) {
  if (canister == Principal::management()) return Artifact::management();
  const std::optional<CanisterInfo> info = session.subnet.find_canister(canister);
  if (!info || !info->module) return nullptr;
  const std::string* name = session.names.name_of(canister);
  std::shared_ptr<const Artifact> known = name != nullptr ? session.names.canisters().at(*name).artifact : nullptr;
  return known && known->module.hash() == info->module->hash() ? known : artifact_of(*info->module);
}

std::array<Principal, 2> add_ledgers(Session& session) {
  static const std::array<std::pair<std::string, Principal>, 3> kBuiltIn{
      {{"icp_ledger", Principal::from_text("ryjl3-tyaaa-aaaaa-aaaba-cai")},
       {"cycles_ledger", Principal::from_text("um5iw-rqaaa-aaaaq-qaaba-cai")},
       {"cycles_minter", Principal::from_text("rkp4c-7iaaa-aaaaa-aaaca-cai")}}};
  session.subnet.add_system_canisters();
  for (const auto& [name, id] : kBuiltIn) {
    const bool is_taken = session.names.canisters().contains(name) || session.names.users.contains(name);
    if (!is_taken && session.names.name_of(id) == nullptr) session.name(name, {id, artifact_of(session, id)});
  }
  return {kBuiltIn[0].second, kBuiltIn[1].second};
}

std::optional<Principal> existing_canister(const Subnet& subnet, std::string_view text) try {
  const Principal id = Principal::from_text(text);
  return subnet.find_canister(id) ? std::optional(id) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tally::cli
