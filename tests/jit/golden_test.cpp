// Each module in golden/ has its listing beside it, so a change to the code that the JIT writes shows in a diff.
// With TALLY_REWRITE_GOLDEN=1, the test writes the listings.
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "jit/analysis/optimisations.hpp"
#include "jit/jit.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;
using vm::Tracking;

struct Setting {
  std::string heading;
  vm::CompileOptions options;
};

fs::path golden_folder() { return source_path("tests/jit/golden"); }

/// A module that is named after an optimisation is listed with it and without it.
std::vector<Setting> settings_of(const std::string& name) {
  if (name == "charges") {
    return {{"in a register", {}},
            {"in memory", {.metering = Metering::in_memory}},
            {"through a helper", {.metering = Metering::helper}},
            {"through an interface", {.metering = Metering::interface}},
            {"nowhere", {.metering = Metering::none}}};
  }
  if (name == "barriers") {
    return {{"for page charges and rollback", {}},
            {"for rollback alone", {.costs = Costs::ic_2025}},
            {"for neither", {.costs = Costs::ic_2025, .rollback = false}}};
  }
  if (name == "page-protection") return {{"with it", {.tracking = Tracking::protection}}, {"without it", {}}};
  if (std::ranges::count(jit::kOptimisationNames, name) == 0) return {{"by default", {}}};
  // Barriers would hide what the other listings are there to show.
  const Tracking tracking = name == "shared-barriers" ? Tracking::barriers : Tracking::protection;
  return {{"with it", {.tracking = tracking}},
          {"without it", {.tracking = tracking, .disabled_optimisations = jit::optimisations_named(name)}}};
}

std::string list(const std::string& name, const Setting& setting) {
  const auto module = vm::decode_module(vm::parse_wat(read_text(golden_folder() / (name + ".wat"))));
  return jit::disassemble(*module, setting.options, std::nullopt);
}

TEST_CASE("golden listings") {
  int compared = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(golden_folder())) {
    if (entry.path().extension() != ".wat") continue;
    const std::string name = entry.path().stem();
    INFO(name);
    std::string listing;
    for (const Setting& setting : settings_of(name)) {
      listing += fmt::format("{}== {}\n{}", listing.empty() ? "" : "\n", setting.heading, list(name, setting));
    }
    const fs::path expected = golden_folder() / (name + ".txt");
    if (std::getenv("TALLY_REWRITE_GOLDEN") != nullptr) std::ofstream(expected) << listing;
    CHECK(listing == read_text(expected));
    ++compared;
  }
  CHECK(compared > jit::kOptimisationNames.size());
}

TEST_CASE("each optimisation has a golden module whose code it changes") {
  for (const std::string_view optimisation : jit::kOptimisationNames) {
    const std::string name(optimisation);
    // A listing is of code that has not run. generations_test.cpp has this one.
    if (name == "counted-layout") continue;
    INFO(name);
    const std::vector<Setting> settings = settings_of(name);
    CHECK(list(name, settings[0]) != list(name, settings[1]));
  }
}

}  // namespace
}  // namespace tally::test
