// The real host. It holds an execution's effects until they are applied or dropped.
#pragma once

#include "abi/ic0/call_context_record.hpp"
#include "runtime/state/billing.hpp"

namespace tally::runtime {

/// A call that an execution has made, with the cycles that go with it.
struct PerformedCall {
  OutgoingCall call;
  Purse attached{};
  CallPrepayment prepaid{};
};

/// What an execution leaves for the world outside its canister.
struct Effects {
  std::optional<Payload> answer;
  /// Whether `inspect_message` accepted the call.
  bool accepted = false;
  std::vector<PerformedCall> calls;
  u64 call_bytes = 0;
  std::vector<std::string> prints;
};

class CanisterHost final : public Host {
 public:
  /// The list of subnets must outlast the host.
  explicit CanisterHost(const std::vector<IdRange>& subnets) : subnets_(subnets) {}

  /// Makes the host ready for an execution. What it is given by reference must outlast that.
  void begin(Canister& canister, const ExecutionState& state, CallContext& context, const Payload& input, Cycles refund,
             u64 time, bool has_certificate);
  /// Keeps or undoes the execution's changes to the cycles, the timer and the certified data.
  void end(bool keeps_changes);
  Effects& effects() { return effects_; }

  ByteView arg() override { return input_->bytes; }
  ByteView caller() override { return context_->origin.caller.bytes(); }
  ByteView caller_info_data() override {
    return context_->origin.details ? context_->origin.details->sender_info : ByteView();
  }
  ByteView caller_info_signer() override {
    return context_->origin.details ? context_->origin.details->sender_info_signer : ByteView();
  }
  std::string_view method_name() override { return context_->method; }
  u32 reject_code() override { return input_->reject ? static_cast<u32>(input_->reject->code()) : 0; }
  std::string_view reject_message() override { return input_->reject ? input_->reject->message : std::string_view(); }
  u64 deadline() override { return context_->origin.deadline; }

  void reply(ByteView data) override { effects_.answer = Payload{Bytes(data.begin(), data.end())}; }
  void reject(std::string_view message) override {
    effects_.answer = Payload::rejected(ErrorCode::canister_rejected_message, std::string(message));
  }
  void accept_message() override { effects_.accepted = true; }
  bool call(const OutgoingCall& call) override;

  Cycles balance() override { return canister_->account.balance(); }
  Cycles cycles_available() override { return context_->cycles.amount(); }
  Cycles cycles_refunded() override { return refund_; }
  Cycles accept_cycles(Cycles most) override;
  Cycles burn_cycles(Cycles most) override;

  ByteView self() override { return canister_->id.bytes(); }
  CanisterStatus status() override { return canister_->status; }
  u64 version() override { return canister_->version; }
  bool is_controller(const Principal& principal) override { return canister_->is_controller(principal); }
  std::span<const EnvironmentVariable> environment() override { return canister_->settings.environment; }
  void set_certified_data(ByteView data) override { certified_data_.emplace(data.begin(), data.end()); }
  u64 set_timer(u64 time) override { return std::exchange(timer_, time); }
  void print(std::string_view text) override;

  ByteView subnet() override { return canister_->subnet.bytes(); }
  ByteView root_key() override;
  ByteView certificate() override;
  u64 time() override { return time_; }

  Cycles freezing_limit() override;
  void prepare_to_spend(Cycles amount) override { shortfall(*canister_, amount, footprint()); }
  void check_growth(u64 bytes, Cycles promised) override;
  std::optional<Cycles> mint_cycles(Cycles most) override;

 private:
  /// The canister's footprint, with what this execution has grown and sent so far.
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] bool has_room_for(const OutgoingCall& call, u64 bytes);
  /// The canister's account. The first use in an execution keeps a copy, which `end` puts back after a trap.
  Account& account_to_change();

  const std::vector<IdRange>& subnets_;
  Effects effects_;
  /// The account and the call context's cycles as they were, if the execution has changed them.
  std::optional<std::pair<Account, Purse>> cycles_before_;
  Canister* canister_ = nullptr;
  const ExecutionState* state_ = nullptr;
  CallContext* context_ = nullptr;
  const Payload* input_ = nullptr;
  u64 time_ = 0;
  Cycles refund_ = 0;
  u64 timer_ = 0;
  std::optional<Bytes> certified_data_;
  bool has_certificate_ = false;
  Bytes certificate_;
  u64 printed_bytes_ = 0;
  u64 message_memory_ = 0;
  /// How many of this execution's first `counted_` calls go to each callee. They are counted only near the limit.
  std::map<Principal, u64> calls_by_callee_;
  std::size_t counted_ = 0;
};

}  // namespace tally::runtime
