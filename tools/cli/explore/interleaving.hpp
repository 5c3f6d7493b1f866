// A script and its subnet side by side, where somebody else chooses which moves next.
//
// The script is a client of the network. A statement that looks at the subnet or changes it may come before or after
// any message that is in flight. So at each point the choices are that statement, unless it waits for something, and
// the subnet's steps. Whatever cannot be affected by a message runs at once. docs/explore.md gives the rules.
#pragma once

#include "runtime/search/stepper.hpp"
#include "tools/cli/script/runner.hpp"

namespace tally::cli {

class Interleaving {
 public:
  /// A step of the subnet, or else the script's next statement.
  using Choice = std::optional<runtime::Step>;

  /// Hears of a statement as it begins, and as it gives a reply.
  struct Listener {
    std::function<void(const Statement&)> on_statement;
    std::function<void(const Outcome&)> on_reply;
  };

  Interleaving(std::span<const Statement> statements, Runner& runner, Session& session);

  // These two run up to the next point that has choices, or to the end. They throw as Runner::run does.

  void begin();
  void take(std::size_t choice);

  /// Empty at the end. The script's statement comes first and the faults last, and the first is never a fault.
  [[nodiscard]] const std::vector<Choice>& choices() const { return place_.choices; }
  /// If the script waits: a canister that has a step to take before it can go on.
  [[nodiscard]] const std::optional<Principal>& awaited() const { return place_.awaited; }
  /// How many choices have been taken.
  [[nodiscard]] std::uint64_t position() const { return place_.position; }
  [[nodiscard]] const runtime::Stepper& stepper() const { return stepper_; }
  /// Two points with the same fingerprint have the same futures.
  [[nodiscard]] runtime::Fingerprint fingerprint() const;

  struct Saved;
  [[nodiscard]] Saved save() const;
  void restore(const Saved& saved);

  Listener listener;

 private:
  struct Place {
    std::vector<Block> blocks;
    /// Set while the statement in hand has an operation that is not done.
    std::optional<PendingStatement> pending{};
    /// How often each canister's timer has run since the script last moved.
    std::map<Principal, std::uint32_t> timer_runs{};
    /// Covers the replies that `let` has read, and so all the kept values.
    runtime::Fingerprint kept{};
    std::uint64_t position = 0;
    std::vector<Choice> choices{};
    std::optional<Principal> awaited{};
  };

  void run_to_choice();
  std::optional<Principal> awaited_by(const Operation& operation, std::span<const runtime::Step> steps);
  [[nodiscard]] std::optional<Principal> owed_timer(std::span<const runtime::Step> steps, std::uint32_t runs) const;
  [[nodiscard]] bool races_with_messages(const Statement& statement) const;
  void move_script(const Statement& statement);
  void end_statement(const Statement& statement);
  [[nodiscard]] std::string last_answer() const;

  Runner& runner_;
  Session& session_;
  runtime::Stepper stepper_;
  Place place_;
};

struct Interleaving::Saved {
  Session::Savepoint session;
  ScriptMemory memory;
  Place place;
};

}  // namespace tally::cli
