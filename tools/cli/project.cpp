#include "tools/cli/project.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tally/text.hpp"
#include "tools/cli/files.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !fs::is_directory(path, ignored);
}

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

fs::path without_extensions(fs::path path) {
  if (path.extension() == ".gz") path.replace_extension();
  return path.extension() == ".wasm" || path.extension() == ".wat" ? path.replace_extension() : path;
}

Bytes encode(std::string_view text, const std::optional<candid::Types>& types) {
  return types ? candid::encode(candid::parse(text, *types), *types) : candid::encode(candid::parse(text));
}

}  // namespace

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

Artifact::Artifact(const Located& place, const CodeOptions& options, const std::string& candid_path)
    : module(Module::from_file(place.path, options)) {
  const Metadata* service = module.find_metadata("candid:service");
  const Metadata* arguments = module.find_metadata("candid:args");
  const std::string beside = without_extensions(place.path).string() + ".did";
  if (!candid_path.empty()) {
    interface = candid::Interface::load(candid_path);
  } else if (service != nullptr) {
    interface = candid::Interface::parse(text_of(service->content), place.path + " (candid:service)");
  } else if (!place.candid_path.empty() || is_file(beside)) {
    interface = candid::Interface::load(!place.candid_path.empty() ? place.candid_path : beside);
  }
  init_types = interface.init_arguments();
  if (init_types || arguments == nullptr || arguments->content.empty()) return;
  try {
    init_types = interface.types(text_of(arguments->content));
  } catch (const Error&) {
    // It may name types that the interface lacks. The text's own types then serve.
    init_types.reset();
  }
}

Bytes Artifact::encode_init(std::string_view text) const { return encode(text, init_types); }

Bytes Artifact::encode_call(std::string_view method, std::string_view text) const {
  const std::optional<candid::Signature> signature = interface.method(method);
  return encode(text, signature ? std::optional(signature->arguments) : std::nullopt);
}

candid::Values Artifact::decode_reply(std::string_view method, ByteView reply) const {
  const std::optional<candid::Signature> signature = interface.method(method);
  if (!signature) return candid::decode(reply);
  try {
    return candid::decode(reply, signature->results);
  } catch (const Error& error) {
    candid::Values values = candid::decode(reply);
    fmt::print(stderr, "warning: the reply is not of the type {}: {}\n", printable(candid::to_text(signature->results)),
               printable(error.what()));
    return values;
  }
}

void Artifact::expect_method(std::string_view method) const {
  if (module.find_method(method) != nullptr) return;
  std::vector<std::string_view> names;
  for (const Method& each : module.info().methods) names.push_back(each.name);
  throw Error(fmt::format("the canister has no method '{}'; it has {}", method,
                          names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "))));
}

}  // namespace tally::cli
