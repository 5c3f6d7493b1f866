#include "runtime/execution/canister_host.hpp"

#include "runtime/execution/certificate.hpp"
#include "runtime/limits.hpp"

namespace tally::runtime {

void CanisterHost::begin(Canister& canister, const CallContext& call, const Answer& input, Cycles refund, u64 time,
                         bool has_certificate) {
  canister_ = &canister;
  call_ = &call;
  input_ = &input;
  time_ = time;
  balance_ = canister.cycles;
  available_ = call.origin.cycles;
  refund_ = refund;
  timer_ = canister.timer;
  has_certificate_ = has_certificate;
  accepted = false;
  call_bytes = printed_bytes_ = counted_ = 0;
  certified_data_.reset();
  certificate_.clear();
  answer.reset();
  calls.clear();
  prints.clear();
  calls_by_callee_.clear();
}

void CanisterHost::apply(CallContext& call) {
  canister_->cycles = balance_;
  call.origin.cycles = available_;
  canister_->timer = timer_;
  if (certified_data_) canister_->certified_data = std::move(*certified_data_);
}

bool CanisterHost::call(const OutgoingCall& call) {
  const u64 bytes = call.method.size() + call.arg.size();
  const u64 awaited = canister_->awaited_calls.size() + calls.size();
  if (awaited >= limits::kCallsPerCanister ||
      canister_->awaited_bytes + call_bytes + bytes > limits::kCallBytesPerCanister)
    return false;
  if (awaited >= limits::kCallsPerCallee) {
    for (; counted_ < calls.size(); ++counted_) ++calls_by_callee_[calls[counted_].callee];
    const auto earlier = canister_->awaited_by_callee.find(call.callee);
    if (calls_by_callee_[call.callee] + (earlier != canister_->awaited_by_callee.end() ? earlier->second : 0) >=
        limits::kCallsPerCallee)
      return false;
  }
  calls.push_back(call);
  call_bytes += bytes;
  balance_ -= std::min(call.cycles, balance_);
  return true;
}

Cycles CanisterHost::accept_cycles(Cycles most) {
  const Cycles accepted_cycles = std::min({most, available_, ~Cycles{0} - balance_});
  available_ -= accepted_cycles;
  balance_ += accepted_cycles;
  return accepted_cycles;
}

Cycles CanisterHost::burn_cycles(Cycles most) {
  const Cycles burnt = std::min(most, balance_);
  balance_ -= burnt;
  return burnt;
}

void CanisterHost::print(std::string_view text) {
  if (printed_bytes_ > limits::kPrintedBytes) return;
  printed_bytes_ += text.size() + sizeof(std::string);
  prints.emplace_back(printed_bytes_ > limits::kPrintedBytes ? "(this message has printed 16 MiB; the rest is dropped)"
                                                             : text);
}

ByteView CanisterHost::root_key() { return placeholder_root_key(); }

ByteView CanisterHost::certificate() {
  if (has_certificate_ && certificate_.empty())
    certificate_ = unsigned_certificate(canister_->id, canister_->certified_data, time_);
  return certificate_;
}

}  // namespace tally::runtime
