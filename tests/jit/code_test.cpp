// The shape of the counter in machine code, and the code's protection.
#include <sstream>

#include "jit/jit.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"

namespace tally::test {
namespace {

/// The last function's hot instructions that are marked or that name the counter, without addresses.
std::string counter_shape(std::string_view text, Metering metering = Metering::in_register) {
  const auto module = vm::decode_module(vm::parse_wat(text));
  std::istringstream lines(jit::disassemble(*module, {.metering = metering}, module->functions.size() - 1));
  std::string shape;
  for (std::string line; std::getline(lines, line) && line != "  ; cold";) {
    if (!line.starts_with("    ")) continue;
    std::istringstream words(line.substr(12));
    std::string instruction;
    for (std::string word; words >> word;)
      instruction += word.starts_with("0x00") && word.size() == 8 ? "" : (instruction.empty() ? "" : " ") + word;
    if (instruction == "js" || instruction.find("; charge") != std::string::npos ||
        instruction.find("; spill") != std::string::npos)
      shape += instruction + "\n";
  }
  return shape;
}

constexpr const char* kLoop =
    "(module (func (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))";

TEST_CASE("a function's entry and a loop's head each subtract and test") {
  CHECK(counter_shape(kLoop) == "sub r15, 0x01 ; charge\njs\nsub r15, 0x06 ; charge\njs\n");
}

TEST_CASE("segments between which nothing can tell share one subtraction, made before the spill") {
  CHECK(counter_shape(R"((module (import "ic0" "time" (func $time (result i64)))
    (func (block nop) (block nop nop) (drop (call $time)))))") ==
        "sub r15, 0x02 ; charge\njs\nsub r15, 0x08 ; charge\ncall ; spill: ic0.time\n");
}

TEST_CASE("the laboratory moves the same charges, or drops them") {
  CHECK(counter_shape(kLoop, Metering::in_memory) ==
        "sub qword ptr [r14-0x20], 0x01 ; charge\njs\nsub qword ptr [r14-0x20], 0x06 ; charge\njs\n");
  CHECK(counter_shape(kLoop, Metering::helper) == "call ; charge\njs\ncall ; charge\njs\n");
  CHECK(counter_shape(kLoop, Metering::none).empty());
}

TEST_CASE("vector instructions become vector code") {
  const auto module = vm::decode_module(
      vm::parse_wat("(module (func (param v128 v128) (result v128) (i32x4.mul (local.get 0) (local.get 1))))"));
  CHECK_HAS(jit::disassemble(*module, {}, 0), "vpmulld xmm0, xmm0, xmm1");
}

TEST_CASE("no memory is writable and executable") {
  const auto code = jit::compile(vm::decode_module(vm::parse_wat(kLoop)), {});
  const auto entry = reinterpret_cast<std::uintptr_t>(code->entry(0));
  std::istringstream maps(read_text("/proc/self/maps"));
  std::string protection;
  for (std::string line; std::getline(maps, line);) {
    CHECK(line.find(" rwx") == std::string::npos);
    if (std::stoull(line, nullptr, 16) <= entry) protection = line.substr(line.find(' ') + 1, 3);
  }
  CHECK(protection == "r-x");
}

}  // namespace
}  // namespace tally::test
