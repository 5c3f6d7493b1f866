// An instance's calls, for the network's page. It has a lock of its own and needs no turn, so a call is seen from the
// moment that it arrives, and can be read while another runs.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "tools/server/calls/shelves.hpp"

namespace tally::server {

/// An execution that has been running for a while.
struct LongExecution {
  Principal canister;
  Entry entry;
  std::string method;
  std::uint64_t instructions;
};

struct CallChanges {
  std::uint64_t version = 0;
  /// The rows that have changed, and the first and last number of each run of those that are kept. Both are empty if
  /// the version is the same.
  std::vector<CallSummary> changed{};
  std::vector<std::pair<CallNumber, CallNumber>> kept{};
  std::optional<LongExecution> running{};
};

/// It does nothing until it is turned on.
class CallLog {
 public:
  CallLog(const Subnet& subnet, bool is_network) : subnet_(subnet), is_network_(is_network) {}
  void turn_on() { is_on_ = true; }

  // Any thread may use these.

  /// Gives the call a row, and passes its number to `serve`. Whatever that throws is the row's refusal. If it returns
  /// without having had the call taken, as for one that is sent again, the row goes.
  template <typename Serve>
  auto watch(const Call& call, CallKind kind, const Serve& serve) {
    const Arrival arrival{*this, arrive(call, kind)};
    try {
      return serve(arrival.number);
    } catch (const std::exception& error) {
      fail(arrival.number, error.what());
      throw;
    }
  }
  [[nodiscard]] CallChanges changes_since(std::uint64_t version) const;
  [[nodiscard]] std::optional<CallRow> find(CallNumber number) const;
  /// It differs from that of any earlier log on the same port.
  [[nodiscard]] std::uint64_t identity() const { return identity_; }
  void note_progress(const Progress& progress);

  // Only an operation may use these.

  /// While one lives, the executions that have no ticket are that call's: its inspection, or all of a query.
  class Taken {
   public:
    Taken(CallLog& log, CallNumber number, const std::optional<Principal>& subject);
    Taken(const Taken&) = delete;
    Taken& operator=(const Taken&) = delete;
    ~Taken() { log_.taken_ = 0; }

   private:
    CallLog& log_;
  };

  void accept(CallNumber number, Ticket ticket, const RequestId& request);
  void refuse(CallNumber number, const Reject& refusal);
  void answer(CallNumber number, const Response& response);
  void add(const MessageRecord& record, const CanisterName& canister);
  void add(const InstallationRecord& installation);
  /// Ends the rows whose responses have come, or whose tasks can no longer get any.
  void after_round();

 private:
  struct Arrival {
    ~Arrival() { log.forget_if_waiting(number); }
    CallLog& log;
    CallNumber number;
  };
  /// A call context that the system began, or that follows from one, and how many responses it awaits.
  struct TaskContext {
    CallNumber number = 0;
    std::uint64_t awaited = 0;
  };

  CallNumber arrive(const Call& call, CallKind kind);
  void fail(CallNumber number, std::string_view cause);
  void forget_if_waiting(CallNumber number);
  void change(CallNumber number, const std::function<void(CallRow&)>& edit);

  // These need the lock.

  CallNumber row_for(const MessageRecord& record);
  /// Gives whether the task of that row still awaits a response.
  bool follow_task(const MessageRecord& record, CallNumber number);
  void collect_responses();
  void end_lost_tasks();
  void forget(const CallRow& row);
  std::shared_ptr<const std::string> interface_of(const Module& module);

  const Subnet& subnet_;
  const bool is_network_;
  const std::uint64_t identity_ = std::chrono::system_clock::now().time_since_epoch().count();
  std::atomic<bool> is_on_ = false;
  CallNumber taken_ = 0;

  mutable std::mutex mutex_;
  Shelves shelves_{[this](const CallRow& row) { forget(row); }};
  std::unordered_map<std::uint64_t, CallNumber> by_ticket_;
  std::unordered_map<CallNumber, std::uint64_t> tickets_;
  std::map<CallNumber, RequestId> unanswered_;
  std::unordered_map<std::uint64_t, TaskContext> task_contexts_;
  /// How many responses each task awaits, in all its call contexts.
  std::map<CallNumber, std::uint64_t> open_tasks_;
  /// What the hooks of the running installation have paid.
  Cycles hooks_cycles_ = 0;
  /// The row of the latest execution.
  CallNumber latest_ = 0;
  std::optional<LongExecution> running_;
  /// By the module's hash. A row has these and not the module, whose code is large.
  std::map<std::array<std::uint8_t, 32>, std::weak_ptr<const std::string>> interfaces_;
};

}  // namespace tally::server
