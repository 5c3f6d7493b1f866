#include "runtime/json/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>

namespace tally::json {

std::optional<Bytes> from_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  Bytes bytes(text.size() / 4 * 3 + 3);
  // OpenSSL decodes the padding as zero bytes, and counts them.
  const int size = EVP_DecodeBlock(bytes.data(), bytes_of(text).data(), static_cast<int>(text.size()));
  if (size < 0 || padding > 2 || static_cast<std::size_t>(size) < padding) return std::nullopt;
  bytes.resize(size - padding);
  return bytes;
}

std::string base64(ByteView bytes) {
  // OpenSSL counts in ints, so it gets a piece at a time. A piece whose size is a multiple of three has no padding.
  constexpr std::size_t kPiece = 3 << 20;
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[at / 3 * 4]), &bytes[at],
                    static_cast<int>(std::min(kPiece, bytes.size() - at)));
  }
  return text;
}

Bytes bytes_member(const Json& object, const char* name) {
  std::optional<Bytes> bytes = from_base64(text_member(object, name));
  if (!bytes) mistyped(name, "base64");
  return std::move(*bytes);
}

Principal principal_member(const Json& object, const char* name) {
  const Bytes bytes = bytes_member(object, name);
  if (bytes.size() > Principal::kMaxBytes) mistyped(name, "a principal");
  return Principal::from_bytes(bytes);
}

}  // namespace tally::json
