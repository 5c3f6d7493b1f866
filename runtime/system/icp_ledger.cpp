// The ICP ledger: ICRC-1 and ICRC-2, its older methods, and its latest blocks.
#include <algorithm>

#include "runtime/system/icrc.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using Outcome = BuiltInMethod::Outcome;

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
type TimeStamp = record { timestamp_nanos : nat64 };
type Operation = variant {
  Mint : record { to : blob; amount : Tokens };
  Burn : record { from : blob; spender : opt blob; amount : Tokens };
  Transfer : record { from : blob; to : blob; amount : Tokens; fee : Tokens; spender : opt blob };
  Approve : record {
    from : blob; spender : blob; allowance_e8s : int; allowance : Tokens; fee : Tokens; expires_at : opt TimeStamp;
    expected_allowance : opt Tokens;
  };
};
type Block = record {
  parent_hash : opt blob; timestamp : TimeStamp;
  transaction : record { memo : nat64; icrc1_memo : opt blob; operation : opt Operation; created_at_time : TimeStamp };
};
type GetBlocksArgs = record { start : nat64; length : nat64 };
type QueryArchiveResult = variant {
  Ok : record { blocks : vec Block };
  Err : variant {
    BadFirstBlockIndex : record { requested_index : nat64; first_valid_index : nat64 };
    Other : record { error_code : nat64; error_message : text };
  };
};
type QueryBlocksResponse = record {
  chain_length : nat64; certificate : opt blob; blocks : vec Block; first_block_index : nat64;
  archived_blocks : vec record { start : nat64; length : nat64; callback : func (GetBlocksArgs) -> (QueryArchiveResult) query };
};
)";
constexpr std::string_view kIcpMethods = R"(
  account_balance : (record { account : blob }) -> (Tokens) query;
  account_identifier : (Account) -> (blob) query;
  query_blocks : (GetBlocksArgs) -> (QueryBlocksResponse) query;
  transfer : (TransferArgs) -> (TransferResult);
  transfer_fee : (record {}) -> (record { transfer_fee : Tokens }) query;
)";

Value time_stamp(u64 time) { return Value::record({{"timestamp_nanos", Value::nat64(time)}}); }

template <typename Item, typename Make>
Value opt_of(const std::optional<Item>& item, const Make& make) {
  return item ? Value::some(make(*item)) : Value::none();
}

/// A block is kept as Candid, which describes itself.
void describe(BuiltInCall& call, const char* operation, std::vector<candid::Field> fields,
              const Ledger::Request& request, const Value& arg) {
  // The older `transfer` has a number under the same name as the standard's bytes.
  const Value* memo = arg.optional_field("memo");
  const bool is_number = memo != nullptr && memo->kind() == candid::Kind::nat64;
  const Value transaction =
      Value::record({{"memo", is_number ? *memo : Value::nat64(0)},
                     {"icrc1_memo", memo != nullptr && !is_number ? Value::some(*memo) : Value::none()},
                     {"operation", Value::some(Value::variant(operation, Value::record(std::move(fields))))},
                     {"created_at_time", time_stamp(request.created_at.value_or(call.host.time()))}});
  const Value block = Value::record(
      {{"parent_hash", Value::none()}, {"transaction", transaction}, {"timestamp", time_stamp(call.host.time())}});
  ledger_of(call).describe_latest_block(candid::encode({block}));
}

void note_payment(BuiltInCall& call, const Ledger::Payment& payment, const Value& arg) {
  const Ledger::Rules& rules = call.canister.token->rules;
  const candid::Field from{"from", Value::blob(payment.from)};
  const candid::Field to{"to", Value::blob(payment.to.value())};
  const candid::Field amount{"amount", icp_tokens(payment.amount)};
  const candid::Field spender{"spender", opt_of(payment.spender, Value::blob)};
  if (payment.from == rules.minter) return describe(call, "Mint", {to, amount}, payment, arg);
  if (payment.to == rules.minter) return describe(call, "Burn", {from, spender, amount}, payment, arg);
  describe(call, "Transfer", {from, to, amount, {"fee", icp_tokens(rules.fee)}, spender}, payment, arg);
}

void note_approval(BuiltInCall& call, const Ledger::Approval& approval, const Value& arg) {
  const Ledger::Rules& rules = call.canister.token->rules;
  const __uint128_t allowance = std::min(approval.amount, rules.most);
  describe(call, "Approve",
           {{"from", Value::blob(approval.from)},
            {"spender", Value::blob(approval.spender.value())},
            {"allowance_e8s", Value::integer(static_cast<__int128_t>(allowance))},
            {"allowance", icp_tokens(allowance)},
            {"fee", icp_tokens(rules.fee)},
            {"expires_at", opt_of(approval.expires_at, time_stamp)},
            {"expected_allowance", opt_of(approval.expected_allowance, icp_tokens)}},
           approval, arg);
}

Outcome query_blocks(BuiltInCall& call) {
  constexpr u64 kMostBlocks = 2'000;
  const Value arg = call.input();
  const Ledger ledger = ledger_of(call);
  const u64 start = arg.field("start").as_nat64();
  const __uint128_t end = std::min<__uint128_t>(__uint128_t{start} + arg.field("length").as_nat64(), ledger.blocks());
  const u64 first = std::clamp(start, std::min(ledger.first_described_block(), ledger.blocks()), ledger.blocks());
  candid::Values blocks;
  for (u64 block = first; block < end && blocks.size() < kMostBlocks && ledger.description_of(block) != nullptr;
       ++block)
    blocks.push_back(candid::decode(*ledger.description_of(block)).at(0));
  return Value::record({{"chain_length", Value::nat64(ledger.blocks())},
                        {"certificate", Value::none()},
                        {"blocks", Value::vec(std::move(blocks))},
                        {"first_block_index", Value::nat64(first)},
                        {"archived_blocks", Value::vec({})}});
}

Outcome account_balance(BuiltInCall& call) {
  return icp_tokens(ledger_of(call).balance(checked_account(call.input().field("account").as_blob())));
}

Outcome account_identifier(BuiltInCall& call) { return Value::blob(account_in(call.input())); }

Outcome transfer_fee(BuiltInCall& call) { return Value::record({{"transfer_fee", icp_tokens(ledger_of(call).fee())}}); }

Outcome transfer(BuiltInCall& call) try {
  const Value arg = call.input();
  Ledger::Payment payment{request_of(call, arg), checked_account(arg.field("to").as_blob())};
  payment.amount = arg.field("amount").field("e8s").as_nat64();
  payment.fee = arg.field("fee").field("e8s").as_nat64();
  if (const Value* time = arg.optional_field("created_at_time"))
    payment.created_at = time->field("timestamp_nanos").as_nat64();
  const Value memo = Value::record({{"memo", Value::nat64(arg.field("memo").as_nat64())}});
  const u64 block = ledger_of(call).pay(payment, call.host.time());
  note_payment(call, payment, memo);
  return ok(Value::nat64(block));
} catch (const Ledger::Fault& fault) {
  using Kind = Ledger::Fault::Kind;
  switch (fault.kind) {
    case Kind::bad_fee: return err("BadFee", {{"expected_fee", icp_tokens(fault.detail)}});
    case Kind::insufficient_funds: return err("InsufficientFunds", {{"balance", icp_tokens(fault.detail)}});
    case Kind::too_old: return err("TxTooOld", {{"allowed_window_nanos", Value::nat(fault.detail)}});
    case Kind::duplicate: return err("TxDuplicate", {{"duplicate_of", Value::nat(fault.detail)}});
    case Kind::created_in_future: return err("TxCreatedInFuture");
    default: throw Error("a burn must be of the fee at least");
  }
}

void mint_all_icp(Store& store) {
  constexpr __uint128_t kSupply = 100'000'000'000'000'000;
  Ledger(store, icp_ledger().token->rules).mint(account_of(Principal::anonymous()), kSupply);
}

}  // namespace

const BuiltIn& icp_ledger() {
  static const Principal kGovernance = Principal::from_text("rrkah-fqaaa-aaaaa-aaaaq-cai");
  static const Token kIcp{"Internet Computer", "ICP",        8, kGovernance, {10'000, account_of(kGovernance), ~u64{0}},
                          note_payment,        note_approval};
  static const BuiltIn kCanister{Principal::from_text("ryjl3-tyaaa-aaaaa-aaaba-cai"),
                                 "ICP ledger",
                                 with_icrc_interface(kIcpTypes, kIcpMethods),
                                 with_icrc_methods({{"account_balance", Entry::query, account_balance},
                                                    {"account_identifier", Entry::query, account_identifier},
                                                    {"query_blocks", Entry::query, query_blocks},
                                                    {"transfer", Entry::update, transfer},
                                                    {"transfer_fee", Entry::query, transfer_fee}}),
                                 mint_all_icp,
                                 &kIcp};
  return kCanister;
}

}  // namespace tally::runtime
