// One function's machine code in the making. AsmJit encodes it, and only assembler.cpp knows that library.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "jit/x64/code_space.hpp"
#include "jit/x64/instructions.hpp"
#include "jit/x64/operand.hpp"

namespace tally::jit {

enum class Label : u32 { none = ~0U };

/// The parts of a function, in the order in which they are laid out, so that the usual paths stay dense. `rare` has
/// WebAssembly that seldom runs, and `cold` has the slow paths of single instructions.
enum class Section : u8 { hot, rare, cold, data };
inline constexpr u32 kSectionCount = 4;

/// Where loops and stubs start, so that the processor fetches their first instructions at once.
inline constexpr u32 kJumpTargetAlignment = 16;

/// A place in code that has not been linked yet.
struct Position {
  Section section = Section::hot;
  u32 offset = 0;
};

/// Where a function's sections ended up.
struct Placement {
  std::array<Address, kSectionCount> starts{};
  std::array<Address, kSectionCount> ends{};

  [[nodiscard]] Address start() const { return starts.front(); }
  [[nodiscard]] Address end() const { return ends.back(); }
  [[nodiscard]] Address address_of(Position position) const {
    return starts[static_cast<u8>(position.section)] + position.offset;
  }
};

/// Throws std::logic_error for operands that an instruction does not have and for an immediate that does not fit,
/// either of which would be a fault of the compiler's.
class Assembler {
 public:
  /// While one lives, code goes to the cold section.
  class Cold {
   public:
    explicit Cold(Assembler& assembler) : assembler_(assembler), before_(assembler.section()) {
      assembler.switch_to(Section::cold);
    }
    Cold(const Cold&) = delete;
    Cold& operator=(const Cold&) = delete;
    ~Cold() { assembler_.switch_to(before_); }

   private:
    Assembler& assembler_;
    Section before_;
  };

  Assembler();
  ~Assembler();

  /// Drops what has been written, and starts in the hot section.
  void reset();
  /// Copies the code into the space.
  Placement link(CodeSpace& space);

  void emit(Inst inst, const Arg& a = {}, const Arg& b = {}, const Arg& c = {}, const Arg& d = {});
  /// Moves between any two places of one size, and keeps the flags. A move from memory to memory, or of a wide
  /// immediate to memory, changes a scratch register.
  void move(const Arg& to, const Arg& from);
  /// As `move`, but may change the flags.
  void move_or_clear(const Arg& to, const Arg& from);
  void set_if(Cond cond, Reg to);
  void move_if(Cond cond, const Arg& to, const Arg& from);
  void align(u32 bytes);

  /// Gives the immediate four bytes whatever its value, so that `rewrite` can later put any other in its place.
  Position emit_rewritable(Inst inst, const Arg& a, i32 immediate);
  void rewrite(Position position, Inst inst, const Arg& a, i32 immediate);

  Label label();
  /// A label for code or data that is in the space already.
  Label label_of(Address address);
  void bind(Label label);
  Label here();
  void jump(Label target, Cond cond = Cond::always);
  void call(Label target);
  void load_address(Reg to, Label target);
  /// Makes a linked call, or a jump out of its section, go elsewhere. `end` is where the instruction ends.
  static void retarget(const CodeSpace& space, Address end, Address target);

  /// Puts the value in the data section, once for each function, and gives the operand that reads it.
  Arg constant(vm::Value value, u8 size = 16);
  /// Eight bytes for each target: its address.
  Label jump_table(std::span<const Label> targets);

  [[nodiscard]] Section section() const { return section_; }
  void switch_to(Section section);
  [[nodiscard]] Position position() const;

 private:
  struct Library;

  void move_immediate(const Arg& to, const Arg& from);

  std::unique_ptr<Library> library_;
  Section section_ = Section::hot;
};

}  // namespace tally::jit
