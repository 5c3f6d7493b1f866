// Creating, installing and finding canisters by name, for `call` and for scripts alike.
#pragma once

#include "tools/cli/session/session.hpp"

namespace tally::cli {

/// Throws Error if the name is taken.
Principal create_canister(Session& session, const std::string& name, const CanisterOptions& options);

/// Unless it `replaces`, a variable that the canister has already keeps its value.
void set_variable(Subnet& subnet, const Principal& canister, const EnvironmentVariable& variable, bool replaces);

struct Installation {
  std::string name;
  ModuleSource source;
  Located place;
  std::shared_ptr<const Artifact> artifact;
  /// Its sender also controls a new canister. Its `arg` is not read.
  InstallOptions how;
  /// Called once the canister exists, since the argument may hold its id.
  std::function<Bytes()> argument;
  Session::Work work = Session::Work::setup;
};

/// Creates the canister if the name is new.
Response install(Session& session, const Installation& installation);

/// The module with the interface that its own metadata give, if any.
std::shared_ptr<const Artifact> artifact_of(const Module& module);
/// Of any canister, named or not. Null if it has no module.
std::shared_ptr<const Artifact> artifact_of(const Session& session, const Principal& canister);

/// The id that the text spells, if the subnet has that canister.
std::optional<Principal> existing_canister(const Subnet& subnet, std::string_view text);

/// Adds the built-in system canisters where their ids are free, and names them. Gives the ICP ledger and the cycles
/// ledger.
std::array<Principal, 2> add_ledgers(Session& session);

}  // namespace tally::cli
