#include "tools/server/instance/origin.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/server/base/log.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kMostWaitingCalls = 100'000;

/// Runs the subnet as PocketIC would, with the fees of the version that the user has named, if any.
Subnet subnet_like(SubnetOptions options, const InstanceSettings& settings, const ServerOptions& server) {
  const CodeOptions described = options.code;
  options.code = server.code();
  options.code.costs = described.costs;
  options.code.lift_method_limits = described.lift_method_limits || settings.lifts_method_limits;
  options.echoed_prints = true;
  options.ingress_capacity = kMostWaitingCalls;
  options.pocket_ic_version = server.version().major;
  if (server.named_version) options.replica_version = server.named_version->major;
  options.beta_features = settings.has_beta_features || runtime::release_of(server.version()).has_pay_as_you_go;
  return Subnet(std::move(options));
}

Origin new_subnet(const InstanceSettings& settings, const ServerOptions& server, Topology& topology) {
  if (settings.subnets.empty()) throw Error("an instance must contain at least one subnet");
  SubnetOptions options{.code = {.costs = server.code().costs, .lift_method_limits = settings.lifts_method_limits},
                        .ranges = {},
                        .time = settings.time};
  if (server.named_version) options.replica_version = server.named_version->major;
  for (const RequestedSubnet& wanted : settings.subnets)
    options.ranges.push_back(topology.with_fresh_ids(wanted.range, options.ranges));
  return {options, subnet_like(options, settings, server)};
}

/// The saved subnets go on with their own prices and keys, which follow from the cost model and the version. The user
/// may name another version, but no other model: counter 1 and the balances would then mix two.
Origin load(StateFolder& state, const std::string& path, const InstanceSettings& settings,
            const ServerOptions& server) {
  const SubnetOptions saved = state.options();
  if (server.named_costs.value_or(saved.code.costs) != saved.code.costs) {
    throw Error(
        fmt::format("{} was saved under the cost model {}, and TALLY_COSTS names {}; unset it, or use a new folder",
                    path, name_of(saved.code.costs), name_of(*server.named_costs)));
  }
  Subnet subnet = subnet_like(saved, settings, server);
  const std::string prices =
      unusual_prices(saved.code.costs, subnet.options().replica_version.value_or(server.version().major));
  // The server has said what it counts by itself.
  if (!prices.empty() && prices != unusual_prices(server.code().costs, server.version().major))
    log("note", fmt::format("the state in {} is counted {}, as it was saved, and not by today's prices", path, prices));
  state.load(subnet);
  return {saved, std::move(subnet)};
}

/// What a `FromPath` names. In PocketIC's `state_dir` each subnet has a folder, named by its seed in hexadecimal. Here
/// all are in one state, so such a path need not exist, and the state's own path stands for any of its subnets.
struct SubnetPath {
  explicit SubnetPath(const std::string& given) : folder(given) {
    std::error_code error;
    const fs::path whole = (fs::absolute(given, error) / "").lexically_normal().parent_path();
    if (!fs::exists(whole, error) && whole.filename().string().size() == 2 * sizeof(SubnetSeed)) {
      folder = whole.parent_path();
      seed = whole.filename();
    }
    if (!fs::is_directory(folder, error))
      throw Error(fmt::format("The path {} is not a (subnet state) directory.", given));
  }

  fs::path folder;
  std::string seed;
};

/// Takes the range that `wanted` asks for out of `unclaimed`.
void claim(std::vector<IdRange>& unclaimed, const RequestedSubnet& wanted, const std::string& seed) {
  const auto found = std::ranges::find_if(unclaimed, [&](const IdRange& range) {
    return range.kind == wanted.range.kind && (seed.empty() || to_hex(seed_of(range)) == seed);
  });
  if (found == unclaimed.end()) {
    throw Error(fmt::format("{} names no saved subnet of the kind {} that has not been asked for already",
                            wanted.state_path, about(wanted.range.kind).name));
  }
  unclaimed.erase(found);
}

/// Loads the whole state, and drops the subnets that nobody asked for. The folder is only read.
Origin load_chosen_subnets(const InstanceSettings& settings, const std::string& first_path,
                           const ServerOptions& server) {
  const fs::path folder = SubnetPath(first_path).folder;
  StateFolder state(folder, StateFolder::Access::read);
  if (!state.has_state()) throw Error(fmt::format("Provided an empty state directory at path {}.", first_path));
  std::vector<IdRange> unclaimed = state.options().ranges;
  // Requests that name a subnet by its seed choose first, so that those which take any of a kind cannot take theirs.
  for (const bool by_seed : {true, false}) {
    for (const RequestedSubnet& wanted : settings.subnets) {
      if (wanted.state_path.empty()) continue;
      const SubnetPath path(wanted.state_path);
      std::error_code ignored;
      if (!fs::equivalent(path.folder, folder, ignored))
        throw Error(fmt::format("tally-server does not offer subnets from two states in one instance ({} and {})",
                                first_path, wanted.state_path));
      if (path.seed.empty() != by_seed) claim(unclaimed, wanted, path.seed);
    }
  }
  Origin origin = load(state, folder, settings, server);
  for (const IdRange& range : unclaimed) origin.subnet.remove_range(range.subnet);
  return origin;
}

/// As in PocketIC, a saved subnet keeps its settings whatever the request says.
void warn_of_unmet_requests(const InstanceSettings& settings, const Subnet& subnet, const std::string& path) {
  std::vector<IdRange> unmatched = subnet.options().ranges;
  for (const RequestedSubnet& wanted : settings.subnets) {
    const auto found = std::ranges::find_if(unmatched, [&](const IdRange& range) {
      return range.kind == wanted.range.kind && range.is_free == wanted.range.is_free &&
             range.admins == wanted.range.admins && range.limits.has_value() == wanted.range.limits.has_value();
    });
    if (found != unmatched.end()) {
      unmatched.erase(found);
      continue;
    }
    log("warning", fmt::format("the subnets are as they were saved in {}, and none is the {} subnet that was asked for",
                               path, about(wanted.range.kind).name));
  }
}

Origin find_origin(const InstanceSettings& settings, const ServerOptions& server, Topology& topology,
                   InstanceFolder* folder) {
  if (folder != nullptr && folder->state().has_state()) {
    Origin origin = load(folder->state(), folder->path(), settings, server);
    origin.is_resumed = true;
    warn_of_unmet_requests(settings, origin.subnet, folder->path());
    return origin;
  }
  const auto saved = std::ranges::find_if(settings.subnets, [](const auto& each) { return !each.state_path.empty(); });
  if (saved == settings.subnets.end()) return new_subnet(settings, server, topology);

  Origin origin = load_chosen_subnets(settings, saved->state_path, server);
  Subnet& subnet = origin.subnet;
  for (const RequestedSubnet& wanted : settings.subnets) {
    if (wanted.state_path.empty()) subnet.add_range(topology.with_fresh_ids(wanted.range, subnet.options().ranges));
  }
  warn_of_unmet_requests(settings, subnet, saved->state_path);
  return origin;
}

}  // namespace

Origin make_subnet(const InstanceSettings& settings, const ServerOptions& server, Topology& topology,
                   InstanceFolder* folder) {
  Origin origin = find_origin(settings, server, topology, folder);
  topology.adopt(origin.subnet);
  return origin;
}

}  // namespace tally::server
