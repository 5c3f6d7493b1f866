// One replicated message's passage through its canister. It touches no other canister, so any worker may do it.
#pragma once

#include <variant>

#include "runtime/execution/executor.hpp"

namespace tally::runtime {

/// A message on its way to its canister, with room for what delivering it produces.
struct Parcel {
  /// The scheduler owns the message. Moving it here would make a small message measurably slower.
  Message* message = nullptr;
  Canister* canister = nullptr;
  /// The id for the call context that the message may open.
  u64 call_context = 0;
  /// The number in the batch, counting from 1, of the next parcel for the same canister; 0 if this is the last.
  std::size_t next = 0;

  /// Whether it was left as it came, because the canister's low-memory hook must run first.
  bool is_deferred = false;
  std::vector<Message> sent{};
  /// One for each execution: none if the message was turned away, and two if a callback's cleanup ran.
  std::vector<Report> reports{};
};

/// Does all that surrounds a message's execution: it prepays, opens or finds the call context, and afterwards pays,
/// sends the calls and the answer, and closes the call context. It serves one parcel after another.
class Delivery {
 public:
  Delivery(World& world, const SubnetState& subnet) : world_(world), subnet_(subnet), executor_(world, subnet) {}

  /// `start` and `resume` give true once the delivery is over, and false if its execution has paused. So does each
  /// private function that gives a bool.
  bool start(Parcel& parcel);
  bool resume() { return executor_.resume() && conclude(); }

 private:
  bool start_request();
  bool start_task();
  bool start_response();
  /// How many cycles the canister lacks to prepay so many instructions.
  [[nodiscard]] Cycles missing_for(u64 instructions) const;
  void prepay(u64 instructions);
  void settle(u64 instructions);
  /// Prepays the request and says how to run it, or else gives the answer that turns it away.
  std::variant<Launch, Payload> admit_request();
  bool open(Launch launch);
  bool execute(const Launch& launch) { return executor_.start(job_, launch) && conclude(); }
  bool conclude();
  void send(PerformedCall& performed);
  void answer(Payload answer);
  [[nodiscard]] Payload missing_answer() const;
  void close();
  void report_fees();

  World& world_;
  const SubnetState& subnet_;
  Executor executor_;
  Parcel* parcel_ = nullptr;
  Job job_{};
  /// A new call context lives here, and moves to the canister only if it outlasts its first execution.
  CallContext fresh_;
  /// What was prepaid for the execution and its cleanup together.
  Purse prepaid_;
  u64 prepaid_instructions_ = 0;
  /// What the canister had paid for executions and calls when the message came.
  Cycles fees_before_ = 0;
  std::optional<Callback> cleanup_;
  /// While a cleanup runs, the instructions of the callback that trapped.
  u64 trapped_instructions_ = 0;
  /// Why the message's execution trapped, with why its cleanup did if that trapped too.
  std::optional<Reject> failure_;
};

Reject composite_query_is_replicated();

/// The method that a call names, or why the canister cannot run it that way.
const Program::Export* find_method(const Canister& canister, std::string_view method, bool replicated,
                                   std::optional<Reject>& refusal);

}  // namespace tally::runtime
