// The token standards ICRC-1 and ICRC-2, which both built-in ledgers follow.
#pragma once

#include "runtime/system/built_in.hpp"
#include "runtime/system/ledger.hpp"

namespace tally::runtime {

struct Token {
  std::string_view name;
  std::string_view symbol;
  std::uint8_t decimals = 0;
  /// The owner of the rules' minter, if they have one.
  std::optional<Principal> minter{};
  Ledger::Rules rules{};
  /// Each hears of a transaction, with the argument that asked for it. They are null if no blocks are kept.
  void (*note_payment)(BuiltInCall&, const Ledger::Payment&, const candid::Value& arg) = nullptr;
  void (*note_approval)(BuiltInCall&, const Ledger::Approval&, const candid::Value& arg) = nullptr;
};

/// Of a call to a canister that has a token.
inline Ledger ledger_of(const BuiltInCall& call) { return {call.store, call.canister.token->rules}; }

/// The text of a .did file, and the methods, with those of the two standards added.
std::string with_icrc_interface(std::string_view types, std::string_view methods);
std::vector<BuiltInMethod> with_icrc_methods(std::vector<BuiltInMethod> methods);

/// Takes an `Account` of the standard.
AccountId account_in(const candid::Value& account);
/// A request from the caller's `from_subaccount`, with nothing else filled in but its fingerprint.
Ledger::Request request_of(const BuiltInCall& call, const candid::Value& arg);
/// The same, with the standard's `amount`, `fee` and `created_at_time`.
Ledger::Request icrc_request_of(const BuiltInCall& call, const candid::Value& arg);
candid::Value icrc_error(const Ledger::Fault& fault);

}  // namespace tally::runtime
