// The one path by which a subnet starts and finishes an execution: an update, callback, task, query, inspection,
// transform or step of an installation.
//
// From the outside in: a Delivery, a query or an installation decides what to run. It gives the Executor a Job, which
// says where, and a Launch, which says what. The Executor adds the subnet's host and hooks, and starts a Run. That
// knows no subnet, and drives the engine's vm::Execution.
#pragma once

#include "runtime/execution/canister_host.hpp"
#include "runtime/execution/run.hpp"
#include "runtime/execution/world.hpp"
#include "runtime/state/subnet_state.hpp"

namespace tally::runtime {

/// An execution that has ended, for the driving thread to number and announce.
struct Report {
  u64 instructions = 0;
  u64 page_instructions = 0;
  /// Null unless a hook wants the record, which takes time to make.
  std::unique_ptr<MessageRecord> record{};
};

/// Where an execution runs, and on what. All that it points to must outlast the execution.
struct Job {
  Canister* canister;
  /// The canister's own state, or the one that an installation is preparing.
  ExecutionState* state;
  CallContext* context;
  const Payload* input;
  Cycles refund = 0;
  bool is_runaway = false;
};

class Executor {
 public:
  Executor(World& world, const SubnetState& subnet) : world_(world), subnet_(subnet) {}

  /// `start` and `resume` run one slice, and give whether the execution has ended.
  bool start(const Job& job, Launch launch);
  bool resume();
  /// Keeps or undoes what the execution did to its canister, and writes the log. Its answer and its calls are then the
  /// caller's to send. With `undo`, the changes to the memories can be taken back later.
  Report finish(std::optional<ExecutionState::Patch>* undo = nullptr);

  // What came of the execution that has ended.

  [[nodiscard]] const std::optional<Reject>& failure() const { return run_.failure(); }
  [[nodiscard]] Effects& effects() { return host_.effects(); }

 private:
  [[nodiscard]] Progress progress() const;
  void keep_replay(const Launch& launch);
  bool end_of_slice(bool ended);
  void write_log();
  std::unique_ptr<MessageRecord> make_record();

  World& world_;
  const SubnetState& subnet_;
  Job job_{};
  Run run_;
  CanisterHost host_{world_.options.ranges};
  std::unique_ptr<Host> chosen_host_;
  std::shared_ptr<const Replay> replay_;
};

}  // namespace tally::runtime
