#include "tools/server/pocket_ic/subnets.hpp"

#include <fmt/core.h>

namespace tally::server {
namespace {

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

Json describe_topology(Instance& instance) {
  Json configs;
  for (const IdRange& range : instance.subnet().options().ranges) configs[range.subnet.text()] = describe_subnet(range);
  return {{"subnet_configs", configs},
          {"default_effective_canister_id", wrapped("canister_id", instance.topology().default_effective_id())}};
}

std::string delete_subnet(Instance& instance, const Json& request) {
  const Principal id = principal_member(request, "subnet_id");
  const IdRange& range = existing_range(instance.subnet(), id);
  const KindOfSubnet& kind = about(range.kind);
  if (kind.is_named())
    throw HttpError(403, fmt::format("Cannot delete named subnet {} (kind: {}).", id.text(), kind.name));
  if (id == instance.topology().root_subnet())
    throw HttpError(403, "Cannot delete the root subnet of the PocketIC instance.");
  if (canister_id(range.first) == instance.topology().default_effective_id()) {
    throw HttpError(
        403, fmt::format("Cannot delete subnet {} which contains the default effective canister ID.", id.text()));
  }
  instance.subnet().remove_range(id);
  return to_text(nullptr);
}

const IdRange& existing_range(const Subnet& subnet, const Principal& id) {
  const IdRange* range = subnet.find_range(id);
  if (range == nullptr) throw Error(fmt::format("SubnetNotFound({})", id.text()));
  return *range;
}

}  // namespace tally::server
