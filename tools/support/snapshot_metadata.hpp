// A canister snapshot's metadata: the management canister's record, and the metadata.json that holds it in a folder.
#pragma once

#include "tally/candid.hpp"

namespace tally::support {

/// Takes the reply of `read_canister_snapshot_metadata`, decoded with its type. Throws Error.
std::string metadata_to_json(const candid::Value& metadata);

struct SnapshotMetadata {
  /// What `upload_canister_snapshot_metadata` takes, but for the canister and the snapshot to replace.
  std::vector<candid::Field> fields;
  /// Of the chunk store.
  std::vector<Bytes> chunk_hashes;
};

/// Throws Error, naming the member that is wrong.
SnapshotMetadata metadata_from_json(std::string_view text);

}  // namespace tally::support
