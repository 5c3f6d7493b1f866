// Loads and stores: bounds, and the barriers that feed the undo log and the page charges.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

namespace layout = vm::layout;

/// Up to here, an access past the end faults in the guard.
constexpr u64 kLargestGuardedOffset = layout::kGuardBytes - sizeof(vm::Value);

}  // namespace

/// `place` is an address in the memory, relative to no base.
void Compiler::barrier(const Arg& place, u32 bytes, bool is_write) {
  const auto load_address = [&] {
    if (place.reg == no_reg) return code_.move(reg(kScratch), imm(place.value));
    place.value == 0 ? code_.move(reg(kScratch), reg(place.reg)) : code_.emit(kIdLea, reg(kScratch), place);
  };
  Arg state = mem(kMemoryBase, layout::kChunkStates + (place.value >> layout::kChunkShift), 1);
  if (place.reg != no_reg) {
    load_address();
    code_.emit(kIdShr, reg(kScratch), imm(layout::kChunkShift));
    state = indexed(kMemoryBase, kScratch, 0, layout::kChunkStates, 1);
  }
  const Label slow = code_.label();
  // A comparison with a register fuses with its jump, as one with an immediate does not. The base's low byte is zero.
  static_assert(static_cast<i8>(layout::kWritable) < 0);
  code_.emit(kIdCmp, state, reg(kMemoryBase, 1));
  code_.jump(slow, is_write ? Cond::greater_equal : Cond::equal);
  const Label done = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(slow);
  load_address();
  if (bytes > 1) code_.emit(kIdBts, reg(kScratch), imm(kAccessSizeShift + std::countr_zero(bytes)));
  call_service(is_write ? Service::before_write : Service::before_read);
  code_.jump(done);
}

/// Pops the index. The caller marks the site just before the access, which may fault.
Arg Compiler::address(const Instr& instr, bool is_write) {
  const u32 bytes = vm::info(instr.op).access_bytes();
  LocalSet origin = values_.top().origin;
  Arg index = values_.pop();
  u64 offset = instr.value;
  const u64 fixed = index.bits() + offset;
  const bool is_fixed =
      index.is_imm() && fixed >= offset && fixed < (module_.is64() ? kLargestGuardedOffset : 1U << 30);
  Proven& proven = values_.proven();
  if (is_fixed) {
    offset = fixed;
  } else if (offset > kLargestGuardedOffset) {
    const Arg sum = values_.temporary(ValType::i64);
    code_.move(sum.sized(index.size), index);
    code_.move(reg(kScratch), imm(std::exchange(offset, 0)));
    code_.emit(kIdAdd, sum, reg(kScratch));
    trap_if(Cond::below, vm::Trap::memory_out_of_bounds);
    code_.emit(kIdCmp, sum, kMemorySize);
    trap_if(Cond::above, vm::Trap::memory_out_of_bounds);
    index = sum;
    origin = 0;
  } else {
    index = values_.in_reg(index, ValType::i64);
    if (module_.is64() && (proven.in_bounds & origin) == 0) {
      code_.emit(kIdCmp, index, kMemorySize);
      trap_if(Cond::above, vm::Trap::memory_out_of_bounds);
      proven.in_bounds |= origin;
    }
  }

  const Reg base = is_fixed ? no_reg : index.reg;
  if (exact_barriers_ || (is_write && options_.rollback)) barrier(mem(base, offset), bytes, is_write);
  return indexed(kMemoryBase, base, 0, offset, bytes);
}

/// A whole integer that goes straight into arithmetic is that instruction's memory operand.
bool Compiler::fuse_load(const Instr& instr, const Arg& from) {
  if (instr.op != Op::i32_load && instr.op != Op::i64_load) return false;
  InstId id = kIdNone;
  // clang-format off
  switch (ahead().op) {
    case Op::i32_add: case Op::i64_add: id = kIdAdd; break;
    case Op::i32_sub: case Op::i64_sub: id = kIdSub; break;
    case Op::i32_or: case Op::i64_or: id = kIdOr; break;
    case Op::i32_xor: case Op::i64_xor: id = kIdXor; break;
    default: return false;
  }
  // clang-format on
  take_next();
  const Arg a = values_.pop();
  const Arg result = values_.result(instr.type, a);
  code_.move(result, a);
  mark_site();
  code_.emit(id, result, from);
  return true;
}

void Compiler::load(const Instr& instr) {
  const bool is_lane = vm::info(instr.op).accesses_lane();
  const Arg vector = is_lane ? values_.pop_reg() : Arg{};
  const Arg from = address(instr, false);
  if (fuse_load(instr, from)) return;
  const Arg to = values_.result(instr.type, is_lane ? vector : from.index != no_reg ? reg(from.index) : Arg{});
  mark_site();
  const Arg lane = imm(instr.lane);
  switch (instr.op) {
    case Op::i32_load8_s:
    case Op::i32_load16_s:
    case Op::i64_load8_s:
    case Op::i64_load16_s: return code_.emit(kIdMovsx, to, from);
    case Op::i32_load8_u:
    case Op::i32_load16_u:
    case Op::i64_load8_u:
    case Op::i64_load16_u: return code_.emit(kIdMovzx, to.sized(4), from);
    case Op::i64_load32_s: return code_.emit(kIdMovsxd, to, from);
    case Op::v128_load8x8_s: return code_.emit(kIdVpmovsxbw, to, from);
    case Op::v128_load8x8_u: return code_.emit(kIdVpmovzxbw, to, from);
    case Op::v128_load16x4_s: return code_.emit(kIdVpmovsxwd, to, from);
    case Op::v128_load16x4_u: return code_.emit(kIdVpmovzxwd, to, from);
    case Op::v128_load32x2_s: return code_.emit(kIdVpmovsxdq, to, from);
    case Op::v128_load32x2_u: return code_.emit(kIdVpmovzxdq, to, from);
    case Op::v128_load8_splat: return code_.emit(kIdVpbroadcastb, to, from);
    case Op::v128_load16_splat: return code_.emit(kIdVpbroadcastw, to, from);
    case Op::v128_load32_splat: return code_.emit(kIdVpbroadcastd, to, from);
    case Op::v128_load64_splat: return code_.emit(kIdVpbroadcastq, to, from);
    case Op::v128_load8_lane: return code_.emit(kIdVpinsrb, to, vector, from, lane);
    case Op::v128_load16_lane: return code_.emit(kIdVpinsrw, to, vector, from, lane);
    case Op::v128_load32_lane: return code_.emit(kIdVpinsrd, to, vector, from, lane);
    case Op::v128_load64_lane: return code_.emit(kIdVpinsrq, to, vector, from, lane);
    // A narrow move clears the rest of the register.
    default: return code_.move(to.sized(from.size), from);
  }
}

void Compiler::store(const Instr& instr) {
  const Arg value = values_.top().at.is_imm() ? values_.pop_operand() : values_.pop_reg();
  const Arg to = address(instr, true);
  mark_site();
  if (!vm::info(instr.op).accesses_lane()) return code_.move(to, value);
  constexpr std::array kExtract{kIdVpextrb, kIdVpextrw, kIdVpextrd, kIdVpextrq};
  code_.emit(kExtract.at(std::countr_zero(to.size)), to, value, imm(instr.lane));
}

}  // namespace tally::jit
