// Carries out a script's statements on a session.
#pragma once

#include "tools/cli/script/expansion.hpp"
#include "tools/cli/script/mocks.hpp"
#include "tools/cli/search/deadline.hpp"
#include "tools/cli/session/session.hpp"

namespace tally::cli {

/// Given a benchmark's name, the offset of its statement, and the means to make its call.
using BenchHook =
    std::function<void(const std::string& name, std::size_t offset, const std::function<Response()>& call)>;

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

/// A statement that sends or waits for messages, between its beginning and its end.
struct PendingStatement {
  Operation operation;
  std::shared_ptr<const Artifact> artifact{};
  std::string method{};
  /// Of a `start` or an `await`.
  std::string label{};
  bool is_profiled = false;
};

/// A place in a script: the script itself, and the repeats that are open there.
struct Block {
  std::span<const Statement> statements;
  std::size_t next = 0;
  std::uint64_t rounds_left = 0;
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

  // The parts of `run`, for a caller that runs the messages itself. Each throws as `run` does.

  /// Enters and leaves repeats until it is at another statement. It gives null at the end.
  const Statement* current(std::vector<Block>& blocks);
  /// Reads the statement, and changes nothing in the subnet. It is empty for one that has no operation.
  std::optional<PendingStatement> prepare(const Statement& statement);
  /// The operation must be done.
  void conclude(const Statement& statement, PendingStatement& pending);
  /// Runs the action, and puts the file, line and column before any Error that it throws.
  void with_place(const Statement& statement, const std::function<void()>& action);

  ScriptMemory memory;
  /// Whether it prints no reply, and takes `profile` for `call`.
  bool is_silent = false;
  /// Whether a statement that throws Error or Cancelled is rolled back, for a subnet that will be used again.
  bool rolls_back = false;
  /// Once it has passed, the script throws Cancelled.
  Deadline deadline;

 private:
  struct Target {
    Principal id;
    /// Null if the types come from the text.
    std::shared_ptr<const Artifact> artifact{};
  };

  // runner.cpp: the order of statements, and those that only look at replies.
  void throw_if_stopped() const;
  void run_one(const Statement& statement);
  void remember(const Statement& statement, std::optional<Outcome> outcome);
  [[nodiscard]] std::string placed(std::size_t offset, std::string_view cause) const;
  [[noreturn]] void fail(const Statement& statement, std::string_view cause) const;
  [[nodiscard]] candid::Values last_reply(const Statement& statement) const;
  const candid::Value& part_of_reply(const Statement& statement, const candid::Values& reply, const Word& path);
  void expect(const Statement& statement);
  void expect_reject(const Statement& statement);
  void expect_anything() const;
  void expect_no_trap(const Statement& statement);
  void let(const Statement& statement);

  // words.cpp: what a statement's words and value mean. An error after each points at the word.
  std::string text_of(const Word& word);
  void with_value(const Word& value, const std::function<void(const Expansion&)>& use);
  Bytes argument_of(const Statement& statement, const std::function<Bytes(const Expansion&)>& encode);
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
  bool prepare_profile(const Statement& statement);
  void measure(const Statement& statement, const std::function<Response()>& call);
  std::optional<PendingStatement> operation_of(const Statement& statement);
  PendingStatement call_in(const Statement& statement);
  PendingStatement fund(const std::vector<Word>& words);
  PendingStatement await(const Statement& statement);
  void finish(const Statement& statement, PendingStatement& pending);
  std::optional<Outcome> outcome_of(const Statement& statement, PendingStatement& pending);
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
