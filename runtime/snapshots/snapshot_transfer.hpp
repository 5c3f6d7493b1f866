// Moves a canister snapshot between the management canister and a folder.
#pragma once

#include "runtime/snapshots/snapshot_folder.hpp"
#include "tally/subnet.hpp"

namespace tally::runtime {

/// Makes an update call to the management canister as a controller of the canister, and waits for its response.
using ManagementCall = std::function<Response(const std::string& method, Bytes arg)>;

class Rejected : public Error {
 public:
  using Error::Error;
};

/// The management canister's methods for one canister. Its functions throw Rejected.
class ManagedCanister {
 public:
  ManagedCanister(ManagementCall call, const Principal& canister) : call_(std::move(call)), canister_(canister) {}

  /// `fields` are the argument's, but for the canister's id. Gives the reply, or null if the method has none.
  candid::Value call(const std::string& method, std::vector<candid::Field> fields = {}) const;
  candid::Value call_about(ByteView snapshot, const std::string& method, std::vector<candid::Field> fields = {}) const;

  /// Makes a snapshot that is full of zeros, and gives its id.
  [[nodiscard]] Bytes create_snapshot(const SnapshotMetadata& metadata,
                                      const std::optional<Bytes>& replaced = {}) const;
  void fill_snapshot(ByteView snapshot, const SnapshotFolder& folder, SnapshotFolder::Zeros zeros) const;

 private:
  ManagementCall call_;
  Principal canister_;
};

/// The folder must be new or empty. Throws Error, and then leaves nothing that it made.
void download_snapshot(const ManagementCall& call, const Principal& canister, ByteView snapshot,
                       const std::filesystem::path& folder);

/// Gives the new snapshot's id. It checks all the files before the first call. Throws Error, and then leaves no new
/// snapshot. `replaced` is deleted last, unless the canister has no room for both.
Bytes upload_snapshot(const ManagementCall& call, const Principal& canister, std::optional<Bytes> replaced,
                      const std::filesystem::path& folder);

}  // namespace tally::runtime
