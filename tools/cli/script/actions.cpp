// The statements that act on the subnet.
#include <fmt/core.h>

#include <cassert>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/project/deployment.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/cli/project/snapshot.hpp"
#include "tools/cli/script/duration.hpp"
#include "tools/cli/script/runner.hpp"
#include "tools/cli/session/canisters.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {

std::optional<Outcome> Runner::act(const Statement& statement) {
  const std::vector<Word>& words = statement.words;
  switch (statement.verb) {
    case Verb::install: return install(statement, InstallMode::install);
    case Verb::reinstall: return install(statement, InstallMode::reinstall);
    case Verb::upgrade: return install(statement, InstallMode::upgrade);
    case Verb::call:
    case Verb::update:
    case Verb::bench:
    case Verb::profile: return call(statement);
    case Verb::await: return await(statement);
    case Verb::start: start(statement); break;
    case Verb::create: {
      const std::string name = expand_word(words[0].text, memory.variables);
      memory.variables.expect_not_kept(name);
      create(name, words.size() > 1 ? Principal::from_text(text_of(words[1])) : locate(name, memory.folder).id);
      break;
    }
    case Verb::advance: session_.advance(parse_duration(text_of(words[0]))); break;
    case Verb::caller: memory.caller = caller(words[0]); break;
    case Verb::cycles: {
      const Principal id = find_or_create(words[0]);
      session_.subnet.add_cycles(id, parse_whole_number(text_of(words[1])));
      break;
    }
    case Verb::env: set_variable(words); break;
    case Verb::stable: {
      const Principal id = target(words[0]).id;
      session_.subnet.set_stable_memory(id, bytes_of(read_file(memory.folder / text_of(words[1]), kStableFileBytes)));
      break;
    }
    case Verb::http: add_mock(words); break;
    case Verb::folder: change_folder(words[0]); break;
    case Verb::expect:
    case Verb::expect_reject:
    case Verb::expect_anything:
    case Verb::expect_no_trap:
    case Verb::let:
    case Verb::repeat:
    case Verb::end: assert(false && "the statement does not act on the subnet");
  }
  return std::nullopt;
}

Principal Runner::create(const std::string& name, const std::optional<Principal>& id) {
  return create_canister(session_, name, {.id = id, .controllers = {memory.caller}}).id;
}

Principal Runner::find_or_create(const Word& word) {
  const std::string name = canister_name(word);
  const auto named = session_.names.canisters.find(name);
  return named != session_.names.canisters.end() ? named->second.id : create(name, locate(name, memory.folder).id);
}

Outcome Runner::install(const Statement& statement, InstallMode mode) {
  const std::string name = canister_name(statement.words[0]);
  const auto named = session_.names.canisters.find(name);
  const bool exists = named != session_.names.canisters.end();
  error_offset_ = statement.offset;
  if (mode != InstallMode::install && !exists)
    throw Error(fmt::format("there is no canister '{}'; install it first", name));
  ModuleSource source{text_of(statement.words.back()), memory.folder, ""};
  if (statement.words.size() == 1 && exists && !named->second.source.word.empty()) source = named->second.source;
  const Located place = locate(source.word, source.folder);
  source.file = place.path;
  if (statement.has_value) refuse_init_argument_if_snapshot(place);
  const auto artifact = std::make_shared<const Artifact>(place, session_.subnet.options().code);

  InstallOptions how{.mode = mode, .sender = memory.caller};
  for (const Word& flag : statement.flags) {
    if (flag.text == "--skip-pre-upgrade") {
      how.skip_pre_upgrade = true;
    } else {
      how.keep_heap = flag.text == "--keep-heap";
    }
  }
  const auto argument = [&] {
    if (!statement.has_value) return default_argument(place, *artifact, mode, "(ARGS) in this statement");
    Bytes bytes;
    with_value(statement.value,
               [&](const Expansion& value) { bytes = artifact->encode_init(value.text, warnings_in(value)); });
    return bytes;
  };
  return {cli::install(session_, {name, source, place, artifact, how, argument})};
}

Call Runner::call_in(const Statement& statement, const Target& callee) {
  Call call{.canister = callee.id, .method = text_of(statement.words.back()), .sender = memory.caller};
  if (callee.artifact) callee.artifact->expect_method(call.method);
  with_value(statement.value, [&](const Expansion& value) {
    call.arg = callee.artifact ? callee.artifact->encode_call(call.method, value.text, warnings_in(value))
                               : candid::encode(candid::parse(value.text));
  });
  error_offset_ = statement.offset;
  return call;
}

Outcome Runner::call(const Statement& statement) {
  const Target callee = target(callee_word(statement));
  const Call call = call_in(statement, callee);
  const bool as_update = statement.verb == Verb::update;
  Outcome outcome{{}, callee.artifact, call.method};
  json::Value more_json = json::Value::object();
  session_.catch_up(call, as_update);
  if (statement.verb == Verb::profile && !is_silent) {
    begin_profiled_call();
    outcome.response = session_.profile_call(call);
    more_json = profiled_call_json();
  } else if (statement.verb == Verb::bench && on_bench_) {
    on_bench_(expand_word(statement.words[0].text, memory.variables), [&] {
      outcome.response = session_.call(call);
      return outcome.response;
    });
  } else {
    outcome.response = session_.call(call, as_update);
  }
  print(outcome, more_json);
  return outcome;
}

void Runner::begin_profiled_call() {
  // Standard input gives no warning that a `profile` is coming.
  if (session_.profile_scope() != ProfileScope::profiled_calls) session_.begin_profile(ProfileScope::profiled_calls);
  if (options_.json) session_.excerpt = session_.new_profile();
}

json::Value Runner::profiled_call_json() const {
  return options_.json && session_.excerpt ? profile_json(*session_.excerpt) : json::Value::object();
}

void Runner::start(const Statement& statement) {
  const std::string label = text_of(statement.words[0]);
  std::map<std::string, StartedCall>& started = session_.names.started;
  if (started.contains(label)) throw Error(fmt::format("a call '{}' has been started and not yet awaited", label));
  if (started.size() >= kMostStartedCalls)
    throw Error(fmt::format("{} calls have been started and not yet awaited", with_separators(started.size())));
  const Call call = call_in(statement, target(statement.words[1]));
  const Ticket ticket = session_.start(call);
  started[label] = {ticket, call.canister, call.method};
}

Outcome Runner::await(const Statement& statement) {
  const std::string label = text_of(statement.words[0]);
  std::map<std::string, StartedCall>& started = session_.names.started;
  const auto found = started.find(label);
  if (found == started.end())
    throw Error(fmt::format("there is no call '{}' that has been started and not yet awaited", label));
  const StartedCall& call = found->second;
  const std::optional<Response> response = session_.await(call.ticket);
  if (!response) {
    fail(statement, fmt::format("no message is left to run, and '{}' still waits, as for an outcall's answer or for a "
                                "canister to stop",
                                label));
  }
  Outcome outcome{*response, artifact_of(session_, call.canister), call.method};
  started.erase(found);
  print(outcome, {{"label", label}, {"call_instructions", response->instructions}});
  return outcome;
}

void Runner::print(const Outcome& outcome, const json::Value& more_json) const {
  if (!on_bench_ && !is_silent && (options_.json || !outcome.response.reject))
    session_.print(outcome.response, outcome.artifact.get(), outcome.method, more_json);
}

void Runner::set_variable(const std::vector<Word>& words) {
  const Principal id = find_or_create(words[0]);
  const std::optional<Principal> principal = principal_variable(words[2]);
  const std::string value = principal ? principal->text() : expand_word(words[2].text, memory.variables);
  cli::set_variable(session_.subnet, id, {expand_word(words[1].text, memory.variables), value}, true);
}

void Runner::change_folder(const Word& word) {
  const std::filesystem::path folder = memory.folder / text_of(word);
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) throw Error(folder.string() + " is not a folder");
  memory.folder = folder;
}

void Runner::add_mock(const std::vector<Word>& words) {
  const std::string url = text_of(words[0]);
  std::string body = words.size() > 2 ? text_of(words[2]) : "";
  // These two tests look at the words as they are written, so that a kept value is never taken for a file's name.
  if (words[1].text == "fail") return memory.mocks.add(url, HttpFailure{.message = body});
  if (words.size() > 2 && words[2].text.starts_with('@')) body = read_file(memory.folder / body.substr(1));
  const auto status = parse_whole_number(text_of(words[1]));
  if (status < 100 || status > 599) throw Error("an HTTP status is from 100 to 599");
  memory.mocks.add(url, HttpResponse{static_cast<std::uint32_t>(status), {}, {body.begin(), body.end()}});
}

}  // namespace tally::cli
