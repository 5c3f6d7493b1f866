// What the methods for code share with those for snapshots.
#pragma once

#include "runtime/execution/installation.hpp"
#include "runtime/management/call.hpp"

namespace tally::runtime::management {

// These throw Refusal.

/// Loads a module that a call has brought. If it is not valid, the bill gets a charge for its size.
std::shared_ptr<const Program> compile(ManagementCall& call, InstallationBill& bill, ByteView source);

const Bytes& find_chunk(const ChunkStore& store, ByteView hash);
/// Pays for a chunk, even if the store has it or cannot take it, and gives its hash. It stores nothing.
Hash pay_for_chunk(ManagementCall& call, Canister& canister, const ChunkStore& store, ByteView chunk);

}  // namespace tally::runtime::management
