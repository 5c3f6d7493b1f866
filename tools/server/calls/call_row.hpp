// One call as the network's page shows it, with all the executions that it caused.
#pragma once

#include "tally/subnet.hpp"
#include "tools/server/profile/canister_names.hpp"

namespace tally::server {

/// Calls are numbered from 1 as they arrive. Zero stands for one that nobody watches.
using CallNumber = std::uint64_t;

/// A task is a timer, a heartbeat or whatever else no known call of a user began.
enum class CallKind : std::uint8_t { update, query, task };

/// A call is `waiting` until the instance takes it, and a `refused` one never got into a queue. One that `ran` has no
/// response to show.
enum class Outcome : std::uint8_t { waiting, running, replied, rejected, trapped, refused, ran };

/// The page folds the last two away. Helpers are the calls to `icp`'s own canisters and to the management canister,
/// unless they run the user's code.
enum class CallGroup : std::uint8_t { calls, timers, helpers };

struct CalledMethod {
  Principal canister;
  std::string canister_name;
  std::string method;
};

/// What a row shows while it is closed.
struct CallSummary {
  CallNumber number = 0;
  /// Of the log, when the row last changed.
  std::uint64_t version = 0;
  /// By the wall's clock, in milliseconds since 1970.
  std::uint64_t time = 0;
  CallKind kind = CallKind::update;
  CallGroup group = CallGroup::calls;
  Outcome outcome = Outcome::waiting;
  Principal caller{};
  /// The one that was called, and then the others that ran. A management call is also listed under its subject.
  std::vector<CalledMethod> methods{};
  std::uint64_t executions = 0;
  std::uint64_t traps = 0;
  std::uint64_t instructions = 0;
  Cycles cycles = 0;
  /// The start of why it failed.
  std::string cause{};
  /// Whether it has the replay of every execution.
  bool has_profile = true;
  /// Whether its call began before it: before a restart, or under a row that has gone.
  bool is_partial = false;
  /// Whether a helper only asks if the canister has a method, so that a failure is no news.
  bool is_probe = false;

  [[nodiscard]] bool is_open() const { return outcome == Outcome::waiting || outcome == Outcome::running; }
  [[nodiscard]] bool has_failed() const {
    return !is_probe && (traps != 0 || outcome == Outcome::rejected || outcome == Outcome::refused);
  }
};

/// An argument or a reply. A large one loses its bytes when its row is lightened.
struct KeptPayload {
  std::size_t size = 0;
  std::optional<Bytes> bytes{};
};

/// However much a call prints, traps or sends, its row stays within limits, and says what it has left out.
struct CallRow : CallSummary {
  CallRow(CallKind call_kind, const Principal& sender, const Principal& canister, std::string_view method);
  CallRow(CallKind call_kind, const Call& call);

  void list_method(const Principal& canister, std::string_view name, std::string_view method);
  void add(const MessageRecord& record, const CanisterName& canister);
  /// The part of an installation's fee that its hooks' records do not have.
  void add_installation(Cycles fee, const CanisterName& canister);
  void answer(const Response& response);
  /// For one that has no response to show.
  void end();
  void refuse(std::optional<ErrorCode> code, std::string_view message);
  /// Drops the replays, and whatever else may be large.
  void lighten();

  /// Empty unless the call was seen to arrive.
  std::optional<KeptPayload> argument;
  std::optional<KeptPayload> reply;
  /// A request that failed a check before it reached a subnet has a message and no code.
  std::optional<ErrorCode> error_code;
  std::string error_message;
  /// The callee's `candid:service` at the time; null if it had none.
  std::shared_ptr<const std::string> interface;
  /// The first executions, and the first traps. A trap's `backtrace` is replaced by its text, as one item.
  std::vector<MessageRecord> records;
  /// What is left of the row's room for prints.
  std::size_t room_for_prints = 32 << 10;
};

}  // namespace tally::server
