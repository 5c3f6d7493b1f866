#include "runtime/state/log.hpp"

#include <cassert>

#include "abi/ic0/call_context_record.hpp"

namespace tally::runtime {

constexpr u64 kRecordOverhead = abi::LogAccount::kRecordOverhead;

void Log::add(std::string_view text, u64 time, u64 limit) {
  const u64 index = next_index_;
  ++next_index_;
  if (limit < kRecordOverhead) return;
  text = text.substr(0, limit - kRecordOverhead);
  records_.insert(index, {index, time, std::string(text)});
  bytes_ += text.size() + kRecordOverhead;
  trim(limit);
}

bool Log::is_consistent() const {
  u64 bytes = 0;
  for (const auto& [index, record] : records_) bytes += record.content.size() + kRecordOverhead;
  return bytes == bytes_;
}

void Log::trim(u64 limit) {
  while (bytes_ > limit) {
    assert(!records_.empty());
    bytes_ -= records_.take(u64{records_.begin()->first}).value().content.size() + kRecordOverhead;
  }
}

}  // namespace tally::runtime
