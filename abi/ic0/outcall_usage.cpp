// The function has a flat fee, so anything in its argument that would take time to skip is refused, as on a replica.
#include "abi/ic0/outcall_usage.hpp"

#include <fmt/core.h>

#include "tally/candid.hpp"

namespace tally::abi {
namespace {

using candid::Value;

constexpr std::size_t kLongestArgument = 512;

void expect_nothing_extra(bool holds) {
  if (!holds) throw Error("it has more than the function takes");
}

u32 count_in(const Value& record, std::string_view name) {
  const u64 count = record.field(name).as_nat64();
  if (count > ~u32{0}) throw Error(std::string(name) + " is not a nat32");
  return static_cast<u32>(count);
}

void read_kind(const Value& kind, u32 nodes, OutcallUsage& usage) {
  const Value* flexible = kind.find("flexible");
  if (flexible == nullptr) {
    const Value* single = kind.find("non_replicated");
    expect_nothing_extra((single != nullptr ? *single : kind.field("fully_replicated")).as_opt() == nullptr);
    if (single != nullptr) usage.kind = OutcallUsage::Kind::not_replicated;
    return;
  }
  const Value* counts = flexible->as_opt();
  constexpr std::size_t kCounts = 3;
  expect_nothing_extra(counts == nullptr || counts->fields().size() <= kCounts);
  usage.kind = OutcallUsage::Kind::flexible;
  usage.total_requests = counts != nullptr ? count_in(*counts, "total_requests") : nodes;
  usage.min_responses = counts != nullptr ? count_in(*counts, "min_responses") : default_min_responses(nodes);
  usage.max_responses = counts != nullptr ? count_in(*counts, "max_responses") : nodes;
}

}  // namespace

OutcallUsage read_outcall_usage(ByteView argument, u32 nodes) {
  if (argument.size() > kLongestArgument) throw Error(fmt::format("it has more than {} bytes", kLongestArgument));
  const candid::Values values = candid::decode(argument);
  if (values.size() != 1) throw Error("it must be one record");
  const Value& record = values[0];
  OutcallUsage usage{.request_bytes = record.field("request_bytes").as_nat64(),
                     .milliseconds = record.field("http_roundtrip_time_ms").as_nat64(),
                     .raw_response_bytes = record.field("raw_response_bytes").as_nat64(),
                     .transformed_response_bytes = record.field("transformed_response_bytes").as_nat64(),
                     .transform_instructions = record.field("transform_instructions").as_nat64()};
  constexpr std::size_t kRequiredFields = 5;
  const bool has_type = record.find("outcall_type") != nullptr;
  expect_nothing_extra(record.fields().size() == kRequiredFields + (has_type ? 1 : 0));
  if (const Value* kind = record.optional_field("outcall_type")) read_kind(*kind, nodes, usage);
  return usage;
}

}  // namespace tally::abi
