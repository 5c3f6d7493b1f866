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

}  // namespace tally::cli
