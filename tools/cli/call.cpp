// tally call and tally profile.
#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/canisters.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/request.hpp"
#include "tools/cli/warning.hpp"

namespace tally::cli {

int call_command(const Options& options) {
  Request request(options);
  const Located& place = request.place;
  const Artifact& artifact = request.artifact;
  const std::string& method = options.target;
  Session session(options, subnet_options(options),
                  fmt::format("{}.{} ({})", place.name, method, name_of(options.costs)));
  if (session.subnet.canisters().empty()) std::ranges::for_each(place.warnings_if_alone, warn);
  Response response = install(
      session,
      {place.name, {options.subject, "", place.path}, place, std::make_shared<const Artifact>(artifact), {}, [&] {
         return request.init;
       }});
  if (response.reject) {
    response.reject->message = "The installation failed: " + response.reject->message;
  } else {
    const Call call{session.names.canisters.at(place.name).id, method, std::move(request.arg), options.caller};
    session.catch_up(call);
    response = session.call(call);
  }
  session.print(response, &artifact, method,
                options.profile && options.json ? ", " + functions_json(session.profile) : "");
  if (options.profile && !options.json) {
    fmt::print("{}", profile_text(session.profile, options.costs, options.top));
    if (session.cycles() && session.cycles()->total() != 0) fmt::print("\n{}\n", cycles_text(*session.cycles()));
  }
  session.save_profiles();
  return response.reject ? kFailure : kSuccess;
}

}  // namespace tally::cli
