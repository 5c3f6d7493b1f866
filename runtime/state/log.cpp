#include "runtime/state/log.hpp"

#include <cassert>

#include "abi/ic0/call_context_record.hpp"

namespace tally::runtime {

constexpr u64 kRecordOverhead = abi::LogAccount::kRecordOverhead;

void Log::add(std::string_view text, u64 time, u64 limit) {
  const u64 index = next_index_;
  ++next_index_;
  if (limit < kRecordOverhead) return;
  records_.push_back({index, time, std::string(text.substr(0, limit - kRecordOverhead))});
  bytes_ += records_.back().content.size() + kRecordOverhead;
  trim(limit);
}

bool Log::is_consistent() const {
  u64 bytes = 0;
  for (const LogRecord& record : records_) bytes += record.content.size() + kRecordOverhead;
  return bytes == bytes_;
}

void Log::trim(u64 limit) {
  while (bytes_ > limit) {
    assert(!records_.empty());
    bytes_ -= records_.front().content.size() + kRecordOverhead;
    records_.pop_front();
  }
}

}  // namespace tally::runtime
