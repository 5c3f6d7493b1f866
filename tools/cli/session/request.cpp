#include "tools/cli/session/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/deployment.hpp"
#include "tools/cli/project/snapshot.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// Puts `source`, the flag or operand, before each error and warning of `encode`.
template <typename Encode>
Bytes argument(std::string_view source, const std::optional<candid::Types>& types, Encode encode) try {
  return encode([&](const candid::TextError& fault) { warn(fmt::format("{}: {}", source, fault.what())); });
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}{}", source, error.what(), expectation(types)));
}

}  // namespace

Bytes init_argument(const Options& options, const Located& place, const Artifact& artifact, InstallMode mode) {
  if (options.init_arguments) refuse_init_argument_if_snapshot(place);
  if (!place.snapshot.empty()) return {};
  if (!options.init_arguments) return default_argument(place, artifact, mode, "--init-arg");
  return argument("--init-arg", artifact.init_types, [&](const OnWarning& on_warning) {
    return artifact.encode_init(*options.init_arguments, on_warning);
  });
}

Bytes call_argument(const Options& options, const Artifact& artifact) {
  if (options.argument_text) return {options.argument_text->begin(), options.argument_text->end()};
  if (options.argument_hex)
    return argument("--arg-hex", {}, [&](const OnWarning&) { return from_hex(*options.argument_hex); });
  const std::optional<candid::Signature> signature = artifact.interface.method(options.target);
  return argument(
      "ARGS", signature ? std::optional(signature->arguments) : std::nullopt,
      [&](const OnWarning& on_warning) { return artifact.encode_call(options.target, options.arguments, on_warning); });
}

Request::Request(const Options& options)
    : place(locate(options.subject)), artifact(place, options.code(), options.candid) {
  if (options.canister_id) place.id = options.canister_id;
  artifact.expect_method(options.target);
  for (const std::string& warning : artifact.module.info().warnings) warn(fmt::format("{}: {}", place.name, warning));
  init = init_argument(options, place, artifact);
  arg = call_argument(options, artifact);
}

Principal Request::create_canister(Subnet& subnet) const {
  const Principal canister = subnet.create_canister({.id = place.id, .environment = place.environment});
  apply_settings(subnet, canister, place);
  if (subnet.canisters().size() == 1) std::ranges::for_each(place.warnings_if_alone, warn);
  return canister;
}

}  // namespace tally::cli
