// What a built-in canister is made of: an interface, and methods in C++.
#pragma once

#include "tally/candid.hpp"
#include "tools/server/system/ledger.hpp"

namespace tally::server {

/// All that the built-in canisters remember.
struct SystemState {
  // Each ledger is made with its fee.
  Ledger icp{10'000};
  Ledger cycles{100'000'000};
  /// The cycles ledger's calls that are out, by their blocks, with the account to repay if one fails.
  std::map<std::uint64_t, AccountId> payers;
};

/// One execution of a method, or of its callback.
struct Invocation {
  Host& host;
  SystemState& state;
  const SubnetOptions& subnets;
  /// In a callback, what the method passed to `call`.
  std::uint32_t context = 0;

  /// The first value of the argument, or of the reply in a callback.
  [[nodiscard]] candid::Value input() const;
  [[nodiscard]] Principal caller() const { return Principal::from_bytes(host.caller()); }
  /// Calls another canister. The method's `resume` gets the response. Throws Error if the call cannot be queued.
  void call(const Principal& callee, std::string method, candid::Value arg, Cycles cycles,
            std::uint32_t passed = 0) const;
};

struct BuiltInMethod {
  /// The reply, or nothing if it has made a call. An Error becomes a reject.
  using Outcome = std::optional<candid::Value>;

  std::string_view name;
  Entry kind;
  Outcome (*run)(Invocation&);
  Outcome (*resume)(Invocation&) = nullptr;
};

struct BuiltIn {
  Principal id;
  /// Such as "ICP ledger".
  std::string_view name;
  /// The text of a .did file.
  std::string interface;
  std::vector<BuiltInMethod> methods;
};

// Each is made when it is first asked for, and lasts.
const BuiltIn& icp_ledger();
const BuiltIn& cycles_ledger();
const BuiltIn& minting_canister();

inline candid::Value ok(candid::Value value) { return candid::Value::variant("Ok", std::move(value)); }
/// `Err` with a case of that name, which holds a record of these fields.
inline candid::Value err(const char* name, std::vector<candid::Field> fields) {
  return candid::Value::variant("Err", candid::Value::variant(name, candid::Value::record(std::move(fields))));
}
inline candid::Value err(const char* name) { return candid::Value::variant("Err", candid::Value::variant(name)); }

/// The types that the cycles ledger and the minting canister share.
inline constexpr std::string_view kCreationTypes = R"(
type CanisterSettings = record {
  controllers : opt vec principal; compute_allocation : opt nat; memory_allocation : opt nat; freezing_threshold : opt nat;
};
type SubnetSelection = variant { Subnet : record { subnet : principal }; Filter : record { subnet_type : opt text } };
)";

/// The settings, if any, with `controller` as the one controller unless they name others.
candid::Value settings_for(const candid::Value* settings, const Principal& controller);

}  // namespace tally::server
