#include "tools/cli/session/callee.hpp"

#include <fmt/format.h>

#include <set>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/cli/session/canisters.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

Located locate_subject(const Options& options) {
  Located place = locate(options.subject);
  if (options.canister_id) place.id = options.canister_id;
  return place;
}

/// What the subnet has come from.
const std::string& origin_of(const Options& options) { return options.setup.empty() ? options.state : options.setup; }

std::string how_to_upgrade(const std::string& name, const std::string& module, const Options& options) {
  if (!options.setup.empty()) return fmt::format("let {} install {}", options.setup, module);
  return fmt::format("give 'tally run --state {}' the statement 'upgrade {} {}', or 'reinstall'", options.state, name,
                     module);
}

std::optional<Principal> id_named(const Session& session, const std::string& word) {
  const NamedCanister* named = session.names.canisters().find(word);
  return named != nullptr ? named->id : existing_canister(session.subnet, word);
}

/// MODULE as the name or the id of a canister that has code.
std::optional<Callee> by_name_or_id(const Session& session, const Options& options) {
  const std::string& word = options.subject;
  const Names& names = session.names;
  if (word == Principal::management().text()) return Callee{word, Artifact::management(), Principal::management()};
  const std::optional<Principal> id = id_named(session, word);
  if (!id) return std::nullopt;
  const std::shared_ptr<const Artifact> artifact = artifact_of(session, *id);
  if (!artifact) return std::nullopt;
  const std::string* name = names.name_of(*id);
  if (name != nullptr) warn_if_rebuilt(*name, names.canisters().at(*name), options);
  return Callee{name != nullptr ? *name : word, artifact, id};
}

[[noreturn]] void refuse_unknown(const Session& session, const Options& options, const std::string& why_missing) {
  const std::string& word = options.subject;
  if (id_named(session, word))
    throw Error(fmt::format("the canister '{}' in {} has no module", word, origin_of(options)));
  std::vector<std::string_view> names;
  names.reserve(session.names.canisters().size());
  for (const auto& [name, canister] : session.names.canisters()) names.push_back(name);
  throw Error(fmt::format("'{}' is neither a file nor a canister of the state in {}; {}{}{}", word, origin_of(options),
                          choices(word, std::move(names)), why_missing.empty() ? "" : "\n", why_missing));
}

/// The canisters that may have come from the place: that of its name, or else those installed from there, or else
/// those that run its code. Two snapshots may share their code, and two canisters of a project even their file.
std::vector<Principal> installed_from(const Session& session, const Options& options, const Located& place,
                                      const Module& module) {
  const auto& named = session.names.canisters();
  if (named.contains(place.name)) return {named.at(place.name).id};
  const bool is_of_project = place.snapshot.empty() && place.path != options.subject;
  std::vector<Principal> ids;
  for (const auto& [name, canister] : named) {
    std::error_code missing;
    const bool is_same = is_of_project ? canister.source.word == options.subject || canister.id == place.id
                                       : fs::equivalent(canister.source.file, place.path, missing);
    if (is_same) ids.push_back(canister.id);
  }
  if (!ids.empty() || is_of_project || !place.snapshot.empty()) return ids;
  for (const Principal& id : session.subnet.canisters()) {
    const std::optional<Module> installed = session.subnet.find_canister(id).value_or(CanisterInfo{}).module;
    if (installed && installed->hash() == module.hash()) ids.push_back(id);
  }
  return ids;
}

/// MODULE as a file or a project's canister, which may have been installed before.
Callee by_module(const Session& session, const Options& options) {
  const Located place = locate_subject(options);
  std::error_code ignored;
  if (!fs::exists(place.path, ignored)) refuse_unknown(session, options, place.why_missing);
  const auto given = std::make_shared<const Artifact>(place, options.code(), options.candid);
  std::vector<Callee> found;
  std::vector<std::string> names;
  for (const Principal& id : installed_from(session, options, place, given->module)) {
    const std::string* name = session.names.name_of(id);
    if (const std::shared_ptr<const Artifact> artifact = artifact_of(session, id)) {
      found.push_back({name != nullptr ? *name : id.text(), artifact, id});
      names.push_back(found.back().name);
    }
  }
  if (found.empty()) return {place.name, given, std::nullopt, place};
  if (found.size() > 1) {
    throw Error(fmt::format("{} is installed more than once in {}; name one of {}", options.subject, origin_of(options),
                            fmt::join(names, ", ")));
  }
  Callee& callee = found[0];
  if (callee.artifact->module.hash() != given->module.hash()) {
    throw Error(fmt::format(
        "{0} is not the code that '{1}' runs in {2}. To use it, {3}. To call the installed code, "
        "write {1} in place of the module",
        options.subject, callee.name, origin_of(options), how_to_upgrade(callee.name, options.subject, options)));
  }
  if (!place.snapshot.empty()) {
    warn(fmt::format("'{}' is in {} already, so the snapshot is not loaded again; a script's 'reinstall' does that",
                     callee.name, origin_of(options)));
  }
  if (given->interface.has_service()) callee.artifact = given;
  return callee;
}

void check_canister_id(const Session& session, const Options& options, const Callee& callee) {
  if (!options.canister_id) return;
  const NamedCanister* named = session.names.canisters().find(callee.name);
  const std::optional<Principal> id = named != nullptr ? named->id : callee.id;
  if (id && id != options.canister_id)
    throw Error(fmt::format("--canister-id: '{}' has the id {} in {}", callee.name, id->text(), origin_of(options)));
  if (!id && session.subnet.find_canister(*options.canister_id))
    throw Error(fmt::format("--canister-id: another canister in {} has that id", origin_of(options)));
}

/// Whether the word is no file, and a canister of the subnet that no project has a build of.
bool means_installed_code(const Session& session, const std::string& word) {
  if (is_file(word) || !id_named(session, word)) return false;
  return !is_file(locate(word).path);
}

/// The canisters that the word stands for, or that are installed from there.
std::vector<Principal> candidates_for(const Session& session, Options options, const std::string& word) {
  if (const std::optional<Principal> id = is_file(word) ? std::nullopt : id_named(session, word)) return {*id};
  options.subject = word;
  const Located place = locate(word);
  if (!is_file(place.path)) refuse_unknown(session, options, place.why_missing);
  return installed_from(session, options, place, Module::from_file(place.path, options.code()));
}

}  // namespace

void warn_if_rebuilt(const std::string& name, const NamedCanister& canister, const Options& options) {
  const ModuleSource& source = canister.source;
  std::string file = source.file;
  try {
    // A project may keep each build in a file of its own.
    if (const Located now = locate(source.word, source.folder); is_file(now.path)) file = now.path;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The project has no build now.
  }
  std::error_code ignored;
  if (!canister.artifact || !fs::is_regular_file(file, ignored)) return;
  try {
    if (Module::from_file(file, options.code()).hash() == canister.artifact->module.hash()) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // It is no module now, and so not the one that was installed.
  }
  warn(fmt::format("'{}' runs the code that is installed, and {} now holds other code. To use that, {}", name, file,
                   how_to_upgrade(name, file, options)));
}

Principal canister_to_upgrade(const Session& session, const Options& options, const std::vector<std::string>& modules) {
  std::set<Principal> found;
  for (const std::string& word : modules) {
    for (const Principal& id : candidates_for(session, options, word)) found.insert(id);
  }
  if (options.canister_id) found = {*options.canister_id};
  if (found.empty()) {
    for (const Principal& id : session.subnet.canisters()) found.insert(id);
  }
  std::erase_if(found, [&](const Principal& id) {
    const std::optional<CanisterInfo> info = session.subnet.find_canister(id);
    return !info || !info->module || info->is_built_in;
  });
  if (found.size() == 1) return *found.begin();
  if (found.empty()) throw Error(fmt::format("{} has no such canister with a module to upgrade", options.state));
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const Principal& id : found) names.push_back(fmt::format("{} ({})", session.name_of_canister(id), id.text()));
  throw Error(fmt::format("{} may be a build of any of these canisters in {}: {:.400}. Choose one with --canister-id",
                          modules.at(0), options.state, fmt::format("{}", fmt::join(names, ", "))));
}

Callee build_for(const Session& session, const Options& options, const Principal& canister) {
  const std::string name = session.name_of_canister(canister);
  if (means_installed_code(session, options.subject)) {
    Artifact installed = *artifact_of(session, canister);
    if (!options.candid.empty()) installed.interface = load_interface(options.candid);
    return {name, std::make_shared<const Artifact>(std::move(installed)), canister, {"", name}};
  }
  Callee build = module_to_install(options);
  if (!build.place.snapshot.empty())
    throw Error(fmt::format("{} is a snapshot, which has a state of its own; leave out --state", options.subject));
  build.name = name;
  build.id = canister;
  return build;
}

void upgrade_to(Session& session, const Callee& build, const Bytes& argument) {
  const Principal& id = build.id.value();
  if (session.names.name_of(id) == nullptr) session.name(build.name, {id});
  const std::vector<Principal> controllers = session.subnet.find_canister(id).value().controllers;
  const InstallOptions how{.mode = InstallMode::upgrade,
                           .sender = controllers.empty() ? Principal::anonymous() : controllers[0]};
  const Response response =
      install(session, {build.name, {}, build.place, build.artifact, how, [&] { return argument; }});
  if (response.reject)
    throw Error(fmt::format("the upgrade of '{}' failed: {}", build.name, session.reject_text(*response.reject)));
}

Callee module_to_install(const Options& options) {
  const Located place = locate_subject(options);
  return {place.name, std::make_shared<const Artifact>(place, options.code(), options.candid), std::nullopt, place};
}

Callee callee_in_state(Session& session, const Options& options) {
  const std::optional<Callee> named = is_file(options.subject) ? std::nullopt : by_name_or_id(session, options);
  Callee callee = named ? *named : by_module(session, options);
  check_canister_id(session, options, callee);
  if (!callee.id) return callee;
  if (options.init_arguments) {
    throw Error(fmt::format("--init-arg: '{}' is installed already in {}, so the flag would have no effect",
                            callee.name, origin_of(options)));
  }
  if (named && !options.candid.empty()) {
    Artifact retyped = *callee.artifact;
    retyped.interface = load_interface(options.candid);
    callee.artifact = std::make_shared<const Artifact>(std::move(retyped));
  }
  if (const std::string* known = session.names.name_of(*callee.id)) {
    const std::string name = *known;
    session.name(name, {*callee.id, callee.artifact, session.names.canisters().at(name).source});
  }
  return callee;
}

}  // namespace tally::cli
