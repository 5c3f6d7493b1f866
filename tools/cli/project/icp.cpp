#include "tools/cli/project/icp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "tools/cli/project/files.hpp"
#include "tools/cli/project/icp_manifest.hpp"
#include "tools/cli/project/keys.hpp"
#include "vm/support/file.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kIcpAmounts = std::to_array<AmountKey>({
    {"compute_allocation", Measure::number},
    {"memory_allocation", Measure::bytes},
    {"freezing_threshold", Measure::icp_seconds},
    {"reserved_cycles_limit", Measure::cycles},
    {"wasm_memory_limit", Measure::bytes},
    {"wasm_memory_threshold", Measure::bytes},
    {"log_memory_limit", Measure::bytes},
});
const std::string kIdPrefix = "PUBLIC_CANISTER_ID:";

/// What a workspace calls a canister of the project in `folder`: `NAME` if it is its own, or else `PATH:NAME`.
std::string full_name(const fs::path& workspace, const fs::path& folder, const std::string& name) {
  return folder == workspace ? name : folder.lexically_relative(workspace).string() + ":" + name;
}

/// The module that `icp` built last for the canister; empty if it has built none.
///
/// Release 1.5 wrote the module under the canister's name. Later ones write its hash there, in the folder .refs, and
/// leave the old file where it is. A project may go back and forth between releases, so the times decide.
fs::path built_module(const fs::path& workspace, const std::string& name) {
  std::string file;
  for (const char c : name) {
    const bool is_escaped = std::string_view("%/\\:").find(c) != std::string_view::npos;
    file += is_escaped ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  const fs::path artifacts = workspace / ".icp/cache/artifacts";
  fs::path plain = artifacts / file;
  const fs::path reference = artifacts / ".refs" / file;
  if (!is_file(reference)) return is_file(plain) ? plain : fs::path();
  if (is_file(plain) && fs::last_write_time(plain) > fs::last_write_time(reference)) return plain;

  constexpr std::size_t kHashDigits = 64;
  const std::string hash(trimmed(read_text(reference)));
  const bool is_hash = hash.size() == kHashDigits && hash.find_first_not_of("0123456789abcdef") == std::string::npos;
  const fs::path module = artifacts / ".modules" / (hash + ".wasm");
  if (is_hash && is_file(module)) return module;
  throw Error(fmt::format("{} {}: run 'icp build {}' in {}", reference.string(),
                          is_hash ? "names a module that is gone" : "does not hold a module's hash", name,
                          workspace.string()));
}

/// Whether a list of canisters' names takes this one in. Without the list, all are taken.
bool selects(const Element& list, const std::string& name) {
  return !list || std::ranges::any_of(list.items(), [&](const Element& item) { return item.text() == name; });
}

std::string read_variable(const Element& variable, const fs::path& folder) {
  if (!variable.is_map()) return variable.text();
  if (!variable["path"]) variable.fail(variable.key() + " must be text, or have the key path");
  const fs::path path = folder / variable["path"].text();
  try {
    return std::string(trimmed(read_file(path)));
  } catch (const Error& error) {
    variable["path"].fail(error.what());
  }
}

/// One canister of one project, as a workspace deploys it. The project may be the workspace's own.
class CanisterReader {
 public:
  CanisterReader(IcpManifest workspace, IcpManifest project, IcpCanister canister)
      : workspace_(std::move(workspace)),
        project_(std::move(project)),
        canister_(std::move(canister)),
        full_name_(full_name_in(project_.folder, canister_.name)),
        environment_(workspace_.named("environments", "local")),
        place_{built_module(workspace_.folder, full_name_), canister_.name} {}

  Located read() && {
    if (place_.path.empty()) {
      throw Error(fmt::format("the canister {} is not built: run 'icp build {}' in {}", canister_.name, full_name_,
                              workspace_.folder.string()));
    }
    const std::string ids =
        first_file(workspace_.folder, {".icp/cache/mappings/local.ids.json", ".icp/data/mappings/local.ids.json"});
    if (!ids.empty()) ids_ = Element::from_json(ids);
    if (ids_[full_name_]) place_.id = ids_[full_name_].principal();
    if (const Element init = overridden("init_args")) place_.init = read_argument(init, "init_args");
    if (const Element upgrade = overridden("upgrade_args")) place_.upgrade = read_argument(upgrade, "upgrade_args");
    place_.place_for_init = "the key init_args at " + canister_.keys["name"].key_place();
    const Element settings = overridden("settings");
    read_settings(settings, kIcpAmounts, {"log_visibility", "snapshot_visibility", "status_visibility"},
                  {"environment_variables", "controllers"}, place_);
    read_controllers(settings["controllers"]);
    read_variables(settings["environment_variables"]);
    warn_of_keys();
    warn_of_network();
    return std::move(place_);
  }

 private:
  [[nodiscard]] std::string full_name_in(const fs::path& folder, const std::string& name) const {
    return full_name(workspace_.folder, folder, name);
  }

  /// An environment's `settings`, `init_args` or `upgrade_args` replace the canister's own as a whole.
  [[nodiscard]] Element overridden(std::string_view key) const {
    if (Element of_workspace = environment_[key][full_name_]) return of_workspace;
    if (Element of_project = project_.named("environments", "local")[key][canister_.name]) return of_project;
    return canister_.keys[key];
  }

  InitArgument read_argument(const Element& given, const std::string& key) {
    InitArgument init{.source = given.place() + ": " + key, .is_untyped = true};
    if (!given.is_map()) {
      init.text = given.text();
      return init;
    }
    const Element format = given["format"];
    if (format.text() == "hex") {
      init.format = InitArgument::Format::hex;
    } else if (format.text() == "bin") {
      init.format = InitArgument::Format::binary;
    } else if (format && format.text() != "candid") {
      format.fail("format must be candid, hex or bin");
    }
    if (given["path"]) {
      init.path = canister_.folder / given["path"].text();
      if (given["value"]) place_.warnings.push_back(ignored(given["value"], "path wins over it"));
    } else if (!given["value"]) {
      given.fail(key + " must be text, or have the key value or path");
    } else if (init.format == InitArgument::Format::binary) {
      format.fail("the format bin needs a path, not a value");
    } else {
      init.text = given["value"].text();
      init.source = given["value"].place() + ": " + key;
    }
    // Many projects say `type: text`. icp ignores that key, and reads Candid text by default.
    warn_of_unknown_keys(given, {"value", "path", "format", "type"}, place_);
    if (given["type"] && given["type"].text() != "text")
      place_.warnings.push_back(ignored(given["type"], "the key for that is format"));
    return init;
  }

  /// Each is a principal, or else the name of a canister.
  void read_controllers(const Element& list) {
    candid::Values controllers;
    for (const Element& item : list.items()) {
      const std::string name = item.text();
      const Element id_in_project = ids_[full_name_in(project_.folder, name)];
      const Element id = id_in_project ? id_in_project : ids_[name];
      try {
        controllers.push_back(candid::Value::principal((id ? id : item).principal()));
      } catch (const Error&) {
        place_.warnings.push_back(fmt::format(
            "{}: {} in controllers is ignored: it is neither a principal nor a deployed canister", item.place(), name));
      }
    }
    if (!controllers.empty())
      place_.settings.push_back({list.key(), candid::Value::vec(std::move(controllers)), list.key_place()});
  }

  /// The ids of a project's canisters, and of those that its dependencies expose, win over variables of the same name.
  void read_variables(const Element& given) {
    std::map<std::string, std::string> variables;
    // An id may outlast its canister's place in the manifest. It is passed on, but overrides nothing.
    for (const Element& id : ids_.members()) {
      if (project_.folder == workspace_.folder && id.key().find(':') == std::string::npos)
        variables[kIdPrefix + id.key()] = id.text();
    }
    for (const Element& variable : given.members())
      variables[variable.key()] = read_variable(variable, canister_.folder);
    const auto bind = [&](const IcpManifest& project, const std::string& alias, const Element& exposed) {
      for (const IcpCanister& canister : project.canisters()) {
        const Element id = ids_[full_name_in(project.folder, canister.name)];
        if (id && selects(exposed, canister.name)) variables[kIdPrefix + alias + canister.name] = id.text();
      }
    };
    bind(project_, "", {});
    for (const Element& dependency : project_.keys["dependencies"].items())
      bind(IcpManifest(project_.folder_of(dependency)), dependency["name"].text() + ":", dependency["canisters"]);
    for (const auto& [name, value] : variables) place_.environment.push_back({name, value});
  }

  void warn_of_keys() {
    warn_of_unknown_keys(project_.keys, {"canisters", "dependencies", "networks", "environments"}, place_);
    warn_of_unknown_keys(canister_.keys, {"name", "settings", "init_args", "upgrade_args", "recipe", "build", "sync"},
                         place_);
    warn_of_unknown_keys(environment_, {"name", "network", "canisters", "settings", "init_args", "upgrade_args"},
                         place_);
    if (const Element sync = canister_.keys["sync"]; !sync["steps"].is_empty())
      place_.warnings.push_back(ignored(sync, "tally runs no step after an installation"));
    for (const std::string_view uploader : {"@dfinity/asset-canister", "@dfinity/static-site"}) {
      if (const Element recipe = canister_.keys["recipe"]; recipe["type"].text().starts_with(uploader))
        place_.warnings.push_back(fmt::format("{}: tally uploads none of this recipe's assets", recipe.key_place()));
    }
    if (const Element dependencies = project_.keys["dependencies"]; !dependencies.is_empty())
      place_.warnings_if_alone.push_back(ignored(dependencies, kInstalledAlone));
    if (const Element list = environment_["canisters"]; !selects(list, full_name_))
      place_.warnings.push_back(ignored(list, fmt::format("icp would not deploy {} locally", full_name_)));
    if (project_.folder == workspace_.folder) warn_of_stray_overrides();
  }

  /// icp passes over an override for a canister that does not exist, so a slip in this one's name would go unseen.
  void warn_of_stray_overrides() {
    std::vector<std::string_view> names;
    const std::vector<IcpCanister> canisters = project_.canisters();
    names.reserve(canisters.size());
    for (const IcpCanister& canister : canisters) names.emplace_back(canister.name);
    for (const std::string_view key : {"settings", "init_args", "upgrade_args"})
      warn_of_unknown_keys(environment_[key], names, place_, Unknown::misspelt);
  }

  void warn_of_network() {
    const Element network =
        workspace_.named("networks", environment_["network"] ? environment_["network"].text() : "local");
    // `ii` is left out: Internet Identity serves a browser, and a canister does not call it.
    for (const std::string_view key : {"nns", "bitcoind-addr", "dogecoind-addr"}) {
      const Element service = network[key];
      if (!service.is_empty() && (key != "nns" || service.text() == "true"))
        place_.warnings.push_back(ignored(service, kNoServices));
    }
    const std::vector<Element> subnets = network["subnets"].items();
    if (std::ranges::any_of(subnets, [](const Element& kind) { return kind.text() != "application"; }))
      place_.warnings.push_back(ignored(network["subnets"], kApplicationSubnet));
  }

  IcpManifest workspace_;
  IcpManifest project_;
  IcpCanister canister_;
  std::string full_name_;
  /// The workspace's.
  Element environment_;
  Element ids_;
  Located place_;
};

/// A project that was built only by itself keeps its own modules, though a workspace has taken it in.
IcpManifest workspace_for(const IcpManifest& project, const std::string& name) {
  const fs::path workspace = workspace_of(project.folder);
  const bool is_built_apart = built_module(workspace, full_name(workspace, project.folder, name)).empty() &&
                              !built_module(project.folder, name).empty();
  return is_built_apart || workspace == project.folder ? project : IcpManifest(workspace);
}

}  // namespace

std::optional<Located> in_icp_project(const std::string& name, const fs::path& root, std::vector<std::string>& others) {
  if (!is_file(root / "icp.yaml")) return std::nullopt;
  const IcpManifest project(root);
  for (const IcpCanister& canister : project.canisters()) {
    if (canister.name == name) return CanisterReader(workspace_for(project, name), project, canister).read();
    others.push_back(canister.name);
  }
  if (name.find(':') != std::string::npos) {
    for (const fs::path& folder : project.members()) {
      const IcpManifest member(folder);
      for (const IcpCanister& canister : member.canisters()) {
        others.push_back(full_name(root, folder, canister.name));
        if (others.back() == name) return CanisterReader(project, member, canister).read();
      }
    }
  }
  return std::nullopt;
}

}  // namespace tally::cli
