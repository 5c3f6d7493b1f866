// Generated programs, on every engine and against the reference meter.
// TALLY_SEED is the first seed; TALLY_PROGRAMS and TALLY_METERED_PROGRAMS say how many each test takes.
#include <fmt/core.h>

#include <sstream>

#include "tally/subnet.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/shell.hpp"
#include "tests/vm/generated/comparison.hpp"
#include "tests/vm/generated/programs.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

u64 setting(const char* name, u64 otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<u64>(parse_whole_number(text)) : otherwise;
}

std::string show_module(u64 seed, const Bytes& module) {
  const std::string path = build_path(fmt::format("generated-{}.wasm", seed));
  write_file(path, text_of(module));
  return fmt::format("seed {}, saved as {}:\n{}", seed, path, to_hex(module));
}

TEST_CASE("generated programs behave the same on every engine") {
  const vm::Thread thread;
  const u64 first = setting("TALLY_SEED", 1);
  const u64 count = setting("TALLY_PROGRAMS", 1200);
  u64 finished = 0;
  u64 overflowed = 0;
  for (u64 seed = first; seed < first + count; ++seed) {
    const Bytes module = generate_program(seed, false);
    Compared compared;
    try {
      compared = compare_engines(module, seed);
    } catch (const std::exception& error) {
      compared.difference = error.what();
    }
    if (!compared.difference.empty()) FAIL(compared.difference, "\n", show_module(seed, module));
    finished += compared.trap == vm::Trap::none ? 1 : 0;
    overflowed += compared.trap == vm::Trap::stack_overflow ? 1 : 0;
  }
  fmt::print("{} generated programs agree; {} ran to their end, and {} overflowed the stack\n", count, finished,
             overflowed);
  // Programs that nearly all trap early would test little.
  CHECK(finished >= count / 3);
  CHECK(overflowed >= count / 100);
}

/// `profile` is the meter's name for the cost model.
void compare_with_meter(Costs costs, std::string_view profile) {
  INFO("under ", std::string(name_of(costs)));
  const AttachedThread thread;
  Scratch scratch;
  std::string steps;
  std::vector<std::pair<u64, std::string>> ours;
  for (u64 seed = setting("TALLY_SEED", 1); ours.size() < setting("TALLY_METERED_PROGRAMS", 100); ++seed) {
    const Bytes module = generate_program(seed, true);
    Subnet subnet({.code = {.costs = costs, .cache = false}, .limits = InstructionLimits::all(10'000'000)});
    const Response response = subnet.update({subnet.deploy(Module(module, subnet.options().code)), "run"});
    // The meter's limit is 40 billion, and its stack V8's.
    if (response.reject &&
        (response.reject->error != ErrorCode::canister_trapped || response.reject->message.ends_with("stack overflow")))
      continue;
    scratch.write(fmt::format("{}.wasm", seed), text_of(module));
    steps += fmt::format(" 'install {}.wasm' 'update {} run'", seed, ours.size());
    ours.emplace_back(seed, fmt::format("{} {}", response.instructions,
                                        response.reject ? "reject:" : "reply: " + to_hex(response.reply)));
  }

  const ShellResult meter = run_shell(fmt::format("cd {} && node {} --profile {}{}", shell_quoted(scratch.path()),
                                                  shell_quoted(shared_path("ic/meter/run.mjs")), profile, steps));
  REQUIRE_MESSAGE(meter.succeeded, meter.output);
  std::istringstream lines(meter.output);
  for (const auto& [seed, expected] : ours) {
    std::string message;
    std::string answer;
    std::getline(std::getline(lines, message), answer);
    const std::string theirs = fmt::format("{} {}", std::stoull(message.substr(message.find("run, ") + 5)), answer);
    if (!theirs.starts_with(expected))
      FAIL("tally: ", expected, "\nmeter: ", theirs, "\n", show_module(seed, generate_program(seed, true)));
  }
  fmt::print("{} generated programs count as the reference meter does under {}\n", ours.size(), name_of(costs));
}

TEST_CASE("generated programs count as the reference meter does, under both cost models") {
  if (!have_shared()) return;
  if (!run_shell("node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)'").succeeded)
    return skip("needs Node.js 24 or later on PATH");
  compare_with_meter(Costs::ic_2026, "2026-07");
  compare_with_meter(Costs::ic_2025, "2025");
}

}  // namespace
}  // namespace tally::test
