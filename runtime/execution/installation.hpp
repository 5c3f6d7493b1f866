// Installing, upgrading and removing a canister's code.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// Throws Refusal, and then leaves the canister as it was.
void install(Driver& driver, Canister& canister, std::shared_ptr<const Program> program, const InstallOptions& options,
             const Lineage& lineage);

void uninstall(SubnetState& subnet, Canister& canister);

}  // namespace tally::runtime
