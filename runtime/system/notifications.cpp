// A user pays ICP into an account of the minting canister, and then notifies it of the block. The canister reads that
// block from the ledger, delivers the cycles, and burns the ICP, or repays it if the delivery has failed. It goes by
// the ledgers' public methods alone, so either may be a real one.
#include "runtime/system/notifications.hpp"

#include <algorithm>

#include "runtime/certification/cbor.hpp"
#include "runtime/system/icrc.hpp"

namespace tally::runtime {
namespace {

using candid::Value;

/// The memo by which a payment says what it is for: "MINT", "CREA" and "TPUP" in little-endian bytes.
enum Purpose : u64 { kMint = 0x544e'494d, kCreate = 0x4145'5243, kTopUp = 0x5055'5054 };

Value invalid_transaction(std::string_view cause) {
  return Value::variant("Err", Value::variant("InvalidTransaction", Value::text(cause)));
}

Value other_error(std::string_view cause) {
  return err("Other", {{"error_code", Value::nat64(0)}, {"error_message", Value::text(cause)}});
}

/// The number, or else the standard's bytes if there are eight.
u64 memo_of(const Value& transaction) {
  u64 memo = transaction.field("memo").as_nat64();
  const Value* bytes = transaction.optional_field("icrc1_memo");
  if (memo != 0 || bytes == nullptr || bytes->as_blob().size() != sizeof memo) return memo;
  for (std::size_t i = sizeof memo; i-- > 0;) memo = memo << 8 | bytes->as_blob()[i];
  return memo;
}

/// The work for one block. The store has it under the block's index, as a Candid record, from the first notification
/// on. It stays there with its result, so that the block pays only once.
class Notification {
 public:
  using Outcome = BuiltInMethod::Outcome;

  static Outcome begin(BuiltInCall& call, Purpose purpose) {
    const Value arg = call.input();
    Notification job(call, arg.field("block_index").as_nat64());
    const Principal beneficiary = purpose == kTopUp ? arg.field("canister_id").as_principal() : call.caller();
    if (job.load()) {
      if (job.step_ == kReading) return err("Processing");
      if (job.beneficiary_ != beneficiary) return invalid_transaction("the block has paid for somebody else");
      if (job.purpose_ != purpose) return invalid_transaction("the block has been notified for another purpose");
      return job.step_ == kDone ? job.result_ : err("Processing");
    }
    if (purpose == kCreate && arg.field("controller").as_principal() != call.caller())
      return other_error("only the controller itself may notify");
    job.purpose_ = purpose;
    job.arg_ = arg;
    job.beneficiary_ = beneficiary;
    if (const Value sent = call.as_sent(); purpose == kCreate)
      job.settings_ = settings_for(sent.optional_field("settings"), beneficiary);
    // Settings that could not be read back would lock the block. A reject now leaves nothing behind.
    job.save(kReading);
    job.load();
    return job.go_on(kReading, icp_ledger().id, "query_blocks",
                     Value::record({{"start", Value::nat64(job.block_)}, {"length", Value::nat64(1)}}));
  }

  static Outcome resume(BuiltInCall& callback) {
    Notification job(callback, callback.context);
    if (!job.load()) throw Error("its notification is gone");
    try {
      if (job.step_ == kReading) return job.after_reading();
      return job.step_ == kDelivering ? job.after_delivery() : job.after_settling();
    } catch (const Error& error) {
      // A block that has paid for nothing yet may be notified again.
      if (job.step_ == kReading) return job.give_up(other_error(error.what()));
      return job.finish(job.step_ == kBurning ? job.result_ : other_error(error.what()));
    }
  }

 private:
  /// State folders hold these numbers.
  enum Step : u64 { kReading, kDelivering, kBurning, kRepaying, kDone };

  struct Delivery {
    /// Empty if there is no such subnet.
    std::optional<Principal> callee;
    const char* method;
    Value arg;
  };

  Notification(BuiltInCall& call, u64 block) : call_(call), block_(block) {}

  bool load() {
    const Bytes* stored = call_.store.find(leb128(block_));
    if (stored == nullptr) return false;
    const Value job = candid::decode(*stored).at(0);
    purpose_ = job.field("purpose").as_nat64();
    step_ = job.field("step").as_nat64();
    arg_ = job.field("arg");
    settings_ = job.field("settings");
    beneficiary_ = job.field("beneficiary").as_principal();
    transfer_ = job.field("transfer");
    result_ = job.field("result");
    return true;
  }

  void save(Step step) {
    call_.store[leb128(block_)] = candid::encode({Value::record({{"purpose", Value::nat64(purpose_)},
                                                                 {"step", Value::nat64(step)},
                                                                 {"arg", arg_},
                                                                 {"settings", settings_},
                                                                 {"beneficiary", Value::principal(beneficiary_)},
                                                                 {"transfer", transfer_},
                                                                 {"result", result_}})});
  }

  Outcome go_on(Step step, const Principal& callee, const char* method, Value arg, Cycles cycles = 0) {
    save(step);
    call_.call(callee, method, std::move(arg), cycles, block_);
    return std::nullopt;
  }

  Outcome finish(Value result) {
    arg_ = settings_ = transfer_ = {};
    result_ = std::move(result);
    save(kDone);
    return result_;
  }

  Outcome give_up(Value error) {
    call_.store.take(leb128(block_));
    return error;
  }

  /// Of the minting canister's account for the beneficiary.
  [[nodiscard]] Bytes subaccount() const {
    Bytes bytes = joined({Bytes{static_cast<u8>(beneficiary_.bytes().size())}, beneficiary_.bytes()});
    bytes.resize(sizeof(AccountId));
    return bytes;
  }
  [[nodiscard]] u64 paid() const { return transfer_.field("amount").field("e8s").as_nat64(); }
  [[nodiscard]] Cycles cycles() const { return Cycles{paid()} * kCyclesPerE8; }

  [[nodiscard]] Delivery delivery() const {
    const Value beneficiary = Value::principal(beneficiary_);
    if (purpose_ == kTopUp)
      return {Principal::management(), "deposit_cycles", Value::record({{"canister_id", beneficiary}})};
    if (purpose_ == kCreate) {
      return {creator_for(call_, arg_), "create_canister", Value::record({{"settings", Value::some(settings_)}})};
    }
    const auto passed_on = [&](const char* name) {
      const Value* bytes = arg_.optional_field(name);
      return bytes != nullptr ? Value::some(Value::blob(bytes->as_blob())) : Value::none();
    };
    const Value account = Value::record({{"owner", beneficiary}, {"subaccount", passed_on("to_subaccount")}});
    return {cycles_ledger().id, "deposit", Value::record({{"to", account}, {"memo", passed_on("deposit_memo")}})};
  }

  Outcome after_reading() {
    if (call_.host.reject_code() != 0) throw Error(std::string(call_.host.reject_message()));
    const Value found = call_.as_sent();
    if (found.field("blocks").items().empty()) {
      const u64 first = found.field("first_block_index").as_nat64();
      if (block_ < first)
        return give_up(Value::variant("Err", Value::variant("TransactionTooOld", Value::nat64(first))));
      return give_up(invalid_transaction("the ledger has no such block"));
    }
    const Value& transaction = found.field("blocks").items()[0].field("transaction");
    const Value* operation = transaction.optional_field("operation");
    const Value* transfer = operation != nullptr ? operation->find("Transfer") : nullptr;
    if (transfer == nullptr ||
        !std::ranges::equal(transfer->field("to").as_blob(), account_of(call_.canister.id, subaccount())))
      return give_up(invalid_transaction("the block is no transfer to the account that this notification stands for"));
    transfer_ = *transfer;

    const u64 memo = memo_of(transaction);
    if (memo != kMint && memo != kCreate && memo != kTopUp) return repay("the transfer's memo names no purpose");
    if (memo != purpose_) return give_up(invalid_transaction("the transfer's memo names another purpose"));
    Delivery wanted = delivery();
    if (!wanted.callee) return repay("this network has no such subnet");
    return go_on(kDelivering, *wanted.callee, wanted.method, std::move(wanted.arg), cycles());
  }

  Outcome after_delivery() {
    if (call_.host.reject_code() != 0) return repay(call_.host.reject_message());
    if (purpose_ == kMint) {
      const Value deposit = call_.as_sent();
      result_ = ok(Value::record({{"block_index", deposit.field("block_index")},
                                  {"minted", Value::nat(cycles())},
                                  {"balance", deposit.field("balance")}}));
    } else {
      result_ = ok(purpose_ == kCreate ? call_.as_sent().field("canister_id") : Value::nat(cycles()));
    }
    return pay_out(kBurning, Value::blob(icp_ledger().token->rules.minter.value()), paid(), 0);
  }

  Outcome repay(std::string_view reason) {
    const __uint128_t fee = icp_ledger().token->rules.fee;
    result_ = Value::text(reason);
    if (paid() <= fee) return finish(refunded(Value::none()));
    return pay_out(kRepaying, transfer_.field("from"), paid() - fee, fee);
  }

  [[nodiscard]] Value refunded(Value block) const {
    return err("Refunded", {{"reason", result_}, {"block_index", std::move(block)}});
  }

  Outcome pay_out(Step step, Value to, __uint128_t amount, __uint128_t fee) {
    return go_on(step, icp_ledger().id, "transfer",
                 Value::record({{"memo", Value::nat64(0)},
                                {"amount", icp_tokens(amount)},
                                {"fee", icp_tokens(fee)},
                                {"from_subaccount", Value::some(Value::blob(subaccount()))},
                                {"to", std::move(to)}}));
  }

  Outcome after_settling() {
    // The user has the cycles, whether or not the ICP could be burnt.
    if (step_ == kBurning) return finish(result_);
    if (call_.host.reject_code() != 0) return give_up(other_error(call_.host.reject_message()));
    const Value repayment = call_.as_sent();
    const Value* block = repayment.find("Ok");
    return block != nullptr ? finish(refunded(Value::some(*block))) : give_up(other_error(candid::to_text(repayment)));
  }

  BuiltInCall& call_;
  u64 block_;
  u64 purpose_ = 0;
  u64 step_ = kReading;
  Value arg_;
  Value settings_;
  /// Whom the cycles are for: the caller, or the canister that is topped up.
  Principal beneficiary_;
  /// The block's operation, once it has been read.
  Value transfer_;
  /// The reply; or while it is repaying, the reason for that.
  Value result_;
};

template <Purpose kPurpose>
BuiltInMethod notification_method(std::string_view name) {
  return {name, Entry::update, [](BuiltInCall& call) { return Notification::begin(call, kPurpose); },
          Notification::resume};
}

}  // namespace

std::vector<BuiltInMethod> notification_methods() {
  return {notification_method<kMint>("notify_mint_cycles"), notification_method<kCreate>("notify_create_canister"),
          notification_method<kTopUp>("notify_top_up")};
}

}  // namespace tally::runtime
