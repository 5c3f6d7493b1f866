// What the thread that drives a subnet does alone: it runs the executions that cannot be left to workers, and announces
// all of them in one order.
#pragma once

#include "runtime/execution/executor.hpp"

namespace tally::runtime {

class Driver {
 public:
  Driver(World& world, SubnetState& subnet) : world_(world), subnet_(subnet), executor_(world, subnet) {}

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] const SubnetOptions& options() const { return world_.options; }
  [[nodiscard]] SubnetState& subnet() const { return subnet_; }

  /// Runs an execution to its end, and gives the executor, which has its failure or its effects. The caller must then
  /// call `finish`, here or on the executor.
  Executor& run(const Job& job, const Launch& launch);
  /// Finishes and announces the execution that `run` has run, and gives its instructions.
  u64 finish(u64 ticket);
  /// Numbers an execution, counts it for the call that has the ticket, and tells the hooks.
  void announce(Report& report, u64 ticket);

  /// Safe on any thread.
  [[nodiscard]] Subnet::Totals totals() const { return {messages_, instructions_, page_instructions_}; }

 private:
  World& world_;
  SubnetState& subnet_;
  Executor executor_;
  std::atomic<u64> messages_ = 0;
  std::atomic<u64> instructions_ = 0;
  std::atomic<u64> page_instructions_ = 0;
};

}  // namespace tally::runtime
