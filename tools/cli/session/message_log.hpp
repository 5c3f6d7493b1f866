// The messages of one call, for --trace and --json. Its memory does not grow with their number.
#pragma once

#include <cstdio>
#include <memory>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/options.hpp"
#include "tools/cli/console/report.hpp"

namespace tally::cli {

class MessageLog {
 public:
  MessageLog(const Options& options, Namer name_of_canister)
      : options_(options), name_of_canister_(std::move(name_of_canister)) {
    clear();
  }

  void clear();
  /// A trace that has grown long is printed in parts, and this may print one.
  void add(const MessageRecord& record);
  [[nodiscard]] bool is_empty() const { return messages_ == 0; }
  [[nodiscard]] std::uint64_t instructions() const { return instructions_; }

  /// Prints the rest of the trace, and its total, on standard error.
  void finish_trace();
  /// Prints the JSON list of the messages on standard output.
  void print_json() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void print_trace_part();
  void spill_json();

  const Options& options_;
  Namer name_of_canister_;
  std::uint64_t messages_ = 0;
  std::uint64_t instructions_ = 0;
  /// The messages that the trace has not shown yet.
  std::vector<MessageRecord> untraced_;
  /// The open list begins in the temporary file, if there is one, and goes on in `json_`.
  std::unique_ptr<std::FILE, Close> spilled_;
  json::Writer json_{kJsonLayout};
};

}  // namespace tally::cli
