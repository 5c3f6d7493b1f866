#include "runtime/state/log.hpp"

#include "abi/ic0/call_context_record.hpp"

namespace tally::runtime {

constexpr u64 kOverhead = abi::LogAccount::kRecordOverhead;

void Log::add(std::string_view text, u64 time, u64 limit) {
  const u64 index = next_index_++;
  if (limit < kOverhead) return;
  records_.push_back({index, time, std::string(text.substr(0, limit - kOverhead))});
  bytes_ += records_.back().content.size() + kOverhead;
  trim(limit);
}

bool Log::is_consistent() const {
  u64 bytes = 0;
  for (const LogRecord& record : records_) bytes += record.content.size() + kOverhead;
  return bytes == bytes_;
}

void Log::trim(u64 limit) {
  for (; bytes_ > limit; records_.pop_front()) bytes_ -= records_.front().content.size() + kOverhead;
}

}  // namespace tally::runtime
