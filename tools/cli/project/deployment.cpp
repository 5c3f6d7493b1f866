#include "tools/cli/project/deployment.hpp"

#include <fmt/core.h>

#include "runtime/search/stepper.hpp"
#include "tally/management.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/files.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using candid::Value;

/// A fault in an argument's text, with the place of that text before it.
std::string located(const InitArgument& init, const candid::TextError& fault) {
  return init.path.empty() ? fmt::format("{}, at {}", init.source, fault.what())
                           : fmt::format("{}:{}", init.path.string(), fault.what());
}

struct Received {
  Bytes message;
  candid::Values values;
};

/// What a canister would get if the text were sent with its own types, in which a bare number is an `int`. Nothing if
/// the canister could not decode that.
std::optional<Received> sent_untyped(std::string_view text, const candid::Types& types) try {
  Bytes message = candid::encode(candid::parse(text));
  candid::Values values = candid::decode(message, types);
  return Received{std::move(message), std::move(values)};
} catch (const Error&) {
  return std::nullopt;
}

/// The interface's types serve here as they do for `--init-arg`. icp does without them, so where that gives the
/// canister something else, the user hears of it.
Bytes encode_text(const InitArgument& init, const std::string& text, const Artifact& artifact) {
  const std::optional<candid::Types>& types = artifact.init_types;
  const bool compares = init.is_untyped && types;
  const std::optional<Received> from_icp = compares ? sent_untyped(text, *types) : std::nullopt;
  try {
    Bytes message = artifact.encode_init(text, [&](const candid::TextError& fault) { warn(located(init, fault)); });
    if (compares && (!from_icp || from_icp->values != candid::decode(message, *types))) {
      warn(
          fmt::format("{}: icp sends this without the interface's types, so a deployed canister would {}; give each "
                      "number its type, as in (5 : nat8)",
                      init.source, from_icp ? "get another value than it does here" : "fail to decode it"));
    }
    return message;
  } catch (const candid::TextError& fault) {
    if (!from_icp) throw Error(located(init, fault) + expectation(types));
    warn(located(init, fault) + "; it is sent without types, as icp sends it");
    return from_icp->message;
  }
}

/// Gives the reason if the subnet does not take the setting. A project's controllers join those that there are.
std::optional<std::string> apply(Subnet& subnet, const Principal& canister, const Setting& setting) {
  const std::vector<Principal> controllers = subnet.find_canister(canister).value_or(CanisterInfo{}).controllers;
  if (controllers.empty()) return "the canister has no controller to change it";
  Value value = setting.value;
  if (setting.name == "controllers") {
    candid::Values all(value.items().begin(), value.items().end());
    for (const Principal& controller : controllers) all.push_back(Value::principal(controller));
    value = Value::vec(std::move(all));
  }
  const Value change = Value::record(
      {{"canister_id", Value::principal(canister)}, {"settings", Value::record({{setting.name.c_str(), value}})}});
  const std::string method = "update_settings";
  const candid::Types types = management_interface().method(method).value_or(candid::Signature{}).arguments;
  const Response response = runtime::Stepper(subnet).manage(
      {Principal::management(), method, candid::encode({change}, types), controllers.front()});
  return response.reject ? std::optional(response.reject->message) : std::nullopt;
}

Bytes project_init(const InitArgument& init, const Artifact& artifact) {
  std::string text = init.text;
  try {
    if (init.format == InitArgument::Format::binary) {
      const std::string contents = read_file(init.path);
      return {contents.begin(), contents.end()};
    }
    if (!init.path.empty()) text = read_text(init.path);
    if (init.format == InitArgument::Format::hex) return from_hex(trimmed(text));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", init.source, error.what()));
  }
  return encode_text(init, text, artifact);
}

}  // namespace

Bytes default_argument(const Located& place, const Artifact& artifact, InstallMode mode, std::string_view other_way) {
  const std::optional<InitArgument>& given = mode == InstallMode::upgrade && place.upgrade ? place.upgrade : place.init;
  if (given) return project_init(*given, artifact);
  try {
    return artifact.encode_init("()");
  } catch (const Error&) {
    const std::string ways = place.place_for_init.empty()
                                 ? std::string(other_way)
                                 : fmt::format("{}, or with {}", place.place_for_init, other_way);
    throw Error(fmt::format("{} needs an init argument, and has none. Give it with {}{}", place.name, ways,
                            expectation(artifact.init_types)));
  }
}

void apply_settings(Subnet& subnet, const Principal& canister, const Located& place) {
  for (const std::string& warning : place.warnings) warn(warning);
  for (const Setting& setting : place.settings) {
    if (const std::optional<std::string> reason = apply(subnet, canister, setting))
      warn(fmt::format("{}: {} is ignored: {}", setting.place, setting.name, *reason));
  }
}

}  // namespace tally::cli
