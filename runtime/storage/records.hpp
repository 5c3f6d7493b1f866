// A checkpoint as a tree of small records, so that a save has to write only those that have changed.
//
// The root has the empty key. A record leaves out each SharedMap that it holds. That map's entries are records of their
// own, whose keys are the holder's, then a byte for which of its maps it is, and then the entry's key. Page maps,
// modules and chunks are kept apart too, since they seldom change.
#pragma once

#include <functional>

#include "runtime/state/subnet_state.hpp"
#include "runtime/storage/archive.hpp"

namespace tally::runtime {

using RecordKey = std::string;

struct Record {
  Bytes bytes;
  /// Of a canister: the heap and the stable memory of each of its snapshots, and then its own.
  std::vector<vm::PageMap> memories{};
  /// The byte strings that it names by their SHA-256. They last as long as the checkpoint.
  std::map<Hash, ByteView> blobs{};
};

/// Calls `visit` for each record that may differ, with null for one that is gone. `before` may be null.
using ChangeVisitor = std::function<void(const RecordKey& key, const Record* before, const Record* after)>;
void for_each_change(const Checkpoint* before, const Checkpoint& after, const ChangeVisitor& visit);

using Records = std::map<RecordKey, Record>;
using BlobReader = std::function<Bytes(const Hash&)>;

/// Compiles the modules with these options. Throws BadEncoding, or Error for a module that is refused.
Checkpoint from_records(const Records& records, const BlobReader& read_blob, const CodeOptions& code);

/// It leaves out the options that are up to the program.
Bytes to_record(SubnetOptions options);
SubnetOptions options_from_record(ByteView record);

}  // namespace tally::runtime
