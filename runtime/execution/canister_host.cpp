#include "runtime/execution/canister_host.hpp"

#include <cassert>

#include "runtime/certification/certifier.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {

void CanisterHost::begin(Canister& canister, const ExecutionState& state, CallContext& context, const Payload& input,
                         Cycles refund, u64 time, bool has_certificate) {
  canister_ = &canister;
  state_ = &state;
  context_ = &context;
  input_ = &input;
  time_ = time;
  refund_ = refund;
  timer_ = canister.timer;
  has_certificate_ = has_certificate;
  printed_bytes_ = 0;
  message_memory_ = 0;
  counted_ = 0;
  cycles_before_.reset();
  certified_data_.reset();
  certificate_.clear();
  calls_by_callee_.clear();
  effects_.answer.reset();
  effects_.accepted = false;
  effects_.calls.clear();
  effects_.call_bytes = 0;
  effects_.prints.clear();
}

void CanisterHost::end(bool keeps_changes) {
  if (keeps_changes) {
    canister_->timer = timer_;
    if (certified_data_) canister_->certified_data = std::move(*certified_data_);
  } else if (cycles_before_) {
    canister_->account = cycles_before_->first;
    context_->cycles = cycles_before_->second;
  }
}

Account& CanisterHost::account_to_change() {
  if (!cycles_before_) cycles_before_.emplace(canister_->account, context_->cycles);
  return canister_->account;
}

Footprint CanisterHost::footprint() const {
  Footprint now = runtime::footprint(*canister_, state_);
  now.messages += message_memory_;
  return now;
}

Cycles CanisterHost::freezing_limit() { return runtime::freezing_limit(*canister_, footprint()); }

void CanisterHost::check_growth(u64 bytes, Cycles promised) {
  const Footprint now = footprint();
  const u64 growth = growth_beyond_allocation(*canister_, now.usage - bytes, now.usage);
  const Cycles missing = growth != 0 ? shortfall(*canister_, promised, now) : 0;
  if (missing == 0) return;
  const bool is_told = canister_->is_controller(context_->origin.caller);
  const Reject failure = cannot_grow(growth, is_told ? std::optional(missing) : std::nullopt);
  throw HostTrap(failure.error, failure.message);
}

std::optional<Cycles> CanisterHost::mint_cycles(Cycles most) {
  constexpr u64 kCyclesMintingCanister = 4;
  if (canister_->id != canister_id(kCyclesMintingCanister)) return std::nullopt;
  return account_to_change().mint(most);
}

bool CanisterHost::has_room_for(const OutgoingCall& call, u64 bytes) {
  const std::vector<PerformedCall>& calls = effects_.calls;
  const u64 awaited = canister_->awaited_calls.size() + calls.size();
  if (awaited >= limits::kCallsPerCanister ||
      canister_->awaited_bytes + effects_.call_bytes + bytes > limits::kCallBytesPerCanister)
    return false;
  if (awaited >= limits::kCallsPerCallee) {
    for (; counted_ < calls.size(); ++counted_) ++calls_by_callee_[calls[counted_].call.callee];
    const u64* earlier = canister_->awaited_by_callee.find(call.callee);
    if (calls_by_callee_[call.callee] + (earlier != nullptr ? *earlier : 0) >= limits::kCallsPerCallee) return false;
  }
  return true;
}

[[gnu::flatten]] bool CanisterHost::call(const OutgoingCall& call) {
  const u64 bytes = call.method.size() + call.arg.size();
  if (!has_room_for(call, bytes)) return false;
  // A call that is certain to get its response holds room for the largest one.
  const u64 memory = call.timeout_seconds ? bytes : std::max(bytes, abi::limits::kPayloadBytes);
  Footprint after = footprint();
  after.messages += memory;
  const abi::Tariff& tariff = canister_->host_subnet.tariff;
  const bool wasm64 = state_->program->info.wasm64;
  const Cycles fee = tariff.call(bytes, wasm64);
  Account& account = account_to_change();
  if (shortfall(*canister_, fee + std::min(call.cycles, ~fee), after) != 0) return false;

  PerformedCall& performed = effects_.calls.emplace_back(PerformedCall{call});
  performed.attached = account.withdraw(call.cycles);
  account.charge(tariff.request(bytes), CyclesCause::calls);
  performed.prepaid = {account.withdraw(tariff.transmission(abi::limits::kPayloadBytes)),
                       account.withdraw(tariff.prepayment(abi::kPrepaidForUpdate, wasm64)), memory};
  effects_.call_bytes += bytes;
  message_memory_ += memory;
  return true;
}

Cycles CanisterHost::accept_cycles(Cycles most) { return account_to_change().accept(context_->cycles, most); }

Cycles CanisterHost::burn_cycles(Cycles most) {
  const Cycles burnt = std::min(most, balance());
  account_to_change().burn(burnt);
  return burnt;
}

void CanisterHost::print(std::string_view text) {
  if (printed_bytes_ > limits::kPrintedBytes) return;
  printed_bytes_ += text.size() + sizeof(std::string);
  effects_.prints.emplace_back(
      printed_bytes_ > limits::kPrintedBytes ? "(this message has printed 16 MiB; the rest is dropped)" : text);
}

ByteView CanisterHost::root_key() { return SubnetKey::root().public_key(); }

ByteView CanisterHost::certificate() {
  if (!has_certificate_ || !certificate_.empty()) return certificate_;
  assert(std::ranges::count(subnets_, canister_->host_subnet.id(), &IdRange::subnet) != 0);
  const IdRange& host_subnet = *std::ranges::find(subnets_, canister_->host_subnet.id(), &IdRange::subnet);
  certificate_ = Certifier(subnets_).data_certificate(host_subnet, canister_->id, canister_->certified_data, time_);
  return certificate_;
}

}  // namespace tally::runtime
