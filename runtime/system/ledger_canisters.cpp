// The ICP ledger and the cycles ledger, as far as `icp` uses them. Both follow the token standard ICRC-1.
#include <fmt/core.h>

#include "runtime/system/built_in.hpp"
#include "runtime/system/ledger.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using Outcome = BuiltInMethod::Outcome;
using FaultKind = Ledger::Fault::Kind;

struct Token {
  __uint128_t fee;
  std::uint8_t decimals;
  std::string_view symbol;
  /// The anonymous user starts with all of it.
  __uint128_t supply;

  [[nodiscard]] Ledger ledger(const BuiltInCall& call) const { return {call.store, fee}; }
};
constexpr Token kIcp{10'000, 8, "ICP", 100'000'000'000'000'000};
constexpr Token kCycles{100'000'000, 12, "TCYCLES", kCyclesSupply};

template <const Token& kToken>
void mint_supply(Store& store) {
  Ledger(store, kToken.fee).mint(account_of(Principal::anonymous()), kToken.supply);
}

AccountId account_in(const Value& record, const Principal& owner, std::string_view subaccount_field) {
  const Value* subaccount = record.optional_field(subaccount_field);
  return account_of(owner, subaccount != nullptr ? subaccount->as_blob() : ByteView());
}

AccountId account_in(const Value& account) {
  return account_in(account, account.field("owner").as_principal(), "subaccount");
}

/// A payment from the caller, whose amount and receiver are still to be filled in.
Ledger::Payment payment_in(const BuiltInCall& call, const Value& arg) {
  return {.from = account_in(arg, call.caller(), "from_subaccount"),
          .to = {},
          .fingerprint = sha256({sha256(call.host.caller()), call.host.arg()})};
}

// ICRC-1.

constexpr std::string_view kIcrcTypes = R"(
type Account = record { owner : principal; subaccount : opt blob };
type TransferArg = record {
  from_subaccount : opt blob; to : Account; amount : nat; fee : opt nat; memo : opt blob; created_at_time : opt nat64;
};
type TransferError = variant {
  BadFee : record { expected_fee : nat }; InsufficientFunds : record { balance : nat }; TooOld;
  CreatedInFuture : record { ledger_time : nat64 }; Duplicate : record { duplicate_of : nat };
};
)";
constexpr std::string_view kIcrcMethods = R"(
  icrc1_balance_of : (Account) -> (nat) query;
  icrc1_decimals : () -> (nat8) query;
  icrc1_fee : () -> (nat) query;
  icrc1_symbol : () -> (text) query;
  icrc1_transfer : (TransferArg) -> (variant { Ok : nat; Err : TransferError });
)";

Ledger::Payment icrc_payment(const BuiltInCall& call, const Value& arg) {
  Ledger::Payment payment = payment_in(call, arg);
  payment.amount = arg.field("amount").as_nat128();
  if (const Value* fee = arg.optional_field("fee")) payment.fee = fee->as_nat128();
  if (const Value* time = arg.optional_field("created_at_time")) payment.created_at = time->as_nat64();
  return payment;
}

Value icrc_error(const Ledger::Fault& fault) {
  const Value detail = Value::nat(fault.detail);
  switch (fault.kind) {
    case FaultKind::bad_fee: return err("BadFee", {{"expected_fee", detail}});
    case FaultKind::insufficient_funds: return err("InsufficientFunds", {{"balance", detail}});
    case FaultKind::created_in_future: return err("CreatedInFuture", {{"ledger_time", detail}});
    case FaultKind::duplicate: return err("Duplicate", {{"duplicate_of", detail}});
    case FaultKind::too_old: break;
  }
  return err("TooOld");
}

template <const Token& kToken>
Outcome icrc1_transfer(BuiltInCall& call) try {
  const Value arg = call.input();
  Ledger::Payment payment = icrc_payment(call, arg);
  payment.to = account_in(arg.field("to"));
  return ok(Value::nat(kToken.ledger(call).pay(payment, call.host.time())));
} catch (const Ledger::Fault& fault) {
  return icrc_error(fault);
}

template <const Token& kToken>
Outcome icrc1_balance_of(BuiltInCall& call) {
  return Value::nat(kToken.ledger(call).balance(account_in(call.input())));
}

template <const Token& kToken>
std::vector<BuiltInMethod> icrc_methods_and(std::vector<BuiltInMethod> more) {
  more.insert(more.end(),
              {{"icrc1_balance_of", Entry::query, icrc1_balance_of<kToken>},
               {"icrc1_decimals", Entry::query, [](BuiltInCall&) -> Outcome { return Value::nat8(kToken.decimals); }},
               {"icrc1_fee", Entry::query, [](BuiltInCall&) -> Outcome { return Value::nat(kToken.fee); }},
               {"icrc1_symbol", Entry::query, [](BuiltInCall&) -> Outcome { return Value::text(kToken.symbol); }},
               {"icrc1_transfer", Entry::update, icrc1_transfer<kToken>}});
  return more;
}

// The ICP ledger's older methods.

constexpr std::string_view kIcpTypes = R"(
type Tokens = record { e8s : nat64 };
type TransferArgs = record {
  memo : nat64; amount : Tokens; fee : Tokens; from_subaccount : opt blob; to : blob;
  created_at_time : opt record { timestamp_nanos : nat64 };
};
type TransferResult = variant {
  Ok : nat64;
  Err : variant {
    BadFee : record { expected_fee : Tokens }; InsufficientFunds : record { balance : Tokens };
    TxTooOld : record { allowed_window_nanos : nat64 }; TxCreatedInFuture; TxDuplicate : record { duplicate_of : nat64 };
  };
};
)";
constexpr std::string_view kIcpMethods = R"(
  account_balance : (record { account : blob }) -> (Tokens) query;
  transfer : (TransferArgs) -> (TransferResult);
)";

Value tokens(__uint128_t e8s) { return Value::record({{"e8s", Value::nat(e8s)}}); }

Outcome account_balance(BuiltInCall& call) {
  return tokens(kIcp.ledger(call).balance(checked_account(call.input().field("account").as_blob())));
}

Outcome transfer(BuiltInCall& call) try {
  const Value arg = call.input();
  Ledger::Payment payment = payment_in(call, arg);
  payment.to = checked_account(arg.field("to").as_blob());
  payment.amount = arg.field("amount").field("e8s").as_nat64();
  payment.fee = arg.field("fee").field("e8s").as_nat64();
  if (const Value* time = arg.optional_field("created_at_time"))
    payment.created_at = time->field("timestamp_nanos").as_nat64();
  return ok(Value::nat64(kIcp.ledger(call).pay(payment, call.host.time())));
} catch (const Ledger::Fault& fault) {
  switch (fault.kind) {
    case FaultKind::bad_fee: return err("BadFee", {{"expected_fee", tokens(fault.detail)}});
    case FaultKind::insufficient_funds: return err("InsufficientFunds", {{"balance", tokens(fault.detail)}});
    case FaultKind::too_old: return err("TxTooOld", {{"allowed_window_nanos", Value::nat(fault.detail)}});
    case FaultKind::duplicate: return err("TxDuplicate", {{"duplicate_of", Value::nat(fault.detail)}});
    case FaultKind::created_in_future: break;
  }
  return err("TxCreatedInFuture");
}

// The cycles ledger's ways to spend cycles. Each takes them from the caller's account and attaches them to a call.

constexpr std::string_view kCyclesTypes = R"(
type CreateCanisterArgs = record {
  from_subaccount : opt blob; created_at_time : opt nat64; amount : nat;
  creation_args : opt record { settings : opt CanisterSettings; subnet_selection : opt SubnetSelection };
};
type CreateCanisterError = variant {
  InsufficientFunds : record { balance : nat }; TooOld; CreatedInFuture : record { ledger_time : nat64 };
  Duplicate : record { duplicate_of : nat; canister_id : opt principal };
  FailedToCreate : record { fee_block : opt nat; refund_block : opt nat; error : text };
};
type WithdrawArgs = record { amount : nat; from_subaccount : opt blob; to : principal; created_at_time : opt nat64 };
type RejectionCode = variant { SysFatal; SysTransient; DestinationInvalid; CanisterReject; CanisterError; Unknown };
type WithdrawError = variant {
  InsufficientFunds : record { balance : nat }; TooOld; CreatedInFuture : record { ledger_time : nat64 };
  Duplicate : record { duplicate_of : nat }; InvalidReceiver : record { receiver : principal };
  FailedToWithdraw : record { fee_block : opt nat; rejection_code : RejectionCode; rejection_reason : text };
};
)";
constexpr std::string_view kCyclesMethods = R"(
  create_canister : (CreateCanisterArgs) -> (
    variant { Ok : record { block_id : nat; canister_id : principal }; Err : CreateCanisterError }
  );
  withdraw : (WithdrawArgs) -> (variant { Ok : nat; Err : WithdrawError });
)";

Outcome spend(BuiltInCall& call, const Value& arg, const Principal& callee, const char* method, Value callee_arg) try {
  Ledger ledger = kCycles.ledger(call);
  const Ledger::Payment payment = icrc_payment(call, arg);
  const std::uint64_t block = ledger.pay(payment, call.host.time());
  ledger.note_payer(block, payment.from);
  call.call(callee, method, std::move(callee_arg), payment.amount, block);
  return std::nullopt;
} catch (const Ledger::Fault& fault) {
  return icrc_error(fault);
}

/// Repays what has come back, less a fee. Gives that block, as an `opt`.
Value settle(BuiltInCall& callback) {
  Ledger ledger = kCycles.ledger(callback);
  const std::optional<AccountId> payer = ledger.take_payer(callback.context);
  const Cycles refund = callback.host.cycles_refunded();
  if (!payer || refund <= ledger.fee()) return Value::none();
  return Value::some(Value::nat(ledger.mint(*payer, refund - ledger.fee())));
}

Outcome create_canister(BuiltInCall& call) {
  const Value arg = call.input();
  const Value* wishes = arg.optional_field("creation_args");
  const auto wish = [&](std::string_view name) { return wishes != nullptr ? wishes->optional_field(name) : nullptr; };
  std::vector<candid::Field> fields{{"settings", Value::some(settings_for(wish("settings"), call.caller()))}};
  if (const Value* selection = wish("subnet_selection"))
    fields.push_back({"subnet_selection", Value::some(*selection)});
  return spend(call, arg, minting_canister().id, "create_canister", Value::record(std::move(fields)));
}

Outcome after_creation(BuiltInCall& callback) {
  const Value refund_block = settle(callback);
  const Value block = Value::nat(callback.context);
  Value error = Value::text(callback.host.reject_message());
  if (callback.host.reject_code() == 0) {
    const Value result = callback.input();
    if (const Value* id = result.find("Ok")) return ok(Value::record({{"block_id", block}, {"canister_id", *id}}));
    error = result.field("Err").field("Refunded").field("create_error");
  }
  return err("FailedToCreate", {{"fee_block", Value::some(block)}, {"refund_block", refund_block}, {"error", error}});
}

Outcome withdraw(BuiltInCall& call) {
  const Value arg = call.input();
  const Value& to = arg.field("to");
  // Only a user's id is this long.
  if (to.as_principal().bytes().size() == Principal::kMaxBytes) return err("InvalidReceiver", {{"receiver", to}});
  return spend(call, arg, Principal::management(), "deposit_cycles", Value::record({{"canister_id", to}}));
}

Outcome after_withdrawal(BuiltInCall& callback) {
  constexpr std::array kCodes{"SysFatal",       "SysTransient",  "DestinationInvalid",
                              "CanisterReject", "CanisterError", "Unknown"};
  settle(callback);
  const Value block = Value::nat(callback.context);
  const std::uint32_t code = callback.host.reject_code();
  if (code == 0) return ok(block);
  return err("FailedToWithdraw", {{"fee_block", Value::some(block)},
                                  {"rejection_code", Value::variant(kCodes.at(code - 1))},
                                  {"rejection_reason", Value::text(callback.host.reject_message())}});
}

}  // namespace

const BuiltIn& icp_ledger() {
  static const BuiltIn kCanister{
      Principal::from_text("ryjl3-tyaaa-aaaaa-aaaba-cai"), "ICP ledger",
      fmt::format("{}{}service : {{{}{}}}\n", kIcrcTypes, kIcpTypes, kIcrcMethods, kIcpMethods),
      icrc_methods_and<kIcp>(
          {{"account_balance", Entry::query, account_balance}, {"transfer", Entry::update, transfer}}),
      mint_supply<kIcp>};
  return kCanister;
}

const BuiltIn& cycles_ledger() {
  static const BuiltIn kCanister{
      Principal::from_text("um5iw-rqaaa-aaaaq-qaaba-cai"), "cycles ledger",
      fmt::format("{}{}{}service : {{{}{}}}\n", kIcrcTypes, kCreationTypes, kCyclesTypes, kIcrcMethods, kCyclesMethods),
      icrc_methods_and<kCycles>({{"create_canister", Entry::update, create_canister, after_creation},
                                 {"withdraw", Entry::update, withdraw, after_withdrawal}}),
      mint_supply<kCycles>};
  return kCanister;
}

}  // namespace tally::runtime
