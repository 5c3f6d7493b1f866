// What a statement does to the subnet, as parts with the messages that must run between them.
//
// `run`, `fuzz` and `explore` all go through these parts. The first two run the messages oldest first, with `finish`.
// `explore` chooses them one by one, and calls `proceed` when it sees that the wait is over.
#pragma once

#include "tally/subnet.hpp"

namespace tally::cli {

class Operation {
 public:
  /// What must have run before the next part.
  enum class Wait : std::uint8_t {
    nothing,
    /// On a network, a round passes between two commands. So the due timers come first, with all that is queued.
    earlier_work,
    /// Enough for the call to be answered.
    answer,
    all_messages,
    /// The heartbeats, and the timers for as long as any is due.
    tasks,
  };

  /// A query, unless the method is none or `as_update` is set.
  static Operation call(Call call, bool as_update = false) {
    return {as_update ? Part::submit : Part::ask, std::move(call)};
  }
  /// One that waits for no earlier work.
  static Operation query(Call call) { return {Part::query, std::move(call)}; }
  static Operation start(Call call) { return {Part::start, std::move(call)}; }
  static Operation await(Ticket ticket, const Principal& callee) { return {Part::collect, {callee, {}}, ticket}; }
  static Operation advance(std::uint64_t nanoseconds) { return {Part::move_clock, {}, {}, nanoseconds}; }

  [[nodiscard]] bool is_done() const { return next_ == Part::none; }
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  [[nodiscard]] Wait wait() const;
  /// Carries out the next part. Throws Error if the subnet's ingress queue is full.
  void proceed(Subnet& subnet);

  /// Runs the earlier work, if that is what it waits for, so that none of that counts in the operation itself. Before a
  /// query it runs nothing while a message is queued.
  void catch_up(Subnet& subnet);
  void finish(Subnet& subnet);

  [[nodiscard]] const Principal& callee() const { return call_.canister; }
  /// Set once an update has been submitted.
  [[nodiscard]] const std::optional<Ticket>& ticket() const { return ticket_; }
  /// Of a call or an `await` that is done. It is empty if the awaited call is stuck, with no message left to run.
  std::optional<Response> response;

 private:
  enum class Part : std::uint8_t {
    ask,
    query,
    submit,
    end_call,
    start,
    collect,
    move_clock,
    collect_rent,
    end_advance,
    none
  };

  Operation(Part first, Call call, std::optional<Ticket> ticket = {}, std::uint64_t nanoseconds = 0)
      : next_(first), call_(std::move(call)), ticket_(ticket), nanoseconds_(nanoseconds) {}

  void submit(Subnet& subnet);

  Part next_;
  bool has_begun_ = false;
  bool has_caught_up_ = false;
  Call call_;
  std::optional<Ticket> ticket_;
  std::uint64_t nanoseconds_;
};

}  // namespace tally::cli
