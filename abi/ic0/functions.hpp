// What each System API function does once its trampoline has charged it, checked the mode and read its arguments.
#pragma once

#include <algorithm>

#include "abi/ic0/guest.hpp"
#include "abi/limits.hpp"
#include "abi/prices.hpp"

namespace tally::abi {

/// A variable's name. Its bytes are not charged for.
struct VariableName {
  std::string_view text;
};

/// `H` is Host, except where a benchmark binds one implementation to measure what the interface costs.
/// A function's WebAssembly signature follows from its parameters: see abi/ic0/trampoline.hpp.
template <typename H>
class Functions : public Guest {
 public:
  using Guest::Guest;

  // The message.

  Word msg_arg_data_size() { return {host().arg().size()}; }
  void msg_arg_data_copy(Window window) { copy(window, host().arg()); }
  Word msg_caller_size() { return {host().caller().size()}; }
  void msg_caller_copy(Window window) { copy(window, host().caller()); }
  Word msg_caller_info_data_size() { return {host().caller_info_data().size()}; }
  void msg_caller_info_data_copy(Window window) { copy(window, host().caller_info_data()); }
  Word msg_caller_info_signer_size() { return {host().caller_info_signer().size()}; }
  void msg_caller_info_signer_copy(Window window) { copy(window, host().caller_info_signer()); }
  Word msg_method_name_size() { return {host().method_name().size()}; }
  void msg_method_name_copy(Window window) { copy(window, bytes_of(host().method_name())); }
  u32 msg_reject_code() { return host().reject_code(); }
  Word msg_reject_msg_size() { return {host().reject_message().size()}; }
  void msg_reject_msg_copy(Window window) { copy(window, bytes_of(host().reject_message())); }
  u64 msg_deadline() { return host().deadline(); }

  // Answering.

  void msg_reply_data_append(ByteView data) {
    Bytes& reply = context().reply;
    expect_unanswered(reply.size() + data.size());
    reply.insert(reply.end(), data.begin(), data.end());
  }
  void msg_reply() {
    expect_unanswered(0);
    host().reply(context().reply);
    context().responded = true;
  }
  void msg_reject(ByteView text) {
    expect_unanswered(text.size());
    host().reject(utf8(text));
    context().responded = true;
  }
  void accept_message() {
    if (context().accepted) violate("the function was already called.");
    host().accept_message();
    context().accepted = true;
  }

  // Calling.

  void call_new(ByteView callee, ByteView method, Callback on_reply, Callback on_reject) {
    if (method.size() > context().method_name_bytes) {
      refuse_size("size of method_name", method.size(), context().method_name_bytes);
    }
    OutgoingCall& next = context().call;
    next.callee = principal(callee);
    next.method = text_of(method);
    next.arg.clear();
    next.cycles = 0;
    next.timeout_seconds.reset();
    next.on_reply = on_reply;
    next.on_reject = on_reject;
    next.on_cleanup.reset();
    context().building = true;
  }
  void call_on_cleanup(Callback cleanup) {
    if (call().on_cleanup) violate("can be called at most once between ic0.call_new and ic0.call_perform");
    call().on_cleanup = cleanup;
  }
  void call_data_append(ByteView data) {
    Bytes& arg = call().arg;
    const u64 size = call().method.size() + arg.size() + data.size();
    if (size > limits::kLocalCallBytes) refuse_size("request payload size", size, limits::kLocalCallBytes);
    arg.insert(arg.end(), data.begin(), data.end());
  }
  void call_with_best_effort_response(u32 seconds) {
    if (call().timeout_seconds) violate("a timeout is already set");
    call().timeout_seconds = std::min(seconds, limits::kCallTimeoutSeconds);
  }
  void call_cycles_add(u64 cycles) { call_cycles_add128(cycles); }
  void call_cycles_add128(Cycles cycles) {
    OutgoingCall& next = call();
    if (spendable(cycles) < cycles) refuse_cycles();
    next.cycles += cycles;
  }
  u32 call_perform() {
    const OutgoingCall& next = call();
    context().building = false;
    return host().call(next) ? 0 : static_cast<u32>(RejectCode::sys_transient);
  }

  // Cycles.

  u64 canister_cycle_balance() { return narrow(balance()); }
  void canister_cycle_balance128(Word destination) { store(destination, balance()); }
  void canister_liquid_cycle_balance128(Word destination) { store(destination, liquid_balance()); }
  u64 msg_cycles_available() { return narrow(host().cycles_available()); }
  void msg_cycles_available128(Word destination) { store(destination, host().cycles_available()); }
  u64 msg_cycles_refunded() { return narrow(host().cycles_refunded()); }
  void msg_cycles_refunded128(Word destination) { store(destination, host().cycles_refunded()); }
  /// The response leaves when the execution ends, so cycles can still be accepted after a reply.
  u64 msg_cycles_accept(u64 most) { return narrow(host().accept_cycles(most)); }
  void msg_cycles_accept128(Cycles most, Word destination) { store(destination, host().accept_cycles(most)); }
  void cycles_burn128(Cycles most, Word destination) { store(destination, host().burn_cycles(spendable(most))); }
  void mint_cycles128(Cycles most, Word destination) {
    const std::optional<Cycles> minted = host().mint_cycles(most);
    if (!minted) violate("only the cycles minting canister can mint cycles");
    store(destination, *minted);
  }

  void cost_call(u64 method_bytes, u64 payload_bytes, Word destination) {
    const u64 bytes = method_bytes + std::min(payload_bytes, ~method_bytes);
    store(destination, tariff().call(bytes, is_wasm64()));
  }
  void cost_create_canister(Word destination) { store(destination, tariff().creation()); }
  void cost_http_request(u64 request_bytes, u64 response_bytes, Word destination) {
    store(destination, tariff().outcall(request_bytes, response_bytes));
  }
  void cost_http_request_v2(ByteView usage, Word destination) { store(destination, outcall_cost(usage)); }
  u32 cost_sign_with_ecdsa(ByteView key, u32 curve, Word destination) {
    return key_cost(key, curve < tariff().ecdsa_curves, destination);
  }
  u32 cost_sign_with_schnorr(ByteView key, u32 algorithm, Word destination) {
    constexpr u32 kAlgorithms = 2;  // BIP340 and Ed25519.
    return key_cost(key, algorithm < kAlgorithms, destination);
  }
  u32 cost_vetkd_derive_key(ByteView key, u32 curve, Word destination) {
    constexpr u32 kCurves = 1;  // BLS12-381.
    return key_cost(key, curve < kCurves, destination);
  }

  // The canister and the network.

  Word canister_self_size() { return {host().self().size()}; }
  void canister_self_copy(Window window) { copy(window, host().self()); }
  u32 canister_status() { return static_cast<u32>(host().status()); }
  u64 canister_version() { return host().version(); }
  u32 is_controller(ByteView id) { return host().is_controller(principal(id)) ? 1 : 0; }
  Word subnet_self_size() { return {host().subnet().size()}; }
  void subnet_self_copy(Window window) { copy(window, host().subnet()); }
  u32 subnet_self_node_count() { return tariff().nodes; }
  Word root_key_size() { return {host().root_key().size()}; }
  void root_key_copy(Window window) { copy(window, host().root_key()); }
  u64 time() { return host().time(); }
  u64 global_timer_set(u64 time) { return host().set_timer(time); }
  u32 in_replicated_execution() { return (context().mode & kReplicated) != 0 ? 1 : 0; }

  void certified_data_set(ByteView data) {
    if (data.size() > limits::kCertifiedDataBytes) refuse_size("data size", data.size(), limits::kCertifiedDataBytes);
    host().set_certified_data(data);
  }
  u32 data_certificate_present() { return host().certificate().empty() ? 0 : 1; }
  Word data_certificate_size() { return {certificate().size()}; }
  void data_certificate_copy(Window window) { copy(window, certificate()); }

  Word env_var_count() { return {host().environment().size()}; }
  Word env_var_name_size(Word index) { return {variable(index).name.size()}; }
  void env_var_name_copy(Word index, Window window) { copy(window, bytes_of(variable(index).name)); }
  u32 env_var_name_exists(VariableName name) { return find_variable(name) != nullptr ? 1 : 0; }
  Word env_var_value_size(VariableName name) { return {variable(name).value.size()}; }
  void env_var_value_copy(VariableName name, Window window) { copy(window, bytes_of(variable(name).value)); }

  // Stable memory.

  u64 stable64_size() { return context().stable->pages(); }
  u64 stable64_grow(u64 pages) { return grow_stable(pages, limits::kStableBytes); }
  void stable64_read(Transfer<u64> move) { read_stable(move.destination, move.source, move.size); }
  void stable64_write(Transfer<u64> move) { write_stable(move.destination, move.source, move.size); }
  u32 stable_size() {
    expect_small_stable_memory();
    return stable64_size();
  }
  u32 stable_grow(u32 pages) {
    expect_small_stable_memory();
    return grow_stable(pages, kSmallStableBytes);
  }
  void stable_read(Transfer<u32> move) {
    expect_small_stable_memory();
    read_stable(move.destination, move.source, move.size);
  }
  void stable_write(Transfer<u32> move) {
    expect_small_stable_memory();
    write_stable(move.destination, move.source, move.size);
  }

  // Counting and debugging.

  u64 performance_counter(u32 type) {
    if (type > 1) violate("there are only the counters 0 and 1");
    return type == 0 ? context().counter_0() : context().counter_1();
  }
  void debug_print(Range text) { host().print(message(text, limits::kPrintBytes)); }
  vm::Trap trap(Range text) { return trap_explicitly(text); }

 private:
  H& host() { return static_cast<H&>(*context().host); }

  const Tariff& tariff() { return *context().tariff; }

  Cycles balance() {
    const Cycles total = host().balance();
    return total - std::min(total, context().promised_cycles());
  }
  Cycles liquid_balance() {
    const Cycles total = balance();
    return total - std::min(total, host().freezing_limit());
  }

  /// How much of `most` the canister can spend without falling below its freezing limit.
  Cycles spendable(Cycles most) {
    const Cycles promised = context().promised_cycles();
    host().prepare_to_spend(promised + std::min(most, ~promised));
    return std::min(most, liquid_balance());
  }

  u32 key_cost(ByteView key, bool known_scheme, Word destination) {
    constexpr u32 kUnknownScheme = 1;
    constexpr u32 kUnknownKey = 2;
    const std::string_view name = utf8(key);
    if (!known_scheme) return kUnknownScheme;
    const std::optional<Cycles> fee = tariff().signature(name);
    if (!fee) return kUnknownKey;
    store(destination, *fee);
    return 0;
  }

  ByteView certificate() {
    const ByteView bytes = host().certificate();
    if (bytes.empty()) violate("no data certificate is present");
    return bytes;
  }

  const EnvironmentVariable* find_variable(VariableName name) {
    const std::span<const EnvironmentVariable> variables = host().environment();
    const auto found = std::ranges::find(variables, name.text, &EnvironmentVariable::name);
    return found == variables.end() ? nullptr : &*found;
  }
  const EnvironmentVariable& variable(VariableName name) {
    const EnvironmentVariable* found = find_variable(name);
    if (found == nullptr) violate("environment variable '" + std::string(name.text) + "' not found");
    return *found;
  }
  const EnvironmentVariable& variable(Word index) {
    const std::span<const EnvironmentVariable> variables = host().environment();
    if (index.value >= variables.size()) violate("the index of the environment variable is out of bounds");
    return variables[index.value];
  }
};

}  // namespace tally::abi
