// New results beside saved ones.
#pragma once

#include <optional>
#include <vector>

#include "tools/cli/bench/results.hpp"

namespace tally::cli {

/// In rising order of importance.
enum class Verdict : std::uint8_t { unchanged, improved, regressed, added };

/// The change in a function's own instructions and page charges, and the part of it that is pages. Neither has a sign.
struct Change {
  std::string function;
  std::uint64_t instructions = 0;
  std::uint64_t page_instructions = 0;
};
/// The largest comes first.
using FunctionChanges = std::vector<Change>;

/// A benchmark's total, or one of its scopes.
struct Comparison {
  std::string bench;
  std::string scope;
  Measurement now{};
  std::optional<Measurement> before{};
  std::array<Verdict, kMetrics.size()> verdicts{};
  /// For a total: the functions that grew most if it or a scope regressed, and those that shrank most if one improved.
  FunctionChanges grown{};
  FunctionChanges shrunk{};
  /// These three are empty for a scope.
  std::optional<Cycles> median_cycles{};
  std::optional<CyclesBurnt> cycles{};
  std::optional<Growth> growth{};
  /// The instructions of garbage collection, where those are known, and whether the verdict is due to them alone.
  std::optional<std::uint64_t> collection{};
  std::optional<std::uint64_t> collection_before{};
  bool is_due_to_collection = false;
  /// The second is a regression, however little the call has cost.
  bool is_rejected = false;
  bool is_newly_rejected = false;

  [[nodiscard]] Verdict verdict() const;
};

std::vector<Comparison> compare(const Results& now, const Results& before, double noise_percent);

/// Infinite for a rise from zero.
double percent_change(std::uint64_t now, std::uint64_t before);
const char* name_of(Verdict verdict);

}  // namespace tally::cli
