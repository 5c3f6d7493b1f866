#include "tools/server/instance/topology.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/server/live/live_mode.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kMostSubnets = 256;
constexpr std::uint32_t kFirstWithTestKeysSubnet = 14;
constexpr PocketIcVersion kFirstWithPayAsYouGo{16, 1};

/// Fresh ranges go down from here. From version 15, the upper half of all ids is left to the registry.
std::uint64_t first_fresh_id(std::uint32_t version) {
  constexpr std::uint32_t kFirstWithLowerHalf = 15;
  return version >= kFirstWithLowerHalf ? 0x7fff'ffff'ffe0'0000 : 0xffff'ffff'ffe0'0000;
}

void refuse_icp_features(const Json& request) {
  const Json* features = optional_member(request, "icp_features");
  if (features == nullptr) return;
  for (const auto& feature : features->items()) {
    if (!feature.value().is_null()) refuse_system_canisters(fmt::format("icp_features.{}", feature.key()));
  }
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

IdRange range_of_kind(const KindOfSubnet& kind) {
  return {.subnet = kind.is_named() ? Principal::from_text(kind.subnet_id) : Principal(),
          .kind = kind.kind,
          .more_ids = kind.canister_ids};
}

void read_subnet(const Json& config, IdRange& range) {
  read_cost_schedule_and_admins(config, range);
  if (is_set_to(config, "instruction_config", "Benchmarking", "Production")) {
    // An installation keeps its limit, and so what it must prepay.
    const InstructionLimits lifted = InstructionLimits::benchmarking();
    range.limits = InstructionLimits{.update = lifted.update, .query = lifted.query};
  }
}

const IdRange& default_range(const std::vector<IdRange>& ranges) {
  using enum SubnetKind;
  for (const SubnetKind kind : {application, cloud_engine, verified_application, system}) {
    const auto found = std::ranges::find(ranges, kind, &IdRange::kind);
    if (found != ranges.end()) return *found;
  }
  return ranges.front();
}

Json describe_ids(const Ids& ids) {
  return {{"start", wrapped("canister_id", canister_id(ids.first))},
          {"end", wrapped("canister_id", canister_id(ids.second))}};
}

Json describe_subnet(const IdRange& range) {
  Json admins;
  for (const Principal& admin : range.admins) admins.push_back(wrapped("principal_id", admin));
  Json canister_ranges;
  for (const Ids& ids : range.more_ids) canister_ranges.push_back(describe_ids(ids));
  canister_ranges.push_back(describe_ids({range.first, range.last}));
  return {{"subnet_kind", about(range.kind).name},
          {"subnet_seed", seed_of(range)},
          {"node_ids", Json::array()},
          {"instruction_config", range.limits ? "Benchmarking" : "Production"},
          {"cost_schedule", range.is_free ? "Free" : "Normal"},
          {"subnet_admins", admins},
          {"canister_ranges", canister_ranges}};
}

}  // namespace

Topology::Topology(const Json& request, PocketIcVersion version)
    : initial_{.echoed_prints = true,
               .ranges = {},
               .pocket_ic_version = version.major,
               .beta_features = version >= kFirstWithPayAsYouGo},
      next_fresh_id_(first_fresh_id(version.major)) {
  refuse_icp_features(request);
  warn_of_other_settings(
      request, {"subnet_config_set", "icp_config", "icp_features", "initial_time", "state_dir", "incomplete_state",
                "http_gateway_config", "mainnet_nns_subnet_id", "disable_ingress_validation"});
  const Json* time = optional_member(request, "initial_time");
  if (time != nullptr && time->contains("AutoProgress")) {
    live_delay_ = artificial_delay(member(*time, "AutoProgress"));
    initial_.time = wall_time();
  } else if (time != nullptr) {
    initial_.time = read_initial_time(*time);
  }
  if (const Json* config = optional_member(request, "icp_config")) read_icp_config(*config);
  read_subnets(request);
}

void Topology::read_icp_config(const Json& config) {
  if (is_set_to(config, "canister_execution_rate_limiting", "Enabled", "Disabled"))
    warn_of_no_effect("icp_config.canister_execution_rate_limiting");
  if (is_set_to(config, "canister_backtrace", "Disabled", "Enabled"))
    warn_of_no_effect("icp_config.canister_backtrace");
  warn_of_other_settings(
      config,
      {"canister_execution_rate_limiting", "canister_backtrace", "beta_features", "function_name_length_limits"},
      "icp_config.");
  initial_.beta_features |= is_set_to(config, "beta_features", "Enabled", "Disabled");
  initial_.code.lift_method_limits = is_set_to(config, "function_name_length_limits", "Disabled", "Enabled");
}

void Topology::read_subnets(const Json& request) {
  const Json& set = member(request, "subnet_config_set");
  const bool has_main_nns_id = is_true(request, "mainnet_nns_subnet_id");
  for (const KindOfSubnet& kind : subnet_kinds()) {
    if (optional_member(set, kind.key) == nullptr) continue;
    for (const Json& config : kind.is_named() ? Json::array({set[kind.key]}) : list_member(set, kind.key)) {
      if (requested_.size() == kMostSubnets) throw Error(fmt::format("an instance may have {} subnets", kMostSubnets));
      IdRange range = range_of_kind(kind);
      if (kind.kind == SubnetKind::nns && !has_main_nns_id) range.subnet = {};
      read_subnet(config, range);
      // All of an instance's modules are loaded alike, so this holds for its other subnets too.
      if (range.limits) initial_.code.lift_method_limits = true;
      requested_.push_back({std::move(range), read_state_path(config)});
    }
  }
}

/// Blocks of ids are handed out downwards. A block that overlaps another range is passed over, with all of that range.
IdRange Topology::with_fresh_ids(IdRange range, const std::vector<IdRange>& others) {
  const auto overlaps = [&](const IdRange& other) { return other.first <= range.last && range.first <= other.last; };
  while (true) {
    range.first = next_fresh_id_;
    range.last = range.first + kIdsPerSubnet - 1;
    const auto taken = std::ranges::find_if(others, overlaps);
    const std::uint64_t lowest = taken != others.end() ? taken->first / kIdsPerSubnet * kIdsPerSubnet : range.first;
    if (lowest < kIdsPerSubnet) throw Error("no range of canister ids is left for another subnet");
    next_fresh_id_ = lowest - kIdsPerSubnet;
    if (taken == others.end()) return range;
  }
}

SubnetOptions Topology::options(const CodeOptions& code) const {
  SubnetOptions options = initial_;
  options.code = code;
  options.code.lift_method_limits |= initial_.code.lift_method_limits;
  return options;
}

Subnet Topology::make_subnet(const CodeOptions& code) {
  if (requested_.empty()) invalid("ExtendedSubnetConfigSet must contain at least one subnet");
  SubnetOptions all = options(code);
  for (const RequestedSubnet& wanted : requested_) all.ranges.push_back(with_fresh_ids(wanted.range, all.ranges));
  Subnet subnet(std::move(all));
  adopt(subnet);
  return subnet;
}

void Topology::add_new_subnets(Subnet& subnet) {
  for (const RequestedSubnet& wanted : requested_) {
    if (wanted.state_path.empty()) subnet.add_range(with_fresh_ids(wanted.range, subnet.options().ranges));
  }
}

void Topology::adopt(const Subnet& subnet) {
  const std::vector<IdRange>& ranges = subnet.options().ranges;
  root_subnet_ = ranges.front().subnet;
  default_effective_id_ = canister_id(default_range(ranges).first);
}

Json Topology::describe(const Subnet& subnet) const {
  Json configs;
  for (const IdRange& range : subnet.options().ranges) configs[range.subnet.text()] = describe_subnet(range);
  return {{"subnet_configs", configs},
          {"default_effective_canister_id", wrapped("canister_id", default_effective_id_)}};
}

void Topology::add(Subnet& subnet, const KindOfSubnet& kind) {
  IdRange range = with_fresh_ids(range_of_kind(kind), subnet.options().ranges);
  // An older client could not read a topology with that kind in it.
  if (range.kind == SubnetKind::test_threshold_keys && initial_.pocket_ic_version < kFirstWithTestKeysSubnet)
    range.kind = SubnetKind::application;
  subnet.add_range(std::move(range));
}

void Topology::add_subnets_of_a_network(Subnet& subnet) {
  for (const SubnetKind kind : {SubnetKind::nns, SubnetKind::ii, SubnetKind::test_threshold_keys}) {
    const auto is_there = [&](const IdRange& range) {
      return range.kind == kind || range.subnet.text() == about(kind).subnet_id;
    };
    if (std::ranges::none_of(subnet.options().ranges, is_there)) add(subnet, about(kind));
  }
}

void Topology::remove(Subnet& subnet, const Principal& id) const {
  const IdRange& range = existing_range(subnet, id);
  const KindOfSubnet& kind = about(range.kind);
  if (kind.is_named())
    throw HttpError(403, fmt::format("Cannot delete named subnet {} (kind: {}).", id.text(), kind.name));
  if (id == root_subnet_) throw HttpError(403, "Cannot delete the root subnet of the PocketIC instance.");
  if (canister_id(range.first) == default_effective_id_) {
    throw HttpError(
        403, fmt::format("Cannot delete subnet {} which contains the default effective canister ID.", id.text()));
  }
  subnet.remove_range(id);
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

SubnetSeed seed_of(const IdRange& range) {
  SubnetSeed seed{};
  std::ranges::copy(range.subnet.bytes(), seed.begin());
  return seed;
}

const IdRange* range_of_subnet(const Subnet& subnet, const Principal& id) {
  const std::vector<IdRange>& ranges = subnet.options().ranges;
  const auto found = std::ranges::find(ranges, id, &IdRange::subnet);
  return found != ranges.end() ? &*found : nullptr;
}

const IdRange* range_of_canister(const Subnet& subnet, const Principal& canister) {
  const auto holds_it = [&](const Ids& ids) { return holds(ids, canister); };
  for (const IdRange& range : subnet.options().ranges) {
    if (holds_it({range.first, range.last}) || std::ranges::any_of(range.more_ids, holds_it)) return &range;
  }
  // In a state that the command line saved, a canister may have an id outside all ranges.
  const std::optional<CanisterInfo> info = subnet.find_canister(canister);
  return info ? range_of_subnet(subnet, info->subnet) : nullptr;
}

const IdRange& existing_range(const Subnet& subnet, const Principal& id) {
  const IdRange* range = range_of_subnet(subnet, id);
  if (range == nullptr) throw Error(fmt::format("SubnetNotFound({})", id.text()));
  return *range;
}

}  // namespace tally::server
