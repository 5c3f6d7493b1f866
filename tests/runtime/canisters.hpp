// Small canisters in text, and a subnet to run them on.
#pragma once

#include "tally/candid.hpp"
#include "tally/subnet.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/engines.hpp"

namespace tally::test {

/// A module of these fields. It imports each System API function that they call as `$name`, and has a memory of one
/// page unless they declare one. `PTR` stands for the address type. `(call $reply64 (...))` replies with eight bytes,
/// and `(call $call_self NAME SIZE CALLBACK)` begins a call whose two callbacks are at that index of the table.
std::string canister(std::string fields, bool wasm64 = false);

/// The binary of a module in text, with the metadata that lets an upgrade keep its heap.
Bytes with_persistent_heap(std::string_view text);

/// A subnet that keeps its records.
class Network {
 public:
  explicit Network(SubnetOptions options = {});

  Principal deploy(const std::string& fields) { return subnet.deploy(Module(canister(fields))); }
  /// Of a reply that `$reply64` made. Fails the test on a reject.
  u64 number(const Principal& canister, const std::string& method, Bytes arg = {});
  /// "replied", or the reject's message.
  std::string outcome(const Principal& canister, const std::string& method, Bytes arg = {});

  /// A canister whose update `forward` makes any call, and passes its answer on.
  Principal deploy_proxy();
  static Call through(const Principal& proxy, const Call& call, u64 cycles = 0, u32 timeout_seconds = 0);

  AttachedThread attached;
  Subnet subnet;
  std::vector<MessageRecord> records;
};

u64 number_in(const Response& response);
std::string outcome_of(const Response& response);

template <typename... Numbers>
Bytes bytes_from(Numbers... numbers) {
  Bytes bytes;
  (bytes.insert(bytes.end(), reinterpret_cast<const u8*>(&numbers), reinterpret_cast<const u8*>(&numbers + 1)), ...);
  return bytes;
}

inline Bytes candid_of(std::string_view text) { return candid::encode(candid::parse(text)); }

}  // namespace tally::test
