// What the benchmark programs share. benchmarks/driver/sections/external.py reads what they print.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <functional>
#include <vector>

#include "tally/candid.hpp"
#include "tally/subnet.hpp"
#include "vm/support/text.hpp"

namespace tally::benchmark {

/// `more` is further JSON members, such as `"at_most": 2`.
inline void report(std::string_view measure, double value, std::string_view unit = "x", std::string_view more = "") {
  fmt::print(R"({{"measure": {}, "value": {}, "unit": "{}"{}{}}})"
             "\n",
             json_string(measure), value, unit, more.empty() ? "" : ", ", more);
  std::fflush(stdout);
}

/// What one job, or the comparison of two, measured in each turn.
using Turns = std::vector<double>;

/// The driver takes each workload's median, and reports their geometric mean with an interval.
inline void report_turns(std::string_view measure, const std::vector<Turns>& workloads, std::string_view unit = "x",
                         std::string_view more = "") {
  std::vector<std::string> lists;
  lists.reserve(workloads.size());
  for (const Turns& turns : workloads) lists.push_back(fmt::format("[{}]", fmt::join(turns, ", ")));
  fmt::print(R"({{"measure": {}, "turns": [{}], "unit": "{}"{}{}}})"
             "\n",
             json_string(measure), fmt::join(lists, ", "), unit, more.empty() ? "" : ", ", more);
  std::fflush(stdout);
}

/// Gives each job's seconds in each turn. A first turn is not timed, and each turn starts with the next job.
inline std::vector<Turns> take_turns(std::size_t turns, const std::vector<std::function<void()>>& jobs) {
  for (const auto& job : jobs) job();
  std::vector<Turns> seconds(jobs.size());
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (std::size_t place = 0; place < jobs.size(); ++place) {
      const std::size_t job = (turn + place) % jobs.size();
      const auto start = std::chrono::steady_clock::now();
      jobs[job]();
      seconds[job].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  }
  return seconds;
}

inline Turns ratios_of(const Turns& ours, const Turns& theirs) {
  Turns ratios(ours.size());
  std::ranges::transform(ours, theirs, ratios.begin(), std::divides{});
  return ratios;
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

inline Call call_with(const Principal& canister, const std::string& method, std::uint32_t number) {
  return {canister, method, candid::encode({candid::Value::nat32(number)})};
}

/// One of benchmarks/workloads/workloads.toml, with a small state and calls of a few milliseconds.
struct RealProgram {
  const char* file;
  const char* method;
  std::uint32_t size;
  std::uint32_t rounds;

  [[nodiscard]] std::string path() const { return fmt::format("build/workloads/{}.wasm", file); }
  [[nodiscard]] Call call(const Principal& canister) const { return call_with(canister, method, rounds); }

  Principal set_up(Subnet& subnet, const Module& module) const {
    Principal canister = subnet.deploy(module, candid::encode({}));
    replied(subnet.update(call_with(canister, fmt::format("{}_setup", method), size)));
    return canister;
  }
};

inline constexpr RealProgram kStableMap{"accounts-rust-3", "stable_map", 500, 50};
inline constexpr std::array kRealPrograms{kStableMap, RealProgram{"motoko-motoko-32", "ledger", 1000, 200},
                                          RealProgram{"quickjs-azle", "orders", 5, 1}};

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
