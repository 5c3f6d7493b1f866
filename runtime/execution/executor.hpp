// Runs executions against a subnet's host and hooks, a slice at a time.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/execution/canister_host.hpp"
#include "runtime/execution/run.hpp"

namespace tally::runtime {

/// What all of a subnet's workers share. While they run, only `cancelled` changes.
struct World {
  SubnetOptions options;
  Hooks hooks{};
  u64 time = 0;
  std::atomic<bool> cancelled = false;
  std::mutex slice_hook_mutex{};
};

/// An execution that has ended, for the driving thread to number and announce.
struct Report {
  u64 instructions = 0;
  /// Null unless a hook wants it.
  std::unique_ptr<MessageRecord> record{};
};

class Executor {
 public:
  explicit Executor(World& world) : world_(world) {}

  struct Job {
    Canister* canister;
    ExecutionState* machine;
    CallContext* call;
    u64 call_context;
    const Answer* input;
    Cycles refund = 0;
    bool is_runaway = false;
  };

  /// These two give whether the execution has ended.
  bool start(const Job& job, Launch launch);
  bool resume();
  void run_to_end(const Job& job, const Launch& launch) {
    for (bool ended = start(job, launch); !ended;) ended = resume();
  }
  /// Of the execution that has ended. It also writes the canister's log.
  Report report();

  Run run;
  CanisterHost host;

 private:
  [[nodiscard]] Progress progress() const;
  bool end_of_slice(bool ended);

  World& world_;
  Job job_{};
  std::unique_ptr<Host> chosen_host_;
};

}  // namespace tally::runtime
