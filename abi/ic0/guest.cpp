// Stable memory's checks and page charges, and the wording of the System API's traps.
#include "abi/ic0/guest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "abi/ic0/outcall_usage.hpp"
#include "abi/limits.hpp"
#include "vm/exec/call_tree.hpp"
#include "vm/support/text.hpp"
#include "vm/support/utf8.hpp"

namespace tally::abi {
namespace {

/// Ends a System API call whose page charges passed the limit.
struct OutOfInstructions {};

constexpr std::string_view kTrapped = "Canister trapped: ";
constexpr std::string_view kCalledTrap = "Canister called `ic0.trap` with message: '";

[[noreturn]] void trap(std::string_view why) {
  const Reject failure = trapped(why);
  throw HostTrap(failure.error, failure.message);
}

/// Only an execution that begins a call context is held to the freezing limit. Throws HostTrap.
void check_growth(CallContextRecord& record, u64 bytes) {
  if ((record.mode & (kUpdate | kSystemTask)) != 0) record.host->check_growth(bytes, record.promised_cycles());
}

std::string_view name_of(Mode mode) {
  switch (mode) {
    case kInit: return "init";
    case kPreUpgrade: return "pre upgrade";
    case kUpdate: return "update";
    case kReplicatedQuery: return "replicated query";
    case kQuery: return "non replicated query";
    case kTransform: return "transform";
    case kCompositeQuery: return "composite query";
    case kReply: return "reply callback";
    case kReject: return "reject callback";
    case kCompositeReply: return "composite reply callback";
    case kCompositeReject: return "composite reject callback";
    case kCleanup: return "cleanup";
    case kCompositeCleanup: return "composite cleanup";
    case kInspect: return "inspect message";
    case kSystemTask: return "system task";
    case kStart: break;
  }
  return "start";
}

u64 stable_access_limit(Mode mode) {
  if ((mode & (kStart | kInit | kPreUpgrade)) != 0) return limits::kStableAccessBytesInUpgrade;
  const bool is_query = (mode & kReplicated) == 0 || mode == kReplicatedQuery;
  return is_query ? limits::kStableAccessBytesInQuery : limits::kStableAccessBytes;
}

}  // namespace

/// Every byte is charged for being stored. Those that fit in what is still free of the log are also charged for being
/// sent. The oldest records then make room for the new one.
u64 LogAccount::add(u64 bytes) {
  constexpr u64 kPerStoredByte = 2;
  constexpr u64 kPerSentByte = 50;
  if (capacity_ == 0) return 0;
  bytes = std::min(bytes, capacity_);
  const u64 cost = kPerStoredByte * bytes + kPerSentByte * std::min(bytes, capacity_ - used_);
  const u64 record = std::min(bytes + kRecordOverhead, capacity_);
  while (used_ + record > capacity_) {
    used_ -= records_.front();
    records_.pop_front();
  }
  records_.push_back(record);
  used_ += record;
  return cost;
}

vm::Trap check_heap_growth(vm::Execution& execution, u64 bytes) {
  const Guest guest(execution, "memory.grow");
  try {
    check_growth(guest.context(), bytes);
    return vm::Trap::none;
  } catch (const HostTrap&) {
    return guest.fail();
  }
}

Reject trapped(std::string_view kind) { return {ErrorCode::canister_trapped, fmt::format("{}{}", kTrapped, kind)}; }

std::optional<std::string_view> trap_text(const Reject& failure) {
  const std::string_view message = failure.message;
  if (message.starts_with(kTrapped)) return message.substr(kTrapped.size());
  if (!message.starts_with(kCalledTrap)) return std::nullopt;
  const std::string_view text = message.substr(kCalledTrap.size(), message.size() - kCalledTrap.size() - 1);
  return text.empty() ? "(no message)" : text;
}

Cycles Guest::outcall_cost(ByteView usage) const try {
  return context_.tariff->outcall(read_outcall_usage(usage, context_.tariff->nodes));
} catch (const Error& error) {
  violate(fmt::format("Failed to decode HttpRequestV2CostParams from Candid: {}", error.what()));
}

Principal Guest::principal(ByteView bytes) const {
  if (bytes.size() > Principal::kMaxBytes) {
    throw HostTrap(ErrorCode::canister_contract_violation, "Canister provided invalid principal id");
  }
  return Principal::from_bytes(bytes);
}

std::string_view Guest::utf8(ByteView bytes) const {
  if (!vm::is_utf8(text_of(bytes))) violate("invalid UTF-8 string provided");
  return text_of(bytes);
}

std::string_view Guest::message(Range range, u64 most) const {
  if (!execution_.memory().contains(range.address, range.size)) return "(message out of memory bounds)";
  return text_of(read(range)).substr(0, most);
}

u64 Guest::narrow(Cycles cycles) {
  if (cycles > ~u64{0}) trap("cycles amount exceeds 64-bit representation");
  return static_cast<u64>(cycles);
}

void Guest::expect_unanswered(u64 reply_bytes) const {
  if (context_.responded) violate("the call is already replied");
  const u64 most = (context_.mode & kReplicated) != 0 ? limits::kPayloadBytes : limits::kQueryReplyBytes;
  if (reply_bytes > most) refuse_size("application payload size", reply_bytes, most);
}

void Guest::refuse_large_stable_memory() { trap("32 bit stable memory api used on a memory larger than 4GB"); }

u64 Guest::grow_stable(u64 pages, u64 most_bytes) const {
  StableMemory& stable = *context_.stable;
  const u64 before = stable.pages();
  if (pages > most_bytes / vm::kPageBytes - before) return ~u64{0};
  if (!context_.host->allow_stable_pages(before + pages)) return ~u64{0};
  stable.grow(pages);
  if (vm::CallTree* profile = execution_.profile()) profile->current().stable_growth += pages * vm::kPageBytes;
  if (pages != 0) check_growth(context_, pages * vm::kPageBytes);
  return before;
}

void Guest::check_stable(u64 offset, u64 size) const {
  if (!context_.stable->contains(offset, size)) trap("stable memory out of bounds");
  check_stable_access(size);
}

void Guest::check_stable_heap(u64 address, u64 size) const {
  check_stable_access(context_.stable->bytes_accessed());
  if (!execution_.memory().contains(address, size)) trap("heap out of bounds");
}

void Guest::check_stable_access(u64 bytes) const {
  if (bytes <= limits::kStableAccessBytesInQuery) return;
  const u64 most = stable_access_limit(context_.mode);
  if (bytes <= most) return;
  throw HostTrap(ErrorCode::canister_memory_access_limit_exceeded,
                 fmt::format("Canister exceeded memory access limits: Exceeded the limit for the number of accessed "
                             "pages in the stable memory in a single message execution: limit: {} KB.",
                             most >> 10));
}

void Guest::read_stable_slowly(u64 destination, u64 offset, u64 size) const {
  if (size == 0) return;
  check_stable(offset, size);
  const StableMemory::FirstUses uses = context_.stable->note_read(offset, size);
  const u64 charge = uses.pages_mapped * execution_.instance().code().costs().first_access;
  if (charge != 0) execution_.charge_pages({offset, size, true, charge, uses.pages_mapped, 0});
  check_stable_heap(destination, size);
  context_.stable->read(offset, execution_.write(destination, size));
}

/// The order of the charges and checks decides which trap a bad call gets, and its count. Only the charge for small
/// pages is followed by a test of the counter.
void Guest::write_stable_slowly(u64 offset, u64 source, u64 size) const {
  if (size == 0) return;
  check_stable(offset, size);
  const vm::CostModel& costs = execution_.instance().code().costs();
  const StableMemory::FirstUses uses = context_.stable->note_write(offset, size);
  if (const u64 tested = uses.small_pages_written * costs.stable_written_small_page; tested != 0) {
    execution_.charge_pages({offset, size, true, tested, 0, 0});
    if (context_.meter.exhausted()) throw OutOfInstructions{};
  }
  check_stable_heap(source, size);
  const u64 written = execution_.options().charges_writes ? uses.pages_written : 0;
  const u64 untested = uses.pages_mapped * costs.first_access + written * costs.first_write;
  if (untested != 0) execution_.charge_pages({offset, size, true, untested, uses.pages_mapped, written});
  context_.stable->write(offset, execution_.read(source, size));
}

void Guest::violate(std::string_view why) const {
  throw HostTrap(ErrorCode::canister_contract_violation,
                 fmt::format("Canister violated contract: ic0.{}: {}", function_, why));
}

void Guest::refuse_mode() const {
  throw HostTrap(ErrorCode::canister_contract_violation,
                 fmt::format("Canister violated contract: \"ic0.{}\" cannot be executed in {} mode", function_,
                             name_of(context_.mode)));
}

void Guest::refuse_size(std::string_view what, u64 size, u64 most) const {
  violate(fmt::format("{} ({}) cannot be larger than {}.", what, size, most));
}

void Guest::refuse_cycles() const {
  throw HostTrap(ErrorCode::canister_contract_violation,
                 fmt::format("Canister {} is out of cycles", principal(context_.host->self()).text()));
}

vm::Trap Guest::trap_explicitly(Range range) const {
  const std::string text = valid_utf8(message(range, limits::kTrapMessageBytes));
  context_.failure = Reject{ErrorCode::canister_called_trap, fmt::format("{}{}'", kCalledTrap, text)};
  return vm::Trap::host;
}

void Guest::outside(const char* what, Range range, u64 size) const {
  violate(fmt::format("src={} + length={} exceeds the {} size={}", range.address, range.size, what, size));
}

vm::Trap Guest::fail() const {
  try {
    throw;
  } catch (const OutOfInstructions&) {
    return vm::Trap::out_of_instructions;
  } catch (const HostTrap& trap) {
    context_.failure = Reject{trap.code(), trap.what()};
    return vm::Trap::host;
  }
}

}  // namespace tally::abi
