// A canister's log: its latest prints and traps.
#pragma once

#include "tally/subnet.hpp"
#include "vm/support/integers.hpp"
#include "vm/support/shared_map.hpp"

namespace tally::runtime {

class Log {
 public:
  /// By their indices, which follow each other without a gap.
  [[nodiscard]] const SharedMap<u64, LogRecord>& records() const { return records_; }
  [[nodiscard]] u64 bytes() const { return bytes_; }

  /// Whether `bytes` is the size of the records.
  [[nodiscard]] bool is_consistent() const;

  /// A record takes the next index, even if the limit leaves no room for it.
  void add(std::string_view text, u64 time, u64 limit);
  /// Drops the oldest records until the rest fit.
  void trim(u64 limit);

 private:
  friend struct Stored;
  friend struct StoredInFormat1;

  SharedMap<u64, LogRecord> records_;
  u64 bytes_ = 0;
  u64 next_index_ = 0;
};

}  // namespace tally::runtime
