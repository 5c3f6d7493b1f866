// Reads state folders of format 1. Their first save writes them anew in the present format.
#pragma once

#include "runtime/storage/head.hpp"

namespace tally::runtime::format_1 {

// All throw BadEncoding, or Error.

/// Its head lists everything. Gives that as one commit.
Commit decode_head(ByteView bytes, Head& head);
SubnetOptions options_from_record(ByteView record);

/// The server kept its calls and its ledgers in the notes. They move from there into the checkpoint.
Checkpoint from_records(const Records& records, const BlobReader& read_blob, const CodeOptions& code, ByteView notes);
Bytes without_what_has_moved(ByteView notes);

}  // namespace tally::runtime::format_1
