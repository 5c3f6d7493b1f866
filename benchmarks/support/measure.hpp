// What the benchmark programs share. benchmarks/driver/sections/programs.py reads what they print.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <vector>

#include "tally/candid.hpp"
#include "tally/subnet.hpp"
#include "tally/text.hpp"

namespace tally::benchmark {

/// `more` is further JSON members, such as `"at_most": 2`.
inline void report(std::string_view measure, double value, std::string_view unit = "x", std::string_view more = "") {
  fmt::print(R"({{"measure": {}, "value": {}, "unit": "{}"{}{}}})"
             "\n",
             json_string(measure), value, unit, more.empty() ? "" : ", ", more);
  std::fflush(stdout);
}

/// Runs the jobs in turn, again and again, and gives each one's fastest time in seconds.
inline std::vector<double> race(int repeats, const std::vector<std::function<void()>>& jobs) {
  std::vector<double> best(jobs.size(), 1e9);
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      jobs[i]();
      best[i] = std::min(best[i], std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  }
  return best;
}

inline double resident_megabytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * 4096 / 1e6;
}

inline Response replied(Response response) {
  if (response.reject) throw Error(response.reject->message);
  return response;
}

inline const std::array<const char*, 3> kRealCanisters{"stable-map", "motoko-ledger", "quickjs"};
inline std::string built_canister(std::string_view name) { return fmt::format("build/canisters/{}.wasm", name); }
/// The call that each of them takes.
inline Call run_call(const Principal& canister, std::uint32_t rounds) {
  return {canister, "run", candid::encode({candid::Value::nat32(rounds)})};
}

/// Calls `body(is_quick)` on an attached thread.
template <typename Body>
int run(int argc, char** argv, Body body) try {
  const AttachedThread attached;
  body(argc > 1 && std::string_view(argv[1]) == "--quick");
  return 0;
} catch (const Error& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}

}  // namespace tally::benchmark
