#include "tools/cli/project/artifact.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tally/management.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/files.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// As for dfx, a sole `text` argument needs no quotes, unless it begins with a quote or a parenthesis.
bool is_bare_text(std::string_view text, const candid::Types& types) {
  if (types.size() != 1 || valid_utf8(text) != text) return false;
  if (trimmed(text).starts_with('(') || trimmed(text).starts_with('"')) return false;
  try {
    // A type may have a name of its own, so what it makes of a text is the way to know it.
    return candid::parse(R"((""))", types).front().kind() == candid::Kind::text;
  } catch (const candid::TextError&) {
    return false;
  }
}

Bytes encode(std::string_view text, const std::optional<candid::Types>& types, const OnWarning& on_warning) {
  if (!types) return candid::encode(candid::parse(text));
  std::vector<candid::TextError> warnings;
  candid::Values values;
  try {
    values = candid::parse(text, *types, warnings);
  } catch (const candid::TextError&) {
    if (!is_bare_text(text, *types)) throw;
    values = {candid::Value::text(text)};
  }
  for (const candid::TextError& warning : warnings) {
    if (on_warning) {
      on_warning(warning);
    } else {
      warn(warning.what());
    }
  }
  return candid::encode(std::move(values), *types);
}

Module load_module(const Located& place, const CodeOptions& options) {
  if (!place.why_missing.empty()) throw Error(place.why_missing);
  return Module::from_file(place.path, options);
}

candid::Interface checked(candid::Interface interface, const std::string& name) {
  if (!interface.has_service()) warn(name + " declares no service, so arguments and replies have no types");
  return interface;
}

/// The module's own metadata win over the project's .did file, and that wins over a .did file beside the module.
candid::Interface find_interface(const Module& module, const Located& place) {
  const Metadata* service = module.find_metadata("candid:service");
  const std::string beside = without_extensions(place.path).string() + ".did";
  std::string file = place.candid_path;
  if (file.empty() && is_file(beside)) file = beside;
  if (service != nullptr) {
    const std::string name = place.path + " (candid:service)";
    const candid::Interface embedded = candid::Interface::parse(text_of(service->content), name);
    if (embedded.has_service() || file.empty()) return checked(embedded, name);
  }
  return file.empty() ? candid::Interface() : load_interface(file);
}

/// A module's `candid:service` usually leaves out the init arguments, which are then in `candid:args`, or else in the
/// project's own .did file. Either may be unusable, as when it names types that the interface lacks. The text's own
/// types then serve.
std::optional<candid::Types> find_init_types(const Module& module, const candid::Interface& interface,
                                             const std::string& project_file) try {
  if (interface.init_arguments()) return interface.init_arguments();
  const Metadata* arguments = module.find_metadata("candid:args");
  if (arguments != nullptr && !arguments->content.empty()) return interface.types(text_of(arguments->content));
  return project_file.empty() ? std::nullopt : candid::Interface::load(project_file).init_arguments();
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

bool is_own_method(std::string_view name) { return name.find_first_of("_<@") != 0; }

/// A build that fails may leave an empty file. A pipe is not checked for that, since it cannot be read twice.
candid::Interface load_interface(const std::string& path) {
  candid::Interface interface = candid::Interface::load(path);
  if (!interface.has_service() && std::filesystem::is_regular_file(path) && trimmed(read_text(path)).empty())
    throw Error(path + " is empty: generate the interface again, or delete the file to call without types");
  return checked(std::move(interface), path);
}

std::string expectation(const std::optional<candid::Types>& types) {
  return types ? "\nThe canister expects " + candid::to_text(*types) : "";
}

Artifact::Artifact(const Located& place, const CodeOptions& options, const std::string& candid_path)
    : module(load_module(place, options)),
      interface(candid_path.empty() ? find_interface(module, place) : load_interface(candid_path)),
      init_types(find_init_types(module, interface, candid_path.empty() ? place.candid_path : "")) {}

Artifact::Artifact(Module installed, std::string_view interface_text)
    : module(std::move(installed)),
      interface(candid::Interface::parse(interface_text, "the saved interface")),
      init_types(interface.init_arguments()) {}

std::shared_ptr<const Artifact> Artifact::management() {
  static const std::shared_ptr<const Artifact> kManagement = [] {
    auto artifact = std::make_shared<Artifact>(Module("(module)", {.engine = Engine::reference}), "service : {}");
    artifact->interface = management_interface();
    artifact->is_management_ = true;
    return artifact;
  }();
  return kManagement;
}

Bytes Artifact::encode_init(std::string_view text, const OnWarning& on_warning) const {
  return encode(text, init_types, on_warning);
}

Bytes Artifact::encode_call(std::string_view method, std::string_view text, const OnWarning& on_warning) const {
  const std::optional<candid::Signature> signature = interface.method(method);
  try {
    return encode(text, signature ? std::optional(signature->arguments) : std::nullopt, on_warning);
  } catch (const Error&) {
    // The subnet judges what is sent to it, so that a script can expect its reject of a malformed argument.
    if (is_management_) return encode(text, std::nullopt, on_warning);
    throw;
  }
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
  if (is_management_ || module.find_method(method) != nullptr) return;
  std::vector<std::string_view> names;
  for (const Method& each : module.info().methods) names.push_back(each.name);
  std::ranges::stable_partition(names, is_own_method);
  throw Error(fmt::format("the canister has no method '{}'; {}", method, choices(method, std::move(names))));
}

}  // namespace tally::cli
