// When compiled code moves from barriers to protected pages, and back.
#include <csignal>
#include <sstream>

#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"

namespace tally::test {
namespace {

using vm::Tracking;
using vm::Trap;

/// Notes the tracking that its caller runs under.
Trap note_tracking(vm::Execution& execution, vm::Value* /*values*/) {
  static_cast<std::vector<Tracking>*>(execution.host())->push_back(execution.tracking());
  return Trap::none;
}

/// `spin` works on one page, and `sweep` writes to every other page. Each then calls the host.
constexpr const char* kPhases = R"((module (import "host" "note" (func $note)) (memory 1024)
  (func $spin (export "spin") (param $rounds i32)
    (loop (i32.store (i32.const 8) (i32.add (i32.load (i32.const 8)) (i32.const 1)))
      (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (call $note))
  (func $sweep (export "sweep") (param i32) (local $at i32)
    (loop (i32.store offset=100 (local.get $at) (i32.const 7))
      (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 131072))) (i32.const 0x4000000))))
    (call $note))
  (func (export "all") (param i32) (call $spin (local.get 0)) (call $sweep (i32.const 0)) (call $spin (local.get 0)))))";

struct Phases {
  std::vector<Tracking> seen;
  u64 instructions = 0;
};

Phases run_phases(TestInstance& instance, const char* name, u64 rounds) {
  Phases phases;
  vm::Meter meter = vm::Meter::with_limit(vm::Meter::kUnlimited);
  vm::Execution execution(instance, meter, {.host = &phases.seen});
  std::array<vm::Value, 1> values{{{rounds}}};
  REQUIRE(execution.call(instance.module().find_export(name)->index, values) == vm::Status::finished);
  phases.instructions = meter.used();
  return phases;
}

const std::array<vm::Extern, 1> kNote{note_tracking};

TEST_CASE("a long execution moves to protection, leaves it while it scatters, and counts as the reference does") {
  const vm::Thread thread;
  TestInstance jit(Engine::jit, kPhases, kNote);
  TestInstance interpreter(Engine::interpreter, kPhases, kNote);
  const u64 before = jit.hash();
  CHECK(run_phases(jit, "spin", 1000).seen == std::vector{Tracking::barriers});
  jit.roll_back();

  const Phases phases = run_phases(jit, "all", 50'000'000);
  REQUIRE(phases.seen.size() == 3);
  CHECK(phases.seen[0] == Tracking::protection);
  CHECK(phases.seen[1] == Tracking::barriers);
  CHECK(phases.seen[2] == Tracking::protection);
  CHECK(phases.instructions == run_phases(interpreter, "all", 50'000'000).instructions);
  CHECK(jit.hash() == interpreter.hash());
  jit.roll_back();
  CHECK(jit.hash() == before);
}

std::size_t mappings_in_process() {
  std::istringstream maps(read_text("/proc/self/maps"));
  std::size_t count = 0;
  for (std::string line; std::getline(maps, line);) ++count;
  return count;
}

TEST_CASE("an execution that would need too many protected ranges goes on with barriers") {
  const vm::Thread thread;
  TestInstance instance(Engine::jit, kPhases, kNote, {.tracking = Tracking::protection});
  const u64 before = instance.hash();
  const Phases roomy = run_phases(instance, "sweep", 0);
  CHECK(roomy.seen == std::vector{Tracking::protection});
  const u64 after = instance.hash();
  instance.roll_back();

  const std::size_t mappings = mappings_in_process();
  vm::PageProtection::set_budget(100);
  const Phases cramped = run_phases(instance, "sweep", 0);
  vm::PageProtection::set_budget(vm::PageProtection::kDefaultBudget);
  CHECK(cramped.seen == std::vector{Tracking::barriers});
  CHECK(mappings_in_process() < mappings + 100);
  CHECK(cramped.instructions == roomy.instructions);
  CHECK(instance.hash() == after);
  instance.roll_back();
  CHECK(instance.hash() == before);
}

TEST_CASE("work that would pay for a move to protection does not pay for one on a deep stack") {
  const vm::Thread thread;
  const auto tracking_at = [](u64 depth) {
    TestInstance instance(Engine::jit, R"((module (import "host" "note" (func $note)) (memory 1)
      (func $descend (export "descend") (param $depth i32) (local $round i32)
        (if (local.get $depth) (then (return (call $descend (i32.sub (local.get $depth) (i32.const 1))))))
        (loop (i32.store (i32.const 8) (local.get $round))
          (br_if 0 (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 10000000))))
        (call $note))))",
                          kNote);
    return run_phases(instance, "descend", depth).seen.at(0);
  };
  CHECK(tracking_at(1) == Tracking::protection);
  CHECK(tracking_at(150'000) == Tracking::barriers);
}

TEST_CASE("code keeps its barriers if an embedder has since taken the fault handler") {
  const vm::Thread thread;
  TestInstance instance(Engine::jit, kPhases, kNote);
  struct sigaction theirs {};
  theirs.sa_handler = SIG_DFL;
  struct sigaction ours {};
  sigaction(SIGSEGV, &theirs, &ours);
  const Phases phases = run_phases(instance, "all", 50'000'000);
  sigaction(SIGSEGV, &ours, nullptr);
  CHECK(phases.seen == std::vector(3, Tracking::barriers));
}

}  // namespace
}  // namespace tally::test
