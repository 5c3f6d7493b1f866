#include "tools/cli/bench/series.hpp"

#include <fmt/core.h>

#include <algorithm>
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
  if (growth.is_rough) text += ". That is rough, since the turns may have added too little to cross a page";
  if (growth.first_rejected_turn)
    text += fmt::format(". Turn {} was rejected", with_separators(*growth.first_rejected_turn));
  return text;
}

void Turn::add(const MessageRecord& record) {
  instructions.amount += record.instructions;
  instructions.page_instructions += record.page_instructions;
  if (record.is_built_in) return;
  if (!record.collection_instructions) heaps[{record.canister, record.entry}] = {record.heap_bytes, record.heap_limit};

  const bool is_hook = record.entry <= Entry::post_upgrade;
  // The executions of a composite query share a limit too.
  const bool is_in_query =
      !record.replicated && record.entry != Entry::inspect_message && record.entry != Entry::transform;
  const Execution execution = is_hook       ? Execution{record.canister, "", Entry::init}
                              : is_in_query ? Execution{Principal(), "", Entry::query}
                                            : Execution{record.canister, record.method, record.entry};
  Use& use = executions.try_emplace(execution, Use{0, record.limit}).first->second;
  if (is_hook || is_in_query) {
    use = {use.amount + record.instructions, use.limit, use.page_instructions + record.page_instructions};
  } else if (record.instructions > use.amount) {
    use = {record.instructions, use.limit, record.page_instructions};
  }
}

void Series::add(const Turn& turn) {
  ++turns_;
  if (turn.is_rejected) {
    first_rejected_turn_ = first_rejected_turn_.value_or(turns_);
    return;
  }
  instructions_.add(turns_, turn.instructions.amount, turn.instructions.page_instructions);
  const auto follow = [&](auto& all, const auto& key, std::uint64_t limit, auto... amounts) {
    if (all.size() == kMostFollowed && !all.contains(key)) return;
    all[key].points.add(turns_, amounts...);
    all[key].limit = limit;
  };
  for (const auto& [key, use] : turn.executions) follow(executions_, key, use.limit, use.amount, use.page_instructions);
  for (const auto& [key, use] : turn.heaps) follow(heaps_, key, use.limit, use.amount);
}

std::optional<Growth> Series::growth() const {
  if (turns_ < 2) return std::nullopt;
  const auto soonest = [](const auto& all, auto trend_of) {
    std::optional<std::uint64_t> first;
    for (const auto& [key, limited] : all) {
      const std::optional<std::uint64_t> turn =
          (limited.points.*trend_of)().last_turn_within(static_cast<double>(limited.limit));
      if (turn) first = std::min(*turn, first.value_or(*turn));
    }
    return first;
  };
  const Trend trend = instructions_.trend();
  Growth growth{.turns = turns_,
                .shape = trend.shape,
                .turns_to_full_heap = soonest(heaps_, &Points::trend),
                .is_rough = instructions_.rests_on_few_pages(),
                .first_rejected_turn = first_rejected_turn_};
  // Once one heap is known to grow, so does a peak that comes in steps, as that of a buffer which doubles.
  if (growth.turns_to_full_heap)
    growth.turns_to_full_heap =
        std::min(*growth.turns_to_full_heap, soonest(heaps_, &Points::rough_trend).value_or(~std::uint64_t{0}));
  if (!trend.curve) return growth;
  const auto last = static_cast<double>(turns_);
  constexpr double kHundredths = 100;
  growth.per_turn = std::round((trend.curve(last + 1) - trend.curve(last)) * kHundredths) / kHundredths;
  if (trend.shape != Shape::flat) growth.turns_to_limit = soonest(executions_, &Instructions::trend);
  return growth;
}

}  // namespace tally::cli
