// Runs a subnet one message at a time, in whatever order its user chooses among those that the specification allows.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tally/subnet.hpp"

namespace tally::runtime {

using Fingerprint = std::array<std::uint64_t, 2>;
Fingerprint fingerprint_of(std::string_view text);

/// One thing that may happen next. It is good until the subnet changes.
struct Step {
  enum class Kind : std::uint8_t {
    /// A queued call, response or task runs.
    deliver,
    timer,
    /// The network rejects a canister's call that it has not delivered, with SYS_TRANSIENT.
    reject,
    /// A canister stops waiting for a call that has a deadline, and gets SYS_UNKNOWN. The call itself goes on.
    expire,
  };

  Kind kind;
  /// The message's receiver, or the canister that has the timer or the deadline.
  Principal canister;
  /// A place in the queue, or the canister's number for its call.
  std::uint64_t number = 0;

  [[nodiscard]] bool is_fault() const { return kind == Kind::reject || kind == Kind::expire; }
};

/// A step in words that a reader knows.
struct StepDetails {
  enum class Message : std::uint8_t { call, task, reply, reject };

  Message message = Message::call;
  /// The method of the call or task; for a response, that of the call context that awaits it.
  std::string method{};
  /// The canister that made the call, or that the response is from.
  std::optional<Principal> peer{};
  /// The user's call that led to it.
  std::optional<Ticket> cause{};
  /// Whether the caller has stopped waiting for the call.
  bool is_unawaited = false;
};

/// Who is dealing with whom at one moment.
struct Traffic {
  /// Callers and their callees.
  std::vector<std::pair<Principal, Principal>> calls;
  /// Whether the management canister is at work on something that may concern any canister.
  bool reaches_all = false;
};

class Stepper {
 public:
  explicit Stepper(Subnet& subnet) : subnet_(subnet) {}

  /// All that may happen next: deliveries, oldest first, then due timers, then faults.
  [[nodiscard]] std::vector<Step> steps() const;
  void take(const Step& step);
  [[nodiscard]] StepDetails describe(const Step& step) const;

  /// Runs a user's call ahead of all that is queued. Its method must be one that the management canister answers at
  /// once.
  Response manage(Call call);

  /// The parts of Subnet::advance. In place of `run_tasks`, steps may run the queued heartbeats, and so many rounds of
  /// timers.
  void move_clock(std::uint64_t nanoseconds);
  void run_tasks();
  void queue_heartbeats();
  void collect_rent();
  static std::uint32_t timer_rounds_per_advance();

  [[nodiscard]] bool is_answered(Ticket ticket) const;
  [[nodiscard]] bool has_due_timer() const;
  /// The receiver of a queued message that no user's call has led to, if there is one.
  [[nodiscard]] std::optional<Principal> receiver_of_system_work() const;
  /// Whether a user's call might be refused now and admitted later, or the reverse.
  [[nodiscard]] bool may_admission_change() const;
  [[nodiscard]] Traffic traffic() const;

  /// A hash of `more`, and of all in the subnet that can affect a result. How things are numbered and queued does not
  /// count.
  [[nodiscard]] Fingerprint fingerprint(std::string_view more) const;

 private:
  [[nodiscard]] Replica& replica() const { return *subnet_.replica_; }

  Subnet& subnet_;
};

}  // namespace tally::runtime
