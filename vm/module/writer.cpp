#include "vm/module/writer.hpp"

namespace tally::vm {

Writer& Writer::byte(u8 value) {
  bytes.push_back(value);
  return *this;
}

Writer& Writer::raw(ByteView more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
  return *this;
}

Writer& Writer::unsigned_number(u64 value) {
  for (; value >= 0x80; value >>= 7) byte(value | 0x80);
  return byte(value);
}

Writer& Writer::signed_number(i64 value) {
  for (; value < -0x40 || value >= 0x40; value >>= 7) byte(value | 0x80);
  return byte(value & 0x7f);
}

Writer& Writer::sized(ByteView contents) { return unsigned_number(contents.size()).raw(contents); }

Writer& Writer::name(std::string_view text) { return sized(bytes_of(text)); }

Writer& Writer::type(const FuncType& value) {
  byte(kFuncTypeForm);
  for (const std::vector<ValType>* list : {&value.params, &value.results}) {
    unsigned_number(list->size());
    for (const ValType each : *list) type(each);
  }
  return *this;
}

Writer& Writer::op(Op code) {
  const u32 number = static_cast<u32>(code);
  if (number >= kVectorOps) return byte(kVectorPrefix).unsigned_number(number - kVectorOps);
  if (number >= kMiscOps) return byte(kMiscPrefix).unsigned_number(number - kMiscOps);
  return byte(number);
}

Writer& Writer::constant(ValType of, Value value) {
  const ByteView bits{reinterpret_cast<const u8*>(&value), sizeof value};
  switch (of) {
    case ValType::i32: return op(Op::i32_const).signed_number(static_cast<i32>(value.low));
    case ValType::i64: return op(Op::i64_const).signed_number(static_cast<i64>(value.low));
    case ValType::f32: return op(Op::f32_const).raw(bits.first(4));
    case ValType::f64: return op(Op::f64_const).raw(bits.first(8));
    default: return op(Op::v128_const).raw(bits);
  }
}

Writer& Writer::preamble() { return raw(std::array<u8, 8>{0, 'a', 's', 'm', 1, 0, 0, 0}); }

}  // namespace tally::vm
