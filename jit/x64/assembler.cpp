// AsmJit encodes instructions. Jumps, and the dozen integer forms that make up most of any function, are written
// directly, because AsmJit's general dispatch would take much of the time to compile.
#include "jit/x64/assembler.hpp"

#include <asmjit/x86.h>

#include <stdexcept>

#include "jit/x64/convention.hpp"

namespace tally::jit {
namespace {

namespace x86 = asmjit::x86;

/// More than one call of the assembler writes, jump tables apart.
constexpr std::size_t kHeadroom = 128;
constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kMostPopulated = 256 << 10;
constexpr std::size_t kMaxSectionBytes = std::size_t{1} << 29;

constexpr bool fits_i8(i64 value) { return value == static_cast<i8>(value); }
constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

vm::Mapping writable(std::size_t bytes) {
  vm::Mapping mapping(round_up(bytes, kPageBytes));
  mapping.protect(0, mapping.size(), vm::Mapping::Access::read_write);
  return mapping;
}

asmjit::Operand to_asmjit(const Arg& arg) {
  switch (arg.kind) {
    case Arg::Kind::none: return {};
    case Arg::Kind::imm: return asmjit::Imm(arg.value);
    case Arg::Kind::constant: return x86::ptr(x86::rip, 0, arg.size);
    case Arg::Kind::mem:
      if (arg.index == no_reg) return x86::ptr(x86::gpq(arg.reg), static_cast<i32>(arg.value), arg.size);
      if (arg.reg == no_reg) return x86::ptr(arg.value, x86::gpq(arg.index), arg.shift, arg.size);
      return x86::ptr(x86::gpq(arg.reg), x86::gpq(arg.index), arg.shift, static_cast<i32>(arg.value), arg.size);
    case Arg::Kind::reg: break;
  }
  if (is_vector(arg.reg)) return x86::xmm(arg.reg - xmm0);
  if (arg.size == 8) return x86::gpq(arg.reg);
  if (arg.size == 4) return x86::gpd(arg.reg);
  if (arg.size == 2) return x86::gpw(arg.reg);
  return x86::gpb(arg.reg);
}

/// The row of the opcode map that an arithmetic instruction has, or -1.
constexpr int arithmetic_row(InstId id) {
  switch (id) {
    case kIdAdd: return 0;
    case kIdOr: return 1;
    case kIdAnd: return 4;
    case kIdSub: return 5;
    case kIdXor: return 6;
    case kIdCmp: return 7;
    default: return -1;
  }
}

}  // namespace

struct Assembler::Encoder : asmjit::ErrorHandler {
  Encoder() {
    holder.init(asmjit::Environment::host());
    holder.setErrorHandler(this);
    holder.attach(&assembler);
  }
  void handleError(asmjit::Error /*error*/, const char* message, asmjit::BaseEmitter* /*origin*/) override {
    throw std::logic_error(std::string("the JIT asked for an instruction that does not exist: ") + message);
  }

  asmjit::CodeHolder holder;
  x86::Assembler assembler;
};

Assembler::Assembler(std::size_t wasm_bytes) : encoder_(std::make_unique<Encoder>()) {
  for (Buffer& buffer : buffers_) {
    buffer.mapping = writable(std::min(8 * wasm_bytes + (64 << 10), kMaxSectionBytes));
    at_ = buffer.at = buffer.mapping.data();
    buffer.ready = kPageBytes;
    if (wasm_bytes > kMostPopulated && &buffer != &buffers_.back())
      buffer.mapping.prefer_huge_pages(0, buffer.mapping.size());
  }
  // Room that is never touched costs nothing, and growing would copy.
  labels_.reserve(wasm_bytes / 4);
  fixups_.reserve(wasm_bytes / 4);
  at_ = buffers_[0].at;
  switch_to(Section::hot);
}

Assembler::~Assembler() = default;

void Assembler::switch_to(Section section) {
  buffers_[static_cast<u8>(section_)].at = at_;
  section_ = section;
  const Buffer& buffer = buffers_[static_cast<u8>(section)];
  start_ = buffer.mapping.data();
  at_ = buffer.at;
  limit_ = start_ + buffer.ready - kHeadroom;
}

void Assembler::extend() {
  Buffer& buffer = buffers_[static_cast<u8>(section_)];
  if (buffer.ready == buffer.mapping.size()) grow();
  // Asking for many pages at once is several times cheaper than a fault for each.
  const std::size_t more = std::min({buffer.ready, kMostPopulated, buffer.mapping.size() - buffer.ready});
  buffer.mapping.populate(buffer.ready, more);
  buffer.ready += more;
  switch_to(section_);
}

void Assembler::grow() {
  vm::Mapping& mapping = buffers_[static_cast<u8>(section_)].mapping;
  if (mapping.size() >= kMaxSectionBytes) throw Error("the module's machine code would take more than 512 MiB");
  vm::Mapping larger = writable(std::min(2 * mapping.size(), kMaxSectionBytes));
  at_ = std::copy(start_, at_, larger.data());
  mapping = std::move(larger);
  switch_to(section_);
}

/// The prefixes, the opcode (two bytes if it is above 0xff), and `field` and `rm` as ModRM, SIB and displacement.
[[gnu::always_inline]] inline void Assembler::encode(u32 opcode, u8 size, u32 field, const Arg& rm,
                                                     bool byte_register) {
  // A local copy, since a store of a byte could otherwise change the member.
  u8* out = at_;
  const u32 base = rm.reg;
  const u32 index = rm.index;
  const i32 displacement = static_cast<i32>(rm.value);
  const bool is_reg = rm.is_reg();
  const u32 scale = rm.shift;
  const u32 rex = (size & 8) | (field & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3;
  *out = 0x40 | rex;
  out += rex != 0 || byte_register;
  if (opcode > 0xff) *out++ = 0x0f;
  *out++ = opcode;
  field = (field & 7) << 3;
  if (is_reg) {
    *out++ = 0xc0 | field | (base & 7);
  } else {
    const u32 mode = displacement == 0 && (base & 7) != rbp ? 0 : fits_i8(displacement) ? 1 : 2;
    const bool has_sib = index != no_reg || (base & 7) == rsp;
    *out++ = mode << 6 | field | (has_sib ? 4 : base & 7);
    *out = scale << 6 | (index == no_reg ? 4 : index & 7) << 3 | (base & 7);
    out += has_sib;
    std::memcpy(out, &displacement, sizeof displacement);
    out += mode * mode;
  }
  at_ = out;
}

[[gnu::always_inline]] inline bool Assembler::emit_common(InstId id, const Arg& a, const Arg& b) {
  if (b.kind == Arg::Kind::constant) return false;
  if (a.size < 4) {
    if (id != kIdCmp || a.size != 1 || !a.is_mem() || !b.is_reg()) return false;
    encode(0x38, 1, b.reg, a, true);
  } else if (const int row = arithmetic_row(id); row >= 0) {
    if (b.is_imm()) {
      encode(fits_i8(b.value) ? 0x83 : 0x81, a.size, row, a);
      fits_i8(b.value) ? put<i8>(b.value) : put<i32>(b.value);
    } else {
      a.is_reg() ? encode(row << 3 | 3, a.size, a.reg, b) : encode(row << 3 | 1, a.size, b.reg, a);
    }
  } else if (id == kIdLea && b.reg != no_reg) {
    encode(0x8d, a.size, a.reg, b);
  } else if (id == kIdTest && b.is_reg()) {
    encode(0x85, a.size, b.reg, a);
  } else if ((id == kIdShl || id == kIdShr) && b.is_imm()) {
    encode(0xc1, a.size, id == kIdShl ? 4 : 5, a);
    put<u8>(b.value);
  } else if (id == kIdMovzx && b.is_mem()) {
    encode(b.size == 1 ? 0x0fb6 : 0x0fb7, a.size, a.reg, b);
  } else {
    return false;
  }
  return true;
}

void Assembler::emit(InstId id, Arg a, Arg b) {
  if (at_ > limit_ || !fits_i32(b.value) || !emit_common(id, a, b)) emit_uncommon(id, a, b);
}

[[gnu::noinline]] void Assembler::emit_uncommon(InstId id, Arg a, Arg b) {
  if (at_ <= limit_) return emit(id, a, b, {});
  extend();
  emit(id, a, b);
}

void Assembler::emit(InstId id, const Arg& a, const Arg& b, const Arg& c, const Arg& d) {
  make_room();
  // AsmJit would cut it short without a word.
  if (!fits_i32(b.value) || !fits_i32(c.value)) throw std::logic_error("the JIT asked for too wide an immediate");
  const std::array args{&a, &b, &c, &d};
  x86::Assembler& assembler = encoder_->assembler;
  assembler.setOffset(0);
  assembler.emit(id, to_asmjit(a), to_asmjit(b), to_asmjit(c), to_asmjit(d));
  at_ = std::copy_n(assembler.bufferData(), assembler.offset(), at_);
  for (std::size_t i = 1; i < 3; ++i) {
    if (args[i]->kind != Arg::Kind::constant) continue;
    // Whatever follows a constant, an immediate or a blend's mask, takes one byte.
    const u32 trailing = args[i + 1]->kind != Arg::Kind::none ? 1 : 0;
    fixups_.push_back({position() - trailing - 4, position(), static_cast<Label>(args[i]->value)});
  }
}

void Assembler::move(Arg to, Arg from) {
  if (to.is_reg() && from.is(to.reg)) return;
  const bool is_load = to.is_reg() && to.reg < xmm0 && (from.is_reg() || from.is_mem());
  const bool is_store = to.is_mem() && from.is_reg() && from.reg < xmm0 && to.size >= 4;
  if (at_ > limit_ || !(is_load || is_store)) return move_uncommon(to, from);
  is_load ? encode(0x8b, to.size, to.reg, from) : encode(0x89, to.size, from.reg, to);
}

[[gnu::noinline]] void Assembler::move_uncommon(Arg to, Arg from) {
  make_room();
  if (from.is_imm()) {
    if (to.is_reg() && (from.bits() >> 32 == 0 || !fits_i32(from.value))) {
      const bool is_wide = from.bits() >> 32 != 0;
      if (is_wide || to.reg >= r8) put<u8>(0x40 | (is_wide ? 8 : 0) | to.reg >> 3);
      put<u8>(0xb8 | (to.reg & 7));
      is_wide ? put<i64>(from.value) : put<i32>(from.value);
    } else if (!fits_i32(from.value)) {
      move(reg(kScratch), from);
      move(to, reg(kScratch));
    } else if (to.size >= 4) {
      encode(0xc7, to.size, 0, to);
      put<i32>(from.value);
    } else {
      emit(kIdMov, to, imm(to.size == 1 ? static_cast<i8>(from.value) : static_cast<i16>(from.value)));
    }
    return;
  }
  const Arg& in_register = to.is_reg() ? to : from;
  if (!in_register.is_reg()) {
    if (to == from) return;
    const Arg between = reg(to.size == 16 || from.kind == Arg::Kind::constant ? kVectorScratch : kScratch, to.size);
    move(between, from);
    move(to, between);

  } else if (is_vector(in_register.reg)) {
    const bool is_whole = to.size == 16 || (to.is_reg() && from.is_reg());
    emit(is_whole ? kIdVmovups : to.size == 8 ? kIdVmovsd : kIdVmovss, to, from);
  } else if (to.is_reg()) {
    encode(0x8b, to.size, to.reg, from);
  } else {
    if (to.size == 2) put<u8>(0x66);
    encode(to.size == 1 ? 0x88 : 0x89, to.size, from.reg, to, to.size == 1);
  }
}

void Assembler::set_if(Cond cond, Reg to) {
  make_room();
  encode(0x0f90 | static_cast<u8>(cond), 1, 0, reg(to), to >= rsp);
}

void Assembler::move_if(Cond cond, const Arg& to, const Arg& from) {
  make_room();
  encode(0x0f40 | static_cast<u8>(cond), to.size, to.reg, from);
}

void Assembler::align(u32 bytes) {
  make_room();
  x86::Assembler& assembler = encoder_->assembler;
  const std::size_t misalignment = (at_ - start_) & (bytes - 1);
  if (misalignment == 0) return;
  static constexpr std::array<u8, 64> kFiller{};
  assembler.addEncodingOptions(asmjit::EncodingOptions::kOptimizedAlign);
  assembler.setOffset(0);
  assembler.embed(kFiller.data(), misalignment);
  assembler.align(asmjit::AlignMode::kCode, bytes);
  at_ = std::copy_n(assembler.bufferData() + misalignment, bytes - misalignment, at_);
}

void Assembler::put_distance(Label target) {
  if (position_of(target) >> 30 == static_cast<u32>(section_)) return put<u32>(position_of(target) - position() - 4);
  Fixup& fixup = fixups_.emplace_back();
  fixup.at = position();
  fixup.from = position() + 4;
  fixup.target = target;
  at_ += 4;
}

void Assembler::jump(Label target, Cond cond) {
  make_room();
  const i64 distance = i64{position_of(target)} - position() - 2;
  if (fits_i8(distance)) {
    put<u8>(cond == Cond::always ? 0xeb : 0x70 | static_cast<u8>(cond));
    return put<i8>(distance);
  }
  cond == Cond::always ? put<u8>(0xe9) : put<u16>(0x800f | static_cast<u8>(cond) << 8);
  put_distance(target);
}

void Assembler::call(Label target) {
  make_room();
  put<u8>(0xe8);
  put_distance(target);
}

void Assembler::load_address(Reg to, Label target) {
  emit(kIdLea, reg(to), {.kind = Arg::Kind::constant, .value = static_cast<u32>(target)});
}

Arg Assembler::constant(vm::Value value, u8 size) {
  const auto [entry, is_new] = constants_.try_emplace({value.low, value.high});
  if (is_new) {
    const Section before = section_;
    switch_to(Section::data);
    make_room();
    at_ = start_ + round_up(at_ - start_, sizeof value);
    entry->second = here();
    put(value);
    switch_to(before);
  }
  return {.kind = Arg::Kind::constant, .size = size, .value = static_cast<u32>(entry->second)};
}

Label Assembler::jump_table(const std::vector<Label>& targets) {
  const Section before = section_;
  switch_to(Section::data);
  const Label table = here();
  for (const Label target : targets) {
    make_room();
    fixups_.push_back({position(), kUnbound, target});
    at_ += 8;
  }
  switch_to(before);
  return table;
}

void Assembler::patch(Position end, i32 value) {
  std::memcpy(buffers_[end >> 30].mapping.data() + (end << 2 >> 2) - sizeof value, &value, sizeof value);
}

LinkedCode Assembler::link() {
  switch_to(Section::hot);
  std::array<std::size_t, 3> sizes{};
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = buffers_[i].at - buffers_[i].mapping.data();
  LinkedCode code;
  code.section_starts[1] = sizes[0];
  code.section_starts[2] = round_up(sizes[0] + sizes[1], 64);
  const std::size_t total = round_up(code.section_starts[2] + sizes[2] + 1, kPageBytes);

  // The hot section stays where it was written, and the others join it.
  while (buffers_[0].mapping.size() < total) grow();
  if (total > buffers_[0].ready) buffers_[0].mapping.populate(buffers_[0].ready, total - buffers_[0].ready);
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    std::copy_n(buffers_[i].mapping.data(), sizes[i], start_ + code.section_starts[i]);
  }
  for (const Fixup& fixup : fixups_) {
    if (position_of(fixup.target) == kUnbound) throw std::logic_error("the JIT jumps to a label that it never placed");
    if (fixup.from == kUnbound) {
      const u8* address = start_ + code.offset_of(position_of(fixup.target));
      std::memcpy(start_ + code.offset_of(fixup.at), &address, sizeof address);
      continue;
    }
    const u32 distance = code.offset_of(position_of(fixup.target)) - code.offset_of(fixup.from);
    std::memcpy(start_ + code.offset_of(fixup.at), &distance, sizeof distance);
  }
  code.mapping = std::move(buffers_[0].mapping);
  code.mapping.truncate(total);
  code.mapping.protect(0, total, vm::Mapping::Access::read_execute);
  return code;
}

}  // namespace tally::jit
