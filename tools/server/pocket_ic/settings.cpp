#include "tools/server/pocket_ic/settings.hpp"

#include <fmt/core.h>

#include "tools/server/instance/live_mode.hpp"
#include "tools/server/instance/topology.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kMostSubnets = 256;

WantedSystemCanisters read_icp_features(const Json& request) {
  WantedSystemCanisters wanted;
  const Json* features = optional_member(request, "icp_features");
  if (features == nullptr) return wanted;
  for (const auto& [name, config] : features->items()) {
    if (config.is_null()) continue;
    const bool is_of_ledgers = name == "icp_token" || name == "cycles_token" || name == "cycles_minting";
    if (!is_of_ledgers && name != "ii") refuse_system_canisters(fmt::format("icp_features.{}", name));
    (is_of_ledgers ? wanted.ledgers : wanted.identity) = true;
  }
  return wanted;
}

std::uint64_t read_initial_time(const Json& time) {
  const std::uint64_t earliest = SubnetOptions{}.time;
  const std::uint64_t given = number_member(member(time, "Timestamp"), "nanos_since_epoch");
  if (given < earliest) {
    throw Error(
        fmt::format("The initial timestamp (unix timestamp in nanoseconds) must be no earlier than {} (provided {}).",
                    earliest, given));
  }
  return given;
}

[[noreturn]] void invalid(std::string_view cause) {
  throw Error(fmt::format(R"(Subnet config failed to validate: "{}")", cause));
}

void read_cost_schedule_and_admins(const Json& config, IdRange& range) {
  range.is_free = is_set_to(config, "cost_schedule", "Free", "Normal");
  const bool has_admins = optional_member(config, "subnet_admins") != nullptr;
  if (range.kind != SubnetKind::application && range.kind != SubnetKind::cloud_engine) {
    if (has_admins) invalid("Subnet admins can only be specified for subnet of kind `Application` or `CloudEngine`");
    if (range.is_free)
      invalid("Non-default cost schedule can only be specified for subnet of kind `Application` or `CloudEngine`");
  }
  if (has_admins && !range.is_free)
    invalid("Subnet admins can only be specified for subnet with cost schedule of kind `Free`");
  if (range.kind == SubnetKind::cloud_engine && !range.is_free)
    invalid("Every subnet of kind `CloudEngine` must have cost schedule of kind `Free`");
  if (!has_admins) return;
  for (const Json& admin : list_member(config, "subnet_admins"))
    range.admins.push_back(principal_member(admin, "principal_id"));
}

std::string read_state_path(const Json& config) {
  const Json* state = optional_member(config, "state_config");
  if (state == nullptr || *state == "New") return "";
  if (!state->contains("FromPath")) refuse_feature("a state_config other than New and FromPath");
  return path_member(*state, "FromPath");
}

void read_subnet(const Json& config, IdRange& range) {
  read_cost_schedule_and_admins(config, range);
  if (is_set_to(config, "instruction_config", "Benchmarking", "Production")) {
    // An installation keeps its limit, and so what it must prepay.
    const InstructionLimits lifted = InstructionLimits::benchmarking();
    range.limits = InstructionLimits{.update = lifted.update, .query = lifted.query};
  }
}

void read_icp_config(const Json& config, InstanceSettings& settings) {
  if (is_set_to(config, "canister_execution_rate_limiting", "Enabled", "Disabled"))
    warn_of_no_effect("icp_config.canister_execution_rate_limiting");
  if (is_set_to(config, "canister_backtrace", "Disabled", "Enabled"))
    warn_of_no_effect("icp_config.canister_backtrace");
  warn_of_other_settings(
      config,
      {"canister_execution_rate_limiting", "canister_backtrace", "beta_features", "function_name_length_limits"},
      "icp_config.");
  settings.has_beta_features = is_set_to(config, "beta_features", "Enabled", "Disabled");
  settings.lifts_method_limits = is_set_to(config, "function_name_length_limits", "Disabled", "Enabled");
}

void read_subnets(const Json& request, InstanceSettings& settings) {
  const Json& set = member(request, "subnet_config_set");
  const bool has_main_nns_id = is_true(request, "mainnet_nns_subnet_id");
  for (const KindOfSubnet& kind : subnet_kinds()) {
    if (optional_member(set, kind.key) == nullptr) continue;
    for (const Json& config : kind.is_named() ? Json::array({set[kind.key]}) : list_member(set, kind.key)) {
      if (settings.subnets.size() == kMostSubnets)
        throw Error(fmt::format("an instance may have {} subnets", kMostSubnets));
      IdRange range = range_of_kind(kind);
      if (kind.kind == SubnetKind::nns && !has_main_nns_id) range.subnet = {};
      read_subnet(config, range);
      // All of an instance's modules are loaded alike, so this holds for its other subnets too.
      if (range.limits) settings.lifts_method_limits = true;
      settings.subnets.push_back({std::move(range), read_state_path(config)});
    }
  }
}

}  // namespace

InstanceSettings read_settings(const Json& request, Role role) {
  InstanceSettings settings{role, read_icp_features(request)};
  if (role == Role::local_network) settings.system_canisters = {true, true, true};
  warn_of_other_settings(
      request, {"subnet_config_set", "icp_config", "icp_features", "initial_time", "state_dir", "incomplete_state",
                "http_gateway_config", "mainnet_nns_subnet_id", "disable_ingress_validation"});
  const Json* time = optional_member(request, "initial_time");
  if (time != nullptr && time->contains("AutoProgress")) {
    settings.live_delay = artificial_delay(member(*time, "AutoProgress"));
    settings.time = wall_time();
  } else if (time != nullptr) {
    settings.time = read_initial_time(*time);
  }
  if (const Json* config = optional_member(request, "icp_config")) read_icp_config(*config, settings);
  read_subnets(request, settings);
  if (optional_member(request, "state_dir") != nullptr) settings.state_folder = path_member(request, "state_dir");
  // Both values mean the same, since a state is never incomplete.
  is_set_to(request, "incomplete_state", "Enabled", "Disabled");
  settings.validates_ingress = !is_true(request, "disable_ingress_validation");
  return settings;
}

std::chrono::milliseconds artificial_delay(const Json& config) {
  constexpr std::uint64_t kLongest = 3'600'000;
  if (optional_member(config, "artificial_delay_ms") == nullptr) return {};
  return std::chrono::milliseconds(static_cast<std::int64_t>(number_member(config, "artificial_delay_ms", kLongest)));
}

void refuse_system_canisters(std::string_view setting) {
  refuse_feature(fmt::format(
      "system canisters ({}), whose Wasm it cannot ship. Install your own copy at the canister's id instead", setting));
}

}  // namespace tally::server
