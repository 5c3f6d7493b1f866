#include "tools/cli/request.hpp"

#include <fmt/core.h>

#include "tally/text.hpp"

namespace tally::cli {
namespace {

template <typename Encode>
Bytes argument(std::string_view source, const std::optional<candid::Types>& types, Encode encode) try {
  return encode();
} catch (const Error& error) {
  throw Error(
      fmt::format("{}: {}{}", source, error.what(), types ? "\nThe canister expects " + candid::to_text(*types) : ""));
}

}  // namespace

Request::Request(const Options& options)
    : place(locate(options.subject)), artifact(place, options.code(), options.candid) {
  const std::string& method = options.target;
  artifact.expect_method(method);
  const std::optional<candid::Signature> signature = artifact.interface.method(method);
  init = argument("--init-arg", artifact.init_types, [&] { return artifact.encode_init(options.init_arguments); });
  arg = options.argument_hex ? argument("--arg-hex", {}, [&] { return from_hex(*options.argument_hex); })
                             : argument("ARGS", signature ? std::optional(signature->arguments) : std::nullopt,
                                        [&] { return artifact.encode_call(method, options.arguments); });
}

}  // namespace tally::cli
