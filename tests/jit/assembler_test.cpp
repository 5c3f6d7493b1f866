// The encoder: the bytes of an instruction, and that it refuses whatever it would otherwise get wrong.
#include "jit/x64/assembler.hpp"

#include <doctest/doctest.h>

#include <stdexcept>

#include "vm/support/text.hpp"

namespace tally::jit {
namespace {

constexpr Arg kRax = reg(rax);
constexpr Arg kEax = reg(rax, 4);
constexpr Arg kRcx = reg(rcx);
constexpr Arg kEcx = reg(rcx, 4);
constexpr Arg kXmm0 = reg(xmm0, 16);
constexpr Arg kQword = mem(rbx, 0, 8);
constexpr Arg kDword = mem(rbx, 0, 4);
constexpr Arg kByte = mem(rbx, 0, 1);
constexpr i64 kBit31 = i64{1} << 31;
constexpr i64 kBit32 = i64{1} << 32;

struct Instruction {
  Inst inst;
  Arg a{};
  Arg b{};
  Arg c{};
  Arg d{};

  void operator()(Assembler& code) const { code.emit(inst, a, b, c, d); }
};

/// Of the hot section, in hexadecimal.
template <typename Write>
std::string bytes_of(Write write) {
  Assembler code;
  CodeSpace space(1, 0);
  write(code);
  const Placement placement = code.link(space);
  return to_hex(ByteView(space.at(placement.starts[0]), space.at(placement.ends[0])));
}
std::string encoded(const Instruction& instruction) { return bytes_of(instruction); }
std::string moved(const Arg& to, const Arg& from) {
  return bytes_of([&](Assembler& code) { code.move(to, from); });
}

/// The assembler checks a shape of instruction fully only once. So `bad` must be refused when it comes first, when it
/// comes again, and after `good`, which is as like it as can be.
bool is_always_refused(const Instruction& bad, const Instruction& good) {
  Assembler code;
  const auto is_refused = [&] {
    try {
      bad(code);
    } catch (const std::logic_error&) {
      return true;
    }
    return false;
  };
  const bool at_first = is_refused();
  const bool again = is_refused();
  good(code);
  return at_first && again && is_refused();
}

TEST_CASE("instructions have the encodings of Intel's manual") {
  CHECK(encoded({Inst::ret}) == "c3");
  CHECK(encoded({Inst::add, kEax, kEcx}) == "01c8");
  CHECK(encoded({Inst::sub, reg(r15), imm(6)}) == "4983ef06");
  CHECK(encoded({Inst::sub, reg(r15), imm(128)}) == "4981ef80000000");
  CHECK(encoded({Inst::mov, kEax, indexed(r14, rcx, 0, 8, 4)}) == "418b440e08");
  CHECK(encoded({Inst::mov, kRax, mem(rsp, 0)}) == "488b0424");
  CHECK(encoded({Inst::mov, kRax, mem(r13, 0)}) == "498b4500");
  CHECK(encoded({Inst::mov, kByte, reg(rsi, 1)}) == "408833");
  CHECK(encoded({Inst::mov, kQword, imm(-kBit31)}) == "48c70300000080");
  CHECK(encoded({Inst::mov, kDword, imm(kBit31)}) == "c70300000080");
  CHECK(encoded({Inst::lea, kRax, indexed(no_reg, rcx, 3, 0)}) == "488d04cd00000000");
  CHECK(encoded({Inst::imul, kRax, kRcx, imm(kBit31 - 1)}) == "4869c1ffffff7f");
  CHECK(encoded({Inst::shl, kRax, imm(63)}) == "48c1e03f");
  CHECK(encoded({Inst::shlx, kEax, kEcx, reg(rdx, 4)}) == "c4e269f7c1");
  CHECK(encoded({Inst::vpextrb, kEax, kXmm0, imm(15)}) == "c4e37914c00f");
  CHECK(encoded({Inst::vpxor, reg(xmm15, 16), kXmm0, kXmm0}) == "c579eff8");
}

TEST_CASE("a move takes the shortest way that keeps the value") {
  CHECK(moved(kRax, kRax).empty());
  CHECK(moved(kRcx, imm(kBit31)) == "b900000080");
  CHECK(moved(kRcx, imm(-1)) == "48c7c1ffffffff");
  CHECK(moved(kRcx, imm(kBit32)) == "48b90000000001000000");
  CHECK(moved(kQword, imm(kBit31)) == "b800000080488903");
  CHECK(moved(kByte, imm(0x1ff)) == "c603ff");
  CHECK(moved(kDword, mem(rcx, 0, 4)) == "8b018903");
}

TEST_CASE("a gap takes the code that is written for it later") {
  CHECK(bytes_of([](Assembler& code) {
          const Position gap = code.leave_gap();
          code.emit(Inst::ret);
          code.fill(gap, [&] { code.emit(Inst::sub, reg(r15), imm(0x1234)); });
          code.emit(Inst::ret);
        }) == "4981ef34120000c3c3");
}

TEST_CASE("a jump takes two bytes just if its target is near enough") {
  const auto over = [](int returns, bool is_backward) {
    const std::string bytes = bytes_of([&](Assembler& code) {
      const Label target = is_backward ? code.here() : code.label();
      if (!is_backward) code.jump(target, Cond::equal);
      for (int i = 0; i < returns; ++i) code.emit(Inst::ret);
      is_backward ? code.jump(target) : code.bind(target);
    });
    return bytes.substr(is_backward ? 2 * returns : 0, bytes.size() - 2 * returns);
  };
  CHECK(over(127, false) == "747f");
  CHECK(over(128, false) == "0f8480000000");
  CHECK(over(126, true) == "eb80");
  CHECK(over(127, true) == "e97cffffff");
}

TEST_CASE("jumps to the next instruction, to a jump and over a jump are saved") {
  CHECK(bytes_of([](Assembler& code) {
          const Label top = code.here();
          const Label next = code.label();
          const Label over = code.label();
          const Label back = code.label();
          code.jump(next);
          code.bind(next);
          code.emit(Inst::ret);
          code.jump(over, Cond::equal);
          code.jump(back);
          code.bind(over);
          code.emit(Inst::ret);
          const Assembler::Cold cold(code);
          code.bind(back);
          code.jump(top);
        }) == "c375fdc3");
  CHECK(bytes_of([](Assembler& code) { code.jump(code.here()); }) == "ebfe");
}

TEST_CASE("an immediate or a displacement that would be cut short is refused") {
  CHECK(is_always_refused({Inst::mov, kQword, imm(kBit31)}, {Inst::mov, kQword, imm(kBit31 - 1)}));
  CHECK(is_always_refused({Inst::mov, kEax, imm(kBit32)}, {Inst::mov, kEax, imm(kBit32 - 1)}));
  CHECK(is_always_refused({Inst::mov, kByte, imm(256)}, {Inst::mov, kByte, imm(255)}));
  CHECK(is_always_refused({Inst::add, kRax, imm(-kBit31 - 1)}, {Inst::add, kRax, imm(-kBit31)}));
  CHECK(is_always_refused({Inst::and_, kRax, imm(kBit31)}, {Inst::and_, kRax, imm(1)}));
  CHECK(is_always_refused({Inst::imul, kRax, kRcx, imm(kBit32)}, {Inst::imul, kRax, kRcx, imm(3)}));
  CHECK(is_always_refused({Inst::mov, kRax, mem(rbx, kBit31)}, {Inst::mov, kRax, mem(rbx, kBit31 - 1)}));
}

TEST_CASE("a shift count or a lane that the processor would reduce is refused") {
  CHECK(is_always_refused({Inst::shl, kEax, imm(32)}, {Inst::shl, kEax, imm(31)}));
  CHECK(is_always_refused({Inst::sar, kRax, imm(64)}, {Inst::sar, kRax, imm(63)}));
  CHECK(is_always_refused({Inst::shr, kRax, imm(-1)}, {Inst::shr, kRax, imm(0)}));
  CHECK(is_always_refused({Inst::rorx, kEax, kEcx, imm(32)}, {Inst::rorx, kEax, kEcx, imm(31)}));
  CHECK(is_always_refused({Inst::vpsllq, kXmm0, kXmm0, imm(256)}, {Inst::vpsllq, kXmm0, kXmm0, imm(63)}));
  CHECK(is_always_refused({Inst::vpextrb, kEax, kXmm0, imm(16)}, {Inst::vpextrb, kEax, kXmm0, imm(15)}));
  CHECK(is_always_refused({Inst::vpextrq, kRax, kXmm0, imm(2)}, {Inst::vpextrq, kRax, kXmm0, imm(1)}));
  CHECK(is_always_refused({Inst::vpinsrd, kXmm0, kXmm0, kEax, imm(4)}, {Inst::vpinsrd, kXmm0, kXmm0, kEax, imm(3)}));
}

TEST_CASE("operands that an instruction does not have are refused") {
  CHECK(is_always_refused({Inst::add, kQword, kQword}, {Inst::add, kQword, kRax}));
  CHECK(is_always_refused({Inst::add, kRax, kEcx}, {Inst::add, kRax, kRcx}));
  CHECK(is_always_refused({Inst::add, kRax, kDword}, {Inst::add, kRax, kQword}));
  CHECK(is_always_refused({Inst::mov, kDword, kRax}, {Inst::mov, kDword, kEax}));
  CHECK(is_always_refused({Inst::add, kRax, kXmm0}, {Inst::add, kRax, kRcx}));
  CHECK(is_always_refused({Inst::add, imm(1), kRax}, {Inst::add, kRax, imm(1)}));
  CHECK(is_always_refused({Inst::add, kRax}, {Inst::add, kRax, kRax}));
  CHECK(is_always_refused({Inst::add, kRax, reg(no_reg)}, {Inst::add, kRax, kRcx}));
  CHECK(is_always_refused({Inst::vpxor, kXmm0, kXmm0, reg(no_reg)}, {Inst::vpxor, kXmm0, kXmm0, kXmm0}));
  CHECK(is_always_refused({Inst::shl, kRax, reg(rdx, 1)}, {Inst::shl, kRax, reg(rcx, 1)}));
}

TEST_CASE("an address that has no encoding is refused") {
  const Instruction good{Inst::mov, kRax, indexed(rbx, rcx, 3, 0)};
  CHECK(is_always_refused({Inst::mov, kRax, indexed(rbx, rsp, 0, 0)}, good));
  CHECK(is_always_refused({Inst::mov, kRax, indexed(rbx, rcx, 4, 0)}, good));
  CHECK(is_always_refused({Inst::mov, kRax, indexed(rbx, xmm0, 0, 0)}, good));
  CHECK(is_always_refused({Inst::mov, kRax, mem(xmm0, 0)}, good));
  CHECK(is_always_refused({Inst::mov, kRax, mem(no_reg, 0)}, good));
}

TEST_CASE("a label must be placed, and only once") {
  CHECK_THROWS_AS(bytes_of([](Assembler& code) { code.jump(code.label()); }), std::logic_error);
  CHECK_THROWS_AS(bytes_of([](Assembler& code) { code.jump(Label::none); }), std::logic_error);
  CHECK_THROWS_AS(bytes_of([](Assembler& code) { code.load_address(rax, code.label()); }), std::logic_error);
  CHECK_THROWS_AS(bytes_of([](Assembler& code) { code.jump_table(std::array{code.label()}); }), std::logic_error);
  CHECK_THROWS_AS(bytes_of([](Assembler& code) { code.bind(code.here()); }), std::logic_error);
}

}  // namespace
}  // namespace tally::jit
