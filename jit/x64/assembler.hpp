// One function's machine code in the making. AsmJit encodes it, and only assembler.cpp knows that library.
#pragma once

#include <deque>
#include <memory>
#include <span>

#include "jit/x64/instructions.hpp"
#include "jit/x64/linker.hpp"

namespace tally::jit {

/// The order of a function's code.
enum class Layout : u8 {
  as_written,
  /// The same, with code that counts how often each path is taken.
  counting,
  /// By those counts.
  arranged,
};

/// How often a function has passed each of its `count_path`s. Running code holds the addresses of the counts.
using PathCounts = std::deque<u32>;

/// Throws std::logic_error for operands that an instruction does not have and for an immediate that does not fit,
/// either of which would be a fault of the compiler's.
class Assembler : public Linker {
 public:
  Assembler();
  ~Assembler();

  /// Drops what has been written, and starts in the hot section. Only the first layout needs no counts.
  void reset(Layout layout = Layout::as_written, PathCounts* counts = nullptr);

  /// Marks a place where paths part or meet. It may change the flags and the scratch register. All the code that
  /// shares one PathCounts must have the same such places.
  void count_path() {
    if (layout_ != Layout::as_written) count_or_weigh();
  }
  /// A conditional jump whose two ways are told apart in the counts.
  void branch(Label target, Cond cond) {
    jump(target, cond);
    count_path();
  }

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
  void count_or_weigh();

  std::unique_ptr<Library> library_;
  /// Those of the thread that is writing this function.
  Answers* answers_ = nullptr;
  Layout layout_ = Layout::as_written;
  PathCounts* counts_ = nullptr;
  u32 paths_ = 0;
};

}  // namespace tally::jit
