#include "tools/cli/project.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tools/cli/files.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// An empty object if the file is missing.
json read_object(const fs::path& path) try {
  json object = is_file(path) ? json::parse(read_text(path)) : json::object();
  if (!object.is_object()) throw Error(path.string() + ": it does not hold a JSON object");
  return object;
} catch (const json::exception& error) {
  throw Error(fmt::format("{}: {}", path.string(), error.what()));
}

std::string text_at(const json& object, const std::string& key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

std::string first_file(const fs::path& folder, std::initializer_list<fs::path> names) {
  for (const fs::path& name : names) {
    if (is_file(folder / name)) return folder / name;
  }
  return "";
}

std::optional<Located> in_dfx_project(const std::string& name, const fs::path& root) {
  const json project = read_object(root / "dfx.json");
  if (!project.contains("canisters") || !project["canisters"].contains(name)) return std::nullopt;
  const json& canister = project["canisters"][name];
  const fs::path built = fs::path(".dfx/local/canisters") / name;
  const fs::path azle = fs::path(".azle") / name;
  Located place{first_file(root, {built / (name + ".wasm"), built / (name + ".wasm.gz"), text_at(canister, "wasm"),
                                  azle / (name + ".wasm")}),
                name,
                first_file(root, {built / "constructor.did", built / "service.did", text_at(canister, "candid")})};
  if (place.path.empty())
    throw Error(fmt::format("the canister {} is not built: run 'dfx build {}' in {}", name, name, root.string()));
  const json ids = read_object(root / ".dfx/local/canister_ids.json");
  std::string id = ids.contains(name) ? text_at(ids[name], "local") : "";
  if (id.empty()) id = text_at(canister, "specified_id");
  if (!id.empty()) place.id = Principal::from_text(id);
  return place;
}

std::optional<Located> in_icp_project(const std::string& name, const fs::path& root) {
  if (!is_file(root / "icp.yaml")) return std::nullopt;
  Located place{first_file(root, {fs::path(".icp/cache/artifacts") / name}), name};
  bool is_listed = false;
  for (const YAML::Node& canister : child(read_yaml(root / "icp.yaml"), "canisters")) {
    if (!canister || child(canister, "name").as<std::string>("") != name) continue;
    is_listed = true;
    for (const auto& variable : child(child(canister, "settings"), "environment_variables")) {
      place.environment.push_back({variable.first.as<std::string>(""), variable.second.as<std::string>("")});
    }
  }
  if (place.path.empty() && is_listed)
    throw Error(fmt::format("the canister {} is not built: run 'icp build {}' in {}", name, name, root.string()));
  if (place.path.empty()) return std::nullopt;
  const json ids =
      read_object(first_file(root, {".icp/cache/mappings/local.ids.json", ".icp/data/mappings/local.ids.json"}));
  for (const auto& entry : ids.items())
    place.environment.push_back({"PUBLIC_CANISTER_ID:" + entry.key(), text_at(ids, entry.key())});
  if (ids.contains(name)) place.id = Principal::from_text(text_at(ids, name));
  return place;
}

}  // namespace

fs::path without_extensions(fs::path path) {
  if (path.extension() == ".gz") path.replace_extension();
  return path.extension() == ".wasm" || path.extension() == ".wat" ? path.replace_extension() : path;
}

Located locate(const std::string& name, const fs::path& folder) {
  const fs::path file = folder / name;
  if (!is_file(file) && name.find('/') == std::string::npos) {
    for (fs::path root = fs::weakly_canonical(fs::absolute(folder / "."));; root = root.parent_path()) {
      if (std::optional<Located> place = in_dfx_project(name, root)) return *place;
      if (std::optional<Located> place = in_icp_project(name, root)) return *place;
      if (root == root.parent_path()) break;
    }
  }
  return {file, without_extensions(file).filename()};
}

}  // namespace tally::cli
