#include "tools/cli/project/dfx.hpp"

#include <fmt/format.h>

#include <array>

#include "tools/cli/project/files.hpp"
#include "tools/cli/project/keys.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kDfxAmounts = std::to_array<AmountKey>({
    {"compute_allocation", Measure::number},
    {"memory_allocation", Measure::bytes},
    {"freezing_threshold", Measure::dfx_seconds},
    {"reserved_cycles_limit", Measure::number},
    {"wasm_memory_limit", Measure::bytes},
    {"wasm_memory_threshold", Measure::bytes},
});

[[noreturn]] void refuse_unbuilt(const Element& canister, const fs::path& root) {
  const std::string& name = canister.key();
  if (canister["type"].text() == "pull" || canister["remote"]["id"]["local"]) {
    throw Error(fmt::format("{}: the canister {} is pulled or remote, so dfx does not build it: name its module's file",
                            canister.key_place(), name));
  }
  throw Error(fmt::format("the canister {} is not built: run 'dfx build {}' in {}", name, name, root.string()));
}

Located find_files(const Element& canister, const fs::path& root) {
  const std::string& name = canister.key();
  const fs::path built = root / ".dfx/local/canisters" / name;
  // With `gzip`, a plain module beside the zipped one is the compiler's output, before dfx has optimised it.
  std::string module = canister["gzip"].text() == "true" ? first_file(built, {name + ".wasm.gz", name + ".wasm"})
                                                         : first_file(built, {name + ".wasm", name + ".wasm.gz"});
  const bool is_built = !module.empty();
  if (!is_built) module = first_file(root, {canister["wasm"].text(), fs::path(".azle") / name / (name + ".wasm")});
  if (module.empty()) refuse_unbuilt(canister, root);
  Located place{module, name,
                first_file(root, {built / "constructor.did", built / "service.did", canister["candid"].text()})};
  if (!is_built && canister["optimize"])
    place.warnings.push_back(ignored(canister["optimize"], fmt::format("run 'dfx build {}' to apply it", name)));
  if (place.candid_path.empty() && canister["candid"])
    place.warnings.push_back(ignored(canister["candid"], "there is no file " + canister["candid"].text()));
  return place;
}

std::optional<Principal> find_id(const Element& project, const Element& canister, const fs::path& root) {
  const bool is_persistent = project["networks"]["local"]["type"].text() == "persistent";
  const fs::path ids = root / (is_persistent ? "canister_ids.json" : ".dfx/local/canister_ids.json");
  const Element deployed = is_file(ids) ? Element::from_json(ids)[canister.key()]["local"] : Element();
  for (const Element& id : {canister["remote"]["id"]["local"], deployed, canister["specified_id"]}) {
    if (!id.text().empty()) return id.principal();
  }
  return std::nullopt;
}

std::optional<InitArgument> read_init(const Element& canister, const fs::path& root) {
  const Element text = canister["init_arg"];
  const Element file = canister["init_arg_file"];
  if (text && file) file.fail("a canister may have init_arg or init_arg_file, but not both");
  if (text) return InitArgument{.source = text.place() + ": init_arg", .text = text.text()};
  if (file) return InitArgument{.source = file.place() + ": init_arg_file", .path = root / file.text()};
  return std::nullopt;
}

/// `dfx deploy` does more than to install a module.
void warn_of_deployment(const Element& canister, Located& place) {
  for (const std::string_view hook : {"pre_install", "post_install"}) {
    if (!canister[hook].is_empty())
      place.warnings.push_back(ignored(canister[hook], "tally runs none of a project's commands"));
  }
  if (canister["type"].text() == "assets" && !canister["source"].is_empty())
    place.warnings.push_back(ignored(canister["source"], "tally uploads no assets"));
  if (const Element dependencies = canister["dependencies"]; !dependencies.is_empty())
    place.warnings_if_alone.push_back(ignored(dependencies, kInstalledAlone));
}

/// A key of the project's local network wins over the same key in `defaults`.
void warn_of_network(const Element& project, Located& place) {
  const auto setting = [&](std::string_view group, std::string_view key) {
    const Element own = project["networks"]["local"][group][key];
    return own ? own : project["defaults"][group][key];
  };
  if (const Element type = setting("replica", "subnet_type"); type.text() == "system")
    place.warnings.push_back(ignored(type, kApplicationSubnet));
  for (const std::string_view chain : {"bitcoin", "dogecoin"}) {
    if (const Element enabled = setting(chain, "enabled"); enabled.text() == "true")
      place.warnings.push_back(fmt::format("{}: {}.enabled is ignored: {}", enabled.key_place(), chain, kNoServices));
  }
}

}  // namespace

std::optional<Located> in_dfx_project(const std::string& name, const fs::path& root, std::vector<std::string>& others) {
  if (!is_file(root / "dfx.json")) return std::nullopt;
  const Element project = Element::from_json(root / "dfx.json");
  const Element canister = project["canisters"][name];
  if (!canister) {
    for (const Element& other : project["canisters"].members()) others.push_back(other.key());
    return std::nullopt;
  }
  Located place = find_files(canister, root);
  place.id = find_id(project, canister, root);
  place.init = read_init(canister, root);
  read_settings(canister["initialization_values"], kDfxAmounts, {"log_visibility"}, {}, place);
  // An extension's type of canister brings keys of its own, so one that we do not know is no mistake in itself.
  warn_of_unknown_keys(canister, {"init_arg", "init_arg_file", "initialization_values", "specified_id"}, place,
                       Unknown::misspelt);
  place.place_for_init = "the key init_arg at " + canister.key_place();
  warn_of_deployment(canister, place);
  warn_of_network(project, place);
  return place;
}

}  // namespace tally::cli
