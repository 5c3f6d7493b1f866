#include "tools/cli/artifact.hpp"

#include <fmt/format.h>

#include "tally/management.hpp"
#include "tally/text.hpp"
#include "tools/cli/files.hpp"

namespace tally::cli {
namespace {

Bytes encode(std::string_view text, const std::optional<candid::Types>& types) {
  return types ? candid::encode(candid::parse(text, *types), *types) : candid::encode(candid::parse(text));
}

}  // namespace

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

Artifact::Artifact(Module installed, std::string_view interface_text)
    : module(std::move(installed)),
      interface(candid::Interface::parse(interface_text, "the saved interface")),
      init_types(interface.init_arguments()) {}

std::shared_ptr<const Artifact> Artifact::management() {
  static const std::shared_ptr<const Artifact> kManagement = [] {
    const auto artifact = std::make_shared<Artifact>(Module("(module)", {.engine = Engine::reference}), "service : {}");
    artifact->interface = management_interface();
    artifact->is_management_ = true;
    return artifact;
  }();
  return kManagement;
}

Bytes Artifact::encode_init(std::string_view text) const { return encode(text, init_types); }

Bytes Artifact::encode_call(std::string_view method, std::string_view text) const {
  const std::optional<candid::Signature> signature = interface.method(method);
  try {
    return encode(text, signature ? std::optional(signature->arguments) : std::nullopt);
  } catch (const Error&) {
    // The subnet judges what is sent to it, so that a script can expect its reject of a malformed argument.
    if (is_management_) return encode(text, std::nullopt);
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
  throw Error(fmt::format("the canister has no method '{}'; it has {}", method,
                          names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "))));
}

}  // namespace tally::cli
