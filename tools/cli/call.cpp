// tally call and tally profile.
#include <fmt/core.h>

#include <algorithm>

#include "tally/text.hpp"
#include "tools/cli/callee.hpp"
#include "tools/cli/canisters.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/request.hpp"
#include "tools/cli/saved_state.hpp"
#include "tools/cli/warning.hpp"

namespace tally::cli {
namespace {

/// Gives the callee its id.
Response install_callee(Session& session, const Options& options, Callee& callee, const Bytes& argument) {
  if (session.subnet.canisters().empty()) std::ranges::for_each(callee.place.warnings_if_alone, warn);
  const ModuleSource source{options.subject, "", callee.place.path};
  Response response =
      install(session, {callee.name, source, callee.place, callee.artifact, {}, [&] { return argument; }});
  callee.id = session.names.canisters.at(callee.name).id;
  if (response.reject) response.reject->message = "The installation failed: " + response.reject->message;
  return response;
}

void print_outcome(const Session& session, const Options& options, const Callee& callee, const Response& response) {
  session.print(response, callee.artifact.get(), options.target,
                options.profile && options.json ? ", " + functions_json(session.profile) : "");
  if (!options.profile || options.json) return;
  fmt::print("{}", profile_text(session.profile, options.costs, options.top));
  if (session.cycles() && session.cycles()->total() != 0) fmt::print("\n{}\n", cycles_text(*session.cycles()));
}

}  // namespace

int call_command(const Options& asked) {
  SavedState state(asked, asked.profile ? StateFolder::Access::read : StateFolder::Access::write);
  const Options& options = state.options();
  if (options.profile && !options.state.empty() && !state.exists())
    warn(fmt::format("there is no state in {}, so the subnet is a fresh one", options.state));
  Session session(options, state.subnet_options(), "");
  state.load(session);

  Callee callee = state.exists() ? callee_in_state(session, options) : module_to_install(options);
  callee.artifact->expect_method(options.target);
  const bool installs = !callee.id;
  const Bytes init = installs ? init_argument(options, callee.place, *callee.artifact) : Bytes();
  Bytes argument = call_argument(options, *callee.artifact);

  session.title = fmt::format("{}.{} ({})", callee.name, options.target, name_of(options.costs));
  session.begin_profile(ProfileScope::calls);
  Response response = installs ? install_callee(session, options, callee, init) : Response();
  if (!response.reject && callee.id) {
    if (installs && state.exists())
      fmt::print(stderr, "note: installed '{}' as a new canister, {}\n", printable(callee.name), callee.id->text());
    // What a saved state left to do is not this call's work, even if it traps.
    if (state.exists() && options.code().profile) session.begin_profile(ProfileScope::profiled_calls);
    Call call{*callee.id, options.target, std::move(argument), session.first_caller()};
    session.catch_up(call);
    response = session.profile_call(std::move(call));
  }
  if (state.will_save()) {
    // Whatever can fail comes before the save, and the reply after it: a reply that is shown has been kept.
    session.save_profiles();
    state.save(session);
  }
  print_outcome(session, options, callee, response);
  if (!state.will_save()) session.save_profiles();
  return response.reject ? kFailure : kSuccess;
}

}  // namespace tally::cli
