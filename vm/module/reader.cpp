#include "vm/module/reader.hpp"

#include <fmt/core.h>

#include "vm/support/utf8.hpp"

namespace tally::vm {

void Reader::fail_at(const u8* place, std::string_view cause) const {
  const std::string function = function_ ? fmt::format(" in function {}", *function_) : "";
  throw Error(fmt::format("invalid module: {}{} at byte offset {} ({:#x})", cause, function, module_->offset_of(place),
                          module_->offset_of(place)));
}

void Reader::fail_at_end() const {
  const bool is_file_end = module_->offset_of(end_) == module_->bytes.size();
  fail_at(end_, is_file_end ? "unexpected end (the module is cut short)" : "unexpected end of a section or function");
}

void Reader::fail_unknown(const u8* place, std::string_view what, u32 index) const {
  fail_at(place, fmt::format("unknown {} {}", what, index));
}

template <u32 kBits, bool kIsSigned>
u64 Reader::long_leb() {
  const u8* place = at_;
  u64 value = 0;
#pragma GCC unroll 10
  for (u32 shift = 0; shift < kBits; shift += 7) {
    const u8 next = byte();
    value |= u64{next & 0x7fU} << shift;
    if (shift + 7 >= kBits) {
      if (next >= 0x80) fail_at(place, "integer representation too long");
      // The bits past the last one must be zero, or repeat the sign.
      const u32 spare_from = kBits - shift - (kIsSigned ? 1 : 0);
      const u32 spare = next >> spare_from;
      if (spare != 0 && (!kIsSigned || spare != 0x7fU >> spare_from)) fail_at(place, "integer too large");
    }
    if (next < 0x80) return kIsSigned && next >= 0x40 && shift + 7 < 64 ? value | ~u64{0} << (shift + 7) : value;
  }
  __builtin_unreachable();
}

template u64 Reader::long_leb<32, false>();
template u64 Reader::long_leb<32, true>();
template u64 Reader::long_leb<33, true>();
template u64 Reader::long_leb<64, false>();
template u64 Reader::long_leb<64, true>();

u32 Reader::count(std::string_view what, u64 limit) {
  const u8* place = at_;
  const u32 value = leb<u32>();
  if (value > limit) fail_at(place, fmt::format("too many {}: {}, and the limit is {}", what, value, limit));
  if (value > remaining())
    fail_at(place, fmt::format("{} {} cannot fit in the {} bytes left", value, what, remaining()));
  return value;
}

std::string_view Reader::name() {
  const ByteView raw = bytes(leb<u32>());
  const std::string_view text = text_of(raw);
  if (!is_utf8(text)) fail_at(raw.data(), "a name is not UTF-8");
  return text;
}

ValType Reader::value_type() {
  const auto type = static_cast<ValType>(byte());
  const bool has_name = name_of(type) != name_of(ValType::unknown);
  if (!has_name) fail_at(at_ - 1, fmt::format("unknown value type {:#x}", at_[-1]));
  return type;
}

ValType Reader::reference_type() {
  const auto type = static_cast<ValType>(byte());
  if (!is_reference(type)) fail_at(at_ - 1, fmt::format("unknown reference type {:#x}", at_[-1]));
  return type;
}

}  // namespace tally::vm
