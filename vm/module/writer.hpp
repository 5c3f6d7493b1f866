// Writes the pieces of WebAssembly's binary format.
#pragma once

#include <string_view>

#include "vm/module/module.hpp"
#include "vm/module/opcodes.hpp"

namespace tally::vm {

class Writer {
 public:
  static constexpr u8 kEmptyBlock = kEmptyBlockType;

  Bytes bytes;

  Writer& byte(u8 value);
  Writer& raw(ByteView more);
  Writer& unsigned_number(u64 value);
  Writer& signed_number(i64 value);
  /// The contents, after their size.
  Writer& sized(ByteView contents);
  Writer& name(std::string_view text);
  Writer& type(ValType value) { return byte(static_cast<u8>(value)); }
  Writer& type(const FuncType& value);

  Writer& op(Op code);
  /// For an instruction whose first immediate is an index, a label or a block type of one byte.
  Writer& op(Op code, u64 immediate) { return op(code).unsigned_number(immediate); }
  /// The instruction that pushes a number or a vector.
  Writer& constant(ValType of, Value value);

  /// The magic number and the version.
  Writer& preamble();
  Writer& section(SectionId id, ByteView contents) { return byte(static_cast<u8>(id)).sized(contents); }
};

}  // namespace tally::vm
