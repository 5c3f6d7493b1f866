// Random calls among canisters that pass calls and cycles on, and trap where they are told to.
#pragma once

#include <random>

#include "tests/runtime/managed.hpp"

namespace tally::test {

/// The argument is the cycles to attach, a timeout, flags, the sizes of the callee and the method, those two, and the
/// argument to pass on. The flags trap the update (1), its callback (2) and its cleanup (4), or reply first (8). Every
/// execution accepts and burns what it may.
inline constexpr const char* kTrader = R"((table funcref (elem $back $cleanup))
  (func $burn (call $cycles_burn128 (i64.const 0) (i64.const 1000) (i32.const 9000)))
  (func $take (call $burn) (call $msg_cycles_accept128 (i64.const 0) (i64.const 70000) (i32.const 9000)))
  (func $trap_if (param i32 i32) (if (i32.and (local.get 0) (local.get 1)) (then unreachable)))
  (func (export "canister_update trade") (local $flags i32)
    (call $take)
    (if (i32.eqz (call $msg_arg_data_size)) (then (return (call $msg_reply))))
    (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (call $msg_arg_data_size))
    (local.set $flags (i32.load (i32.const 12)))
    (call $call_new (i32.const 24) (i32.load (i32.const 16)) (i32.const 64) (i32.load (i32.const 20))
      (i32.const 0) (local.get $flags) (i32.const 0) (local.get $flags))
    (call $call_on_cleanup (i32.const 1) (local.get $flags))
    (call $call_cycles_add128 (i64.const 0) (i64.load (i32.const 0)))
    (if (i32.load (i32.const 8)) (then (call $call_with_best_effort_response (i32.load (i32.const 8)))))
    (call $call_data_append (i32.const 128) (i32.sub (call $msg_arg_data_size) (i32.const 128)))
    (drop (call $call_perform))
    (if (i32.and (local.get $flags) (i32.const 8)) (then (call $msg_reply)))
    (call $trap_if (local.get $flags) (i32.const 1)))
  (func $back (param i32) (call $take) (call $trap_if (local.get 0) (i32.const 2))
    (if (i32.eqz (i32.and (local.get 0) (i32.const 8))) (then (call $msg_reply))))
  (func $cleanup (param i32) (call $burn) (call $trap_if (local.get 0) (i32.const 4)))
  (func (export "canister_heartbeat") (export "canister_pre_upgrade") (call $burn))
  (func (export "canister_init") (export "canister_post_upgrade") (call $burn) (call $trap_if (call $msg_arg_data_size) (i32.const 1))))";

class Traders {
 protected:
  explicit Traders(u64 seed) : random_(seed), modules_{vm::parse_wat(canister(kTrader)), {1, 2, 3}} {}

  Principal some_canister() { return ids_[random_() % ids_.size()]; }

  /// A `fault` of 1 traps in the hook, and 2 is no module.
  Call installation(const Principal& id, const char* mode, u64 fault) {
    return Managed::request(
        "install_code", fmt::format(R"(mode = variant {{ {} }}; arg = blob "{}")", mode, fault == 1 ? "x" : ""),
        {{"canister_id", Value::principal(id)}, {"wasm_module", Value::blob(modules_[fault == 2 ? 1 : 0])}});
  }
  Call some_installation() {
    return installation(some_canister(), std::array{"upgrade", "reinstall", "install"}[random_() % 3], random_() % 3);
  }

  Call management_call() {
    constexpr std::array kMethods{"stop_canister",   "stop_canister",  "start_canister",         "delete_canister",
                                  "delete_canister", "uninstall_code", "take_canister_snapshot", "update_settings"};
    const std::string settings =
        fmt::format("settings = record {{ compute_allocation = opt {}; freezing_threshold = opt 9 }}", random_() % 2);
    return Managed::request(kMethods[random_() % kMethods.size()], settings,
                            {{"canister_id", Value::principal(some_canister())}});
  }

  Call trade(int depth) {
    Call next{some_canister(), "trade"};
    const u64 choice = random_() % 8;
    if (choice == 0)
      next = Managed::request(
          "create_canister", fmt::format("settings = opt record {{ compute_allocation = opt {} }}", random_() % 2), {});
    if (choice == 1)
      next = Managed::request("deposit_cycles", "", {{"canister_id", Value::principal(some_canister())}});
    if (choice == 2)
      next = Managed::request("http_request", R"(url = ""; method = variant { get }; headers = vec {})", {});
    if (choice == 3) {
      next = Managed::request("sign_with_schnorr",
                              R"(message = blob ""; derivation_path = vec {};
                                 key_id = record { algorithm = variant { ed25519 }; name = "key_1" })",
                              {});
    }
    if (choice > 3 && depth != 0) next = trade(depth - 1);
    const u64 cycles = random_() % (random_() % 2 == 0 ? 100'000 : 2 * kTrillion);
    const auto timeout = static_cast<u32>(random_() % 2 * (1 + random_() % 20));
    const auto flags = static_cast<u32>(random_() % 2 == 0 ? 0 : random_() % 16);
    Bytes arg = bytes_from(cycles, timeout, flags, static_cast<u32>(next.canister.bytes().size()),
                           static_cast<u32>(next.method.size()));
    arg.resize(128);
    std::ranges::copy(next.canister.bytes(), &arg[24]);
    std::ranges::copy(next.method, &arg[64]);
    arg.insert(arg.end(), next.arg.begin(), next.arg.end());
    return {some_canister(), "trade", arg};
  }

  std::mt19937_64 random_;
  std::array<Bytes, 2> modules_;
  std::vector<Principal> ids_;
};

}  // namespace tally::test
