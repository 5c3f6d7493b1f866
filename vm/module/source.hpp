// Turns a module as people store it (binary, gzipped or text) into the binary format.
#pragma once

#include "tally/basics.hpp"
#include "vm/module/text_format.hpp"
#include "vm/support/buffer.hpp"
#include "vm/support/gzip.hpp"

namespace tally::vm {

[[nodiscard]] bool is_binary(ByteView bytes);

/// Tells the three forms apart by content. Throws Error.
Bytes to_binary(ByteView source);

}  // namespace tally::vm
