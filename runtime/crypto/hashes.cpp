#include "runtime/crypto/hashes.hpp"

// OpenSSL 3's newer functions first read a configuration and load providers, which takes longer than a small call.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>
#include <sodium/crypto_auth_hmacsha512.h>

#include <algorithm>
#include <cassert>

namespace tally::runtime {

Bytes joined(Pieces pieces) {
  Bytes whole;
  for (const ByteView piece : pieces) whole.insert(whole.end(), piece.begin(), piece.end());
  return whole;
}

Hash hash_in(ByteView bytes) {
  Hash hash{};
  assert(bytes.size() == hash.size());
  std::ranges::copy(bytes, hash.begin());
  return hash;
}

Bytes sha224(ByteView bytes) {
  Bytes hash(SHA224_DIGEST_LENGTH);
  SHA256_CTX state;
  SHA224_Init(&state);
  SHA224_Update(&state, bytes.data(), bytes.size());
  SHA224_Final(hash.data(), &state);
  return hash;
}

Hash sha256(ByteView bytes) { return sha256(Pieces{bytes}); }

Hash sha256(Pieces pieces) {
  Hash hash{};
  SHA256_CTX state;
  SHA256_Init(&state);
  for (const ByteView piece : pieces) SHA256_Update(&state, piece.data(), piece.size());
  SHA256_Final(hash.data(), &state);
  return hash;
}

WideHash sha512(Pieces pieces) {
  WideHash hash{};
  SHA512_CTX state;
  SHA512_Init(&state);
  for (const ByteView piece : pieces) SHA512_Update(&state, piece.data(), piece.size());
  SHA512_Final(hash.data(), &state);
  return hash;
}

WideHash hmac_sha512(ByteView key, Pieces message) {
  WideHash hash{};
  crypto_auth_hmacsha512_state state;
  crypto_auth_hmacsha512_init(&state, key.data(), key.size());
  for (const ByteView piece : message) crypto_auth_hmacsha512_update(&state, piece.data(), piece.size());
  crypto_auth_hmacsha512_final(&state, hash.data());
  return hash;
}

}  // namespace tally::runtime
