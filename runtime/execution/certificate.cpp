#include "runtime/execution/certificate.hpp"

#include <array>

#include "vm/module/writer.hpp"

namespace tally::runtime {

ByteView placeholder_root_key() {
  static constexpr std::array<u8, 133> kKey{
      0x30, 0x81, 0x82, 0x30, 0x1d, 0x06, 0x0d, 0x2b, 0x06, 0x01, 0x04, 0x01, 0x82, 0xdc, 0x7c, 0x05, 0x03, 0x01, 0x02,
      0x01, 0x06, 0x0c, 0x2b, 0x06, 0x01, 0x04, 0x01, 0x82, 0xdc, 0x7c, 0x05, 0x03, 0x02, 0x01, 0x03, 0x61, 0x00, 0xc0};
  return kKey;
}

Bytes unsigned_certificate(const Principal& canister, ByteView certified_data, u64 time) {
  enum : u8 { kBytes = 0x40, kText = 0x60, kArray = 0x80, kMap = 0xa0, kOneByteLength = 24 };
  enum : u8 { kFork = 1, kLabelled = 2, kLeaf = 3 };
  vm::Writer out;
  const auto string = [&](u8 kind, ByteView bytes) {
    bytes.size() < kOneByteLength ? out.byte(kind | bytes.size()) : out.byte(kind | kOneByteLength).byte(bytes.size());
    out.raw(bytes);
  };
  const auto node = [&](u8 kind, ByteView bytes) {
    out.byte(kArray | (kind == kLeaf ? 2 : 3)).byte(kind);
    string(kBytes, bytes);
  };
  out.raw(std::array<u8, 3>{0xd9, 0xd9, 0xf7}).byte(kMap | 2);
  string(kText, bytes_of("tree"));
  out.byte(kArray | 3).byte(kFork);
  node(kLabelled, bytes_of("canister"));
  node(kLabelled, canister.bytes());
  node(kLabelled, bytes_of("certified_data"));
  node(kLeaf, certified_data);
  node(kLabelled, bytes_of("time"));
  node(kLeaf, vm::Writer().unsigned_number(time).bytes);
  string(kText, bytes_of("signature"));
  string(kBytes, std::array<u8, 48>{});
  return std::move(out.bytes);
}

}  // namespace tally::runtime
