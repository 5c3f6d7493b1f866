// What MODULE stands for in `call` and `profile`: a module to install, or a canister of a saved state.
#pragma once

#include "tools/cli/session/session.hpp"

namespace tally::cli {

struct Callee {
  std::string name;
  std::shared_ptr<const Artifact> artifact;
  /// Empty if the module is yet to be installed, from `place`.
  std::optional<Principal> id{};
  Located place{};
};

/// For a subnet that is new.
Callee module_to_install(const Options& options);

/// For a subnet that was loaded. A named canister takes the interface that this command gives as its own. Throws Error
/// where a call would run other code than MODULE's, or ignore a flag.
Callee callee_in_state(Session& session, const Options& options);

/// The canister of a loaded subnet that other builds are to be tried on. Each of `modules` is a build, or else the
/// canister's name or id. Throws Error unless they or --canister-id point to one canister, or there is only one.
Principal canister_to_upgrade(const Session& session, const Options& options, const std::vector<std::string>& modules);
/// What the canister is to be upgraded to: the build that MODULE is, or its own module if MODULE is its name or id.
Callee build_for(const Session& session, const Options& options, const Principal& canister);
/// Throws Error if the upgrade fails.
void upgrade_to(Session& session, const Callee& build, const Bytes& argument);

/// Warns if the file that the canister was installed from now holds other code.
void warn_if_rebuilt(const std::string& name, const NamedCanister& canister, const Options& options);

}  // namespace tally::cli
