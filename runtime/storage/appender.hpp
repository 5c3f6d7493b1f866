// Adds to a data file what it lacks of a checkpoint.
#pragma once

#include "runtime/storage/data_file.hpp"

namespace tally::runtime {

/// What a save is to keep.
struct Saved {
  std::shared_ptr<const Checkpoint> checkpoint;
  Bytes options;
  Bytes notes;
};

/// What has been added to a data file, and is not yet part of its state.
struct Addition {
  Commit commit;
  Place commit_place;
  u64 data_bytes = 0;
};

/// What a data file holds, as of one head.
class Contents {
 public:
  [[nodiscard]] const Index& index() const { return index_; }
  /// The bytes that the state needs, but that pages which a canister shares with its snapshots count once for each.
  [[nodiscard]] u64 most_bytes_in_use_after(const Commit& commit) const;
  [[nodiscard]] u64 uses_of(const Hash& blob) const;
  /// Whether the commits since the last whole list have become slower to read than a new one would be.
  [[nodiscard]] bool needs_whole_list() const;

  void apply(const Commit& commit);

  Head head;
  /// What the index describes. Its checkpoint is null until this process has read or written all the records, and only
  /// then may a save rely on them.
  Saved saved;

 private:
  Index index_;
  std::map<Hash, u64> blob_uses_;
  u64 most_bytes_in_use_ = 0;
  u64 listed_changes_ = 0;
};

/// Writes from the end of `before`, which for a new file is empty. Gives nothing if there is no change. Throws Error.
std::optional<Addition> append(const DataFile& data, const Contents& before, const Saved& saved);

}  // namespace tally::runtime
