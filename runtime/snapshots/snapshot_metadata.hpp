// A canister snapshot's metadata: the management canister's record, and the metadata.json that holds it in a folder.
#pragma once

#include "tally/candid.hpp"

namespace tally::runtime {

/// Takes the reply of `read_canister_snapshot_metadata`, decoded with its type. Throws Error.
std::string metadata_to_json(const candid::Value& metadata);

struct SnapshotMetadata {
  /// Nanoseconds since 1970, or 0 if it is not given.
  std::uint64_t taken_at = 0;
  std::uint64_t module_bytes = 0;
  std::uint64_t heap_bytes = 0;
  std::uint64_t stable_bytes = 0;
  Bytes certified_data;
  /// Of the chunk store.
  std::vector<Bytes> chunk_hashes;
  /// These three are as `upload_canister_snapshot_metadata` takes them.
  candid::Values globals;
  candid::Value timer;
  candid::Value low_memory_hook;
};

/// Reads what dfx, icp and PocketIC write. Throws Error, naming the member that is wrong.
SnapshotMetadata metadata_from_json(std::string_view text);

}  // namespace tally::runtime
