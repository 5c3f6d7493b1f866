// The chunk states are kept under every tracking, and a range that they allow is in bounds and cannot fault. So one
// pair of stubs serves all code.
//
// A range is moved as two pieces that may overlap, its first bytes and its last, so no length needs a loop of bytes.
#include "jit/stubs/short_copies.hpp"

#include "jit/analysis/optimisations.hpp"
#include "jit/stubs/stubs.hpp"

namespace tally::jit {
namespace {

namespace layout = vm::layout;

constexpr Reg kTo = rdi;
/// The source of a copy, and the byte of a fill.
constexpr Reg kFrom = rsi;
constexpr Reg kLength = rdx;
constexpr Arg kVector = reg(kVectorScratch, 16);

constexpr Arg start_of(Reg range, u8 size) { return mem(range, 0, size); }
constexpr Arg end_of(Reg range, u8 size) { return indexed(range, kLength, 0, -size, size); }
/// Room for one vector beneath the return address, where no signal's frame reaches.
constexpr Arg kAside = mem(rsp, -16, 16);

void require_state(Assembler& code, Reg address, bool is_write, Label refused) {
  const Label second_chance = code.label();
  code.emit(Inst::shrx, reg(kScratch), reg(address), kChunkShiftCount);
  code.emit(Inst::cmp, reg(kScratch), imm(layout::kStatedBytes >> layout::kChunkShift));
  code.jump(refused, Cond::above_equal);
  // Barriers::compare_state says why the state that goes by the range's end comes first.
  code.emit(Inst::lea, reg(kScratch), indexed(address, kLength, 0, layout::second_chance(0, 0)));
  code.emit(Inst::sar, reg(kScratch), imm(layout::kChunkShift));
  code.emit(Inst::cmp, chunk_state(kScratch), kWritableByte);
  code.jump(second_chance, !state_allows(is_write));
  const Label allowed = code.here();

  const Assembler::Cold cold(code);
  code.bind(second_chance);
  code.emit(Inst::shrx, reg(kScratch), reg(address), kChunkShiftCount);
  code.emit(Inst::cmp, chunk_state(kScratch), kWritableByte);
  code.jump(allowed, state_allows(is_write));
  code.jump(refused);
}

/// Goes on only if the instruction is short, is allowed and has been paid for. The addresses are then the host's.
void check_and_charge(Assembler& code, const vm::CompileOptions& options, bool has_source, Label service) {
  if (!Optimisations(options.disabled_optimisations).has(Optimisation::short_copies)) code.jump(service);
  code.emit(Inst::cmp, reg(kLength), imm(kLongestShortCopy));
  code.jump(service, Cond::above);
  require_state(code, kTo, true, service);
  if (has_source) require_state(code, kFrom, false, service);
  if (options.metering != Metering::none && options.costs->per_length != 0) {
    const Arg counter = options.metering == Metering::in_register ? reg(kCounter) : TALLY_CONTEXT(counter);
    code.emit(Inst::cmp, counter, reg(kLength));
    code.jump(service, Cond::less);
    code.emit(Inst::sub, counter, reg(kLength));
  }
  code.emit(Inst::add, reg(kTo), reg(kMemoryBase));
  if (has_source) code.emit(Inst::add, reg(kFrom), reg(kMemoryBase));
}

/// Handles every length below 16. `move_pieces(size)` is for those from `size` to twice that.
template <typename MovePieces>
void emit_tiny_lengths(Assembler& code, MovePieces move_pieces) {
  for (const u8 size : {8, 4, 2, 1}) {
    const Label shorter = code.label();
    code.emit(Inst::cmp, reg(kLength, 4), imm(size));
    code.jump(shorter, Cond::below);
    move_pieces(size);
    code.emit(Inst::ret);
    code.bind(shorter);
  }
  code.emit(Inst::ret);
}

}  // namespace

void emit_short_copy(Assembler& code, const vm::CompileOptions& options, Label service) {
  check_and_charge(code, options, true, service);
  const Label by_vectors = code.label();
  code.emit(Inst::cmp, reg(kLength, 4), imm(16));
  code.jump(by_vectors, Cond::above_equal);
  emit_tiny_lengths(code, [&](u8 size) {
    const auto load = [&](Reg to, const Arg& from) {
      code.emit(size < 4 ? Inst::movzx : Inst::mov, reg(to, std::max<u8>(size, 4)), from);
    };
    load(kScratch, start_of(kFrom, size));
    load(kFrom, end_of(kFrom, size));
    code.move(start_of(kTo, size), reg(kScratch, size));
    code.move(end_of(kTo, size), reg(kFrom, size));
  });

  // The ranges may overlap. So the copy runs away from the overlap, and the piece that it ends with is read first.
  const Label backwards = code.label();
  code.bind(by_vectors);
  code.move(reg(kScratch), reg(kTo));
  code.emit(Inst::sub, reg(kScratch), reg(kFrom));
  code.emit(Inst::cmp, reg(kScratch), reg(kLength));
  code.jump(backwards, Cond::below);
  code.move(kAside, end_of(kFrom, 16));
  code.emit(Inst::sub, reg(kLength), imm(16));
  code.move_or_clear(reg(kScratch), imm(0));
  const Label next_forwards = code.here();
  code.move(indexed(kTo, kScratch, 0, 0, 16), indexed(kFrom, kScratch, 0, 0, 16));
  code.emit(Inst::add, reg(kScratch), imm(16));
  code.emit(Inst::cmp, reg(kScratch), reg(kLength));
  code.jump(next_forwards, Cond::below);
  code.move(indexed(kTo, kLength, 0, 0, 16), kAside);
  code.emit(Inst::ret);

  code.bind(backwards);
  code.move(kAside, start_of(kFrom, 16));
  const Label next_backwards = code.here();
  code.move(end_of(kTo, 16), end_of(kFrom, 16));
  code.emit(Inst::sub, reg(kLength), imm(16));
  code.emit(Inst::cmp, reg(kLength), imm(16));
  code.jump(next_backwards, Cond::greater);
  code.move(start_of(kTo, 16), kAside);
  code.emit(Inst::ret);
}

void emit_short_fill(Assembler& code, const vm::CompileOptions& options, Label service) {
  check_and_charge(code, options, false, service);
  code.emit(Inst::vmovd, kVector, reg(kFrom, 4));
  code.emit(Inst::vpbroadcastb, kVector, kVector);
  const Label by_vectors = code.label();
  code.emit(Inst::cmp, reg(kLength, 4), imm(16));
  code.jump(by_vectors, Cond::above_equal);
  code.emit(Inst::vmovq, reg(kScratch), kVector);
  emit_tiny_lengths(code, [&](u8 size) {
    code.move(start_of(kTo, size), reg(kScratch, size));
    code.move(end_of(kTo, size), reg(kScratch, size));
  });

  code.bind(by_vectors);
  code.move(end_of(kTo, 16), kVector);
  code.emit(Inst::sub, reg(kLength), imm(16));
  code.emit(Inst::cmp, reg(kLength), imm(16));
  code.jump(by_vectors, Cond::greater);
  code.move(start_of(kTo, 16), kVector);
  code.emit(Inst::ret);
}

}  // namespace tally::jit
