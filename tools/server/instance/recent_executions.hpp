// The latest executions of an instance, for tests that ask what a call has cost.
#pragma once

#include <deque>

#include "tally/record.hpp"

namespace tally::server {

struct Execution {
  Principal canister;
  Principal caller;
  Entry entry;
  std::string method;
  std::uint64_t call_context;
  std::uint64_t parent_call_context;
  /// As in a MessageRecord.
  std::uint64_t instructions;
  std::uint64_t page_instructions;
  /// The two counters as they stood at its end.
  std::uint64_t counter_0;
  std::uint64_t counter_1;
  Cycles cycles;
  /// Empty unless it trapped.
  std::string trap;
};

class RecentExecutions {
 public:
  static constexpr std::size_t kKept = 10'000;

  struct Totals {
    std::uint64_t executions = 0;
    std::uint64_t instructions = 0;
    std::uint64_t page_instructions = 0;
  };

  void add(const MessageRecord& record) {
    constexpr std::size_t kTextBytes = 300;
    if (latest_.size() == kKept) latest_.pop_back();
    latest_.push_front({record.canister, record.caller, record.entry, record.method.substr(0, kTextBytes),
                        record.call_context, record.parent_call_context, record.instructions, record.page_instructions,
                        record.counter_0(), record.counter_1(), record.cycles,
                        record.trap ? record.trap->message.substr(0, kTextBytes) : ""});
    ++totals_.executions;
    totals_.instructions += record.instructions;
    totals_.page_instructions += record.page_instructions;
  }

  /// Newest first.
  [[nodiscard]] const std::deque<Execution>& latest() const { return latest_; }
  /// Of all that were ever added.
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  std::deque<Execution> latest_;
  Totals totals_;
};

}  // namespace tally::server
