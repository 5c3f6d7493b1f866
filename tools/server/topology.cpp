#include "tools/server/topology.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tally::server {
namespace {

constexpr std::uint64_t kIdsPerSubnet = 1 << 20;
constexpr std::size_t kMostSubnets = 256;

struct Kind {
  const char* key;
  const char* name;
  /// On the main network, for those of which there is one.
  std::optional<std::uint64_t> first_id;
};

const std::array<Kind, 10> kKinds{{{"application", "Application", {}},
                                   {"verified_application", "VerifiedApplication", {}},
                                   {"cloud_engine", "CloudEngine", {}},
                                   {"system", "System", {}},
                                   {"nns", "NNS", 0},
                                   {"sns", "SNS", 0x2000000},
                                   {"ii", "II", 0x2100000},
                                   {"fiduciary", "Fiduciary", 0x2300000},
                                   {"bitcoin", "Bitcoin", 0x1a00000},
                                   {"test_threshold_keys", "TestThresholdKeys", 0x1c00000}}};

}  // namespace

Topology::Topology(const Json& request) {
  if (optional_member(request, "state_dir") != nullptr) refuse_feature("state folders (state_dir)");
  if (optional_member(request, "http_gateway_config") != nullptr) refuse_feature("the HTTP gateway");
  if (const Json* features = optional_member(request, "icp_features")) {
    for (const auto& feature : features->items()) {
      if (!feature.value().is_null()) refuse_feature(fmt::format("system canisters (icp_features.{})", feature.key()));
    }
  }
  if (const Json* time = optional_member(request, "initial_time")) {
    if (time->contains("AutoProgress")) refuse_feature("live mode (AutoProgress)");
    time_ = number_member(member(*time, "Timestamp"), "nanos_since_epoch");
  }
  const Json& configs = member(request, "subnet_config_set");
  std::uint64_t next_id = IdRange{}.first;
  for (const Kind& kind : kKinds) {
    if (optional_member(configs, kind.key) == nullptr) continue;
    if (kind.first_id) {
      add(kind.name, *kind.first_id, configs[kind.key]);
      continue;
    }
    for (const Json& config : list_member(configs, kind.key))
      add(kind.name, std::exchange(next_id, next_id - kIdsPerSubnet), config);
  }
  if (subnets_.empty()) throw Error("an instance needs at least one subnet");
}

void Topology::add(const char* kind, std::uint64_t first_id, const Json& config) {
  if (subnets_.size() == kMostSubnets) throw Error(fmt::format("an instance may have {} subnets", kMostSubnets));
  const auto text = [&](const char* key, const char* otherwise) {
    return optional_member(config, key) != nullptr ? text_member(config, key) : otherwise;
  };
  const Json* state = optional_member(config, "state_config");
  if (state != nullptr && *state != "New") refuse_feature("state folders (state_config)");
  subnets_.push_back(
      {kind, first_id, text("instruction_config", "") == "Benchmarking", text("cost_schedule", "Normal")});
}

SubnetOptions Topology::options(const CodeOptions& code) const {
  SubnetOptions options{.code = code, .echoed_prints = true, .ranges = {}, .time = time_};
  for (const Entry& subnet : subnets_) {
    options.ranges.push_back({.first = subnet.first_id, .last = subnet.first_id + kIdsPerSubnet - 1});
    if (!subnet.is_for_benchmarks) continue;
    options.limits = InstructionLimits::benchmarking();
    options.code.lift_method_limits = true;
  }
  return options;
}

Json Topology::describe(const std::vector<IdRange>& ranges) const {
  const auto id = [](std::uint64_t number) { return wrapped("canister_id", canister_id(number)); };
  Json configs;
  for (std::size_t i = 0; i < subnets_.size(); ++i) {
    std::array<std::uint8_t, 32> seed{};
    std::ranges::copy(ranges[i].subnet.bytes(), seed.begin());
    configs[ranges[i].subnet.text()] = {
        {"subnet_kind", subnets_[i].kind},
        {"subnet_seed", seed},
        {"node_ids", Json::array()},
        {"instruction_config", subnets_[i].is_for_benchmarks ? "Benchmarking" : "Production"},
        {"cost_schedule", subnets_[i].cost_schedule},
        {"subnet_admins", nullptr},
        {"canister_ranges", Json::array({{{"start", id(ranges[i].first)}, {"end", id(ranges[i].last)}}})}};
  }
  return {{"subnet_configs", configs}, {"default_effective_canister_id", id(ranges[0].first)}};
}

}  // namespace tally::server
