// A canister's log: its latest prints and traps.
#pragma once

#include <deque>

#include "tally/subnet.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

class Log {
 public:
  [[nodiscard]] const std::deque<LogRecord>& records() const { return records_; }
  [[nodiscard]] u64 bytes() const { return bytes_; }

  /// A record takes the next index, even if the limit leaves no room for it.
  void add(std::string_view text, u64 time, u64 limit);
  /// Drops the oldest records until the rest fit.
  void trim(u64 limit);

 private:
  friend struct Stored;

  /// Whether `bytes_` is the size of the records.
  [[nodiscard]] bool is_consistent() const;

  std::deque<LogRecord> records_;
  u64 bytes_ = 0;
  u64 next_index_ = 0;
};

}  // namespace tally::runtime
