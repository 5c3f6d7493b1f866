// Counting, traps and rollback, with one body for all engines.
#include <fmt/core.h>

#include <bit>
#include <cfenv>

#include "tests/support/checks.hpp"
#include "tests/support/engines.hpp"
#include "vm/body/instrument.hpp"
#include "vm/module/writer.hpp"

namespace tally::test {
namespace {

using vm::Trap;

constexpr const char* kLoop = R"((module (memory 1) (func (export "f") (param i32)
  (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 10)) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))))";
constexpr u64 kPerRound = 3 + 100 + 10 + 4 + 2;

TEST_CASE("a limit may be used exactly, and the injected counter counts the same") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    // Under this model no page is charged while the code runs.
    TestInstance instance(engine, kLoop, {}, {.costs = Costs::ic_2025});
    CHECK(instance.call("f", {7}).instructions == 1 + 7 * kPerRound);
    CHECK(instance.call("f", {7}, 1 + 7 * kPerRound).trap == Trap::none);
    CHECK(instance.call("f", {7}, 7 * kPerRound).trap == Trap::out_of_instructions);

    TestInstance injected(engine, vm::instrument(instance.module(), vm::cost_model(Costs::ic_2025)), {},
                          {.metering = Metering::none});
    injected.call("f", {7});
    CHECK(vm::kInjectedCounterStart - injected.global(injected.module().find_export(vm::kInjectedCounter)->index).low ==
          1 + 7 * kPerRound);
  });
}

TEST_CASE("a segment too dear for an immediate is still charged and tested") {
  const vm::Thread thread;
  constexpr u64 kDrops = 900'000;
  vm::Writer body;
  body.byte(0).op(vm::Op::loop, vm::Writer::kEmptyBlock);
  for (u64 i = 0; i < kDrops; ++i) body.op(vm::Op::elem_drop, 0);
  body.op(vm::Op::br, 0).op(vm::Op::end).op(vm::Op::end);
  vm::Writer file;
  file.preamble().section(vm::SectionId::type, Bytes{1, 0x60, 0, 0}).section(vm::SectionId::function, Bytes{1, 0});
  file.section(vm::SectionId::exports, Bytes{1, 1, 'f', 0, 0}).section(vm::SectionId::element, Bytes{1, 1, 0, 0});
  file.section(vm::SectionId::code, vm::Writer().byte(1).sized(body.bytes).bytes);
  on_each_engine([&](Engine engine) {
    CHECK(TestInstance(engine, file.bytes).call("f", {}, 300 * kDrops + 100).trap == Trap::out_of_instructions);
  });
}

TEST_CASE("the stack overflows at the depth that the frames' nominal sizes give") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    for (const u64 locals : {0, 30, 20'000}) {
      TestInstance instance(engine, fmt::format(R"((module (func $f (export "f") (param i32) (local {})
        (if (local.get 0) (then (call $f (i32.sub (local.get 0) (i32.const 1))))))))",
                                                repeated("i64 ", locals)));
      const u64 frames = vm::limits::kStackBytes / (16 + 8 * (1 + locals + 2));
      CHECK(instance.call("f", {frames - 1}).trap == Trap::none);
      CHECK(instance.call("f", {frames}).trap == Trap::stack_overflow);
    }
  });
}

TEST_CASE("a roll-back undoes stores that straddle chunks and pages, and only changed pages count") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    TestInstance instance(engine, R"((module (memory 2) (data (i32.const 65530) "0123456789abcdef")
      (func (export "put") (param i32 i64) (i64.store (local.get 0) (local.get 1)) (i64.store offset=248 (local.get 0) (local.get 1)))
      (func (export "grow") (i64.store (i32.const 131064) (i64.const 1)) (drop (memory.grow (i32.const 1)))
        (i64.store (i32.const 131070) (i64.const -1)))))",
                          {}, {.costs = Costs::ic_2025});
    const u64 before = instance.hash();
    for (const auto& [address, pages] :
         {std::pair(65533U, 2U), std::pair(255U, 1U), std::pair(4090U, 2U), std::pair(131064U, 1U)}) {
      instance.call("put", {address, ~u64{0}});
      CHECK(instance.memory().changed_small_pages() == pages);
      instance.roll_back();
      CHECK(instance.hash() == before);
    }
    instance.call("put", {1000, 5});
    instance.call("put", {1000, 0});
    CHECK(instance.memory().changed_small_pages() == 0);
    instance.call("grow");
    CHECK(instance.memory().changed_small_pages() == 2);
    instance.roll_back();
    CHECK(instance.hash() == before);
  });
}

TEST_CASE("no index and offset of a 64-bit memory reach past its end") {
  const vm::Thread thread;
  const std::vector<u64> numbers{0,          65528,      65529,      65536,       (32 << 20) - 16, 32 << 20,
                                 1ULL << 31, 1ULL << 32, 1ULL << 63, ~u64{0} - 7, ~u64{0}};
  on_each_engine([&](Engine engine) {
    for (const u64 offset : numbers) {
      vm::Writer body;
      body.byte(0)
          .op(vm::Op::local_get, 0)
          .op(vm::Op::local_get, 0)
          .op(vm::Op::i64_store, 0)
          .unsigned_number(offset)
          .op(vm::Op::end);
      vm::Writer file;
      file.preamble()
          .section(vm::SectionId::type, Bytes{1, 0x60, 1, 0x7e, 0})
          .section(vm::SectionId::function, Bytes{1, 0});
      file.section(vm::SectionId::memory, Bytes{1, 5, 1, 1}).section(vm::SectionId::exports, Bytes{1, 1, 'f', 0, 0});
      TestInstance instance(engine,
                            file.section(vm::SectionId::code, vm::Writer().byte(1).sized(body.bytes).bytes).bytes);
      for (const u64 index : numbers)
        CHECK((instance.call("f", {index}).trap == Trap::none) == (__uint128_t{index} + offset <= 65528));
    }
  });
}

TEST_CASE("each frame of a backtrace has the offset of the instruction that trapped or made the call") {
  struct Case {
    const char* functions;
    Trap trap;
    std::size_t frames;
  };
  // Three `nop`s come before each instruction that is to be named. Their like are all around it, unmarked.
  constexpr Case kCases[] = {
      {R"((func $quotient (param i32 i32) (result i32) local.get 0 local.get 1 nop nop nop i32.div_u)
          (func $middle (param i32) (result i32) i32.const 7 local.get 0 nop nop nop call $quotient)
          (func $f (param i32) (drop (call $middle (i32.const 1))) local.get 0 nop nop nop call $middle drop))",
       Trap::divide_by_zero, 3},
      {R"((func $f (param i32) (local i32) (local.set 1 (i32.eqz (local.get 0)))
            (i32.div_u (i32.const 7) (local.get 1)) local.get 0 nop nop nop i32.div_u local.get 1 i32.div_u drop))",
       Trap::divide_by_zero, 1},
      {R"((func $f (param i32) (local i64) (local.set 1 (i64.extend_i32_u (local.get 0))) (i32.load (local.get 1))
            (i64.sub (local.get 1) (i64.const 9)) nop nop nop i32.load i32.add drop))",
       Trap::memory_out_of_bounds, 1},
      {R"((func $f (param i32) (local i64) (local.set 1 (i64.add (i64.extend_i32_u (local.get 0)) (i64.const 65528)))
            (i32.load (local.get 1)) local.get 1 nop nop nop i32.load offset=8 i32.add drop))",
       Trap::memory_out_of_bounds, 1},
      {R"((func $fail nop nop nop unreachable)
          (func $f (param i32) (if (local.get 0) (then (call $fail) unreachable))
            (if (i32.eqz (local.get 0)) (then nop nop nop call $fail unreachable))))",
       Trap::unreachable, 2},
      {R"((func $f (param i32) (memory.fill (i64.const 0) (local.get 0) (i64.const 32))
            i64.const 65530 local.get 0 i64.const 32 nop nop nop memory.fill))",
       Trap::memory_out_of_bounds, 1},
      {R"((func $leave (return_call $refuse)) (func $f (param i32) nop nop nop call $leave))", Trap::host, 1},
      {R"((func $f (param i32) local.get 0 nop nop nop call $f))", Trap::stack_overflow,
       vm::Execution::kBacktraceFrames},
  };
  const vm::Thread thread;
  const std::array<vm::Extern, 1> imports{+[](vm::Execution&, vm::Value*) { return Trap::host; }};
  on_each_engine([&](Engine engine) {
    for (const Case& each : kCases) {
      INFO(std::string(each.functions));
      TestInstance instance(
          engine,
          fmt::format(R"((module (import "" "" (func $refuse)) (memory i64 1) (export "f" (func $f)) {}))",
                      each.functions),
          imports);
      const Outcome outcome = instance.call("f", {0});
      CHECK(outcome.trap == each.trap);
      CHECK(outcome.offsets.size() == each.frames);
      const ByteView bytes = instance.module().bytes;
      for (const u32 offset : outcome.offsets) CHECK(std::ranges::equal(bytes.subspan(offset - 3, 3), Bytes{1, 1, 1}));
    }
  });
}

TEST_CASE("the limit is reached at the first instruction of a function or of a loop") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    TestInstance instance(engine, R"((module (func (export "f") (loop (drop (i32.const 1)) (loop (br 0))))))");
    const auto opcode_at_limit = [&](u64 limit) {
      return static_cast<vm::Op>(instance.module().bytes.at(instance.call("f", {}, limit).offsets.at(0)));
    };
    CHECK(opcode_at_limit(0) == vm::Op::loop);
    CHECK(opcode_at_limit(1) == vm::Op::i32_const);
    CHECK(opcode_at_limit(1000) == vm::Op::br);
  });
}

TEST_CASE("the embedder's rounding mode neither reaches a module nor is lost") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    TestInstance instance(engine, R"((module (func (export "f") (result f64) (f64.div (f64.const 1) (f64.const 3)))))");
    std::fesetround(FE_UPWARD);
    const Outcome outcome = instance.call("f");
    // On x86-64 fegetround reads another register than the one that doubles obey, so only a division tells the mode.
    const volatile double three = 3;
    const volatile double third = 1 / three;
    std::fesetround(FE_TONEAREST);
    CHECK(std::bit_cast<u64>(double{third}) == 0x3fd5'5555'5555'5556);
    CHECK(outcome.results.at(0) == 0x3fd5'5555'5555'5555);
  });
}

TEST_CASE("a computed NaN is canonical, and a moved one keeps its bits") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    TestInstance instance(engine, R"((module (func (export "f") (param f64) (result f64 f64 f64)
      (f64.add (local.get 0) (f64.const 1)) (f64.neg (f64.div (f64.const 0) (f64.const 0))) (f64.abs (local.get 0)))))");
    CHECK(instance.call("f", {0xfff0'0000'0000'0123}).results ==
          std::vector<u64>{0x7ff8'0000'0000'0000, 0xfff8'0000'0000'0000, 0x7ff0'0000'0000'0123});
  });
}

}  // namespace
}  // namespace tally::test
