// wasmtime_runner FILE: tally's side of compare.py. It runs the module in every way that tally has, and prints a
// line for each: the way, the instructions and what was seen, with tabs between them.
#include <fmt/format.h>
#include <zlib.h>

#include "runtime/code/engines.hpp"
#include "vm/exec/execution.hpp"
#include "vm/exec/thread.hpp"
#include "vm/support/file.hpp"

namespace tally::test {
namespace {

using vm::Tracking;

struct Way {
  const char* name;
  Engine engine;
  vm::CompileOptions code{};
  vm::ExecutionOptions execution{};
};

Tracking choose_next(const vm::Execution& execution) {
  return static_cast<Tracking>((static_cast<u32>(execution.tracking()) + 1) % vm::kTrackingCount);
}

std::vector<Way> all_ways() {
  return {{"reference", Engine::reference},
          {"interpreter", Engine::interpreter},
          {"jit, barriers", Engine::jit, {.tracking = Tracking::barriers}},
          {"jit, protection", Engine::jit, {.tracking = Tracking::protection}},
          {"jit, changing", Engine::jit, {}, {.tracking_period = 200, .choose_tracking = choose_next}},
          {"jit, unoptimised", Engine::jit, {.disabled_optimisations = ~0U}}};
}

struct Called {
  /// The results, or the trap.
  std::string outcome;
  /// Without page charges.
  u64 instructions;
};

/// The function has no parameters, and its results are i64s.
Called call(vm::Instance& instance, u32 function, const Way& way) {
  std::vector<vm::Value> results(instance.module().type_of(function).results.size());
  vm::Meter meter = vm::Meter::with_limit(vm::Meter::kUnlimited);
  vm::Execution execution(instance, meter, way.execution);
  const bool has_finished = execution.call(function, results) == vm::Status::finished;
  Called called{has_finished ? "returned" : std::string(describe(execution.trap())),
                meter.used() - execution.page_charges()};
  for (std::size_t i = 0; has_finished && i < results.size(); ++i)
    called.outcome += fmt::format(" {:x}", results[i].low);
  return called;
}

Called call_exports(vm::Instance& instance, const Way& way) {
  Called all{};
  for (const vm::Export& item : instance.module().exports) {
    if (item.kind != vm::ExternKind::function) continue;
    const Called called = call(instance, item.index, way);
    all.outcome += fmt::format("{}: {}\t", item.name, called.outcome);
    all.instructions += called.instructions;
  }
  return all;
}

void run(const std::shared_ptr<const vm::Module>& module, const Way& way) {
  vm::Instance instance(runtime::compile(way.engine, module, way.code), {});
  if (const vm::Trap trap = instance.initialize(); trap != vm::Trap::none) throw Error(std::string(describe(trap)));
  // A first round that is undone must leave no trace. Within a round, as in Wasmtime, a trap undoes nothing.
  call_exports(instance, way);
  instance.roll_back();
  const Called called = call_exports(instance, way);

  const vm::PageMap image = instance.memory().save();
  uLong checksum = 0;
  for (u64 page = 0; page < image.size() / vm::kPageBytes; ++page) {
    u64 index = page * vm::kSmallPagesPerPage;
    for (const auto& leaf : image.leaves(page)) {
      const std::string number = std::to_string(index++);
      if (!leaf) continue;
      checksum = crc32_z(checksum, reinterpret_cast<const u8*>(number.data()), number.size());
      checksum = crc32_z(checksum, leaf->contents->data(), vm::kSmallPageBytes);
    }
  }
  fmt::print("{}\t{}\t{}memory: {} bytes, {:x}\n", way.name, called.instructions, called.outcome, image.size(),
             checksum);
}

}  // namespace
}  // namespace tally::test

int main(int count, char** arguments) try {
  if (count != 2) throw tally::Error("usage: wasmtime_runner FILE");
  const tally::vm::Thread thread;
  const std::string binary = tally::read_file(arguments[1]);
  const auto module = tally::vm::decode_module({binary.begin(), binary.end()});
  for (const tally::test::Way& way : tally::test::all_ways()) tally::test::run(module, way);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
