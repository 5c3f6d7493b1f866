// Moves a canister snapshot between the management canister and a folder, laid out as PocketIC does it:
//
//   metadata.json, wasm_module.bin, wasm_memory.bin
//   stable_memory.bin            unless it is empty
//   wasm_chunk_store/HASH.bin    for each chunk
#pragma once

#include <filesystem>

#include "tally/subnet.hpp"

namespace tally::support {

/// Makes an update call to the management canister as a controller of the canister, and waits for its response.
using ManagementCall = std::function<Response(const std::string& method, Bytes arg)>;

/// The folder cannot take a download.
class BadSnapshotFolder : public Error {
 public:
  using Error::Error;
};

/// The folder must be new or empty. Throws Error, and then leaves nothing that it made.
void download_snapshot(const ManagementCall& call, const Principal& canister, ByteView snapshot,
                       const std::filesystem::path& folder);

/// Gives the new snapshot's id. It reads only plain files in the folder, and checks them all before the first call.
/// Throws Error, and then leaves no new snapshot. `replaced` is deleted last, unless the canister has no room for both.
Bytes upload_snapshot(const ManagementCall& call, const Principal& canister, std::optional<Bytes> replaced,
                      const std::filesystem::path& folder);

}  // namespace tally::support
