// Generated programs say little about an optimisation that they never reach.
#include <doctest/doctest.h>

#include <array>
#include <string>

#include "jit/analysis/optimisations.hpp"
#include "jit/jit.hpp"
#include "tests/vm/generated/programs.hpp"

namespace tally::test {
namespace {

TEST_CASE("generated programs reach each of the JIT's optimisations") {
  constexpr u64 kPrograms = 20;
  std::array<u64, jit::kOptimisationNames.size()> changed{};
  for (u64 seed = 1; seed <= kPrograms; ++seed) {
    const auto module = vm::decode_module(generate_program(seed, false));
    const auto listing = [&](u32 disabled) {
      return jit::disassemble(*module, {.disabled_optimisations = disabled}, {});
    };
    const std::string with_all = listing(0);
    REQUIRE(listing(0) == with_all);
    for (u32 i = 0; i < changed.size(); ++i) changed[i] += listing(1U << i) != with_all ? 1 : 0;
  }
  for (u32 i = 0; i < changed.size(); ++i) {
    // These two act as the program runs, where `compare_engines` forces them at random.
    const auto optimisation = static_cast<jit::Optimisation>(i);
    if (optimisation == jit::Optimisation::page_protection || optimisation == jit::Optimisation::counted_layout)
      continue;
    INFO("without ", std::string(jit::kOptimisationNames[i]));
    CHECK(changed[i] >= kPrograms / 4);
  }
}

}  // namespace
}  // namespace tally::test
