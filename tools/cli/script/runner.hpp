// Carries out a script's statements on a session.
#pragma once

#include "tools/cli/script/expansion.hpp"
#include "tools/cli/script/mocks.hpp"
#include "tools/cli/session/session.hpp"

namespace tally::cli {

/// Given a benchmark's name, and the means to make its call.
using BenchHook = std::function<void(const std::string& name, const std::function<Response()>& call)>;

/// The script is sound, and a canister did not do what it expects. The message begins with the place.
struct Failure {
  std::string message;
};

/// What a call or an installation gave.
struct Outcome {
  Response response;
  std::shared_ptr<const Artifact> artifact{};
  std::string method{};
};

/// All that a script remembers from one statement to the next, apart from its session.
struct ScriptMemory {
  /// What paths are relative to.
  std::filesystem::path folder;
  Principal caller;
  Variables variables;
  HttpMocks mocks{};
  /// The outcome of the last call or installation.
  std::optional<Outcome> last{};
  /// Whether only `expect` and `let` have run since then.
  bool follows_call = false;
  std::optional<Failure> unexpected_reject{};
};

class Runner {
 public:
  /// Paths are relative to `folder`. With a hook, replies are not printed.
  Runner(const Script& script, std::filesystem::path folder, const Options& options, Session& session,
         BenchHook on_bench = {});
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Throws Failure, Cancelled, or Error with the file, line and column. The runner stays usable after each.
  void run(const Statement& statement);
  /// A reject is a failure only if no `expect reject` follows. Call this once it is clear that none does: it throws
  /// Failure if the last call was rejected.
  void check_last_reject();

  [[nodiscard]] const Variables& variables() const { return memory.variables; }
  /// How many statements took effect, not counting `repeat` itself.
  [[nodiscard]] std::uint64_t statements_run() const { return statements_run_; }

  // stepwise.cpp: for a caller that runs the messages itself, between the beginning of a statement and its end. Each
  // throws as `run` does.

  /// How often a `repeat` runs its body. An earlier reject is not checked here, since the body may expect it.
  std::uint64_t count_of(const Statement& statement);
  /// Gives the nanoseconds of an `advance`, which then counts as run.
  std::uint64_t begin_advance(const Statement& statement);
  /// Submits an update, and gives it for `end_call`. A query runs to its end at once, and gives nothing.
  std::optional<StartedCall> begin_call(const Statement& statement);
  void end_call(const Statement& statement, const StartedCall& call);
  /// Null if an `await` names no call.
  const StartedCall* awaited_by(const Statement& statement);
  /// Runs the action, and puts the file, line and column before any Error that it throws.
  void with_place(const Statement& statement, const std::function<void()>& action);

  ScriptMemory memory;
  /// Whether it prints no reply, and takes `profile` for `call`.
  bool is_silent = false;
  /// Whether a statement that throws Error or Cancelled is rolled back, for a subnet that will be used again.
  bool rolls_back = false;

 private:
  struct Target {
    Principal id;
    /// Null if the types come from the text.
    std::shared_ptr<const Artifact> artifact{};
  };

  // runner.cpp: the order of statements, and those that only look at replies.
  void repeat(const Statement& statement);
  void run_one(const Statement& statement);
  void remember(const Statement& statement, std::optional<Outcome> outcome);
  [[nodiscard]] std::string placed(std::size_t offset, std::string_view cause) const;
  [[noreturn]] void fail(const Statement& statement, std::string_view cause) const;
  [[nodiscard]] candid::Values last_reply(const Statement& statement) const;
  void expect(const Statement& statement);
  void expect_reject(const Statement& statement);
  void expect_anything() const;
  void expect_no_trap(const Statement& statement);
  void let(const Statement& statement);

  // words.cpp: what a statement's words and value mean. An error after each points at the word.
  std::string text_of(const Word& word);
  void with_value(const Word& value, const std::function<void(const Expansion&)>& use);
  [[nodiscard]] OnWarning warnings_in(const Expansion& value) const;
  [[nodiscard]] std::optional<Principal> principal_variable(const Word& word) const;
  Target target(const Word& word);
  std::string canister_name(const Word& word);
  Principal caller(const Word& word);

  // actions.cpp: the statements that act on the subnet.
  std::optional<Outcome> act(const Statement& statement);
  Principal create(const std::string& name, const std::optional<Principal>& id);
  Principal find_or_create(const Word& word);
  Outcome install(const Statement& statement, InstallMode mode);
  Call call_in(const Statement& statement, const Target& callee);
  Outcome call(const Statement& statement);
  void begin_profiled_call();
  [[nodiscard]] json::Value profiled_call_json() const;
  void start(const Statement& statement);
  Outcome await(const Statement& statement);
  void print(const Outcome& outcome, const json::Value& more_json) const;
  void set_variable(const std::vector<Word>& words);
  void add_mock(const std::vector<Word>& words);
  void change_folder(const Word& word);

  const Script& script_;
  const Options& options_;
  Session& session_;
  BenchHook on_bench_;

  std::uint64_t statements_run_ = 0;
  /// The offset in the script that an error points at: that of the statement, or of the word that was read last.
  std::size_t error_offset_ = 0;
};

}  // namespace tally::cli
