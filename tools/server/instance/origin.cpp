#include "tools/server/instance/origin.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/support/text.hpp"

namespace tally::server {
namespace {

namespace fs = std::filesystem;

/// The saved subnets go on with their own prices and keys, which follow from the cost model and the version. The user
/// may name another version, but no other model: counter 1 and the balances would then mix two.
Subnet load(StateFolder& state, const std::string& path, const Topology& topology, const ServerOptions& server) {
  const SubnetOptions saved = state.options();
  if (server.named_costs.value_or(saved.code.costs) != saved.code.costs) {
    throw Error(
        fmt::format("{} was saved under the cost model {}, and TALLY_COSTS names {}; unset it, or use a new folder",
                    path, name_of(saved.code.costs), name_of(*server.named_costs)));
  }
  SubnetOptions options = topology.options(server.code());
  options.code.costs = saved.code.costs;
  if (!server.named_version && saved.pocket_ic_version) options.pocket_ic_version = saved.pocket_ic_version;
  const std::string prices = unusual_prices(options.code.costs, options.pocket_ic_version.value());
  // The server has said what it counts by itself.
  if (!prices.empty() && prices != unusual_prices(server.code().costs, server.version().major))
    log("note", fmt::format("the state in {} is counted {}, as it was saved, and not by today's prices", path, prices));
  options.ranges = saved.ranges;
  options.seed = saved.seed;
  options.code.lift_method_limits |= saved.code.lift_method_limits;
  Subnet subnet(std::move(options));
  state.load(subnet);
  return subnet;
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
Subnet load_chosen_subnets(const Topology& topology, const std::string& first_path, const ServerOptions& server) {
  const fs::path folder = SubnetPath(first_path).folder;
  StateFolder state(folder, StateFolder::Access::read);
  if (!state.has_state()) throw Error(fmt::format("Provided an empty state directory at path {}.", first_path));
  std::vector<IdRange> unclaimed = state.options().ranges;
  // Requests that name a subnet by its seed choose first, so that those which take any of a kind cannot take theirs.
  for (const bool by_seed : {true, false}) {
    for (const RequestedSubnet& wanted : topology.requested()) {
      if (wanted.state_path.empty()) continue;
      const SubnetPath path(wanted.state_path);
      std::error_code ignored;
      if (!fs::equivalent(path.folder, folder, ignored))
        refuse_feature(
            fmt::format("subnets from two states in one instance ({} and {})", first_path, wanted.state_path));
      if (path.seed.empty() != by_seed) claim(unclaimed, wanted, path.seed);
    }
  }
  Subnet subnet = load(state, folder, topology, server);
  for (const IdRange& range : unclaimed) subnet.remove_range(range.subnet);
  return subnet;
}

/// As in PocketIC, a saved subnet keeps its settings whatever the request says.
void warn_of_unmet_requests(const Topology& topology, const Subnet& subnet, const std::string& path) {
  std::vector<IdRange> unmatched = subnet.options().ranges;
  for (const RequestedSubnet& wanted : topology.requested()) {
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

}  // namespace

Subnet make_subnet(Topology& topology, const ServerOptions& server, InstanceFolder* folder) {
  if (folder != nullptr && folder->state().has_state()) {
    Subnet subnet = load(folder->state(), folder->path(), topology, server);
    topology.adopt(subnet);
    warn_of_unmet_requests(topology, subnet, folder->path());
    return subnet;
  }
  for (const RequestedSubnet& wanted : topology.requested()) {
    if (wanted.state_path.empty()) continue;
    Subnet subnet = load_chosen_subnets(topology, wanted.state_path, server);
    topology.add_new_subnets(subnet);
    topology.adopt(subnet);
    warn_of_unmet_requests(topology, subnet, wanted.state_path);
    return subnet;
  }
  return topology.make_subnet(server.code());
}

}  // namespace tally::server
