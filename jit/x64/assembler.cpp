#include "jit/x64/assembler.hpp"

#include <asmjit/x86.h>
#include <fmt/core.h>

#include <cassert>
#include <cstring>
#include <map>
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

constexpr u32 kSectionAlignment = 16;
constexpr RegSet kVectorFile = ~(bit(xmm0) - 1);

x86::CondCode to_asmjit(Cond cond) { return kConditions.at(static_cast<u8>(cond)); }
asmjit::Label to_asmjit(Label label) { return asmjit::Label(static_cast<u32>(label)); }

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
    case Arg::Kind::constant: return x86::ptr(to_asmjit(static_cast<Label>(arg.value)), 0, arg.size);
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

/// Multiplying by the golden ratio's bits mixes all of the shape into the top byte.
constexpr u8 hash_of_shape(u64 shape) { return shape * 0x9e37'79b9'7f4a'7c15 >> 56; }

}  // namespace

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

  asmjit::CodeHolder holder;
  x86::Assembler assembler;
  std::array<asmjit::Section*, kSectionCount> sections{};
  /// An empty section at the start of the space, whose labels stand for what is there already.
  asmjit::Section* outside = nullptr;
  std::map<std::pair<u64, u64>, Label> constants;
  std::string last_message;
  /// AsmJit's strict check takes longer than encoding does, so it sees each shape of instruction once in a while.
  std::array<u64, 256> checked_shapes{};
};

Assembler::Assembler() : library_(std::make_unique<Library>()) { reset(); }

Assembler::~Assembler() = default;

void Assembler::reset() {
  Library& library = *library_;
  asmjit::CodeHolder& holder = library.holder;
  holder.reset();
  library.constants.clear();
  library.last_message.clear();
  library.check(holder.init(asmjit::Environment::host()));
  holder.setErrorHandler(&library);
  library.sections[0] = holder.textSection();
  for (u32 i = 1; i < kSectionCount; ++i) library.check(holder.newSection(&library.sections[i], "part"));
  library.check(holder.newSection(&library.outside, "outside"));
  library.check(holder.attach(&library.assembler));
  library.assembler.addEncodingOptions(asmjit::EncodingOptions::kOptimizedAlign);
  section_ = Section::hot;
}

Placement Assembler::link(CodeSpace& space) {
  Library& library = *library_;
  std::array<u32, kSectionCount> offsets{};
  std::size_t bytes = 0;
  for (u32 i = 0; i < kSectionCount; ++i) {
    offsets[i] = asmjit::Support::alignUp(bytes, library.sections[i]->bufferSize() != 0 ? kSectionAlignment : 1);
    bytes = offsets[i] + library.sections[i]->bufferSize();
  }
  const Address start = space.allocate(bytes);
  Placement placement;
  for (u32 i = 0; i < kSectionCount; ++i) {
    placement.starts[i] = start + offsets[i];
    placement.ends[i] = placement.starts[i] + library.sections[i]->bufferSize();
    library.sections[i]->setOffset(static_cast<u32>(placement.starts[i]));
  }
  library.outside->setOffset(0);
  library.check(library.holder.resolveUnresolvedLinks());
  if (library.holder.hasUnresolvedLinks()) throw std::logic_error("the JIT jumps to a label that it never placed");
  library.check(library.holder.relocateToBase(reinterpret_cast<u64>(space.base())));
  space.edit(placement.start(), placement.end(), [&] {
    for (u32 i = 0; i < kSectionCount; ++i) {
      std::copy_n(library.sections[i]->data(), library.sections[i]->bufferSize(), space.at(placement.starts[i]));
    }
  });
  return placement;
}

void Assembler::switch_to(Section section) {
  if (section == section_) return;
  section_ = section;
  // It fails only for a section of another holder.
  [[maybe_unused]] const asmjit::Error error =
      library_->assembler.section(library_->sections[static_cast<u8>(section)]);
  assert(error == asmjit::kErrorOk);
}

Position Assembler::position() const { return {section_, static_cast<u32>(library_->assembler.offset())}; }

void Assembler::emit(Inst inst, const Arg& a, const Arg& b, const Arg& c, const Arg& d) {
  Library& library = *library_;
  const std::array args{&a, &b, &c, &d};
  std::array<asmjit::Operand, 4> operands;
  std::size_t count = 0;
  for (; count < args.size() && args[count]->kind != Arg::Kind::none; ++count) {
    if (args[count]->is_imm()) check_immediate(inst, a, args[count]->value);
    operands[count] = to_asmjit(*args[count]);
  }
  const x86::Inst::Id id = kIds[static_cast<u8>(inst)];
  const u64 shape = shape_of(inst, args);
  if (u64& checked = library.checked_shapes[hash_of_shape(shape)]; checked != shape) {
    library.assembler.addDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
    const asmjit::Error error = library.assembler.emitOpArray(id, operands.data(), count);
    library.assembler.clearDiagnosticOptions(asmjit::DiagnosticOptions::kValidateAssembler);
    library.check(error);
    checked = shape;
    return;
  }
  library.check(library.assembler.emitOpArray(id, operands.data(), count));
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

void Assembler::set_if(Cond cond, Reg to) { library_->check(library_->assembler.set(to_asmjit(cond), x86::gpb(to))); }

void Assembler::move_if(Cond cond, const Arg& to, const Arg& from) {
  assert(to.is_reg() && to.size == from.size);
  library_->check(library_->assembler.emit(x86::Inst::cmovccFromCond(to_asmjit(cond)), to_asmjit(to), to_asmjit(from)));
}

void Assembler::align(u32 bytes) { library_->check(library_->assembler.align(asmjit::AlignMode::kCode, bytes)); }

Position Assembler::emit_rewritable(Inst inst, const Arg& a, i32 immediate) {
  const Position start = position();
  library_->assembler.long_();
  emit(inst, a, imm(immediate));
  return start;
}

void Assembler::rewrite(Position position, Inst inst, const Arg& a, i32 immediate) {
  const Section current = section_;
  switch_to(position.section);
  const std::size_t end = library_->assembler.offset();
  library_->check(library_->assembler.setOffset(position.offset));
  emit_rewritable(inst, a, immediate);
  library_->check(library_->assembler.setOffset(end));
  switch_to(current);
}

Label Assembler::label() {
  const asmjit::Label label = library_->assembler.newLabel();
  if (!label.isValid()) throw std::bad_alloc();
  return static_cast<Label>(label.id());
}

Label Assembler::label_of(Address address) {
  const Label made = label();
  library_->check(library_->holder.bindLabel(to_asmjit(made), library_->outside->id(), static_cast<u32>(address)));
  return made;
}

void Assembler::bind(Label label) { library_->check(library_->assembler.bind(to_asmjit(label))); }

Label Assembler::here() {
  const Label made = label();
  bind(made);
  return made;
}

void Assembler::jump(Label target, Cond cond) {
  x86::Assembler& assembler = library_->assembler;
  const asmjit::Label label = to_asmjit(target);
  library_->check(cond == Cond::always ? assembler.jmp(label) : assembler.j(to_asmjit(cond), label));
}

void Assembler::call(Label target) { library_->check(library_->assembler.call(to_asmjit(target))); }

void Assembler::load_address(Reg to, Label target) {
  library_->check(library_->assembler.lea(x86::gpq(to), x86::ptr(to_asmjit(target))));
}

void Assembler::retarget(const CodeSpace& space, Address end, Address target) {
  const u32 distance = static_cast<u32>(target) - static_cast<u32>(end);
  std::memcpy(space.at(end) - sizeof distance, &distance, sizeof distance);
}

Arg Assembler::constant(vm::Value value, u8 size) {
  const auto [entry, is_new] = library_->constants.try_emplace({value.low, value.high});
  if (is_new) {
    const Section before = section_;
    switch_to(Section::data);
    library_->check(library_->assembler.align(asmjit::AlignMode::kZero, sizeof value));
    entry->second = here();
    library_->check(library_->assembler.embed(&value, sizeof value));
    switch_to(before);
  }
  return {.kind = Arg::Kind::constant, .size = size, .value = static_cast<u32>(entry->second)};
}

Label Assembler::jump_table(std::span<const Label> targets) {
  const Section before = section_;
  switch_to(Section::data);
  const Label table = here();
  for (const Label target : targets) library_->check(library_->assembler.embedLabel(to_asmjit(target)));
  switch_to(before);
  return table;
}

}  // namespace tally::jit
