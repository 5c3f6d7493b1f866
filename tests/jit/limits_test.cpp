// The limit on a module's machine code, with the numbers that docs/limits.md gives.
#include "jit/x64/code_space.hpp"
#include "tests/support/checks.hpp"

namespace tally::test {
namespace {

TEST_CASE("limit: machine code takes 256 MiB, and 256 bytes for each of the module's, up to 1 GiB") {
  const auto check = [](std::size_t module_bytes, std::size_t mebibytes) {
    CAPTURE(module_bytes);
    const std::size_t most = mebibytes << 20;
    CHECK_NOTHROW(jit::CodeSpace(0, module_bytes).allocate(most));
    CHECK_REFUSED(jit::CodeSpace(0, module_bytes).allocate(most + 1),
                  "machine code would take more than " + std::to_string(mebibytes) + " MiB");
  };
  check(0, 256);
  check(1 << 20, 512);
  check(3 << 20, 1024);
  check(100 << 20, 1024);
}

}  // namespace
}  // namespace tally::test
