// One replicated message's passage through its canister. It touches no other canister, so any worker may do it.
#pragma once

#include "runtime/execution/executor.hpp"

namespace tally::runtime {

struct Parcel {
  /// The scheduler owns it. Moving it here would show in a small message's time.
  Message* message = nullptr;
  Canister* canister = nullptr;
  /// For the call context that it may open.
  u64 call_context = 0;
  /// The next parcel for the same canister, plus one.
  std::size_t next = 0;

  /// Whether it was left as it came, because the canister's low-memory hook must run first.
  bool is_deferred = false;
  std::vector<Message> sent{};
  /// A callback and its cleanup make two.
  std::vector<Report> reports{};
};

class Delivery {
 public:
  Delivery(World& world, const SubnetState& subnet) : world_(world), subnet_(subnet), executor_(world, subnet) {}

  /// These two give whether it is over, rather than paused.
  bool start(Parcel& parcel);
  bool resume() { return executor_.resume() && conclude(); }

 private:
  bool start_request();
  bool start_task();
  bool start_response();
  /// Gives the cycles that are missing, and then takes none.
  Cycles prepay(u64 instructions);
  void settle(u64 instructions);
  /// Answers the request without running it.
  bool turn_away(Payload answer);
  bool open(Launch launch);
  bool execute(const Launch& launch) { return executor_.start(job_, launch) && conclude(); }
  bool conclude();
  void send(PerformedCall& performed);
  void answer(Payload answer);
  [[nodiscard]] Payload missing_answer() const;
  void close();

  World& world_;
  const SubnetState& subnet_;
  Executor executor_;
  Parcel* parcel_ = nullptr;
  Job job_{};
  /// A new call context lives here, and moves to the canister only if it outlasts its first execution.
  CallContext fresh_;
  /// For the execution and its cleanup.
  Purse prepaid_;
  u64 prepaid_instructions_ = 0;
  std::optional<Callback> cleanup_;
  /// Of a callback whose cleanup is running.
  u64 trapped_instructions_ = 0;
  std::optional<Reject> failure_;
};

Reject composite_query_is_replicated();

/// The method that a call names, or why the canister cannot run it that way.
const Program::Export* find_method(const Canister& canister, std::string_view method, bool replicated,
                                   std::optional<Reject>& refusal);

}  // namespace tally::runtime
