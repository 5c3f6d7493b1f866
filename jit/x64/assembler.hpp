// Machine code in the making. The only file that calls AsmJit.
#pragma once

#include <asmjit/x86/x86globals.h>

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "jit/x64/operand.hpp"
#include "vm/mapping.hpp"

namespace tally::jit {

using namespace asmjit::x86::Inst;
using InstId = asmjit::x86::Inst::Id;

enum class Label : u32 { none = ~0U };

/// Cold code lies apart so that the usual paths stay dense. Data follows both.
enum class Section : u8 { hot, cold, data };

/// A section in the top two bits, and an offset in it.
using Position = u32;

/// Executable, and no longer writable.
struct LinkedCode {
  vm::Mapping mapping;
  std::array<u32, 3> section_starts{};

  [[nodiscard]] u32 offset_of(Position position) const { return section_starts[position >> 30] + (position << 2 >> 2); }
  [[nodiscard]] const u8* address_of(Position position) const { return mapping.data() + offset_of(position); }
};

/// Throws std::logic_error for operands that an instruction does not have, which would be a fault of the compiler's.
class Assembler {
 public:
  /// While one lives, code goes to the cold section.
  class Cold {
   public:
    explicit Cold(Assembler& assembler) : assembler_(assembler), before_(assembler.section_) {
      assembler.switch_to(Section::cold);
    }
    Cold(const Cold&) = delete;
    Cold& operator=(const Cold&) = delete;
    ~Cold() { assembler_.switch_to(before_); }

   private:
    Assembler& assembler_;
    Section before_;
  };

  /// Reserves address space for the code of this much WebAssembly.
  explicit Assembler(std::size_t wasm_bytes);
  ~Assembler();

  void emit(InstId id, Arg a = {}, Arg b = {});
  void emit(InstId id, const Arg& a, const Arg& b, const Arg& c, const Arg& d = {});
  /// Between any two places of one size. Keeps the flags. Memory to memory, and wide immediates, pass through scratch.
  void move(Arg to, Arg from);
  void set_if(Cond cond, Reg to);
  void move_if(Cond cond, const Arg& to, const Arg& from);
  void align(u32 bytes);

  Label label() {
    labels_.push_back(kUnbound);
    return static_cast<Label>(labels_.size() - 1);
  }
  void bind(Label label) { labels_[static_cast<u32>(label)] = position(); }
  Label here() {
    labels_.push_back(position());
    return static_cast<Label>(labels_.size() - 1);
  }
  void jump(Label target, Cond cond = Cond::always);
  void call(Label target);
  void load_address(Reg to, Label target);

  Arg constant(vm::Value value, u8 size = 16);
  /// Eight bytes for each target: its address.
  Label jump_table(const std::vector<Label>& targets);

  [[nodiscard]] Section section() const { return section_; }
  [[nodiscard]] Position position() const { return static_cast<u32>(section_) << 30 | static_cast<u32>(at_ - start_); }
  [[nodiscard]] Position position_of(Label label) const { return labels_[static_cast<u32>(label)]; }
  /// Overwrites the four bytes that end at `end`.
  void patch(Position end, i32 value);

  /// Ends the assembler's life.
  LinkedCode link();

 private:
  static constexpr Position kUnbound = ~0U;

  /// The four bytes at `at` become the distance from `from` to the label; without a `from`, eight become its address.
  struct Fixup {
    Position at;
    Position from;
    Label target;
  };
  struct Buffer {
    vm::Mapping mapping;
    u8* at = nullptr;
    /// The bytes that have pages behind them.
    std::size_t ready = 0;
  };
  struct Encoder;

  void switch_to(Section section);
  void make_room() {
    if (at_ > limit_) [[unlikely]]
      extend();
  }
  void extend();
  void grow();
  template <typename Integer>
  void put(Integer value) {
    std::memcpy(at_, &value, sizeof value);
    at_ += sizeof value;
  }
  void put_distance(Label target);
  void encode(u32 opcode, u8 size, u32 field, const Arg& rm, bool byte_register = false);
  bool emit_common(InstId id, const Arg& a, const Arg& b);
  void emit_uncommon(InstId id, Arg a, Arg b);
  void move_uncommon(Arg to, Arg from);

  std::unique_ptr<Encoder> encoder_;
  std::array<Buffer, 3> buffers_;
  Section section_ = Section::hot;
  u8* start_ = nullptr;
  u8* at_ = nullptr;
  u8* limit_ = nullptr;

  std::vector<Position> labels_;
  std::vector<Fixup> fixups_;
  std::map<std::pair<u64, u64>, Label> constants_;
};

}  // namespace tally::jit
