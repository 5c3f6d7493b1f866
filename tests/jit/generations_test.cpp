// Code that is compiled again, in the order of its own counts.
#include "tests/support/generations.hpp"

#include "jit/jit.hpp"
#include "tests/support/engines.hpp"
#include "vm/support/text.hpp"

namespace tally::jit {
namespace {

/// An `if` with two arms, whose instructions are `push rcx` (51) and `push rdx` (52), and then a return.
std::string arranged_arms(u32 first_arm, u32 second_arm) {
  PathCounts counts{first_arm + second_arm, first_arm, first_arm + second_arm};
  Assembler code;
  CodeSpace space(1, 0);
  code.reset(Layout::arranged, &counts);
  const Label second = code.label();
  const Label end = code.label();
  code.count_path();
  code.branch(second, Cond::equal);
  code.emit(Inst::push, reg(rcx));
  code.jump(end);
  code.bind(second);
  code.emit(Inst::push, reg(rdx));
  code.bind(end);
  code.count_path();
  code.emit(Inst::ret);
  code.end_path();
  const Placement placement = code.link(space);
  return to_hex(ByteView(space.at(placement.start()), space.at(placement.end())));
}

TEST_CASE("the arm that ran more often runs straight through, and the other goes last") {
  CHECK(arranged_arms(9, 1) == "740251c352ebfc");
  CHECK(arranged_arms(1, 9) == "750252c351ebfc");
  CHECK(arranged_arms(0, 9) == "750252c351ebfc");
}

TEST_CASE("one long call moves to counting code and on to arranged code, unless that is left out") {
  const vm::Thread thread;
  const auto module =
      vm::decode_module(vm::parse_wat(R"((module (memory 1) (func (param $left i64) (result i64) (local $sum i64)
    (loop (if (i64.eqz (i64.and (local.get $left) (i64.const 1023)))
            (then (local.set $sum (i64.add (local.get $sum) (i64.const 1)))))
      (br_if 0 (i64.ne (local.tee $left (i64.sub (local.get $left) (i64.const 1))) (i64.const 0))))
    (local.get $sum))))"));
  const auto generation_after = [&](std::string_view without, u64 rounds) {
    const auto code = compile(module, {.disabled_optimisations = optimisations_named(without)});
    vm::Instance instance(code, {});
    std::array values{vm::Value{rounds}};
    vm::Meter meter = vm::Meter::with_limit(vm::Meter::kUnlimited);
    REQUIRE(vm::Execution(instance, meter).call(0, values) == vm::Status::finished);
    CHECK(values[0].low == rounds / 1024);
    return dynamic_cast<const JitCode&>(*code).translation().generation();
  };
  CHECK(generation_after("", 1024) == 0);
  // How long it takes depends on the machine, so the call grows until it has been long enough.
  u64 rounds = 1 << 24;
  while (generation_after("", rounds) < 2) {
    rounds *= 2;
    REQUIRE(rounds < u64{1} << 36);
  }
  CHECK(generation_after("counted-layout", rounds) == 0);
}

}  // namespace
}  // namespace tally::jit
