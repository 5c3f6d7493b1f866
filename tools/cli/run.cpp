#include "tools/cli/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tally/file.hpp"
#include "tally/text.hpp"
#include "tools/cli/duration.hpp"
#include "tools/cli/script/expansion.hpp"

namespace tally::cli {
namespace {

/// An `expect` failed, or a reject was not expected.
struct Failure {
  std::string message;
};

class Runner {
 public:
  Runner(const Script& script, std::filesystem::path folder, const Options& options, Session& session,
         const BenchHook& on_bench)
      : script_(script),
        folder_(std::move(folder)),
        options_(options),
        session_(session),
        on_bench_(on_bench),
        caller_(options.caller) {
    session.subnet.hooks().on_http_request = [this](const HttpRequest& request) { return mocked(request); };
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { session_.subnet.hooks().on_http_request = nullptr; }

  void run() {
    const std::vector<Statement>& all = script_.statements;
    for (std::size_t i = 0; i < all.size(); ++i) {
      place_ = all[i].offset;
      try {
        perform(all[i]);
      } catch (const Cancelled&) {
        throw;
      } catch (const Error& error) {
        script_.fail(place_, error.what());
      }
      const bool is_expected =
          all[i].verb == Verb::expect_reject || (i + 1 < all.size() && all[i + 1].verb == Verb::expect_reject);
      if (last_ && last_->response.reject && !is_expected) fail(all[i], "rejected: " + last_->response.reject->message);
    }
  }

 private:
  struct Known {
    Principal id;
    std::shared_ptr<const Artifact> artifact{};
    std::string module_name{};
  };
  struct Outcome {
    Response response;
    std::shared_ptr<const Artifact> artifact{};
    std::string method{};
  };

  [[noreturn]] void fail(const Statement& statement, const std::string& cause) const {
    throw Failure{script_.at(statement.offset, cause)};
  }
  /// An error from now on points at the word.
  const std::string& use(const Word& word) {
    place_ = word.offset;
    return word.text;
  }
  template <typename Use>
  auto with_value(const Word& value, Use use_text) {
    const Expansion expansion(value, [&](const std::string& name) {
      return canisters_.contains(name) ? std::optional(canisters_[name].id.text()) : std::nullopt;
    });
    place_ = value.offset;
    try {
      return use_text(expansion.text);
    } catch (const candid::TextError& error) {
      place_ = expansion.script_offset(error.offset());
      throw Error(std::string(error.reason()));
    }
  }

  Known find(const Word& word) {
    const std::string name = use(word).substr(word.text.starts_with('$') ? 1 : 0);
    if (canisters_.contains(name)) return canisters_[name];
    try {
      return {name == "anonymous" ? Principal::anonymous() : Principal::from_text(name)};
    } catch (const Error&) {
      throw Error(fmt::format("'{}' is neither a principal nor a canister that the script has made", name));
    }
  }
  Known& create(const std::string& name, const std::optional<Principal>& id) {
    if (canisters_.contains(name)) throw Error(fmt::format("there is a canister '{}' already", name));
    const Principal made = session_.subnet.create_canister({.id = id, .controllers = {caller_}});
    session_.name(made, name);
    return canisters_[name] = {made};
  }
  Known& find_or_create(const Word& word) {
    return canisters_.contains(use(word)) ? canisters_[word.text] : create(word.text, locate(word.text, folder_).id);
  }
  void set_variable(const Principal& canister, const EnvironmentVariable& variable, bool replaces) {
    std::vector<EnvironmentVariable> all = session_.subnet.find_canister(canister).value_or(CanisterInfo{}).environment;
    const auto old = std::ranges::find(all, variable.name, &EnvironmentVariable::name);
    if (old == all.end()) {
      all.push_back(variable);
    } else if (replaces) {
      *old = variable;
    }
    session_.subnet.set_environment(canister, std::move(all));
  }

  void install(const Statement& statement, InstallMode mode) {
    const std::string& name = statement.words[0].text;
    const bool exists = canisters_.contains(name);
    if (mode != InstallMode::install && !exists)
      throw Error(fmt::format("the script has installed no canister '{}'", name));
    std::string module_name = use(statement.words.back());
    if (statement.words.size() == 1 && exists && !canisters_[name].module_name.empty())
      module_name = canisters_[name].module_name;
    const Located place = locate(module_name, folder_);
    const auto artifact = std::make_shared<const Artifact>(place, options_.code());
    const bool id_is_free = place.id && !session_.subnet.find_canister(*place.id);
    Known& canister = exists ? canisters_[name] : create(name, id_is_free ? place.id : std::nullopt);
    for (const EnvironmentVariable& variable : place.environment) set_variable(canister.id, variable, false);

    InstallOptions how{
        mode, with_value(statement.value, [&](const std::string& text) { return artifact->encode_init(text); }),
        caller_};
    for (const Word& flag : statement.flags) {
      flag.text == "--skip-pre-upgrade" ? void(how.skip_pre_upgrade = true)
                                        : void(how.keep_heap = flag.text == "--keep-heap");
    }
    last_ = {session_.install(canister.id, artifact->module, how)};
    if (!last_->response.reject) canister = {canister.id, artifact, module_name};
  }

  void call(const Statement& statement) {
    const std::span<const Word> words = std::span(statement.words).last(2);
    const Known canister = find(words[0]);
    const std::string& method = use(words[1]);
    if (canister.artifact) canister.artifact->expect_method(method);
    const Call call{canister.id, method,
                    with_value(statement.value,
                               [&](const std::string& text) {
                                 return canister.artifact ? canister.artifact->encode_call(method, text)
                                                          : candid::encode(candid::parse(text));
                               }),
                    caller_};
    const auto make = [&] {
      return (last_ = {session_.call(call, statement.verb == Verb::update), canister.artifact, method})->response;
    };
    place_ = statement.offset;
    session_.run_due_timers();
    if (statement.verb == Verb::bench && on_bench_) {
      on_bench_(statement.words[0].text, make);
    } else {
      make();
    }
    if (!on_bench_ && (options_.json || !last_->response.reject))
      session_.print(last_->response, canister.artifact.get(), method);
  }

  void expect(const Statement& statement) {
    if (!last_) throw Error("an expect must follow a call");
    const std::optional<Reject>& reject = last_->response.reject;
    if (statement.verb == Verb::expect_reject) {
      if (!reject) fail(statement, "expected a reject, and it succeeded");
      if (!statement.words.empty() && reject->message.find(statement.words[0].text) == std::string::npos) {
        fail(statement,
             fmt::format("expected a reject that says '{}', and got: {}", statement.words[0].text, reject->message));
      }
      return;
    }
    candid::Values reply;
    try {
      reply = last_->artifact ? last_->artifact->decode_reply(last_->method, last_->response.reply)
                              : candid::decode(last_->response.reply);
    } catch (const Error& error) {
      fail(statement, fmt::format("the reply is not Candid: {}", error.what()));
    }
    if (with_value(statement.value, [&](const std::string& text) { return candid::matches(text, reply); })) return;
    const std::string& expected = statement.value.text;
    fail(statement, fmt::format("expected {}, and got {}", expected.substr(0, expected.find_last_not_of(" \t") + 1),
                                candid::to_text(reply)));
  }

  void add_mock(const std::vector<Word>& words) {
    std::string body = words.size() > 2 ? use(words[2]) : "";
    if (words[1].text == "fail") return mocks_.emplace_back(words[0].text, HttpFailure{.message = body}), void();
    if (body.starts_with('@')) body = read_file(folder_ / body.substr(1));
    const auto status = parse_whole_number(use(words[1]));
    if (status < 100 || status > 599) throw Error("an HTTP status is from 100 to 599");
    mocks_.emplace_back(words[0].text,
                        HttpResponse{static_cast<std::uint32_t>(status), {}, {body.begin(), body.end()}});
  }
  [[nodiscard]] HttpAnswer mocked(const HttpRequest& request) const {
    for (auto mock = mocks_.rbegin(); mock != mocks_.rend(); ++mock) {
      const std::string_view url = mock->first;
      if (url.ends_with('*') ? request.url.starts_with(url.substr(0, url.size() - 1)) : request.url == url)
        return mock->second;
    }
    return HttpFailure{.message =
                           fmt::format("No 'http' statement of the script answers {} {}", request.method, request.url)};
  }

  void perform(const Statement& statement) {
    const std::vector<Word>& words = statement.words;
    Subnet& subnet = session_.subnet;
    if (statement.verb != Verb::expect && statement.verb != Verb::expect_reject) last_.reset();
    switch (statement.verb) {
      case Verb::create:
        create(words[0].text,
               words.size() > 1 ? Principal::from_text(use(words[1])) : locate(words[0].text, folder_).id);
        return;
      case Verb::install: return install(statement, InstallMode::install);
      case Verb::reinstall: return install(statement, InstallMode::reinstall);
      case Verb::upgrade: return install(statement, InstallMode::upgrade);
      case Verb::call:
      case Verb::update:
      case Verb::bench: return call(statement);
      case Verb::expect:
      case Verb::expect_reject: return expect(statement);
      case Verb::advance: return session_.advance(parse_duration(use(words[0])));
      case Verb::caller: caller_ = find(words[0]).id; return;
      case Verb::cycles: {
        const Principal id = find_or_create(words[0]).id;
        subnet.add_cycles(id, parse_whole_number(use(words[1])));
        return;
      }
      case Verb::env: {
        const Principal id = find_or_create(words[0]).id;
        const bool names_canister = words[2].text.starts_with('$') && canisters_.contains(words[2].text.substr(1));
        return set_variable(id, {words[1].text, names_canister ? find(words[2]).id.text() : words[2].text}, true);
      }
      case Verb::stable: {
        const Principal id = find(words[0]).id;
        return subnet.set_stable_memory(id, bytes_of(read_file(folder_ / use(words[1]), std::size_t{4} << 30)));
      }
      case Verb::http: return add_mock(words);
    }
  }

  const Script& script_;
  std::filesystem::path folder_;
  const Options& options_;
  Session& session_;
  const BenchHook& on_bench_;

  Principal caller_;
  std::map<std::string, Known> canisters_;
  std::vector<std::pair<std::string, HttpAnswer>> mocks_;
  std::optional<Outcome> last_;
  std::size_t place_ = 0;
};

}  // namespace

ExitStatus run_script(const std::string& path, const Options& options, Session& session, const BenchHook& on_bench) {
  const bool is_piped = path == "-";
  const Script script(is_piped ? "<stdin>" : path, read_file(is_piped ? "/dev/stdin" : path));
  try {
    Runner(script, is_piped ? "" : std::filesystem::path(path).parent_path(), options, session, on_bench).run();
  } catch (const Failure& failure) {
    fmt::print(stderr, "{}\n", printable(failure.message, "\n"));
    return kFailure;
  }
  return kSuccess;
}

int run_command(const Options& options) {
  Session session(options, subnet_options(options), fmt::format("{} ({})", options.subject, name_of(options.costs)));
  session.profiles_installation = true;
  const ExitStatus status = run_script(options.subject, options, session);
  session.save_profiles();
  return status;
}

}  // namespace tally::cli
