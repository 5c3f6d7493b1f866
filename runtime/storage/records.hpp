// A checkpoint as records of bytes, with its page maps, modules and chunks apart, since those seldom change.
#pragma once

#include "runtime/state/subnet_state.hpp"
#include "runtime/storage/archive.hpp"

namespace tally::runtime {

/// Byte strings that are kept by their SHA-256, so that each is written once.
class BlobStore {
 public:
  virtual ~BlobStore() = default;
  virtual void put(const Hash& hash, ByteView bytes) = 0;
};
using BlobReader = std::function<Bytes(const Hash&)>;

struct CanisterRecord {
  Bytes bytes;
  /// The heap and the stable memory of each of its snapshots, and then its own.
  std::vector<vm::PageMap> memories;
};

struct Records {
  u32 format = kFormatVersion;
  Bytes common;
  /// In the checkpoint's order.
  std::vector<CanisterRecord> canisters;
};

Records to_records(const Checkpoint& checkpoint, BlobStore& blobs);
/// Compiles the modules with these options. Throws BadEncoding, or Error for a module that is refused.
Checkpoint from_records(const Records& records, const BlobReader& read_blob, const CodeOptions& code);

/// The options that change no result are stored as their defaults.
Bytes to_record(SubnetOptions options);
SubnetOptions options_from_record(ByteView record, u32 format = kFormatVersion);

}  // namespace tally::runtime
