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

struct HeadFields {
  static void fields(auto& a, vm::PageNode::Place& x) { all_fields(a, x, x.offset, x.checksum, x.bytes); }
  static void fields(auto& a, Link& x) { all_fields(a, x, x.place, x.hash); }
  static void fields(auto& a, Head::Memory& x) { all_fields(a, x, x.size, x.root); }
  static void fields(auto& a, Head::Canister& x) { all_fields(a, x, x.record, x.memories); }
  static void fields(auto& a, Head& x) {
    // The format stands before these, in a fixed size.
    auto& [format, generation, data_bytes, blobs, options, notes, common, canisters] = x;
    a(generation, data_bytes, blobs, options, notes, common, canisters);
  }
};
struct HeadEncoder : Encoder<HeadEncoder, HeadFields> {};
struct HeadDecoder : Decoder<HeadDecoder, HeadFields> {};

template <typename Number>
auto fixed_bytes(Number number) {
  return std::bit_cast<std::array<u8, sizeof number>>(number);
}

}  // namespace

u64 Head::page_bytes() const {
  u64 bytes = 0;
  for (const Canister& canister : canisters) {
    for (const Memory& memory : canister.memories) bytes += memory.root.place.bytes;
  }
  return bytes;
}

u64 Head::blob_bytes() const {
  u64 bytes = 0;
  for (const auto& [hash, place] : blobs) bytes += place.bytes;
  return bytes;
}

u64 checksum_of(ByteView bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Bytes encode(const Head& head) {
  std::array<u8, kMagic.size()> magic{};
  std::ranges::copy(kMagic, magic.begin());
  HeadEncoder encoder;
  encoder(magic, fixed_bytes(kFormatVersion), head);
  Bytes bytes = encoder.take();
  std::ranges::copy(fixed_bytes(checksum_of(bytes)), std::back_inserter(bytes));
  return bytes;
}

std::optional<u32> version_of_head(ByteView bytes) {
  if (bytes.size() < kPrefixBytes || !std::ranges::equal(bytes.first(kMagic.size()), kMagic)) return std::nullopt;
  u32 version = 0;
  std::memcpy(&version, &bytes[kMagic.size()], sizeof version);
  return version;
}

Head decode_head(ByteView bytes) {
  expect_encoded(bytes.size() >= kPrefixBytes + sizeof(u64), "it is cut short");
  const ByteView checked = bytes.first(bytes.size() - sizeof(u64));
  expect_encoded(std::ranges::equal(bytes.last(sizeof(u64)), fixed_bytes(checksum_of(checked))),
                 "its checksum is wrong");
  Head head;
  head.format = version_of_head(bytes).value();
  HeadDecoder().decode(checked.subspan(kPrefixBytes), head);
  for (const auto& [hash, place] : head.blobs)
    expect_encoded(place.bytes <= head.data_bytes, "a record is larger than the data file");
  for (const Head::Canister& canister : head.canisters) {
    for (const Head::Memory& memory : canister.memories) {
      expect_encoded(memory.size % vm::kPageBytes == 0 && memory.size <= abi::limits::kStableBytes,
                     "a memory has an impossible size");
    }
  }
  return head;
}

}  // namespace tally::runtime
