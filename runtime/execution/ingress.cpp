#include "runtime/execution/ingress.hpp"

#include "runtime/execution/delivery.hpp"
#include "runtime/state/billing.hpp"

namespace tally::runtime {
namespace {

std::optional<Reject> inspect(Driver& driver, Canister& canister, const Message& request) {
  ExecutionState& state = *canister.execution_state;
  const std::optional<u32> function = state.program->system_entry(Entry::inspect_message);
  if (!function) return std::nullopt;
  CallContext context{.origin = request.origin, .method = request.method};
  Executor& executor = driver.run({&canister, &state, &context, &request.payload},
                                  {.entry = Entry::inspect_message,
                                   .replicated = false,
                                   .function = *function,
                                   .limit = canister.host_subnet.limits.inspect_message});
  driver.finish(request.lineage.ticket);
  if (executor.failure()) return canister.blame(*executor.failure());
  if (executor.effects().accepted) return std::nullopt;
  return canister.blame({ErrorCode::canister_rejected_message, "Canister rejected the message"});
}

}  // namespace

Message request_of(Call&& call) {
  Message request{.to = call.canister,
                  .origin = Origin{.kind = Origin::Kind::user, .caller = call.sender},
                  .method = std::move(call.method),
                  .payload = {std::move(call.arg)}};
  if (call.effective_id || !call.sender_info.empty() || !call.sender_info_signer.empty()) {
    request.origin.details = std::make_shared<UserDetails>(
        UserDetails{call.effective_id, std::move(call.sender_info), std::move(call.sender_info_signer)});
  }
  return request;
}

Cycles ingress_fee(const HostSubnet& host_subnet, const Principal& callee, const Principal& sender,
                   std::string_view method, ByteView argument) {
  const u64 bytes = abi::envelope_bytes(callee, method, argument.size(), sender);
  const u64 most = host_subnet.is_system ? abi::limits::kSystemSubnetIngressBytes : abi::limits::kPayloadBytes;
  if (bytes > most) {
    refuse(ErrorCode::canister_contract_violation,
           "Request is too large. Message byte size {} is larger than the max allowed {}.", bytes, most);
  }
  return host_subnet.tariff.ingress(bytes);
}

void expect_funds(Canister& payer, Cycles fee, const Message& request) {
  if (const Cycles missing = shortfall(payer, fee); missing != 0)
    throw Refusal{out_of_cycles(payer, missing, request.origin.caller)};
}

std::optional<Reject> admit(Driver& driver, const Message& request) try {
  Canister* canister = driver.subnet().find(request.to);
  if (canister == nullptr) return canister_not_found(request.to);
  const Cycles fee = ingress_fee(canister->host_subnet, request);
  expect_funds(*canister, fee, request);
  if (std::optional<Reject> refusal = canister->refusal()) return refusal;
  if (!canister->execution_state)
    return Reject{ErrorCode::canister_wasm_module_not_found, "Requested canister has no wasm module"};
  const Program& program = *canister->execution_state->program;
  if (program.has_composite_query) {
    const Program::Export* method = program.find_method(request.method);
    if (method != nullptr && method->kind == Entry::composite_query) return composite_query_is_replicated();
  }
  if (std::optional<Reject> refusal = inspect(driver, *canister, request)) return refusal;
  canister->account.charge(fee, CyclesCause::ingress);
  return std::nullopt;
} catch (const Refusal& refusal) {
  return refusal.reject;
}

}  // namespace tally::runtime
