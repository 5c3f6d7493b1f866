// SHA-2, and what is built on it.
#pragma once

#include <array>
#include <initializer_list>

#include "tally/basics.hpp"

namespace tally::runtime {

using Hash = std::array<std::uint8_t, 32>;
using WideHash = std::array<std::uint8_t, 64>;
/// The pieces of one string of bytes.
using Pieces = std::initializer_list<ByteView>;

Bytes joined(Pieces pieces);

/// Copies exactly 32 bytes into a Hash. It hashes nothing.
Hash hash_in(ByteView bytes);

Bytes sha224(ByteView bytes);
Hash sha256(ByteView bytes);
Hash sha256(Pieces pieces);
WideHash sha512(Pieces pieces);
WideHash hmac_sha512(ByteView key, Pieces message);

}  // namespace tally::runtime
