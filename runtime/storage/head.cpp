#include "runtime/storage/head.hpp"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "runtime/storage/archive.hpp"

namespace tally::runtime {
namespace {

constexpr std::string_view kMagic = "tally state\n";
constexpr std::size_t kPrefixBytes = kMagic.size() + sizeof kFormatVersion;
static_assert(std::endian::native == std::endian::little, "numbers of fixed size are stored as they are in memory");

static_assert(std::has_unique_object_representations_v<Head> && sizeof(Head) == 48);

struct IndexEncoder : Encoder<IndexEncoder, IndexFields> {};
struct IndexDecoder : Decoder<IndexDecoder, IndexFields> {};

template <typename Number>
auto fixed_bytes(Number number) {
  return std::bit_cast<std::array<u8, sizeof number>>(number);
}

}  // namespace

u64 IndexEntry::page_bytes() const {
  u64 bytes = 0;
  for (const Memory& memory : memories) bytes += memory.root.place.bytes;
  return bytes;
}

RecordKey key_of_blob(const Hash& hash) { return "blob" + std::string(text_of(hash)); }

Bytes encode(const Commit& commit) {
  IndexEncoder encoder;
  encoder(commit);
  return encoder.take();
}

Commit decode_commit(ByteView bytes) {
  Commit commit;
  IndexDecoder().decode(bytes, commit);
  return commit;
}

u64 checksum_of(ByteView bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Bytes encode(const Head& head) {
  const Bytes bytes = joined({bytes_of(kMagic), fixed_bytes(kFormatVersion), fixed_bytes(head)});
  return joined({bytes, fixed_bytes(checksum_of(bytes))});
}

std::optional<u32> version_of_head(ByteView bytes) {
  if (bytes.size() < kPrefixBytes || !std::ranges::equal(bytes.first(kMagic.size()), kMagic)) return std::nullopt;
  u32 version = 0;
  std::memcpy(&version, &bytes[kMagic.size()], sizeof version);
  return version;
}

ByteView body_of_head(ByteView bytes) {
  expect_encoded(bytes.size() >= kPrefixBytes + sizeof(u64), "it is cut short");
  const ByteView checked = bytes.first(bytes.size() - sizeof(u64));
  expect_encoded(std::ranges::equal(bytes.last(sizeof(u64)), fixed_bytes(checksum_of(checked))),
                 "its checksum is wrong");
  return checked.subspan(kPrefixBytes);
}

Head decode_head(ByteView bytes) {
  const ByteView body = body_of_head(bytes);
  Head head;
  expect_encoded(body.size() == sizeof head, "it has the wrong size");
  std::memcpy(&head, body.data(), sizeof head);
  return head;
}

}  // namespace tally::runtime
