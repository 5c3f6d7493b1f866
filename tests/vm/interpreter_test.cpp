// Cases in which a shortcut of the interpreter's translator could go wrong, with one body for all engines.
#include <fmt/core.h>

#include "tests/support/engines.hpp"

namespace tally::test {
namespace {

TEST_CASE("a local that a path leaves unwritten is zero, whatever an earlier call left on the stack") {
  const vm::Thread thread;
  // Each skips its write of $x when $skip is 1.
  for (const char* writes : {
           "(if (i32.eqz (local.get $skip)) (then (local.set $x (i64.const 7))))",
           "(if (local.get $skip) (then) (else (local.set $x (i64.const 7))))",
           "(if (i32.eqz (local.get $skip)) (then (local.set $x (i64.const 7))) (else (return (local.get $x))))",
           "(block (br_if 0 (local.get $skip)) (local.set $x (i64.const 7)))",
           "(block (block (br_table 0 1 (local.get $skip))) (local.set $x (i64.const 7)))",
           "(block (loop (br_if 1 (local.get $skip)) (local.set $x (i64.const 7))))",
           R"((block (block (br_if 0 (i32.const 0)) (local.set $y (i64.const 1)) (br_if 1 (local.get $skip)))
                (local.set $x (i64.const 7))))",
       }) {
    on_each_engine([&](Engine engine) {
      INFO(writes);
      TestInstance instance(engine, fmt::format(R"((module
        (func $soil (param i64 i64 i64 i64))
        (func $read (param $skip i32) (result i64) (local $y i64) (local $x i64) {} (local.get $x))
        (func (export "f") (param i32) (result i64)
          (call $soil (i64.const -1) (i64.const -1) (i64.const -1) (i64.const -1)) (call $read (local.get 0)))))",
                                                writes));
      CHECK(instance.call("f", {0}).results == std::vector<u64>{7});
      CHECK(instance.call("f", {1}).results == std::vector<u64>{0});
    });
  }
}

TEST_CASE("an access with a large offset is charged for its own page, and never wraps round") {
  const vm::Thread thread;
  constexpr u64 kSize = 600 * vm::kPageBytes;
  for (const u64 offset : {u64{8}, u64{1} << 24, (u64{1} << 24) + 8, kSize - 8}) {
    on_each_engine([&](Engine engine) {
      INFO("offset ", offset);
      TestInstance instance(engine,
                            fmt::format(R"((module (memory i64 600)
        (func (export "f") (param i64) (result i64)
          (v128.store64_lane offset={0} 1 (local.get 0) (v128.const i64x2 5 6))
          (i64x2.extract_lane 0 (v128.load64_lane offset={0} 0 (local.get 0) (v128.const i64x2 0 0))))))",
                                        offset),
                            {}, {.costs = Costs::ic_2026});
      const u64 last = kSize - 8 - offset;
      const Outcome first = instance.call("f", {last});
      CHECK(first.results == std::vector<u64>{6});
      const vm::CostModel& costs = instance.code().costs();
      CHECK(first.instructions - instance.call("f", {last}).instructions == costs.first_access + costs.first_write);
      CHECK(instance.call("f", {last + 1}).trap == vm::Trap::memory_out_of_bounds);
      CHECK(instance.call("f", {0 - offset}).trap == vm::Trap::memory_out_of_bounds);
    });
  }
}

TEST_CASE("an i32 with its top bit set is compared as itself, in a branch and after a conversion") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    TestInstance instance(engine, R"((module
      (func (export "narrow") (param i32) (result i32)
        (if (i32.eqz (i32.lt_u (i32.const 0x80000000) (local.get 0))) (then (return (i32.const 0)))) (i32.const 1))
      (func (export "wide") (param i32) (result i32)
        (if (i64.eq (i64.extend_i32_u (local.get 0)) (i64.const 0xffffffff)) (then (return (i32.const 1)))) (i32.const 0))))");
    CHECK(instance.call("narrow", {0x8000'0000}).results == std::vector<u64>{0});
    CHECK(instance.call("narrow", {0x8000'0001}).results == std::vector<u64>{1});
    CHECK(instance.call("wide", {0xffff'ffff}).results == std::vector<u64>{1});
  });
}

}  // namespace
}  // namespace tally::test
