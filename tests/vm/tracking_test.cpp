// Page charges and rollback, whichever way the memory learns of accesses.
#include "tests/support/engines.hpp"

namespace tally::test {
namespace {

using vm::Tracking;
using vm::Trap;

constexpr u64 kPage = vm::kPageBytes;
constexpr u64 kCharge = 80'000;

/// Calls `body(engine, options)` for each engine, and for the JIT under each tracking.
template <typename Body>
void under_each_tracking(Body body) {
  const vm::Thread thread;
  on_each_engine([&](Engine engine) {
    for (const Tracking tracking : {Tracking::barriers, Tracking::protection}) {
      INFO("under the tracking ", static_cast<int>(tracking));
      body(engine, vm::CompileOptions{.costs = Costs::ic_2026, .tracking = tracking});
      if (engine != Engine::jit) break;
    }
  });
}

TEST_CASE("an access pays for just the pages that it touches, at every distance from a page's end") {
  under_each_tracking([](Engine engine, const vm::CompileOptions& options) {
    TestInstance instance(engine, R"((module (memory 3)
      (func (export "load") (param i32) (drop (i64.load (local.get 0))))
      (func (export "store") (param i32) (i64.store (local.get 0) (i64.const -1)))))",
                          {}, options);
    const u64 before = instance.hash();
    for (const u64 distance : {300, 257, 256, 255, 9, 8, 7, 1}) {
      const u64 pages = distance < 8 ? 2 : 1;
      // The first access leaves the page's other chunks as the second one finds them.
      CHECK(instance.call("load", {kPage}).instructions / kCharge == 1);
      CHECK(instance.call("load", {2 * kPage - distance}).instructions / kCharge == pages - 1);
      CHECK(instance.call("store", {2 * kPage - distance}).instructions / kCharge == pages);
      CHECK(instance.call("store", {2 * kPage - distance}).instructions / kCharge == 0);
      CHECK(instance.call("store", {2 * kPage - 4}).instructions / kCharge == (pages == 1 ? 2 : 0));
      instance.roll_back();
      CHECK(instance.hash() == before);
    }
  });
}

TEST_CASE("an access that runs over the memory's end pays for no page and writes nothing") {
  under_each_tracking([](Engine engine, const vm::CompileOptions& options) {
    TestInstance instance(engine, R"((module (memory 1)
      (func (export "store") (param i32) (i64.store (local.get 0) (i64.const -1)))
      (func (export "copy") (param i32) (memory.copy (local.get 0) (i32.const 0) (i32.const 40)))))",
                          {}, options);
    const u64 before = instance.hash();
    for (const char* name : {"store", "copy"}) {
      const Outcome outcome = instance.call(name, {kPage - 3});
      CHECK(outcome.trap == Trap::memory_out_of_bounds);
      CHECK(outcome.instructions < kCharge);
      CHECK(instance.hash() == before);
    }
  });
}

TEST_CASE("no address in a page needs the memory twice") {
  vm::Memory memory({.minimum = 2});
  for (const u64 address : {u64{0}, u64{30'000}, kPage - 256, kPage - 36, kPage - 4, kPage - 2, 2 * kPage - 4}) {
    CHECK(!memory.may_read(address, 4));
    memory.before_read(address, 4);
    CHECK(memory.may_read(address, 4));
    CHECK(!memory.may_write(address, 4));
    memory.before_write(address, 4);
    CHECK(memory.may_write(address, 4));
    memory.roll_back();
  }
}

TEST_CASE("where the estimates are close, both trackings are timed, and the faster one is taken") {
  const vm::Memory memory({.minimum = 1});
  // Counts the executions, of a hundred, that move to protection if a period takes these times under each tracking.
  const auto moves = [&](u64 with_barriers, u64 with_protection, u64 pages) {
    vm::TrackingPolicy policy({.loads = true, .stores = true});
    int count = 0;
    for (int execution = 0; execution < 100; ++execution) {
      vm::TrackingPolicy::Estimate estimate;
      Tracking tracking = Tracking::barriers;
      vm::TrackingPolicy::Period period{.instructions = 1'000'000};
      for (int rest = 100; rest != 0; --rest) {
        tracking = policy.choose(0, tracking, period, memory, estimate);
        period.nanoseconds = tracking == Tracking::barriers ? with_barriers : with_protection;
        period.first_loaded = pages;
      }
      policy.finish(0, tracking, period, estimate);
      count += tracking == Tracking::protection ? 1 : 0;
    }
    return count;
  };
  CHECK(moves(100'000, 90'000, 1) > 90);
  CHECK(moves(90'000, 100'000, 1) < 10);
  // A clear estimate needs no trial.
  CHECK(moves(90'000, 100'000, 0) == 100);
  CHECK(moves(100'000, 90'000, 50) == 0);
}

TEST_CASE("scattered stores are charged, undone and redone as any others") {
  // Stores of each size go all over 4 MiB, and later come back to lines and chunks that have been written.
  constexpr const char* kScatter = R"((module (memory 65)
    (func (export "fill") (memory.fill (i32.const 0) (i32.const 3) (i32.const 0x410000)))
    (func (export "scatter") (param $rounds i32) (local $random i32) (local $at i32)
      (loop (local.set $random (i32.add (i32.mul (local.get $random) (i32.const 1664525)) (i32.const 1013904223)))
        (i32.store8 (local.tee $at (i32.shr_u (local.get $random) (i32.const 10))) (local.get $rounds))
        (if (i32.and (local.get $rounds) (i32.const 1)) (then (i64.store offset=70 (local.get $at) (i64.const -1))))
        (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1))))))))";
  const auto story = [&](Engine engine, const vm::CompileOptions& options, u64 rounds) {
    TestInstance instance(engine, kScatter, {}, options);
    instance.call("fill");
    instance.commit();
    const u64 before = instance.hash();
    const u64 instructions = instance.call("scatter", {rounds}).instructions;
    const std::array seen{instructions, instance.memory().changed_small_pages(), instance.hash()};
    instance.roll_back();
    CHECK(instance.hash() == before);
    instance.call("scatter", {rounds});
    vm::Instance::Patch patch = instance.commit_reversibly();
    instance.swap(patch);
    CHECK(instance.hash() == before);
    instance.swap(patch);
    CHECK(instance.hash() == seen.back());
    return seen;
  };
  under_each_tracking([&](Engine engine, const vm::CompileOptions& options) {
    for (const u64 rounds : {700, 20'000})
      CHECK(story(engine, options, rounds) == story(Engine::reference, options, rounds));
  });
}

TEST_CASE("scattered writes log only their lines, until they come back to their chunks") {
  vm::Memory memory({.minimum = 300});
  memory.before_write(0, memory.size());
  memory.commit();
  for (u64 page = 0; page < 300; ++page) memory.before_write(page * kPage, 1);
  u64 page = 0;
  for (; page < 300 && memory.log_scattered_write(page * kPage + 4096, 8); ++page) {
    CHECK(!memory.may_write(page * kPage + 4096, 8));
    memory.before_write(page * kPage + 4096 + 64, 8);
  }
  CHECK(page > 0);
  CHECK(page < 300);
}

TEST_CASE("a heap that fills up past its first huge pages is charged and undone as any other") {
  under_each_tracking([](Engine engine, const vm::CompileOptions& options) {
    TestInstance instance(engine, R"((module (memory 1)
      (func (export "fill") (param $pages i32) (local $at i32)
        (loop (local.set $at (i32.shl (memory.grow (i32.const 1)) (i32.const 16)))
          (i32.store (local.get $at) (i32.const 1))
          (memory.fill (local.get $at) (i32.const 1) (i32.const 65536))
          (br_if 0 (i32.lt_u (memory.size) (local.get $pages)))))
      (func (export "load") (param i32) (result i32) (i32.load (local.get 0)))))",
                          {}, options);
    const u64 before = instance.hash();
    const u64 per_page = 2 * kCharge + kPage;
    CHECK(instance.call("fill", {100}).instructions / per_page == 99);
    // The last huge page reaches past the memory's end.
    CHECK(instance.call("load", {100 * kPage}).trap == Trap::memory_out_of_bounds);
    instance.roll_back();
    CHECK(instance.hash() == before);
    CHECK(instance.call("load", {70 * kPage}).trap == Trap::memory_out_of_bounds);
    instance.memory().grow(99);
    CHECK(instance.call("load", {70 * kPage}).results == std::vector<u64>{0});
  });
}

}  // namespace
}  // namespace tally::test
