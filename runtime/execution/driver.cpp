#include "runtime/execution/driver.hpp"

#include "abi/ic0/guest.hpp"

namespace tally::runtime {
namespace {

bool trap_repeats_print(const MessageRecord& record) {
  if (!record.trap || record.prints.empty()) return false;
  return abi::trap_text({record.trap->error, record.trap->message}) == record.prints.back();
}

}  // namespace

Executor& Driver::run(const Job& job, const Launch& launch) {
  bool has_ended = executor_.start(job, launch);
  while (!has_ended) has_ended = executor_.resume();
  return executor_;
}

u64 Driver::finish(u64 ticket) {
  Report report = executor_.finish();
  announce(report, ticket);
  return report.instructions;
}

void Driver::announce(Report& report, u64 ticket) {
  ++subnet_.counters().executions;
  subnet_.calls().add_instructions(ticket, report.instructions);
  // Only this thread writes them, so they need no locked instruction.
  constexpr std::memory_order kRelaxed = std::memory_order_relaxed;
  messages_.store(messages_.load(kRelaxed) + 1, kRelaxed);
  instructions_.store(instructions_.load(kRelaxed) + report.instructions, kRelaxed);
  page_instructions_.store(page_instructions_.load(kRelaxed) + report.page_instructions, kRelaxed);
  if (!report.record) return;
  MessageRecord& record = *report.record;
  record.id = subnet_.counters().executions;
  if (options().code.costs == Costs::unit) record.cycles = 0;
  const Hooks& hooks = world_.hooks;
  const std::size_t prints = record.prints.size() - (hooks.skips_print_of_trap && trap_repeats_print(record) ? 1 : 0);
  for (std::size_t i = 0; hooks.on_print && i < prints; ++i) hooks.on_print(record.canister, record.prints[i]);
  if (hooks.on_message) hooks.on_message(record);
  if (hooks.on_trap && record.trap) hooks.on_trap(record);
}

}  // namespace tally::runtime
