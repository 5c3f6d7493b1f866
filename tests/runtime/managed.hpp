// A canister that is made and looked after through the management canister.
#pragma once

#include <fmt/core.h>

#include "tests/runtime/canisters.hpp"
#include "vm/module/source.hpp"

namespace tally::test {

using candid::Value;

inline constexpr u64 kSecond = 1'000'000'000;
inline constexpr u64 kTrillion = 1'000'000'000'000;

/// Counts in the heap, and hands the count over through stable memory. `before` and `after` go in the upgrade's hooks.
inline Bytes counter(std::string_view before = "", std::string_view after = "") {
  return vm::parse_wat(canister(fmt::format(R"(
    (func (export "canister_update add") (i64.store (i32.const 0) (i64.add (i64.load (i32.const 0)) (i64.const 1)))
      (call $debug_print (i32.const 8) (i32.const 5)) (call $reply64 (i64.load (i32.const 0))))
    (func (export "canister_update grow") (drop (memory.grow (i32.const 2))) (call $msg_reply))
    (func (export "canister_on_low_wasm_memory") (i64.store (i32.const 0) (i64.const 500)))
    (func (export "canister_pre_upgrade") (drop (call $stable64_grow (i64.const 1)))
      (call $stable64_write (i64.const 0) (i64.const 0) (i64.const 8)) (i64.store (i32.const 0) (i64.const 77)) {})
    (func (export "canister_post_upgrade")
      (if (i64.ne (call $stable64_size) (i64.const 0))
        (then (call $stable64_read (i64.const 0) (i64.const 0) (i64.const 8)))) {})
    (data (i32.const 8) "added"))",
                                            before, after)));
}

class Managed : public Network {
 public:
  explicit Managed(SubnetOptions options = {}) : Network(std::move(options)), id(create(10 * kTrillion)) {
    REQUIRE(outcome_of(install("install", counter())) == "replied");
  }

  Principal create(u64 cycles) {
    const Response response =
        manage("provisional_create_canister_with_cycles", fmt::format("amount = opt {}", cycles), {});
    return reply(response).field("canister_id").as_principal();
  }
  /// Replaces the canister's code with a module of these fields.
  void become(const std::string& fields, bool wasm64 = false) {
    REQUIRE(outcome_of(install("reinstall", vm::parse_wat(canister(fields, wasm64)))) == "replied");
  }

  static Call request(const std::string& method, const std::string& fields, std::vector<candid::Field> more) {
    const candid::Values parsed = candid::parse("(record {" + fields + "})");
    more.insert(more.end(), parsed[0].fields().begin(), parsed[0].fields().end());
    return {Principal::management(), method, candid::encode({Value::record(more)})};
  }
  Response manage(const std::string& method, const std::string& fields, std::vector<candid::Field> more) {
    return subnet.call(request(method, fields, std::move(more)));
  }
  Response manage(const std::string& method, const std::string& fields = "") {
    return manage(method, fields, {{"canister_id", Value::principal(id)}});
  }
  Response install(const std::string& mode, const Bytes& module) {
    return manage("install_code", fmt::format(R"(mode = variant {{ {} }}; arg = blob "")", mode),
                  {{"canister_id", Value::principal(id)}, {"wasm_module", Value::blob(module)}});
  }
  static Value reply(const Response& response) {
    REQUIRE(outcome_of(response) == "replied");
    return candid::decode(response.reply).at(0);
  }
  Response set(const std::string& settings) {
    return manage("update_settings", "settings = record {" + settings + "}");
  }
  /// As a query, so it costs nothing.
  Value status() {
    return reply(subnet.query(request("canister_status", "", {{"canister_id", Value::principal(id)}})));
  }
  u64 balance() { return static_cast<u64>(subnet.find_canister(id)->cycles); }
  /// What the subnet burns for a cause while the action runs.
  template <typename Action>
  u64 burnt_by(CyclesCause cause, Action action) {
    const CyclesBurnt before = subnet.cycles_burnt();
    action();
    return static_cast<u64>((subnet.cycles_burnt() - before)[cause]);
  }

  Principal id;
};

/// Such as 207 for IC0207, or 0 for a reply.
inline int error_in(const Response& response) { return response.reject ? static_cast<int>(response.reject->error) : 0; }

}  // namespace tally::test
