#include "tools/cli/session/notes.hpp"

#include <fmt/core.h>

#include "tools/cli/session/canisters.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;
using json::Json;
using json::text_member;

constexpr const char* kKey = "cli";
constexpr std::uint64_t kVersion = 1;

/// An empty object if it is missing.
const Json& object_member(const Json& object, const char* name) {
  static const Json kEmpty = Json::object();
  const Json* found = json::optional_member(object, name);
  if (found != nullptr && !found->is_object()) json::mistyped(name, "an object");
  return found != nullptr ? *found : kEmpty;
}

Principal principal_member(const Json& object, const char* name) {
  return Principal::from_text(text_member(object, name));
}

/// By module hash and interface, since many canisters may share both.
using Artifacts = std::map<std::pair<std::string, std::string>, std::shared_ptr<const Artifact>>;

NamedCanister read_canister(const Json& entry, const Subnet& subnet, Artifacts& artifacts) {
  NamedCanister canister{principal_member(entry, "id")};
  const Json& source = object_member(entry, "source");
  if (!source.empty())
    canister.source = {text_member(source, "module"), text_member(source, "folder"), text_member(source, "file")};
  const std::optional<Module> module = subnet.find_canister(canister.id).value_or(CanisterInfo{}).module;
  if (!module) return canister;

  // A canister or the server may have installed other code since, of which the noted interface says nothing.
  const std::string hash = to_hex(module->hash());
  const bool is_current = entry.contains("module_hash") && text_member(entry, "module_hash") == hash;
  const std::string interface = is_current ? text_member(entry, "interface") : "";
  std::shared_ptr<const Artifact>& artifact = artifacts[{hash, interface}];
  if (!artifact) artifact = is_current ? std::make_shared<const Artifact>(*module, interface) : artifact_of(*module);
  canister.artifact = artifact;
  return canister;
}

std::string absolute_text(const fs::path& path) { return fs::absolute(path.empty() ? "." : path).string(); }

/// The old entry of that name, for the keys that a later release may have given it.
Json entry_in(const Json& own, const char* table, const std::string& name) {
  const Json& entries = object_member(own, table);
  return entries.contains(name) ? entries[name] : Json::object();
}

}  // namespace

Notes::Notes(std::string_view text) : all_(text.empty() ? Json::object() : json::parse_json(text)) {
  if (!all_.is_object()) throw Error("they are not a JSON object");
  if (!all_.contains(kKey)) return;
  const auto version = json::number_member(object_member(all_, kKey), "version");
  if (version > kVersion)
    throw Error(fmt::format("a newer tally wrote them, in version {}; this one reads {}", version, kVersion));
}

Names Notes::names(const Subnet& subnet) const {
  const Json& own = object_member(all_, kKey);
  Names names;
  Artifacts artifacts;
  for (const auto& [name, entry] : object_member(own, "canisters").items()) {
    NamedCanister canister = read_canister(entry, subnet, artifacts);
    if (subnet.find_canister(canister.id)) names.set_canister(name, std::move(canister));
  }
  for (const auto& [name, entry] : object_member(own, "users").items()) {
    if (names.canisters().contains(name)) throw Error(fmt::format("'{}' is both a canister and a user", name));
    names.users[name] = principal_member(entry, "principal");
  }
  for (const auto& [label, entry] : object_member(own, "started").items()) {
    names.started[label] = {Ticket{static_cast<std::uint64_t>(json::number_member(entry, "ticket"))},
                            principal_member(entry, "canister"), text_member(entry, "method")};
  }
  return names;
}

std::string Notes::text_with(const Names& names, const Subnet& subnet) const {
  const Json& old = object_member(all_, kKey);
  Json own = old;
  own["version"] = kVersion;
  for (const char* table : {"canisters", "users", "started"}) own[table] = Json::object();

  std::map<const Artifact*, std::string> interfaces;
  for (const auto& [name, canister] : names.canisters()) {
    if (!subnet.find_canister(canister.id)) continue;
    Json entry = entry_in(old, "canisters", name);
    entry["id"] = canister.id.text();
    if (const ModuleSource& source = canister.source; !source.word.empty()) {
      entry["source"].update(
          {{"module", source.word}, {"folder", absolute_text(source.folder)}, {"file", absolute_text(source.file)}});
    }
    if (const Artifact* artifact = canister.artifact.get()) {
      if (!interfaces.contains(artifact)) interfaces[artifact] = artifact->interface_text();
      entry["module_hash"] = to_hex(artifact->module.hash());
      entry["interface"] = interfaces[artifact];
    }
    own["canisters"][name] = std::move(entry);
  }
  for (const auto& [name, principal] : names.users) {
    Json entry = entry_in(old, "users", name);
    entry["principal"] = principal.text();
    own["users"][name] = std::move(entry);
  }
  for (const auto& [label, call] : names.started) {
    Json entry = entry_in(old, "started", label);
    entry.update({{"ticket", static_cast<std::uint64_t>(call.ticket)},
                  {"canister", call.canister.text()},
                  {"method", call.method}});
    own["started"][label] = std::move(entry);
  }

  Json all = all_;
  all[kKey] = std::move(own);
  std::string text = json::to_text(all);
  // The reader has limits, and notes beyond them would lock the user out of the state.
  json::parse_json(text);
  return text;
}

}  // namespace tally::cli
