// A canister snapshot in a folder, laid out as dfx, icp and PocketIC all do it:
//
//   metadata.json, wasm_module.bin, wasm_memory.bin
//   stable_memory.bin            unless it is empty
//   wasm_chunk_store/HASH.bin    for each chunk
#pragma once

#include <filesystem>
#include <functional>

#include "runtime/snapshots/snapshot_metadata.hpp"

namespace tally::runtime {

/// Reads only plain files in the folder. Its functions throw Error, naming the file.
class SnapshotFolder {
 public:
  /// Whether the path is meant as one, whole or not.
  static bool is_at(const std::filesystem::path& path);

  /// Checks every file against the metadata.
  explicit SnapshotFolder(std::filesystem::path path);

  [[nodiscard]] const SnapshotMetadata& metadata() const { return metadata_; }
  [[nodiscard]] std::filesystem::path module_file() const;

  enum class Zeros : std::uint8_t { included, skipped };
  /// Takes the `kind` and the `chunk` of one `upload_canister_snapshot_data`.
  using Sink = std::function<void(const candid::Value& kind, ByteView data)>;
  /// Gives all the contents, a piece at a time.
  void read(Zeros zeros, const Sink& sink) const;

 private:
  [[nodiscard]] std::string read_chunk(ByteView hash) const;

  std::filesystem::path path_;
  SnapshotMetadata metadata_;
};

/// The folder cannot take a download.
class BadSnapshotFolder : public Error {
 public:
  using Error::Error;
};

/// Throws BadSnapshotFolder unless the folder is new or empty.
void check_free_for_snapshot(const std::filesystem::path& folder);

/// Gives the blob that `read_canister_snapshot_data` has for that `kind`.
using SnapshotSource = std::function<candid::Value(const candid::Value& kind)>;
/// `metadata` is the reply of `read_canister_snapshot_metadata`. Throws Error, and then leaves nothing that it made.
void write_snapshot_folder(const std::filesystem::path& folder, const candid::Value& metadata,
                           const SnapshotSource& source);

}  // namespace tally::runtime
