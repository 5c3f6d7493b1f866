// The small file that says where everything in a state folder is. Replacing it is what makes a save happen.
#pragma once

#include <map>

#include "runtime/code/program.hpp"
#include "runtime/storage/archive.hpp"
#include "vm/state/page_map.hpp"

namespace tally::runtime {

/// Names a node of a page map in the data file. An offset of zero stands for a range of zeros.
struct Link {
  vm::PageNode::Place place;
  /// As PageNode::hash.
  u64 hash = 0;
};

struct Head {
  struct Memory {
    u64 size = 0;
    Link root;
  };
  struct Canister {
    Hash record{};
    std::vector<Memory> memories;
  };

  /// The format of its records. A head is always written in the newest.
  u32 format = kFormatVersion;
  /// The number in the data file's name. Zero while the first save is under way, when there is no state yet.
  u64 generation = 0;
  /// The data file's bytes past these are left over from a save that did not finish.
  u64 data_bytes = 0;
  /// Where each blob is, by its SHA-256. That hash is how the other fields and the records name it.
  std::map<Hash, vm::PageNode::Place> blobs;
  Hash options{};
  Hash notes{};
  Hash common{};
  std::vector<Canister> canisters;

  /// The bytes of the data file that the page maps use. Pages that several of them share count once for each.
  [[nodiscard]] u64 page_bytes() const;
  [[nodiscard]] u64 blob_bytes() const;
};

Bytes encode(const Head& head);
/// The version of the format; nothing if these are not the bytes of a head.
std::optional<u32> version_of_head(ByteView bytes);
/// The caller has checked `version_of_head`. Throws BadEncoding.
Head decode_head(ByteView bytes);

u64 checksum_of(ByteView bytes);

}  // namespace tally::runtime
