// Runs one test body on each engine, and WebAssembly text on any of them. For tests that link tally_runtime.
#pragma once

#include <doctest/doctest.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "runtime/code/engines.hpp"
#include "vm/exec/execution.hpp"
#include "vm/exec/thread.hpp"
#include "vm/module/source.hpp"

namespace tally::test {

inline std::string engine_name(Engine engine) {
  return std::array{"jit", "interpreter", "reference"}.at(static_cast<std::size_t>(engine));
}

/// All that this processor has, or the one that the variable TALLY_ENGINE names.
inline std::vector<Engine> engines() {
  const char* chosen = std::getenv("TALLY_ENGINE");
  std::vector<Engine> list;
  for (const Engine engine : {Engine::reference, Engine::interpreter, Engine::jit}) {
    if (engine == Engine::jit && !kHasJit) continue;
    if (chosen == nullptr || engine_name(engine) == chosen) list.push_back(engine);
  }
  if (list.empty()) throw Error("TALLY_ENGINE must be interpreter, reference or, on x86-64, jit");
  return list;
}

/// Calls `body(engine)` for each of `engines()`; a failure names the engine.
template <typename Body>
void on_each_engine(Body body) {
  for (const Engine engine : engines()) {
    INFO("on the engine ", engine_name(engine));
    body(engine);
  }
}

/// How a call ended.
struct Outcome {
  vm::Trap trap = vm::Trap::none;
  /// The low halves of the results.
  std::vector<u64> results{};
  u64 instructions = 0;
  /// The functions, and where each of them was.
  std::vector<u32> backtrace{};
  std::vector<u32> offsets{};
};

/// An initialised instance whose exports can be called by name, on a thread that a vm::Thread has attached.
class TestInstance : public vm::Instance {
 public:
  /// Takes the binary format.
  TestInstance(Engine engine, Bytes binary, std::span<const vm::Extern> imports = {},
               const vm::CompileOptions& options = {})
      : Instance(runtime::compile(engine, vm::decode_module(std::move(binary)), options), imports) {
    REQUIRE(initialize() == vm::Trap::none);
  }
  TestInstance(Engine engine, std::string_view text, std::span<const vm::Extern> imports = {},
               const vm::CompileOptions& options = {})
      : TestInstance(engine, vm::parse_wat(text), imports, options) {}

  /// Neither commits nor rolls back.
  Outcome call(std::string_view name, const std::vector<u64>& arguments = {}, u64 limit = vm::Meter::kUnlimited) {
    const vm::Export* found = module().find_export(name);
    REQUIRE(found != nullptr);
    const std::size_t results = module().type_of(found->index).results.size();
    std::vector<vm::Value> values(std::max(arguments.size(), results));
    for (std::size_t i = 0; i < arguments.size(); ++i) values[i].low = arguments[i];

    vm::Meter meter = vm::Meter::with_limit(limit);
    vm::Execution execution(*this, meter);
    const bool finished = execution.call(found->index, values) == vm::Status::finished;
    Outcome outcome{.trap = execution.trap(), .instructions = meter.used()};
    for (const auto& [function, offset] : execution.backtrace()) {
      outcome.backtrace.push_back(function);
      outcome.offsets.push_back(offset);
    }
    for (std::size_t i = 0; finished && i < results; ++i) outcome.results.push_back(values[i].low);
    return outcome;
  }
};

}  // namespace tally::test
