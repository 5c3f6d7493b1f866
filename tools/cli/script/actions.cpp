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
    case Verb::create: {
      const std::string name = expand_word(words[0].text, memory.variables);
      memory.variables.expect_not_kept(name);
      create(name, words.size() > 1 ? Principal::from_text(text_of(words[1])) : locate(name, memory.folder).id);
      break;
    }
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
    default: assert(false && "the statement has an operation, or does not act on the subnet");
  }
  return std::nullopt;
}

Principal Runner::create(const std::string& name, const std::optional<Principal>& id) {
  return create_canister(session_, name, {.id = id, .controllers = {memory.caller}});
}

Principal Runner::find_or_create(const Word& word) {
  const std::string name = canister_name(word);
  const NamedCanister* named = session_.names.canisters().find(name);
  return named != nullptr ? named->id : create(name, locate(name, memory.folder).id);
}

Outcome Runner::install(const Statement& statement, InstallMode mode) {
  const std::string name = canister_name(statement.words[0]);
  const NamedCanister* named = session_.names.canisters().find(name);
  const bool exists = named != nullptr;
  error_offset_ = statement.offset;
  if (mode != InstallMode::install && !exists)
    throw Error(fmt::format("there is no canister '{}'; install it first", name));
  // So the script that benchmarks a fresh canister also serves for one that holds real data.
  if (mode == InstallMode::install && on_bench_ && !options_.state.empty() && exists && named->artifact)
    mode = InstallMode::upgrade;
  ModuleSource source{text_of(statement.words.back()), memory.folder, ""};
  if (statement.words.size() == 1 && exists && !named->source.word.empty()) source = named->source;
  const Located place = locate(source.word, source.folder);
  source.file = place.path;
  if (statement.has_value) refuse_init_argument_if_snapshot(place);
  if (!place.snapshot.empty() && (statement.benchmark || statement.is_profiled))
    throw Error("loading a snapshot runs none of the canister's code, so there is nothing to measure");
  const bool is_profiled = prepare_profile(statement);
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
    return argument_of(statement,
                       [&](const Expansion& value) { return artifact->encode_init(value.text, warnings_in(value)); });
  };
  const Session::Work work = is_profiled ? Session::Work::profiled_call : Session::Work::call;
  Outcome outcome;
  measure(statement, [&] {
    outcome.response = cli::install(session_, {name, source, place, artifact, how, argument, work});
    return outcome.response;
  });
  if (options_.json && (is_profiled || statement.benchmark))
    print(outcome, is_profiled && session_.excerpt ? profile_json(*session_.excerpt) : json::Value::object());
  return outcome;
}

/// Gives whether the statement is profiled.
bool Runner::prepare_profile(const Statement& statement) {
  if (!statement.is_profiled || is_silent) return false;
  // Standard input gives no warning that a `profile` is coming.
  if (session_.profile_scope() != ProfileScope::profiled_calls) session_.begin_profile(ProfileScope::profiled_calls);
  if (options_.json) session_.excerpt.emplace(session_.title, options_.profile_options);
  return true;
}

/// Makes the call, as a benchmark if it is one.
void Runner::measure(const Statement& statement, const std::function<Response()>& call) {
  if (statement.benchmark && on_bench_) {
    on_bench_(expand_word(statement.benchmark->text, memory.variables), statement.offset, call);
  } else {
    call();
  }
}

std::optional<PendingStatement> Runner::operation_of(const Statement& statement) {
  switch (statement.verb) {
    case Verb::call:
    case Verb::update:
    case Verb::start: return call_in(statement);
    case Verb::fund: return fund(statement.words);
    case Verb::await: return await(statement);
    case Verb::advance: return {{Operation::advance(parse_duration(text_of(statement.words[0])))}};
    default: return std::nullopt;
  }
}

PendingStatement Runner::call_in(const Statement& statement) {
  const bool starts = statement.verb == Verb::start;
  const std::string label = starts ? text_of(statement.words[0]) : "";
  const SharedMap<std::string, StartedCall>& started = session_.names.started;
  if (starts && started.contains(label))
    throw Error(fmt::format("a call '{}' has been started and not yet awaited", label));
  if (starts && started.size() >= kMostStartedCalls)
    throw Error(fmt::format("{} calls have been started and not yet awaited", with_separators(started.size())));

  const Target callee = target(callee_word(statement));
  Call call{.canister = callee.id, .method = text_of(statement.words.back()), .sender = memory.caller};
  if (callee.artifact) callee.artifact->expect_method(call.method);
  call.arg = argument_of(statement, [&](const Expansion& value) {
    return callee.artifact ? callee.artifact->encode_call(call.method, value.text, warnings_in(value))
                           : candid::encode(candid::parse(value.text));
  });

  const bool is_profiled = prepare_profile(statement);
  const std::string method = call.method;
  return {starts ? Operation::start(std::move(call)) : Operation::call(std::move(call), statement.verb == Verb::update),
          callee.artifact, method, label, is_profiled};
}

/// It is an ordinary transfer from the anonymous user, who starts with all the tokens.
PendingStatement Runner::fund(const std::vector<Word>& words) {
  using candid::Value;
  const Value account = Value::record({{"owner", Value::principal(caller(words[0]))}});
  const Value amount = Value::nat(parse_whole_number(text_of(words[1])));
  const std::string token = words.size() > 2 ? text_of(words[2]) : "icp";
  if (token != "icp" && token != "cycles")
    throw Error(fmt::format("the token is icp or cycles, and not '{:.60}'", token));
  const Principal ledger = add_ledgers(session_).at(token == "icp" ? 0 : 1);
  const Bytes argument = candid::encode({Value::record({{"to", account}, {"amount", amount}})});
  return {Operation::call({ledger, "icrc1_transfer", argument}), artifact_of(session_, ledger), "icrc1_transfer"};
}

PendingStatement Runner::await(const Statement& statement) {
  const std::string label = text_of(statement.words[0]);
  const StartedCall* call = session_.names.started.find(label);
  if (call == nullptr)
    throw Error(fmt::format("there is no call '{}' that has been started and not yet awaited", label));
  return {Operation::await(call->ticket, call->canister), nullptr, call->method, label};
}

void Runner::finish(const Statement& statement, PendingStatement& pending) {
  if (!statement.benchmark) return session_.finish(pending.operation, pending.is_profiled);
  session_.catch_up(pending.operation);
  measure(statement, [&] {
    session_.finish(pending.operation);
    return pending.operation.response.value();
  });
}

std::optional<Outcome> Runner::outcome_of(const Statement& statement, PendingStatement& pending) {
  Operation& operation = pending.operation;
  if (statement.verb == Verb::start)
    session_.names.started.insert(pending.label, {operation.ticket().value(), operation.callee(), pending.method});
  if (statement.verb == Verb::start || statement.verb == Verb::advance) return std::nullopt;
  if (!operation.response) {
    fail(statement, fmt::format("no message is left to run, and '{}' still waits, as for an outcall's answer or for a "
                                "canister to stop",
                                pending.label));
  }

  Outcome outcome{std::move(*operation.response), pending.artifact, pending.method};
  if (statement.verb == Verb::fund) {
    if (outcome.response.reject) return outcome;
    const candid::Value result = outcome.artifact->decode_reply(outcome.method, outcome.response.reply).at(0);
    if (result.find("Ok") == nullptr) throw Error("the ledger has refused: " + candid::to_text(result));
    return std::nullopt;
  }
  json::Value more_json = json::Value::object();
  if (statement.verb == Verb::await) {
    session_.names.started.take(pending.label);
    outcome.artifact = artifact_of(session_, operation.callee());
    more_json = {{"label", pending.label}, {"call_instructions", outcome.response.instructions}};
  } else if (pending.is_profiled && session_.excerpt) {
    more_json = profile_json(*session_.excerpt);
  }
  print(outcome, more_json);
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
