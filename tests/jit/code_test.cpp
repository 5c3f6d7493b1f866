// The protection and the size of machine code.
#include <fmt/core.h>

#include <sstream>

#include "jit/analysis/optimisations.hpp"
#include "jit/jit.hpp"
#include "jit/x64/convention.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"

namespace tally::test {
namespace {

using jit::FunctionRecord;

constexpr const char* kLoop =
    "(module (func (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))";

TEST_CASE("no memory is writable and executable") {
  const auto code = jit::compile(vm::decode_module(vm::parse_wat(kLoop)), {});
  code->compile_all();
  const auto entry = reinterpret_cast<std::uintptr_t>(static_cast<const FunctionRecord*>(code->entry(0))->code[0]);
  std::istringstream maps(read_text("/proc/self/maps"));
  std::string protection;
  for (std::string line; std::getline(maps, line);) {
    CHECK(line.find(" rwx") == std::string::npos);
    if (std::stoull(line, nullptr, 16) <= entry) protection = line.substr(line.find(' ') + 1, 3);
  }
  CHECK(protection == "r-x");
}

/// The bytes that inlining adds to a function that calls `$callee` twenty times.
std::size_t growth_by_inlining(const std::string& definitions) {
  const auto module = vm::decode_module(vm::parse_wat(fmt::format(
      "(module (memory 1) {} (func (param i32) {}))", definitions, repeated("(call $callee (local.get 0))", 20))));
  const auto size_without = [&](std::string_view names) {
    const auto code = jit::compile(module, {.disabled_optimisations = jit::optimisations_named(names)});
    code->compile_all();
    return code->size_in_bytes();
  };
  return size_without("") - size_without("inlining");
}

TEST_CASE("inlining adds little to a small function, even where few instructions make much code") {
  constexpr std::size_t kMostBytes = 16 << 10;
  const std::string copies = repeated("(memory.copy (local.get 0) (local.get 0) (i32.const 128))", 7);
  CHECK(growth_by_inlining(fmt::format("(func $callee (param i32) {})", copies)) < kMostBytes);
  CHECK(growth_by_inlining(fmt::format(R"((func $give (result {0}) unreachable) (func $take (param {0}) unreachable)
          (func $callee (param i32) {1}))",
                                       repeated(" i64", 100), repeated("(call $take (call $give))", 12))) < kMostBytes);
}

}  // namespace
}  // namespace tally::test
