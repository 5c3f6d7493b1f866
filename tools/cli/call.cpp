// tally call and tally profile.
#include <fmt/core.h>

#include "tally/text.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/request.hpp"
#include "tools/cli/session.hpp"

namespace tally::cli {
namespace {

std::string profile_json(const Profile& profile) {
  const std::string functions = json_list(profile.functions(), [](const FunctionCost& function) {
    return fmt::format(
        R"({{"name": {}, "self": {}, "total": {}, "calls": {}, "heap_growth_bytes": {}, "stable_growth_bytes": {}}})",
        json_string(function.name), function.self, function.total, function.calls, function.heap_growth_bytes,
        function.stable_growth_bytes);
  });
  return fmt::format(R"(, "functions": {})", functions);
}

}  // namespace

int call_command(const Options& options) {
  Request request(options);
  const Located& place = request.place;
  const Artifact& artifact = request.artifact;
  const std::string& method = options.target;
  Session session(options, subnet_options(options),
                  fmt::format("{}.{} ({})", place.name, method, name_of(options.costs)));
  const Principal canister = request.create_canister(session.subnet);
  session.name(canister, place.name);
  Response response = session.install(canister, artifact.module, {.arg = request.init});
  if (response.reject) {
    response.reject->message = "The installation failed: " + response.reject->message;
  } else {
    session.run_due_timers();
    response = session.call({canister, method, std::move(request.arg), options.caller});
  }
  session.print(response, &artifact, method, options.profile && options.json ? profile_json(session.profile) : "");
  if (options.profile && !options.json) {
    fmt::print("\n{}: {}", name_of(options.costs), session.profile.table(options.top));
    if (session.cycles() && session.cycles()->total() != 0) fmt::print("\n{}\n", cycles_text(*session.cycles()));
  }
  session.save_profiles();
  return response.reject ? kFailure : kSuccess;
}

}  // namespace tally::cli
