// Benchmark results, and the file that canbench and tally both keep them in.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "tally/cycles.hpp"
#include "tools/cli/bench/series.hpp"

namespace tally::cli {

/// By canbench's names. The last two are in 64 KiB pages.
inline constexpr std::array<const char*, 4> kMetrics{"calls", "instructions", "heap_increase",
                                                     "stable_memory_increase"};
/// The position of "instructions" in kMetrics, and so in a Measurement.
inline constexpr std::size_t kInstructions = 1;
inline constexpr std::uint64_t kWasmPageBytes = 65536;
using Measurement = std::array<std::uint64_t, kMetrics.size()>;

/// Instructions by function.
using Functions = std::map<std::string, std::uint64_t>;

struct BenchResult {
  Measurement total{};
  std::map<std::string, Measurement> scopes{};
  /// Each function's own instructions. They are kept in a file of their own, which canbench does not see.
  Functions functions{};
  /// The page charges that each function led to, which `functions` has in one row for each memory. A file may lack
  /// them.
  std::optional<Functions> pages{};
  /// The instructions of garbage collection, where those are known. They are in that file too.
  std::optional<std::uint64_t> collection{};
  /// A file that lacks `pages` does not say this either.
  bool is_rejected = false;
  /// For a method of a suite. It is saved and reported, and not compared.
  std::optional<Cycles> median_cycles{};
  /// These two are reported, and neither saved nor compared. Only a series has a growth.
  std::optional<CyclesBurnt> cycles{};
  std::optional<Growth> growth{};
};

/// What a suite's canister is known again by.
struct SavedCanister {
  /// Those that had its module, without their endings.
  std::set<std::string> files;
  std::set<std::string> methods;
};
using SavedCanisters = std::map<std::string, SavedCanister>;

struct Results {
  std::map<std::string, BenchResult> benches;
  SavedCanisters canisters;
  /// A version of canbench, which refuses a file that is newer than itself. The default is the first with this format.
  std::string version = "0.2.0";
  /// Empty in a file that canbench wrote.
  std::string costs;
  /// False for a missing or empty file.
  bool exists = false;

  /// Gives no results for a missing file. Throws Error.
  static Results load(const std::string& path);
  void save(const std::string& path) const;
};

}  // namespace tally::cli
