// A principal's text form: a CRC-32 and the bytes, in base 32, in groups of five.
#include "tally/principal.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "vm/support/integers.hpp"

namespace tally {
namespace {

constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyz234567";
constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kGroup = 5;
constexpr std::size_t kLongestText = 63;

char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

Principal Principal::from_bytes(ByteView bytes) {
  if (bytes.size() > kMaxBytes) {
    throw Error(fmt::format("a principal has at most {} bytes, not {}", kMaxBytes, bytes.size()));
  }
  Principal principal;
  principal.size_ = static_cast<u8>(bytes.size());
  std::copy(bytes.begin(), bytes.end(), principal.bytes_.begin());
  return principal;
}

Principal Principal::from_text(std::string_view text) {
  const auto refuse = [&](std::string_view why) {
    return Error(fmt::format("\"{}{}\" is not a principal: {}", text.substr(0, kLongestText),
                             text.size() > kLongestText ? "..." : "", why));
  };
  if (text.size() > kLongestText) throw refuse("it is too long");

  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), to_lower);
  Bytes decoded;
  u32 pending = 0;
  u32 pending_bits = 0;
  for (const char c : lower) {
    if (c == '-') continue;
    const auto digit = kAlphabet.find(c);
    if (digit == std::string_view::npos) throw refuse("only letters, the digits 2 to 7 and dashes may appear");
    pending = pending << 5 | static_cast<u32>(digit);
    pending_bits += 5;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      decoded.push_back(static_cast<u8>(pending >> pending_bits));
    }
  }
  if (decoded.size() < kChecksumBytes) throw refuse("it is too short");
  if (decoded.size() > kChecksumBytes + kMaxBytes) throw refuse("it is too long");

  const Principal principal = from_bytes(ByteView(decoded).subspan(kChecksumBytes));
  std::string canonical = principal.text();
  if (canonical == lower) return principal;
  std::erase(canonical, '-');
  std::erase(lower, '-');
  throw refuse(canonical == lower ? "a dash must follow every fifth character" : "its checksum is wrong");
}

std::string Principal::text() const {
  std::string text;
  u32 pending = 0;
  u32 pending_bits = 0;
  const auto put_digit = [&](u32 digit) {
    if (text.size() % (kGroup + 1) == kGroup) text += '-';
    text += kAlphabet[digit & 31];
  };
  const auto put_byte = [&](u8 byte) {
    pending = pending << 8 | byte;
    for (pending_bits += 8; pending_bits >= 5; pending_bits -= 5) put_digit(pending >> (pending_bits - 5));
  };

  const auto checksum = crc32(0, bytes_.data(), size_);
  for (int shift = 24; shift >= 0; shift -= 8) put_byte(static_cast<u8>(checksum >> shift));
  for (const u8 byte : bytes()) put_byte(byte);
  if (pending_bits > 0) put_digit(pending << (5 - pending_bits));
  return text;
}

}  // namespace tally
