#include "runtime/system/icrc.hpp"

#include <fmt/core.h>

namespace tally::runtime {
namespace {

using candid::Value;
using Outcome = BuiltInMethod::Outcome;

constexpr std::size_t kMemoBytes = 32;

constexpr std::string_view kIcrcTypes = R"(
type Account = record { owner : principal; subaccount : opt blob };
type MetadataValue = variant { Nat : nat; Int : int; Text : text; Blob : blob };
type TransferArg = record {
  from_subaccount : opt blob; to : Account; amount : nat; fee : opt nat; memo : opt blob; created_at_time : opt nat64;
};
type TransferError = variant {
  BadFee : record { expected_fee : nat }; BadBurn : record { min_burn_amount : nat };
  InsufficientFunds : record { balance : nat }; TooOld; CreatedInFuture : record { ledger_time : nat64 };
  Duplicate : record { duplicate_of : nat }; TemporarilyUnavailable;
  GenericError : record { error_code : nat; message : text };
};
type ApproveArgs = record {
  from_subaccount : opt blob; spender : Account; amount : nat; expected_allowance : opt nat; expires_at : opt nat64;
  fee : opt nat; memo : opt blob; created_at_time : opt nat64;
};
type ApproveError = variant {
  BadFee : record { expected_fee : nat }; InsufficientFunds : record { balance : nat };
  AllowanceChanged : record { current_allowance : nat }; Expired : record { ledger_time : nat64 }; TooOld;
  CreatedInFuture : record { ledger_time : nat64 }; Duplicate : record { duplicate_of : nat }; TemporarilyUnavailable;
  GenericError : record { error_code : nat; message : text };
};
type TransferFromArgs = record {
  spender_subaccount : opt blob; from : Account; to : Account; amount : nat; fee : opt nat; memo : opt blob;
  created_at_time : opt nat64;
};
type TransferFromError = variant {
  BadFee : record { expected_fee : nat }; BadBurn : record { min_burn_amount : nat };
  InsufficientFunds : record { balance : nat }; InsufficientAllowance : record { allowance : nat }; TooOld;
  CreatedInFuture : record { ledger_time : nat64 }; Duplicate : record { duplicate_of : nat }; TemporarilyUnavailable;
  GenericError : record { error_code : nat; message : text };
};
)";
constexpr std::string_view kIcrcMethods = R"(
  icrc1_balance_of : (Account) -> (nat) query;
  icrc1_decimals : () -> (nat8) query;
  icrc1_fee : () -> (nat) query;
  icrc1_metadata : () -> (vec record { text; MetadataValue }) query;
  icrc1_minting_account : () -> (opt Account) query;
  icrc1_name : () -> (text) query;
  icrc1_supported_standards : () -> (vec record { name : text; url : text }) query;
  icrc1_symbol : () -> (text) query;
  icrc1_total_supply : () -> (nat) query;
  icrc1_transfer : (TransferArg) -> (variant { Ok : nat; Err : TransferError });
  icrc2_allowance : (record { account : Account; spender : Account }) -> (
    record { allowance : nat; expires_at : opt nat64 }
  ) query;
  icrc2_approve : (ApproveArgs) -> (variant { Ok : nat; Err : ApproveError });
  icrc2_transfer_from : (TransferFromArgs) -> (variant { Ok : nat; Err : TransferFromError });
)";

AccountId owned_account(const Principal& owner, const Value& record, std::string_view subaccount_field) {
  const Value* subaccount = record.optional_field(subaccount_field);
  if (subaccount != nullptr && subaccount->as_blob().empty()) throw Error("a subaccount must have 32 bytes");
  return account_of(owner, subaccount != nullptr ? subaccount->as_blob() : ByteView());
}

/// A `nat` of more than 128 bits is more than anybody has, which is all that matters of it.
__uint128_t amount_in(const Value& number) try { return number.as_nat128(); } catch (const Error&) {
  return ~__uint128_t{0};
}

Outcome pay(BuiltInCall& call, const Ledger::Payment& payment, const Value& arg) try {
  const u64 block = ledger_of(call).pay(payment, call.host.time());
  if (const auto note = call.canister.token->note_payment) note(call, payment, arg);
  return ok(Value::nat(block));
} catch (const Ledger::Fault& fault) {
  return icrc_error(fault);
}

Outcome icrc1_transfer(BuiltInCall& call) {
  const Value arg = call.input();
  return pay(call, {icrc_request_of(call, arg), account_in(arg.field("to"))}, arg);
}

Outcome icrc2_transfer_from(BuiltInCall& call) {
  const Value arg = call.input();
  Ledger::Payment payment{icrc_request_of(call, arg), account_in(arg.field("to"))};
  payment.from = account_in(arg.field("from"));
  payment.spender = owned_account(call.caller(), arg, "spender_subaccount");
  return pay(call, payment, arg);
}

Outcome icrc2_approve(BuiltInCall& call) try {
  const Value arg = call.input();
  if (arg.field("spender").field("owner").as_principal() == call.caller()) throw Error("self approval is not allowed");
  Ledger::Approval approval{icrc_request_of(call, arg)};
  approval.spender = account_in(arg.field("spender"));
  if (const Value* expected = arg.optional_field("expected_allowance"))
    approval.expected_allowance = amount_in(*expected);
  if (const Value* expiry = arg.optional_field("expires_at")) approval.expires_at = expiry->as_nat64();
  const u64 block = ledger_of(call).approve(approval, call.host.time());
  if (const auto note = call.canister.token->note_approval) note(call, approval, arg);
  return ok(Value::nat(block));
} catch (const Ledger::Fault& fault) {
  return icrc_error(fault);
}

Outcome icrc2_allowance(BuiltInCall& call) {
  const Value arg = call.input();
  const auto [amount, expiry] =
      ledger_of(call).allowance(account_in(arg.field("account")), account_in(arg.field("spender")), call.host.time());
  return Value::record(
      {{"allowance", Value::nat(amount)}, {"expires_at", expiry ? Value::some(Value::nat64(*expiry)) : Value::none()}});
}

Outcome icrc1_metadata(BuiltInCall& call) {
  const Token& token = *call.canister.token;
  const auto entry = [](const char* key, const char* kind, Value value) {
    return Value::tuple({Value::text(key), Value::variant(kind, std::move(value))});
  };
  return Value::vec({entry("icrc1:decimals", "Nat", Value::nat(token.decimals)),
                     entry("icrc1:name", "Text", Value::text(token.name)),
                     entry("icrc1:symbol", "Text", Value::text(token.symbol)),
                     entry("icrc1:fee", "Nat", Value::nat(token.rules.fee))});
}

Outcome icrc1_minting_account(BuiltInCall& call) {
  const std::optional<Principal>& minter = call.canister.token->minter;
  if (!minter) return Value::none();
  return Value::some(Value::record({{"owner", Value::principal(*minter)}, {"subaccount", Value::none()}}));
}

Outcome icrc1_supported_standards(BuiltInCall& /*call*/) {
  const auto standard = [](std::string_view name) {
    const std::string url = fmt::format("https://github.com/dfinity/ICRC-1/tree/main/standards/{}", name);
    return Value::record({{"name", Value::text(name)}, {"url", Value::text(url)}});
  };
  return Value::vec({standard("ICRC-1"), standard("ICRC-2")});
}

}  // namespace

AccountId account_in(const Value& account) {
  return owned_account(account.field("owner").as_principal(), account, "subaccount");
}

Ledger::Request request_of(const BuiltInCall& call, const Value& arg) {
  const Hash caller = sha256(call.host.caller());
  // Encoded again, equal arguments have equal bytes.
  const Bytes canonical = candid::encode({arg}, call.canister.types.method(call.method)->arguments);
  return {.from = owned_account(call.caller(), arg, "from_subaccount"),
          .fingerprint = sha256({caller, sha256(bytes_of(call.method)), canonical}),
          .fingerprint_of_bytes = sha256({caller, call.host.arg()})};
}

Ledger::Request icrc_request_of(const BuiltInCall& call, const Value& arg) {
  const Value* memo = arg.optional_field("memo");
  if (memo != nullptr && memo->as_blob().size() > kMemoBytes)
    throw Error(fmt::format("a memo may have at most {} bytes", kMemoBytes));
  Ledger::Request request = request_of(call, arg);
  request.amount = amount_in(arg.field("amount"));
  if (const Value* fee = arg.optional_field("fee")) request.fee = amount_in(*fee);
  if (const Value* time = arg.optional_field("created_at_time")) request.created_at = time->as_nat64();
  return request;
}

Value icrc_error(const Ledger::Fault& fault) {
  using Kind = Ledger::Fault::Kind;
  const Value detail = Value::nat(fault.detail);
  switch (fault.kind) {
    case Kind::bad_fee: return err("BadFee", {{"expected_fee", detail}});
    case Kind::bad_burn: return err("BadBurn", {{"min_burn_amount", detail}});
    case Kind::insufficient_funds: return err("InsufficientFunds", {{"balance", detail}});
    case Kind::insufficient_allowance: return err("InsufficientAllowance", {{"allowance", detail}});
    case Kind::allowance_changed: return err("AllowanceChanged", {{"current_allowance", detail}});
    case Kind::expired: return err("Expired", {{"ledger_time", detail}});
    case Kind::created_in_future: return err("CreatedInFuture", {{"ledger_time", detail}});
    case Kind::duplicate: return err("Duplicate", {{"duplicate_of", detail}});
    case Kind::too_old: break;
  }
  return err("TooOld");
}

std::string with_icrc_interface(std::string_view types, std::string_view methods) {
  return fmt::format("{}{}service : {{{}{}}}\n", kIcrcTypes, types, kIcrcMethods, methods);
}

std::vector<BuiltInMethod> with_icrc_methods(std::vector<BuiltInMethod> methods) {
  using Call = BuiltInCall&;
  constexpr Entry kQuery = Entry::query;
  methods.insert(
      methods.end(),
      {{"icrc1_balance_of", kQuery,
        [](Call call) -> Outcome { return Value::nat(ledger_of(call).balance(account_in(call.input()))); }},
       {"icrc1_decimals", kQuery, [](Call call) -> Outcome { return Value::nat8(call.canister.token->decimals); }},
       {"icrc1_fee", kQuery, [](Call call) -> Outcome { return Value::nat(ledger_of(call).fee()); }},
       {"icrc1_metadata", kQuery, icrc1_metadata},
       {"icrc1_minting_account", kQuery, icrc1_minting_account},
       {"icrc1_name", kQuery, [](Call call) -> Outcome { return Value::text(call.canister.token->name); }},
       {"icrc1_supported_standards", kQuery, icrc1_supported_standards},
       {"icrc1_symbol", kQuery, [](Call call) -> Outcome { return Value::text(call.canister.token->symbol); }},
       {"icrc1_total_supply", kQuery, [](Call call) -> Outcome { return Value::nat(ledger_of(call).supply()); }},
       {"icrc1_transfer", Entry::update, icrc1_transfer},
       {"icrc2_allowance", kQuery, icrc2_allowance},
       {"icrc2_approve", Entry::update, icrc2_approve},
       {"icrc2_transfer_from", Entry::update, icrc2_transfer_from}});
  return methods;
}

}  // namespace tally::runtime
