#include "runtime/execution/ingress.hpp"

#include <fmt/core.h>

namespace tally::runtime {
namespace {

std::optional<Reject> inspect(Driver& driver, Canister& canister, const Message& request) {
  ExecutionState& state = *canister.execution_state;
  const std::optional<u32> function = state.program->system_entry(Entry::inspect_message);
  if (!function) return std::nullopt;
  CallContext context{.origin = request.origin, .method = request.method};
  Executor& executor =
      driver.run({&canister, &state, &context, &request.payload}, {.entry = Entry::inspect_message,
                                                                   .replicated = false,
                                                                   .function = *function,
                                                                   .limit = driver.options().limits.inspect_message});
  driver.finish(*request.lineage.root);
  if (executor.failure()) return canister.blame(*executor.failure());
  if (executor.effects().accepted) return std::nullopt;
  return canister.blame({ErrorCode::canister_rejected_message, "Canister rejected the message"});
}

}  // namespace

Message request_of(Call&& call) {
  Message request{.to = call.canister,
                  .origin = Origin{.kind = Origin::Kind::user, .caller = call.sender},
                  .method = std::move(call.method),
                  .payload = {std::move(call.arg)},
                  .lineage = {std::make_shared<RootTotals>()}};
  if (call.effective_id || !call.sender_info.empty() || !call.sender_info_signer.empty()) {
    request.origin.details = std::make_shared<UserDetails>(
        UserDetails{call.effective_id, std::move(call.sender_info), std::move(call.sender_info_signer)});
  }
  return request;
}

std::optional<Reject> admit(Driver& driver, const Message& request) {
  if (request.payload.bytes.size() > abi::limits::kPayloadBytes) {
    return Reject{ErrorCode::canister_contract_violation,
                  fmt::format("The argument has {} bytes, and a call from a user may have {}",
                              request.payload.bytes.size(), abi::limits::kPayloadBytes)};
  }
  Canister* canister = driver.subnet().find(request.to);
  if (canister == nullptr) return canister_not_found(request.to);
  if (std::optional<Reject> refusal = canister->refusal()) return refusal;
  return inspect(driver, *canister, request);
}

}  // namespace tally::runtime
