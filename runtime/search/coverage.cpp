#include "runtime/search/coverage.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/code/program.hpp"
#include "vm/support/platform_vectors.hpp"

namespace tally::runtime {
namespace {

constexpr u32 kRanges = 8;

/// The ranges begin at 1, 2, 3, 4, 8, 16, 32 and 128.
u32 range_of(u8 visits) {
  if (visits < 4) return visits - 1;
  return visits < 64 ? std::bit_width(visits) : std::bit_width(visits) - 1;
}

}  // namespace

Coverage::Coverage() : ranges_(vm::Feedback::kSlots) {}

bool Coverage::has(Feature feature) const { return (ranges_[feature / kRanges] >> feature % kRanges & 1) != 0; }

void Coverage::add(Feature feature) {
  u8& ranges = ranges_[feature / kRanges];
  if (ranges == 0) ++segments_;
  ranges |= 1 << feature % kRanges;
}

Module with_feedback(const Module& module, Engine engine, std::shared_ptr<vm::Feedback> feedback) {
  const vm::CompileOptions options{.costs = module.options().costs, .feedback = std::move(feedback)};
  return runtime::Program::as_module(std::make_shared<const Program>(
      runtime::Program::of(module)->source_bytes(), engine, options, module.options().lift_method_limits));
}

CountingCode::CountingCode(const Module& module)
    : feedback_(std::make_shared<vm::Feedback>()), module_(with_feedback(module, module.options().engine, feedback_)) {}

/// This runs after every sequence of calls, and nearly all slots are zero. So it tests a cache line at a time.
std::vector<Feature> CountingCode::take_new(const Coverage& known) {
  constexpr u32 kLine = 64;
  std::vector<Feature> features;
  for (u32 first = 0; first < vm::Feedback::kSlots; first += kLine) {
    u8* const line = &feedback_->visits[first];
    u64 zeros = 0;
    for (u32 at = 0; at < kLine; at += sizeof(vm::platform::Vector)) {
      vm::platform::Lanes<u8> visits;
      std::memcpy(&visits, line + at, sizeof visits);
      zeros |= u64{vm::platform::bitmask<i8>(vm::platform::bits(visits == 0))} << at;
    }
    for (u64 visited = ~zeros; visited != 0; visited &= visited - 1) {
      const u32 at = std::countr_zero(visited);
      const Feature feature = (first + at) * kRanges + range_of(std::exchange(line[at], 0));
      if (!known.has(feature)) features.push_back(feature);
    }
  }
  return features;
}

bool CountingCode::has_reached(std::span<const Feature> features) const {
  return std::ranges::all_of(features, [this](Feature feature) {
    const u8 count = feedback_->visits[feature / kRanges];
    return count != 0 && range_of(count) == feature % kRanges;
  });
}

std::vector<u8> CountingCode::counts_of(std::span<const Feature> features) const {
  std::vector<u8> counts;
  counts.reserve(features.size());
  for (const Feature feature : features) counts.push_back(feedback_->visits[feature / kRanges]);
  return counts;
}

void CountingCode::set_counts(std::span<const Feature> features, std::span<const u8> counts) {
  for (std::size_t i = 0; i < features.size(); ++i) feedback_->visits[features[i] / kRanges] = counts[i];
}

}  // namespace tally::runtime
