// The protection of machine code.
#include <sstream>

#include "jit/jit.hpp"
#include "jit/x64/convention.hpp"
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

}  // namespace
}  // namespace tally::test
