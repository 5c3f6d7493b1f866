#include "jit/x64/assembler.hpp"

#include <asmjit/x86.h>
#include <fmt/core.h>

#include <cassert>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>

#include "jit/x64/convention.hpp"

namespace tally::jit {
namespace {

namespace x86 = asmjit::x86;

#define X(name, spelling) x86::Inst::kId##spelling,
constexpr std::array kIds{x86::Inst::kIdNone, TALLY_X64_INSTRUCTIONS(X)};
#undef X

/// In the order of `Cond`.
constexpr std::array kConditions{x86::CondCode::kO, x86::CondCode::kNO, x86::CondCode::kB,  x86::CondCode::kAE,
                                 x86::CondCode::kE, x86::CondCode::kNE, x86::CondCode::kBE, x86::CondCode::kA,
                                 x86::CondCode::kS, x86::CondCode::kNS, x86::CondCode::kP,  x86::CondCode::kNP,
                                 x86::CondCode::kL, x86::CondCode::kGE, x86::CondCode::kLE, x86::CondCode::kG};

/// Stands for the distance to a label, so that its place in an instruction can be found.
constexpr i32 kUnknownDistance = 0x7f7e'7d7c;
constexpr RegSet kVectorFile = ~(bit(xmm0) - 1);

x86::CondCode to_asmjit(Cond cond) { return kConditions.at(static_cast<u8>(cond)); }

asmjit::Operand register_to_asmjit(const Arg& arg) {
  if (arg.reg >= kRegCount) throw std::logic_error("the JIT asked for a register that does not exist");
  if (is_vector(arg.reg)) return x86::xmm(arg.reg - xmm0);
  switch (arg.size) {
    case 8: return x86::gpq(arg.reg);
    case 4: return x86::gpd(arg.reg);
    case 2: return x86::gpw(arg.reg);
    case 1: return x86::gpb(arg.reg);
    default: throw std::logic_error(fmt::format("the JIT asked for a general register of {} bytes", arg.size));
  }
}

asmjit::Operand memory_to_asmjit(const Arg& arg) {
  if (!fits_i32(arg.value)) throw std::logic_error(fmt::format("the JIT asked for the displacement {}", arg.value));
  const bool has_vector_register = (kVectorFile & (bit(arg.reg) | bit(arg.index))) != 0;
  if (has_vector_register || arg.shift > 3 || (arg.reg == no_reg && arg.index == no_reg))
    throw std::logic_error("the JIT asked for an address that has no encoding");
  const auto displacement = static_cast<i32>(arg.value);
  if (arg.index == no_reg) return x86::ptr(x86::gpq(arg.reg), displacement, arg.size);
  if (arg.reg == no_reg) return x86::ptr(arg.value, x86::gpq(arg.index), arg.shift, arg.size);
  return x86::ptr(x86::gpq(arg.reg), x86::gpq(arg.index), arg.shift, displacement, arg.size);
}

asmjit::Operand to_asmjit(const Arg& arg) {
  switch (arg.kind) {
    case Arg::Kind::none: return {};
    case Arg::Kind::imm: return asmjit::Imm(arg.value);
    case Arg::Kind::constant: return x86::ptr(x86::rip, kUnknownDistance, arg.size);
    case Arg::Kind::mem: return memory_to_asmjit(arg);
    case Arg::Kind::reg: break;
  }
  return register_to_asmjit(arg);
}

/// For a count of bits or a lane, which the processor would take modulo this number. Zero for any other immediate.
u64 modulus_of_immediate(Inst inst, const Arg& first) {
  // clang-format off
  switch (inst) {
    case Inst::rorx: case Inst::sar: case Inst::shl: case Inst::shr: return u64{8} * first.size;
    case Inst::vpextrb: case Inst::vpinsrb: return 16;
    case Inst::vpextrw: case Inst::vpinsrw: return 8;
    case Inst::vpextrd: case Inst::vpinsrd: return 4;
    case Inst::vpextrq: case Inst::vpinsrq: return 2;
    default: return 0;
  }
  // clang-format on
}

/// AsmJit would cut some immediates short without a word. `first` is the instruction's first operand.
void check_immediate(Inst inst, const Arg& first, i64 value) {
  if (const u64 modulus = modulus_of_immediate(inst, first); modulus != 0 && static_cast<u64>(value) >= modulus)
    throw std::logic_error(fmt::format("the JIT asked for the count or lane {}, where there are {}", value, modulus));
  u32 bits = 8;
  switch (inst) {
    case Inst::mov:
      if (first.is_reg() && first.size == 8) return;
      [[fallthrough]];
    case Inst::add:
    case Inst::and_:
    case Inst::cmp:
    case Inst::imul:
    case Inst::or_:
    case Inst::sub:
    case Inst::test:
    case Inst::xor_: bits = 8 * std::min<u32>(first.size, 4); break;
    default: break;
  }
  // Only an immediate that the processor extends has to have the right sign.
  const bool is_extended = bits == 32 && first.size == 8;
  const i64 half = i64{1} << (bits - 1);
  if (value >= -half && value < (is_extended ? half : 2 * half)) return;
  throw std::logic_error(fmt::format("the JIT asked for the immediate {}, which does not fit in {} bits", value, bits));
}

/// All that decides whether an instruction exists, as a number: the instruction and its operands' kinds and sizes.
u64 shape_of(Inst inst, const std::array<const Arg*, 4>& operands) {
  u64 shape = static_cast<u8>(inst);
  for (const Arg* arg : operands) {
    const bool is_vector_register = arg->is_reg() && is_vector(arg->reg);
    shape = shape << 9 | static_cast<u8>(arg->kind) << 6 | (is_vector_register ? 0x20 : arg->size);
  }
  return shape;
}

/// Multiplying by the golden ratio's bits mixes all of a number into the top bits.
constexpr u64 mixed(u64 number, u32 bits) { return number * 0x9e37'79b9'7f4a'7c15 >> (64 - bits); }

/// An instruction with its operands, as two numbers that are not both zero.
using Key = std::pair<u64, u64>;

/// Only the usual instructions have a key: those with two operands of 32-bit values, and perhaps a third register.
std::optional<Key> key_of(Inst inst, const Arg& a, const Arg& b, const Arg& c, const Arg& d) {
  const bool is_usual = d.kind == Arg::Kind::none && c.kind <= Arg::Kind::reg && b.kind != Arg::Kind::constant;
  if (!is_usual || !fits_i32(a.value) || !fits_i32(b.value)) return std::nullopt;
  const auto form = [](const Arg& arg) -> u64 {
    return static_cast<u8>(arg.kind) | arg.size << 2 | arg.reg << 7 | arg.index << 13 | arg.shift << 19;
  };
  return Key{static_cast<u8>(inst) | form(a) << 8 | form(b) << 30 | (form(c) & 0xfff) << 52,
             static_cast<u32>(a.value) | static_cast<u64>(b.value) << 32};
}

}  // namespace

/// What AsmJit has said lately. Compiled code repeats a few thousand instructions, and looking one up takes a quarter
/// of the time of encoding it. The strict check of its operands takes longer still.
struct Assembler::Answers {
  static constexpr u32 kEncodingBits = 12;
  static constexpr u32 kShapeBits = 10;
  struct Encoding {
    Key key;
    /// The last of these is the instruction's length.
    std::array<u8, kLongestInstruction> bytes;
  };
  std::array<Encoding, 1 << kEncodingBits> encodings;
  std::array<u64, 1 << kShapeBits> checked_shapes;
};

struct Assembler::Library : asmjit::ErrorHandler {
  void handleError(asmjit::Error /*error*/, const char* message, asmjit::BaseEmitter* /*origin*/) override {
    last_message = message;
  }

  void check(asmjit::Error error) const {
    if (error != asmjit::kErrorOk) [[unlikely]]
      fail(error);
  }
  [[noreturn]] void fail(asmjit::Error error) const {
    if (error == asmjit::kErrorOutOfMemory) throw std::bad_alloc();
    const std::string cause = last_message.empty() ? asmjit::DebugUtils::errorAsString(error) : last_message;
    throw std::logic_error("the JIT asked for code that cannot be encoded: " + cause);
  }

  /// Encodes one instruction, at the start of the buffer.
  [[nodiscard]] u32 encode(asmjit::InstId id, const std::array<asmjit::Operand, 4>& operands) {
    const std::array<asmjit::Operand, 3> more{operands[3]};
    assembler._bufferPtr = assembler.bufferData();
    check(assembler._emit(id, operands[0], operands[1], operands[2], more.data()));
    return assembler.offset();
  }

  asmjit::CodeHolder holder;
  x86::Assembler assembler;
  std::map<std::pair<u64, u64>, Label> constants;
  std::string last_message;
};

Assembler::Assembler() : library_(std::make_unique<Library>()) {
  Library& library = *library_;
  library.check(library.holder.init(asmjit::Environment::host()));
  library.holder.setErrorHandler(&library);
  library.check(library.holder.reserveBuffer(&library.holder.textSection()->buffer(), 2 * kLongestInstruction));
  library.check(library.holder.attach(&library.assembler));
  reset();
}

Assembler::~Assembler() = default;

void Assembler::reset(Layout layout, PathCounts* counts) {
  assert(layout == Layout::as_written || counts != nullptr);
  clear();
  layout_ = layout;
  counts_ = counts;
  paths_ = 0;
  library_->constants.clear();
  thread_local const auto kOwnAnswers = std::make_unique<Answers>();
  answers_ = kOwnAnswers.get();
}

/// Threads may lose each other's counts, or count while another reads. A wrong count only makes the order worse.
void Assembler::count_or_weigh() {
  const u32 path = paths_++;
  if (layout_ == Layout::arranged) return set_runs(counts_->at(path));
  if (path == counts_->size()) counts_->push_back(0);
  move(reg(kScratch), imm(reinterpret_cast<i64>(&(*counts_)[path])));
  emit(Inst::add, mem(kScratch, 0, 4), imm(1));
}

void Assembler::emit(Inst inst, const Arg& a, const Arg& b, const Arg& c, const Arg& d) {
  const std::optional<Key> key = key_of(inst, a, b, c, d);
  if (!key) return encode(inst, a, b, c, d);
  Answers::Encoding& known = answers_->encodings[mixed(key->first ^ mixed(key->second, 63), Answers::kEncodingBits)];
  if (known.key == *key) return append(known.bytes.data(), known.bytes.back());
  encode(inst, a, b, c, d);
  known.key = *key;
  std::memcpy(known.bytes.data(), library_->assembler.bufferData(), kLongestInstruction);
  known.bytes.back() = library_->assembler.offset();
}

[[gnu::noinline]] void Assembler::encode(Inst inst, const Arg& a, const Arg& b, const Arg& c, const Arg& d) {
  Library& library = *library_;
  const std::array args{&a, &b, &c, &d};
  std::array<asmjit::Operand, 4> operands;
  for (std::size_t i = 0; i < args.size() && args[i]->kind != Arg::Kind::none; ++i) {
    if (args[i]->is_imm()) check_immediate(inst, a, args[i]->value);
    operands[i] = to_asmjit(*args[i]);
  }
  const x86::Inst::Id id = kIds[static_cast<u8>(inst)];
  const u64 shape = shape_of(inst, args);
  if (u64& checked = answers_->checked_shapes[mixed(shape, Answers::kShapeBits)]; checked != shape) {
    library.check(
        asmjit::InstAPI::validate(asmjit::Arch::kX64, asmjit::BaseInst(id), operands.data(), operands.size()));
    checked = shape;
  }
  const u32 bytes = library.encode(id, operands);
  const u8* const encoded = library.assembler.bufferData();
  append(encoded, bytes);
  if (b.kind != Arg::Kind::constant && c.kind != Arg::Kind::constant) return;
  const bool ends_with_distance = std::memcmp(encoded + bytes - sizeof(i32), &kUnknownDistance, sizeof(i32)) == 0;
  refer_to(static_cast<Label>((b.kind == Arg::Kind::constant ? b : c).value), ends_with_distance ? 0 : 1);
}

void Assembler::move_immediate(const Arg& to, const Arg& from) {
  if (to.is_reg()) {
    // Writing the low half clears the high one, in fewer bytes.
    const bool is_narrow = from.bits() >> 32 == 0 || to.size == 4;
    emit(Inst::mov, to.sized(is_narrow ? 4 : 8), is_narrow ? imm(from.value, 4) : from);
  } else if (to.size == 8 && !fits_i32(from.value)) {
    move(reg(kScratch), from);
    move(to, reg(kScratch));
  } else {
    // A narrow store takes the value's low bytes.
    const u32 unused_bits = 64 - 8 * to.size;
    emit(Inst::mov, to, imm(static_cast<i64>(from.bits() << unused_bits) >> unused_bits));
  }
}

void Assembler::move(const Arg& to, const Arg& from) {
  if (to == from || (to.is_reg() && from.is(to.reg))) return;
  if (from.is_imm()) return move_immediate(to, from);
  const Arg& in_register = to.is_reg() ? to : from;
  if (!in_register.is_reg()) {
    const Arg between = reg(to.size == 16 || from.kind == Arg::Kind::constant ? kVectorScratch : kScratch, to.size);
    move(between, from);
    move(to, between);
  } else if (!is_vector(in_register.reg)) {
    emit(Inst::mov, to, from.sized(to.size));
  } else if (to.size == 16 || (to.is_reg() && from.is_reg())) {
    emit(Inst::vmovups, to, from.sized(16));
  } else {
    emit(to.size == 8 ? Inst::vmovsd : Inst::vmovss, to, from.sized(to.size));
  }
}

void Assembler::move_or_clear(const Arg& to, const Arg& from) {
  if (to.is_reg() && from.is_imm(0)) return emit(Inst::xor_, to.sized(4), to.sized(4));
  move(to, from);
}

void Assembler::set_if(Cond cond, Reg to) {
  const u32 bytes = library_->encode(x86::Inst::setccFromCond(to_asmjit(cond)), {x86::gpb(to)});
  append(library_->assembler.bufferData(), bytes);
}

void Assembler::move_if(Cond cond, const Arg& to, const Arg& from) {
  assert(to.is_reg() && to.size == from.size && from.kind != Arg::Kind::constant);
  const u32 bytes = library_->encode(x86::Inst::cmovccFromCond(to_asmjit(cond)), {to_asmjit(to), to_asmjit(from)});
  append(library_->assembler.bufferData(), bytes);
}

void Assembler::load_address(Reg to, Label target) {
  emit(Inst::lea, reg(to), {.kind = Arg::Kind::constant, .size = 8, .value = static_cast<u32>(target)});
}

Arg Assembler::constant(vm::Value value, u8 size) {
  const auto [entry, is_new] = library_->constants.try_emplace({value.low, value.high});
  if (is_new) {
    const Section before = section();
    switch_to(Section::data);
    align();
    entry->second = here();
    append(&value, sizeof value);
    switch_to(before);
  }
  return {.kind = Arg::Kind::constant, .size = size, .value = static_cast<u32>(entry->second)};
}

Label Assembler::jump_table(std::span<const Label> targets) {
  const Section before = section();
  switch_to(Section::data);
  align();
  const Label table = here();
  for (const Label target : targets) append_address(target);
  switch_to(before);
  return table;
}

}  // namespace tally::jit
