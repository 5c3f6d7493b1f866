// The real host. It holds an execution's effects until they are applied or dropped.
#pragma once

#include "runtime/state/canister.hpp"

namespace tally::runtime {

class CanisterHost final : public Host {
 public:
  /// All of these outlast the execution.
  void begin(Canister& canister, const CallContext& call, const Answer& input, Cycles refund, u64 time,
             bool has_certificate);
  /// Writes the balance, the timer and the certified data back.
  void apply(CallContext& call);

  ByteView arg() override { return input_->reply; }
  ByteView caller() override { return call_->origin.caller.bytes(); }
  ByteView caller_info_data() override {
    return call_->origin.details ? call_->origin.details->sender_info : ByteView();
  }
  ByteView caller_info_signer() override {
    return call_->origin.details ? call_->origin.details->sender_info_signer : ByteView();
  }
  std::string_view method_name() override { return call_->method; }
  u32 reject_code() override { return input_->reject ? static_cast<u32>(input_->reject->code()) : 0; }
  std::string_view reject_message() override { return input_->reject ? input_->reject->message : std::string_view(); }
  u64 deadline() override { return call_->origin.deadline; }

  void reply(ByteView data) override { answer = Answer{Bytes(data.begin(), data.end())}; }
  void reject(std::string_view message) override {
    answer = Answer::rejected(ErrorCode::canister_rejected_message, std::string(message));
  }
  void accept_message() override { accepted = true; }
  bool call(const OutgoingCall& call) override;

  Cycles balance() override { return balance_; }
  Cycles cycles_available() override { return available_; }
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
  bool allow_stable_pages(u64 /*pages*/) override { return true; }
  void print(std::string_view text) override;

  ByteView subnet() override { return canister_->subnet.bytes(); }
  ByteView root_key() override;
  ByteView certificate() override;
  u64 time() override { return time_; }

  std::optional<Answer> answer;
  bool accepted = false;
  std::vector<OutgoingCall> calls;
  u64 call_bytes = 0;
  std::vector<std::string> prints;

 private:
  Canister* canister_ = nullptr;
  const CallContext* call_ = nullptr;
  const Answer* input_ = nullptr;
  u64 time_ = 0;
  Cycles balance_ = 0;
  Cycles available_ = 0;
  Cycles refund_ = 0;
  u64 timer_ = 0;
  std::optional<Bytes> certified_data_;
  bool has_certificate_ = false;
  Bytes certificate_;
  u64 printed_bytes_ = 0;
  /// Of the first `counted_` calls.
  std::map<Principal, u64> calls_by_callee_;
  std::size_t counted_ = 0;
};

}  // namespace tally::runtime
