#include "tools/server/system/system_canisters.hpp"

#include <algorithm>

#include "tools/server/instance/routing.hpp"
#include "tools/server/system/shell.hpp"

namespace tally::server {
namespace {

using candid::Value;

/// A billion ICP, and more cycles than any test can spend.
constexpr __uint128_t kIcpSupply = 100'000'000'000'000'000;
constexpr Cycles kCyclesSupply = Cycles{1} << 100;

std::array<const BuiltIn*, 3> built_ins() { return {&icp_ledger(), &cycles_ledger(), &minting_canister()}; }

const BuiltIn* built_in_at(const Principal& id) {
  for (const BuiltIn* canister : built_ins()) {
    if (canister->id == id) return canister;
  }
  return nullptr;
}

/// Whatever mode the client chose on seeing a module there, the user's own starts afresh.
Bytes as_reinstallation(ByteView arg) {
  const candid::Label mode("mode");
  const candid::Values values = candid::decode(arg);
  std::vector<candid::Field> fields{{mode, Value::variant("reinstall")}};
  std::ranges::copy_if(values.at(0).fields(), std::back_inserter(fields),
                       [&](const candid::Field& field) { return field.label.id() != mode.id(); });
  return candid::encode({Value::record(std::move(fields))});
}

}  // namespace

void SystemCanisters::begin() {
  state_.emplace();
  subnet_.hooks().choose_host = [this](Host& real, const Progress& execution) -> std::unique_ptr<Host> {
    const BuiltIn* canister = find(execution.canister);
    return canister != nullptr ? host_for_shell(*canister, execution, {real, *state_, subnet_.options()}) : nullptr;
  };
}

void SystemCanisters::install() {
  if (!state_) {
    begin();
    state_->icp.mint(account_of(Principal::anonymous()), kIcpSupply);
    state_->cycles.mint(account_of(Principal::anonymous()), kCyclesSupply);
  }
  for (const BuiltIn* canister : built_ins()) {
    if (subnet_.find_canister(canister->id)) continue;
    // The cycles ledger pays for creations and top-ups from its own balance, so that must cover all its tokens.
    subnet_.create_canister({.id = canister->id, .cycles = 2 * kCyclesSupply});
    const Response installed = subnet_.install(canister->id, Module(shell_of(*canister), subnet_.options().code));
    if (installed.reject) throw Error(installed.reject->message);
  }
}

Json SystemCanisters::save() const {
  if (!state_) return nullptr;
  Json payers = Json::array();
  for (const auto& [block, account] : state_->payers)
    payers.push_back({{"block", block}, {"account", base64(account)}});
  return {{"icp", state_->icp.save()}, {"cycles", state_->cycles.save()}, {"payers", payers}};
}

void SystemCanisters::restore(const Json& saved) {
  begin();
  state_->icp.restore(member(saved, "icp"));
  state_->cycles.restore(member(saved, "cycles"));
  for (const Json& payer : list_member(saved, "payers"))
    state_->payers[number_member(payer, "block")] = checked_account(bytes_member(payer, "account"));
}

const BuiltIn* SystemCanisters::find(const Principal& canister) const {
  const BuiltIn* built_in = state_ ? built_in_at(canister) : nullptr;
  if (built_in == nullptr) return nullptr;
  const std::optional<CanisterInfo> info = subnet_.find_canister(canister);
  return info && info->module && is_shell(*info->module) ? built_in : nullptr;
}

std::optional<std::string_view> SystemCanisters::interface_of(const Principal& canister) const {
  const BuiltIn* built_in = find(canister);
  return built_in != nullptr ? std::optional<std::string_view>(built_in->interface) : std::nullopt;
}

bool SystemCanisters::has_run(const MessageRecord& record) const {
  return state_ && built_in_at(record.canister) != nullptr && record.module && is_shell(*record.module);
}

/// Whoever asks to manage a built-in canister becomes its controller, and whoever asks for its id gets that.
void SystemCanisters::make_way_for(Call& call) {
  if (!state_ || call.canister != Principal::management()) return;
  const std::optional<Principal> subject = find_subject(call);
  if (!subject || find(*subject) == nullptr) return;
  if (call.method == "provisional_create_canister_with_cycles") {
    manage(*subject, "stop_canister");
    manage(*subject, "delete_canister");
    has_given_up_id_ = true;
    return;
  }
  const Value controllers = Value::some(Value::vec({Value::principal(call.sender)}));
  manage(*subject, "update_settings", {{"settings", Value::record({{"controllers", controllers}})}});
  if (call.method == "install_code" || call.method == "install_chunked_code") call.arg = as_reinstallation(call.arg);
}

void SystemCanisters::take_back_ids() {
  // The creation may still be among the queued messages.
  if (!has_given_up_id_ || subnet_.queued_messages() != 0) return;
  has_given_up_id_ = false;
  install();
}

void SystemCanisters::manage(const Principal& canister, const std::string& method, std::vector<candid::Field> fields) {
  const std::vector<Principal> controllers = subnet_.find_canister(canister).value().controllers;
  // A user has taken all controllers from it, and so it stays as it is.
  if (controllers.empty()) return;
  fields.push_back({"canister_id", Value::principal(canister)});
  const Response response = calls_.update(
      {Principal::management(), method, candid::encode({Value::record(std::move(fields))}), controllers[0]});
  if (response.reject) throw Error(response.reject->message);
}

}  // namespace tally::server
