// One function's machine code in the making. AsmJit encodes it, and only assembler.cpp knows that library.
#pragma once

#include <memory>
#include <span>

#include "jit/x64/instructions.hpp"
#include "jit/x64/linker.hpp"

namespace tally::jit {

/// Throws std::logic_error for operands that an instruction does not have and for an immediate that does not fit,
/// either of which would be a fault of the compiler's.
class Assembler : public Linker {
 public:
  Assembler();
  ~Assembler();

  /// Drops what has been written, and starts in the hot section.
  void reset();

  void emit(Inst inst, const Arg& a = {}, const Arg& b = {}, const Arg& c = {}, const Arg& d = {});
  /// Moves between any two places of one size, and keeps the flags. A move from memory to memory, or of a wide
  /// immediate to memory, changes a scratch register.
  void move(const Arg& to, const Arg& from);
  /// As `move`, but may change the flags.
  void move_or_clear(const Arg& to, const Arg& from);
  void set_if(Cond cond, Reg to);
  void move_if(Cond cond, const Arg& to, const Arg& from);
  void load_address(Reg to, Label target);

  /// Puts the value in the data section, once for each function, and gives the operand that reads it.
  Arg constant(vm::Value value, u8 size = 16);
  /// Eight bytes for each target: its address.
  Label jump_table(std::span<const Label> targets);

 private:
  struct Library;
  struct Answers;

  void encode(Inst inst, const Arg& a, const Arg& b, const Arg& c, const Arg& d);
  void move_immediate(const Arg& to, const Arg& from);

  std::unique_ptr<Library> library_;
  /// Those of the thread that is writing this function.
  Answers* answers_ = nullptr;
};

}  // namespace tally::jit
