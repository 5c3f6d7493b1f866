// tally call and tally profile.
#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/session/callee.hpp"
#include "tools/cli/session/canisters.hpp"
#include "tools/cli/session/request.hpp"
#include "tools/cli/session/saved_state.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

struct Arguments {
  /// Empty if the callee is installed already, and is not to be upgraded.
  Bytes init;
  Bytes call;
};

/// In a comparison on a saved state, each side is put there by an upgrade, so that both start alike.
bool upgrades_first(const Options& options) { return !options.against.empty() && !options.state.empty(); }

Arguments arguments_for(const Callee& callee, const Options& options) {
  const InstallMode mode = upgrades_first(options) ? InstallMode::upgrade : InstallMode::install;
  return {callee.id && mode == InstallMode::install ? Bytes()
                                                    : init_argument(options, callee.place, *callee.artifact, mode),
          call_argument(options, *callee.artifact)};
}

/// Also sets `callee.id`, even if the installation is rejected.
Response install_callee(Session& session, const Options& options, Callee& callee, const Bytes& argument) {
  if (session.subnet.canisters().empty()) std::ranges::for_each(callee.place.warnings_if_alone, warn);
  const ModuleSource source{options.subject, "", callee.place.path};
  Response response =
      install(session, {callee.name, source, callee.place, callee.artifact, {}, [&] { return argument; }});
  callee.id = session.names.canisters().at(callee.name).id;
  if (response.reject) response.reject->message = "The installation failed: " + response.reject->message;
  return response;
}

/// Installs the callee if it is not installed yet, and makes the call.
Response make_call(Session& session, const SavedState& state, const Options& options, Callee& callee,
                   const Arguments& arguments) {
  const bool installs = !callee.id;
  session.begin_profile(ProfileScope::calls);
  if (upgrades_first(options)) upgrade_to(session, callee, arguments.init);
  Response response = installs ? install_callee(session, options, callee, arguments.init) : Response();
  if (response.reject || !callee.id) return response;
  if (installs && state.exists())
    fmt::print(stderr, "note: installed '{}' as a new canister, {}\n", printable(callee.name), callee.id->text());
  // What a saved state left to do is not this call's work, even if it traps.
  if (state.exists() && options.code().profile) session.begin_profile(ProfileScope::profiled_calls);
  Operation call = Operation::call({*callee.id, options.target, arguments.call, session.first_caller()});
  session.finish(call, true);
  return call.response.value();
}

/// The options of the call that --against compares with.
Options baseline_options(Options options) {
  options.subject = options.against;
  options.trace = false;
  options.profile_files.clear();
  return options;
}

/// Makes the same call on the module of --against, on a subnet of its own. That canister takes the callee's name, so
/// that their stacks match. If --against names a plain file, it also takes the id and settings of the callee's project.
Profile baseline_profile(SavedState& state, const Callee& now, const Arguments& now_arguments) try {
  const Options options = baseline_options(state.options());
  Session session(options, state.subnet_options(), options.subject);
  state.load(session);
  session.silence();
  Callee old = now.id ? build_for(session, options, *now.id) : module_to_install(options);
  old.artifact->expect_method(options.target);
  if (now.place.snapshot.empty() != old.place.snapshot.empty())
    throw Error("a snapshot and a module do not start from like states, so they cannot be compared");
  old.name = now.name;
  if (old.place.path == options.subject) {
    old.place = now.place;
    old.place.path = options.subject;
  }
  const Arguments arguments = old.artifact->interface.has_service() ? arguments_for(old, options) : now_arguments;

  const Response response = make_call(session, state, options, old, arguments);
  if (response.reject && !session.names.canisters().at(old.name).artifact) throw Error(response.reject->message);
  if (response.reject) {
    warn(fmt::format("{} rejected the call, so the comparison is with what it did until then: {}", options.subject,
                     response.reject->message));
  }
  std::ranges::for_each(session.profile.warnings(), [](const std::string& text) { warn("--against: " + text); });
  return std::move(session.profile);
} catch (const Cancelled&) {
  throw;
} catch (const Error& error) {
  throw Error(fmt::format("--against {}: {}", state.options().against, error.what()));
}

Callee find_callee(Session& session, const SavedState& state) {
  const Options& options = state.options();
  if (upgrades_first(options))
    return build_for(session, options, canister_to_upgrade(session, options, {options.subject, options.against}));
  return state.exists() ? callee_in_state(session, options) : module_to_install(options);
}

void print_outcome(const Session& session, const Options& options, const Callee& callee, const Response& response,
                   std::optional<std::uint64_t> instructions_before) {
  json::Value more_json = json::Value::object();
  if (options.profile && options.json) more_json = profile_json(session.profile);
  if (instructions_before && options.json) more_json.update(comparison_json(session.profile, *instructions_before));
  session.print(response, callee.artifact.get(), options.target, more_json);
  if (!options.profile || options.json) return;
  fmt::print("{}", profile_text(session.profile, options));
  if (session.cycles() && session.cycles()->total() != 0) fmt::print("\n{}\n", cycles_text(*session.cycles()));
}

}  // namespace

int call_command(const Options& asked) {
  SavedState state(asked, asked.profile || asked.no_save ? StateFolder::Access::read : StateFolder::Access::write);
  if (asked.no_save || upgrades_first(asked)) state.expect_to_exist();
  const Options& options = state.options();
  if (options.profile && !options.state.empty() && !state.exists())
    warn(fmt::format("there is no state in {}, so the subnet is a fresh one", options.state));
  Session session(options, state.subnet_options(), "");
  state.load(session);

  Callee callee = find_callee(session, state);
  callee.artifact->expect_method(options.target);
  const Arguments arguments = arguments_for(callee, options);
  std::optional<Profile> baseline;
  if (!options.against.empty()) baseline = baseline_profile(state, callee, arguments);

  session.title = fmt::format("{}.{} ({})", callee.name, options.target, name_of(options.costs));
  Response response;
  session.profile_until_interrupted([&] { response = make_call(session, state, options, callee, arguments); });
  std::optional<std::uint64_t> instructions_before;
  if (baseline) {
    instructions_before = baseline->instructions();
    session.profile.set_baseline(std::move(*baseline));
  }
  if (state.will_save()) {
    // Whatever can fail comes before the save, and no signal between that and the reply: a reply is shown exactly if
    // it has been kept.
    session.save_profiles();
    const HeldSignals held;
    state.save(session);
    print_outcome(session, options, callee, response, instructions_before);
  } else {
    print_outcome(session, options, callee, response, instructions_before);
    session.save_profiles();
  }
  return response.reject ? kFailure : kSuccess;
}

}  // namespace tally::cli
