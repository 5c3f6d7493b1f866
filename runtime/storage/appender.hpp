// Adds to a data file what it lacks of a checkpoint.
#pragma once

#include "runtime/storage/data_file.hpp"
#include "runtime/storage/records.hpp"

namespace tally::runtime {

/// Page maps that a data file has, by their canister. Keeping them keeps their nodes, so a later map that has the very
/// same node can link to it.
using WrittenMaps = std::map<Principal, std::vector<std::pair<vm::PageMap, Link>>>;

/// What a data file holds, as of one head.
struct Contents {
  Head head;
  WrittenMaps maps;
};

/// Writes from the end of `before`, and gives what the file then holds. The new head is the caller's to write. For a
/// new file, `before` has only a generation. Throws Error.
Contents append(const DataFile& data, const Contents& before, const Checkpoint& checkpoint,
                const SubnetOptions& options, std::string_view notes);

}  // namespace tally::runtime
