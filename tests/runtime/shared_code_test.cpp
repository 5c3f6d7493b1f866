// Code that is still being compiled, function by function, while several threads or processes run it.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "tests/support/engines.hpp"
#include "tests/support/generations.hpp"

namespace tally::test {
namespace {

constexpr u32 kFunctions = 48;

/// Function i stores, loops and calls function i + 1, so the first call of any of them compiles the rest and rewrites
/// the calls that waited. The last one traps, which makes a backtrace read the compiler's tables.
std::shared_ptr<const vm::Module> chain_of_calls() {
  std::string text = "(module (memory 1)";
  for (u32 i = 0; i < kFunctions; ++i) {
    text += fmt::format(R"((func (param $sum i64) (result i64) (local $round i32)
      (loop (i64.store offset={} (local.get $round) (local.get $sum))
        (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.load offset=3 (local.get $round))))
        (br_if 0 (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 20))))
      (call {} (local.get $sum))))",
                        i, i + 1);
  }
  text += "(func (param i64) (result i64) (if (i64.eqz (i64.and (local.get 0) (i64.const 48))) (then unreachable))";
  return vm::decode_module(vm::parse_wat(text + " (local.get 0)))"));
}

vm::Tracking choose_next(const vm::Execution& execution) {
  return static_cast<vm::Tracking>((static_cast<u32>(execution.tracking()) + 1) % vm::kTrackingCount);
}

/// Calls every seventh function from `last` down, in a new instance, and tells all that came of it.
std::string run_from(const std::shared_ptr<const vm::Code>& code, u32 last) {
  vm::Instance instance(code, {});
  std::string seen(describe(instance.initialize()));
  for (i64 function = last; function >= 0; function -= 7) {
    std::array values{vm::Value{last}};
    vm::Meter meter = vm::Meter::with_limit(vm::Meter::kUnlimited);
    vm::Execution execution(instance, meter, {.tracking_period = 2000, .choose_tracking = choose_next});
    const bool has_finished = execution.call(function, values) == vm::Status::finished;
    seen += fmt::format(", {} after {} with {} frames", has_finished ? values[0].low : 0, meter.used(),
                        execution.backtrace().size());
    // This replaces the code that the other threads are in the middle of.
    if (function % 3 == 0) start_generation(*code);
  }
  return seen;
}

TEST_CASE("threads run one fresh module at once" * doctest::test_suite("executor")) {
  constexpr u32 kThreads = 4;
  const auto module = chain_of_calls();
  const auto run_together = [&](Engine engine) {
    const auto code = runtime::compile(engine, module, {});
    std::array<std::string, kThreads> seen;
    std::latch start(kThreads);
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (u32 i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        const vm::Thread attached;
        start.arrive_and_wait();
        seen[i] = run_from(code, kFunctions - 5 * i);
      });
    }
    threads.clear();
    return seen;
  };
  const auto expected = run_together(Engine::reference);
  on_each_engine([&](Engine engine) {
    for (int round = 0; round < 5; ++round) CHECK(run_together(engine) == expected);
  });
}

TEST_CASE("a forked child and its parent each go on compiling and running") {
  const vm::Thread thread;
  const auto module = chain_of_calls();
  const auto reference = runtime::compile(Engine::reference, module, {});
  on_each_engine([&](Engine engine) {
    const auto code = runtime::compile(engine, module, {});
    const auto agrees = [&](u32 last) { return run_from(code, last) == run_from(reference, last); };
    std::array values{vm::Value{}};
    vm::Instance instance(code, {});
    vm::Meter meter = vm::Meter::with_limit(vm::Meter::kUnlimited);
    vm::Execution(instance, meter).call(kFunctions - 5, values);

    // The two compile in different orders, so each would spoil the other's code if they shared its pages.
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) _exit(agrees(0) && agrees(kFunctions) ? 0 : 1);
    CHECK(agrees(20));
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(agrees(kFunctions));
  });
}

}  // namespace
}  // namespace tally::test
