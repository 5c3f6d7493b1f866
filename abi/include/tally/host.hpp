// The world as a canister sees it. Compiled code is bound to this interface, never to one implementation.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tally/basics.hpp"
#include "tally/principal.hpp"
#include "tally/reject.hpp"

namespace tally {

using Cycles = __uint128_t;

/// Where an execution enters a canister.
enum class Entry : std::uint8_t {
  start,
  init,
  pre_upgrade,
  post_upgrade,
  inspect_message,
  update,
  query,
  composite_query,
  reply_callback,
  reject_callback,
  cleanup,
  heartbeat,
  global_timer,
  on_low_wasm_memory,
  transform,
};

/// The enumerator's own name, such as "reply_callback".
std::string_view name_of(Entry entry);
/// Whether it goes on with a call after an await: a callback or a cleanup.
constexpr bool continues_call(Entry entry) {
  return entry == Entry::reply_callback || entry == Entry::reject_callback || entry == Entry::cleanup;
}

enum class CanisterStatus : std::uint8_t { running = 1, stopping = 2, stopped = 3 };

/// A function in the canister's table, and the value to pass to it.
struct Callback {
  std::uint64_t function = 0;
  std::uint64_t environment = 0;
};

/// A call as the canister assembled it between `ic0.call_new` and `ic0.call_perform`.
struct OutgoingCall {
  Principal callee;
  std::string method;
  Bytes arg;
  Cycles cycles = 0;
  /// Set for a bounded-wait call.
  std::optional<std::uint32_t> timeout_seconds;
  Callback on_reply;
  Callback on_reject;
  std::optional<Callback> on_cleanup;
};

struct EnvironmentVariable {
  std::string name;
  std::string value;
};

/// What a host function throws to make the canister trap with this code and message.
/// Any other exception traps it too, as a failure of the host.
class HostTrap : public Error {
 public:
  HostTrap(ErrorCode code, const std::string& message) : Error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

/// Serves one execution. Before a function here is called, the System API has checked that the entry point may use it,
/// charged its fee and checked its pointers. A view that it returns must last until the next call; one that it is given
/// lasts only for this call. Effects take hold only if the execution ends without a trap.
///
/// A release may add functions. So a host that wraps another derives from ForwardingHost, which passes them all on.
class Host {
 public:
  virtual ~Host() = default;

  // The message.
  virtual ByteView arg() = 0;
  virtual ByteView caller() = 0;
  virtual ByteView caller_info_data() = 0;
  virtual ByteView caller_info_signer() = 0;
  virtual std::string_view method_name() = 0;
  /// A RejectCode if the message is a reject, and otherwise zero.
  virtual std::uint32_t reject_code() = 0;
  virtual std::string_view reject_message() = 0;
  /// When the caller of a bounded-wait call stops waiting, in nanoseconds since 1970. Zero for any other call.
  virtual std::uint64_t deadline() = 0;

  // Answering and calling.
  virtual void reply(ByteView data) = 0;
  virtual void reject(std::string_view message) = 0;
  virtual void accept_message() = 0;
  /// Takes the call's cycles from the balance. Returns false if the call cannot be queued.
  virtual bool call(const OutgoingCall& call) = 0;

  // Cycles. `accept_cycles` and `burn_cycles` move as many as there are, up to `most`, and return that amount.
  virtual Cycles balance() = 0;
  virtual Cycles cycles_available() = 0;
  virtual Cycles cycles_refunded() = 0;
  virtual Cycles accept_cycles(Cycles most) = 0;
  virtual Cycles burn_cycles(Cycles most) = 0;
  /// Adds up to `most` new cycles to the balance, and gives how many. Empty if this canister may not mint.
  virtual std::optional<Cycles> mint_cycles(Cycles /*most*/) { return std::nullopt; }

  // Freezing. By default a canister never freezes.

  /// The part of the balance that the canister may not spend.
  virtual Cycles freezing_limit() { return 0; }
  /// Says that the canister is about to spend this much, so that a subnet can top it up first.
  virtual void prepare_to_spend(Cycles /*amount*/) {}
  /// One of the memories has grown. Throws HostTrap if the balance, less `promised`, cannot carry that.
  virtual void check_growth(std::uint64_t /*bytes*/, Cycles /*promised*/) {}

  // The canister.
  virtual ByteView self() = 0;
  virtual CanisterStatus status() = 0;
  virtual std::uint64_t version() = 0;
  virtual bool is_controller(const Principal& principal) = 0;
  virtual std::span<const EnvironmentVariable> environment() = 0;
  virtual void set_certified_data(ByteView data) = 0;
  /// Sets the global timer, which zero turns off. Returns the time that it was set to before.
  virtual std::uint64_t set_timer(std::uint64_t time) = 0;
  /// Whether stable memory may grow to this many 64 KiB pages.
  virtual bool allow_stable_pages(std::uint64_t /*pages*/) { return true; }
  virtual void print(std::string_view text) = 0;

  // The network.
  virtual ByteView subnet() = 0;
  virtual ByteView root_key() = 0;
  /// The certificate for the canister's certified data. Empty if this execution has none.
  virtual ByteView certificate() = 0;
  /// In nanoseconds since 1970.
  virtual std::uint64_t time() = 0;
};

}  // namespace tally
