// The call-context record: where running code spills its counter, and what the System API knows of the execution.
#pragma once

#include <deque>
#include <optional>

#include "abi/prices.hpp"
#include "abi/stable_memory.hpp"
#include "tally/host.hpp"
#include "vm/metering/meter.hpp"

namespace tally::abi {

/// The kinds of execution that the interface specification tells apart, each a bit of a set.
enum Mode : u16 {
  kInit = 1 << 0,
  kPreUpgrade = 1 << 1,
  kUpdate = 1 << 2,
  kReplicatedQuery = 1 << 3,
  kQuery = 1 << 4,
  kTransform = 1 << 5,
  kCompositeQuery = 1 << 6,
  kReply = 1 << 7,
  kReject = 1 << 8,
  kCompositeReply = 1 << 9,
  kCompositeReject = 1 << 10,
  kCleanup = 1 << 11,
  kCompositeCleanup = 1 << 12,
  kInspect = 1 << 13,
  kSystemTask = 1 << 14,
  kStart = 1 << 15,
};
using Modes = u16;

inline constexpr Modes kPlainQueries = kReplicatedQuery | kQuery | kTransform;
inline constexpr Modes kCompositeCallbacks = kCompositeReply | kCompositeReject;
inline constexpr Modes kReplicated =
    kInit | kPreUpgrade | kUpdate | kReplicatedQuery | kReply | kReject | kCleanup | kSystemTask | kStart;
/// The modes whose changes no later execution sees, and which pay nothing for changed heap pages.
inline constexpr Modes kDiscarding = kPlainQueries | kInspect;

/// `replicated` matters only for a query, a callback or a cleanup.
constexpr Mode mode_of(Entry entry, bool replicated) {
  switch (entry) {
    case Entry::start: return kStart;
    case Entry::init:
    case Entry::post_upgrade: return kInit;
    case Entry::pre_upgrade: return kPreUpgrade;
    case Entry::inspect_message: return kInspect;
    case Entry::update: return kUpdate;
    case Entry::query: return replicated ? kReplicatedQuery : kQuery;
    case Entry::composite_query: return kCompositeQuery;
    case Entry::reply_callback: return replicated ? kReply : kCompositeReply;
    case Entry::reject_callback: return replicated ? kReject : kCompositeReject;
    case Entry::cleanup: return replicated ? kCleanup : kCompositeCleanup;
    case Entry::transform: return kTransform;
    case Entry::heartbeat:
    case Entry::global_timer:
    case Entry::on_low_wasm_memory: break;
  }
  return kSystemTask;
}

/// What a System API function costs. `per_byte` applies to the sizes among its arguments.
struct Fee {
  u32 base = 0;
  u32 per_byte = 0;
  /// Whether the bytes also go into the canister's log, which has its own price.
  bool logs = false;
  /// Whether each byte costs one more on a replica that echoes prints.
  bool echoes = false;
};

/// The sizes of the records in one execution's log, on which the price of the next print depends.
class LogAccount {
 public:
  static constexpr u64 kRecordOverhead = 40;

  /// Adds a record, and returns what that costs.
  u64 add(u64 bytes);
  void clear(u64 capacity) {
    if (used_ != 0) records_.clear();
    used_ = 0;
    capacity_ = capacity;
  }

 private:
  std::deque<u32> records_;
  u64 used_ = 0;
  u64 capacity_ = 0;
};

/// The state of the running execution, as the System API sees it. The call context that lasts across awaits is
/// runtime::CallContext. One record serves one execution after another, so that its buffers are allocated once.
struct CallContextRecord {
  vm::Meter meter;
  /// The sum over the call context's earlier executions.
  u64 earlier_instructions = 0;

  Host* host = nullptr;
  const Tariff* tariff = nullptr;
  StableMemory* stable = nullptr;
  Mode mode = kUpdate;
  /// Each System API function's fee, by its row in the table.
  const Fee* fees = nullptr;
  /// The longest method name that a call may have.
  u64 method_name_bytes = 0;
  bool echoes_prints = false;

  /// Whether the call has been answered, or needs no answer.
  bool responded = false;
  bool accepted = false;
  /// Whether `call` is under construction.
  bool building = false;
  Bytes reply;
  OutgoingCall call;
  LogAccount log;
  /// Why a System API function made the execution trap.
  std::optional<Reject> failure;

  [[nodiscard]] u64 counter_0() const { return meter.used(); }
  [[nodiscard]] u64 counter_1() const { return earlier_instructions + meter.used(); }
  /// Cycles that were added to the call under construction, and so have left the balance.
  [[nodiscard]] Cycles promised_cycles() const { return building ? call.cycles : 0; }
};

}  // namespace tally::abi
