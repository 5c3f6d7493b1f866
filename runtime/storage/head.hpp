// What says where everything in a state folder is: the head, and the commits that it leads to.
#pragma once

#include <map>
#include <optional>

#include "runtime/storage/records.hpp"
#include "vm/state/page_map.hpp"

namespace tally::runtime {

using Place = vm::PageNode::Place;

/// Names a node of a page map in the data file. An offset of zero stands for a range of zeros.
struct Link {
  Place place;
  /// As PageNode::hash.
  u64 hash = 0;
};

/// Where a record or a blob is in the data file.
struct IndexEntry {
  struct Memory {
    u64 size = 0;
    Link root;
  };

  Place place;
  std::vector<Memory> memories{};
  std::vector<Hash> blobs{};

  /// Pages that several of its memories share count once for each.
  [[nodiscard]] u64 page_bytes() const;
};

/// Beside the checkpoint's records, it has the options, the notes and the blobs.
using Index = std::map<RecordKey, IndexEntry>;
inline const RecordKey kOptionsKey = "options";
inline const RecordKey kNotesKey = "notes";
RecordKey key_of_blob(const Hash& hash);
[[nodiscard]] inline bool is_of_checkpoint(const RecordKey& key) { return key.empty() || key[0] < ' '; }

/// What one save has changed in the index. An empty entry stands for one that is gone.
struct Commit {
  /// Empty if this one lists the whole index.
  std::optional<Place> previous;
  std::map<RecordKey, std::optional<IndexEntry>> changes;
};

Bytes encode(const Commit& commit);
/// Throws BadEncoding.
Commit decode_commit(ByteView bytes);

/// It has a fixed size, well within one sector of a disk. So overwriting it is all or nothing, and is what makes a save
/// happen.
struct Head {
  /// The number in the data file's name. Zero while the first save is under way, when there is no state yet.
  u64 generation = 0;
  /// The data file's bytes past these are left over from a save that did not finish.
  u64 data_bytes = 0;
  /// How many of them were in use when they were last counted.
  u64 counted_bytes = 0;
  Place last_commit;
};

Bytes encode(const Head& head);
/// The version of the format; nothing if these are not the bytes of a head.
std::optional<u32> version_of_head(ByteView bytes);
/// What lies between the version and the checksum, in any format. Both throw BadEncoding.
ByteView body_of_head(ByteView bytes);
Head decode_head(ByteView bytes);

u64 checksum_of(ByteView bytes);

struct IndexFields {
  static void fields(auto& a, Place& x) { all_fields(a, x, x.offset, x.checksum, x.bytes); }
  static void fields(auto& a, Link& x) { all_fields(a, x, x.place, x.hash); }
  static void fields(auto& a, IndexEntry& x) { all_fields(a, x, x.place, x.memories, x.blobs); }
  static void fields(auto& a, Commit& x) { all_fields(a, x, x.previous, x.changes); }
  static void fields(auto& a, IndexEntry::Memory& x) {
    all_fields(a, x, x.size, x.root);
    expect_encoded(x.size % vm::kPageBytes == 0 && x.size <= abi::limits::kStableBytes,
                   "a memory has an impossible size");
  }
};

}  // namespace tally::runtime
