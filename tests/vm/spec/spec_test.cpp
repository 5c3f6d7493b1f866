// The WebAssembly test suite, on each engine. No assertion about the binary format or execution is excused.
// TALLY_ENGINE picks one engine, and TALLY_SPEC the files whose names contain it, such as "core/i32".
#include <fmt/core.h>

#include <map>

#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"
#include "tests/vm/spec/store.hpp"

namespace tally::test::spec {
namespace {

constexpr u32 kFiles = 166;
constexpr u32 kAssertions = 57'131;
constexpr u32 kFailuresShownPerFile = 5;

struct Counts {
  u32 passed = 0;
  u32 failed = 0;
  u32 about_text_format = 0;
};

void run_script(Engine engine, const std::string& file, const std::vector<Command>& commands, Counts& counts) {
  Store store(engine);
  const u32 failed_before = counts.failed;
  for (const Command& command : commands) {
    if (command.is_about_text_format) {
      ++counts.about_text_format;
      continue;
    }
    const std::string failure = store.perform(command);
    if (failure.empty()) {
      counts.passed += command.is_assertion();
    } else if (++counts.failed - failed_before <= kFailuresShownPerFile) {
      fmt::print("{}:{}: {}: {}\n", file, command.line, engine_name(engine), failure);
    }
  }
}

TEST_CASE("the WebAssembly test suite passes") {
  if (!have_shared()) return;
  if (!can_read_scripts()) return skip("needs wast2json 1.0.39 or later on PATH");
  const vm::Thread thread;
  const char* chosen = std::getenv("TALLY_SPEC");

  u32 files = 0;
  std::map<Engine, Counts> counts;
  for (const std::string& file : script_names()) {
    if (chosen != nullptr && file.find(chosen) == std::string::npos) continue;
    INFO(file);
    ++files;
    const std::vector<Command> commands = read_script(file);
    on_each_engine([&](Engine engine) { run_script(engine, file, commands, counts[engine]); });
  }

  REQUIRE(files > 0);
  on_each_engine([&](Engine engine) {
    const Counts& count = counts[engine];
    fmt::print("{}: {} files, {} assertions passed, {} failed; {} about the text format left out\n",
               engine_name(engine), files, count.passed, count.failed, count.about_text_format);
    CHECK(count.failed == 0);
    if (chosen == nullptr) CHECK(count.passed == kAssertions);
  });
  if (chosen == nullptr) CHECK(files == kFiles);
}

}  // namespace
}  // namespace tally::test::spec
