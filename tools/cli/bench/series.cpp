#include "tools/cli/bench/series.hpp"

#include <fmt/core.h>

#include <cmath>

#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// A call that reaches ever new canisters has no series for each.
constexpr std::size_t kMostFollowed = 256;

/// With two digits, since it is an estimate.
std::string about(double number) {
  if (number < 10) return fmt::format("{:.2g}", number);
  const double unit = std::pow(10, std::floor(std::log10(number)) - (number < 1000 ? 2 : 1));
  return with_separators(static_cast<std::uint64_t>(std::llround(std::round(number / unit) * unit)));
}

}  // namespace

std::string growth_text(const Growth& growth) {
  std::string text = fmt::format("over {} turns, ", with_separators(growth.turns));
  if (growth.shape == Shape::unknown) {
    text += growth.turns < 3 ? "which are too few for an estimate" : "the points fit no curve";
  } else {
    text += fmt::format("it looks {}", growth.shape == Shape::worse ? "worse than linear" : name_of(growth.shape));
  }
  if (growth.per_turn && growth.shape != Shape::flat)
    text += fmt::format(", at about {} instructions a turn", about(*growth.per_turn));
  const auto turn = [](std::uint64_t number) { return about(static_cast<double>(number)); };
  if (growth.turns_to_limit)
    text += fmt::format(". Estimate: it stops fitting its limit at about turn {}", turn(*growth.turns_to_limit));
  if (growth.turns_to_full_heap && *growth.turns_to_full_heap < growth.turns_to_limit.value_or(~std::uint64_t{0})) {
    text += fmt::format("{} the heap is full {}at about turn {}",
                        growth.turns_to_limit ? ", but" : ". Estimate:", growth.turns_to_limit ? "first, " : "",
                        turn(*growth.turns_to_full_heap));
  }
  return text;
}

void Turn::add(const MessageRecord& record) {
  instructions += record.instructions;
  if (record.is_built_in) return;
  const bool is_hook = record.entry <= Entry::post_upgrade;
  // The executions of a composite query share a limit too, so each later one is given what the others have left.
  const bool shares_limit =
      is_hook || (!record.replicated && record.entry != Entry::inspect_message && record.entry != Entry::transform);
  auto found = shares_limit && !is_hook ? std::ranges::find(uses, Entry::composite_query,
                                                            [](const auto& use) { return std::get<Entry>(use.first); })
                                        : uses.end();
  if (found == uses.end()) {
    const Execution execution =
        is_hook ? Execution{record.canister, "", Entry::init} : Execution{record.canister, record.method, record.entry};
    found = uses.try_emplace(execution, Use{0, record.limit}).first;
  }
  Use& use = found->second;
  use.instructions =
      shares_limit ? use.instructions + record.instructions : std::max(use.instructions, record.instructions);
}

void Series::add(const Turn& turn, const Subnet& subnet) {
  ++turns_;
  if (!turn.is_whole) return;
  instructions_.add(turns_, turn.instructions);
  const auto follow = [&](auto& all, const auto& key, std::uint64_t amount, std::uint64_t limit) {
    if (all.size() == kMostFollowed && !all.contains(key)) return;
    all[key].points.add(turns_, amount);
    all[key].limit = limit;
  };
  const Principal* previous = nullptr;
  for (const auto& [execution, use] : turn.uses) {
    follow(executions_, execution, use.instructions, use.limit);
    const auto& canister = std::get<Principal>(execution);
    if (previous != nullptr && *previous == canister) continue;
    previous = &canister;
    if (const std::optional<CanisterInfo> info = subnet.find_canister(canister))
      follow(heaps_, canister, info->heap_bytes, info->heap_limit);
  }
}

std::optional<Growth> Series::growth() const {
  if (turns_ < 2) return std::nullopt;
  const auto soonest = [](const auto& all) {
    std::optional<std::uint64_t> first;
    for (const auto& [key, limited] : all) {
      const std::optional<std::uint64_t> turn =
          limited.points.trend().last_turn_within(static_cast<double>(limited.limit));
      if (turn) first = std::min(*turn, first.value_or(*turn));
    }
    return first;
  };
  const Trend trend = instructions_.trend();
  Growth growth{.turns = turns_, .shape = trend.shape, .turns_to_full_heap = soonest(heaps_)};
  if (!trend.curve) return growth;
  const auto last = static_cast<double>(turns_);
  constexpr double kHundredths = 100;
  growth.per_turn = std::round((trend.curve(last + 1) - trend.curve(last)) * kHundredths) / kHundredths;
  if (trend.shape != Shape::flat) growth.turns_to_limit = soonest(executions_);
  return growth;
}

}  // namespace tally::cli
