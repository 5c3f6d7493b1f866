// Canisters whose methods are tally's own C++: stand-ins for the system canisters, whose Wasm tally cannot ship.
//
// Such a canister is called, billed and saved like any other. Its module only declares its methods and its interface.
// What it remembers is in its Store, whose changes are dropped if the method fails or is a query.
#pragma once

#include "runtime/state/canister.hpp"
#include "tally/candid.hpp"

namespace tally::runtime {

struct BuiltIn;
struct Token;

/// One execution of a method, or of its callback.
struct BuiltInCall {
  const BuiltIn& canister;
  std::string_view method;
  Host& host;
  Store& store;
  const SubnetOptions& options;
  /// In a callback, what the method passed to `call`.
  u64 context = 0;

  /// The argument, as the method's declared type makes of it.
  [[nodiscard]] candid::Value input() const;
  /// The first value as it was sent: in a callback, of the reply. Settings are passed on from here, so that those which
  /// the declared type lacks are not lost.
  [[nodiscard]] candid::Value as_sent() const;
  [[nodiscard]] Principal caller() const { return Principal::from_bytes(host.caller()); }
  /// Calls another canister. The method's `resume` gets the response. Throws Error if the call cannot be queued.
  void call(const Principal& callee, std::string method, candid::Value arg, Cycles cycles, u64 passed = 0) const;
};

struct BuiltInMethod {
  /// The reply, or nothing if it has made a call. An Error becomes a reject.
  using Outcome = std::optional<candid::Value>;

  std::string_view name;
  Entry kind;
  Outcome (*run)(BuiltInCall&);
  Outcome (*resume)(BuiltInCall&) = nullptr;
};

struct BuiltIn {
  Principal id;
  /// Such as "ICP ledger".
  std::string_view name;
  /// The text of a .did file.
  std::string interface;
  std::vector<BuiltInMethod> methods;
  /// Fills the store of a new one.
  void (*begin)(Store&) = nullptr;
  /// Null unless it is a ledger.
  const Token* token = nullptr;
  candid::Interface types = candid::Interface::parse(interface);

  [[nodiscard]] std::shared_ptr<const Program> declaration(const CodeOptions& options) const;
};

// Each is made when it is first asked for, and lasts.

const BuiltIn& icp_ledger();
const BuiltIn& cycles_ledger();
const BuiltIn& minting_canister();
std::array<const BuiltIn*, 3> built_ins();
/// Throws Error if there is none.
const BuiltIn& built_in_at(const Principal& id);

/// More cycles than any test can spend.
inline constexpr Cycles kCyclesSupply = Cycles{1} << 100;
/// The cycles ledger pays for creations and top-ups from its own balance, so that must cover all its tokens.
inline constexpr Cycles kBuiltInCycles = 2 * kCyclesSupply;

/// Runs the method, or with a callback what follows its call.
void run_built_in(Canister& canister, Host& host, std::string_view method, Entry entry, Callback callback,
                  const SubnetOptions& options);

inline candid::Value ok(candid::Value value) { return candid::Value::variant("Ok", std::move(value)); }
/// `Err` with a case of that name, which holds a record of these fields.
inline candid::Value err(const char* name, std::vector<candid::Field> fields) {
  return candid::Value::variant("Err", candid::Value::variant(name, candid::Value::record(std::move(fields))));
}
inline candid::Value err(const char* name) { return candid::Value::variant("Err", candid::Value::variant(name)); }

/// An amount of ICP, as the ICP ledger's older methods have it.
inline candid::Value icp_tokens(__uint128_t e8s) {
  return candid::Value::record({{"e8s", candid::Value::nat64(static_cast<u64>(e8s))}});
}

/// The types that the cycles ledger and the minting canister share.
inline constexpr std::string_view kCreationTypes = R"(
type CanisterSettings = record {
  controllers : opt vec principal; compute_allocation : opt nat; memory_allocation : opt nat; freezing_threshold : opt nat;
};
type SubnetSelection = variant { Subnet : record { subnet : principal }; Filter : record { subnet_type : opt text } };
)";

/// The settings, if any, with `controller` as the one controller unless they name others.
candid::Value settings_for(const candid::Value* settings, const Principal& controller);

}  // namespace tally::runtime
