// The cycles ledger: ICRC-1 and ICRC-2, and the ways in which cycles enter and leave it.
#include <fmt/core.h>

#include "runtime/system/icrc.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using Outcome = BuiltInMethod::Outcome;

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
  deposit : (record { to : Account; memo : opt blob }) -> (record { balance : nat; block_index : nat });
  withdraw : (WithdrawArgs) -> (variant { Ok : nat; Err : WithdrawError });
)";

/// Takes the cycles from the caller's account, and attaches them to a call.
Outcome spend(BuiltInCall& call, const Value& arg, const Principal& callee, const char* method, Value callee_arg) try {
  Ledger ledger = ledger_of(call);
  const Ledger::Payment payment{icrc_request_of(call, arg)};
  const std::uint64_t block = ledger.pay(payment, call.host.time());
  ledger.note_payer(block, payment.from);
  call.call(callee, method, std::move(callee_arg), payment.amount, block);
  return std::nullopt;
} catch (const Ledger::Fault& fault) {
  const std::optional<Principal> made = fault.kind == Ledger::Fault::Kind::duplicate
                                            ? ledger_of(call).created_by(static_cast<u64>(fault.detail))
                                            : std::nullopt;
  if (!made) return icrc_error(fault);
  return err("Duplicate",
             {{"duplicate_of", Value::nat(fault.detail)}, {"canister_id", Value::some(Value::principal(*made))}});
}

/// Repays what has come back, less a fee. Gives that block, as an `opt`.
Value settle(BuiltInCall& callback) {
  Ledger ledger = ledger_of(callback);
  const std::optional<AccountId> payer = ledger.take_payer(callback.context);
  const Cycles refund = callback.host.cycles_refunded();
  if (!payer || refund <= ledger.fee()) return Value::none();
  return Value::some(Value::nat(ledger.mint(*payer, refund - ledger.fee())));
}

Outcome create_canister(BuiltInCall& call) {
  const Value arg = call.input();
  const Value sent = call.as_sent();
  const Value* wishes = sent.optional_field("creation_args");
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
    const Value result = callback.as_sent();
    if (const Value* id = result.find("Ok")) {
      ledger_of(callback).note_creation(callback.context, id->as_principal());
      return ok(Value::record({{"block_id", block}, {"canister_id", *id}}));
    }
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

Outcome deposit(BuiltInCall& call) {
  Ledger ledger = ledger_of(call);
  const AccountId to = account_in(call.input().field("to"));
  const Cycles attached = call.host.cycles_available();
  if (attached <= ledger.fee())
    throw Error(fmt::format("the call has {} cycles, and needs more than the fee of {}", attached, ledger.fee()));
  const u64 block = ledger.mint(to, attached - ledger.fee());
  call.host.accept_cycles(attached);
  return Value::record({{"balance", Value::nat(ledger.balance(to))}, {"block_index", Value::nat(block)}});
}

void mint_all_cycles(Store& store) {
  Ledger(store, cycles_ledger().token->rules).mint(account_of(Principal::anonymous()), kCyclesSupply);
}

}  // namespace

const BuiltIn& cycles_ledger() {
  static const Token kCycles{"Trillion Cycles", "TCYCLES", 12, {}, {100'000'000}};
  static const BuiltIn kCanister{Principal::from_text("um5iw-rqaaa-aaaaq-qaaba-cai"),
                                 "cycles ledger",
                                 with_icrc_interface(fmt::format("{}{}", kCreationTypes, kCyclesTypes), kCyclesMethods),
                                 with_icrc_methods({{"create_canister", Entry::update, create_canister, after_creation},
                                                    {"deposit", Entry::update, deposit},
                                                    {"withdraw", Entry::update, withdraw, after_withdrawal}}),
                                 mint_all_cycles,
                                 &kCycles};
  return kCanister;
}

}  // namespace tally::runtime
