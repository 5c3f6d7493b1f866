#include "runtime/execution/driver.hpp"

namespace tally::runtime {

Executor& Driver::run(const Job& job, const Launch& launch) {
  bool has_ended = executor_.start(job, launch);
  while (!has_ended) has_ended = executor_.resume();
  return executor_;
}

u64 Driver::finish(RootTotals& root) {
  Report report = executor_.finish();
  announce(report, root);
  return report.instructions;
}

void Driver::announce(Report& report, RootTotals& root) {
  const u64 id = ++subnet_.counters().executions;
  root.instructions += report.instructions;
  // Only this thread writes them, so they need no locked instruction.
  constexpr std::memory_order kRelaxed = std::memory_order_relaxed;
  messages_.store(messages_.load(kRelaxed) + 1, kRelaxed);
  instructions_.store(instructions_.load(kRelaxed) + report.instructions, kRelaxed);
  if (!report.record) return;
  MessageRecord& record = *report.record;
  record.id = id;
  const Hooks& hooks = world_.hooks;
  for (std::size_t i = 0; hooks.on_print && i < record.prints.size(); ++i)
    hooks.on_print(record.canister, record.prints[i]);
  if (hooks.on_message) hooks.on_message(record);
  if (hooks.on_trap && record.trap) hooks.on_trap(record);
}

}  // namespace tally::runtime
