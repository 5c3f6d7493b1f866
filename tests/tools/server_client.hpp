// Drives one instance through the server's routes, as PocketIC's clients do, but without HTTP.
#pragma once

#include <fmt/core.h>

#include "tally/candid.hpp"
#include "tests/support/checks.hpp"
#include "tools/server/pocket_ic/service.hpp"
#include "vm/module/source.hpp"
#include "vm/support/text.hpp"

namespace tally::test {

using server::Json;
using server::wrapped;

inline constexpr std::uint64_t kSecond = 1'000'000'000;

/// - `forward` takes a byte of length, a management method's name, eight bytes of cycles and an argument. It makes that
///   call, and replies with its reply, or with the digit of its reject code and its message.
/// - `arm` sets the timer for a second later, and `fired` counts how often that ran. `disarm` cancels it.
/// - `wait` arms it, calls `raw_rand` until it has fired, 200 times at most, and replies with how often it did.
inline constexpr std::string_view kSubject = R"((module
  (import "ic0" "msg_arg_data_size" (func $size (result i32)))
  (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
  (import "ic0" "msg_reject_code" (func $code (result i32)))
  (import "ic0" "msg_reject_msg_size" (func $why_size (result i32)))
  (import "ic0" "msg_reject_msg_copy" (func $why (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_data_append" (func $data (param i32 i32)))
  (import "ic0" "call_cycles_add128" (func $attach (param i64 i64)))
  (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "global_timer_set" (func $timer (param i64) (result i64))) (import "ic0" "time" (func $time (result i64)))
  (memory 1) (table 3 funcref) (elem (i32.const 0) $replied $rejected $poll)
  (global $fired (mut i64) (i64.const 0)) (global $polls (mut i64) (i64.const 0))
  (data (i32.const 60000) "raw_rand" "DIDL\00\00")
  (func $reply_with (param i64) (i64.store (i32.const 0) (local.get 0)) (call $append (i32.const 0) (i32.const 8)) (call $reply))

  (func (export "canister_update forward") (local $end i32)
    (call $copy (i32.const 0) (i32.const 0) (call $size))
    (local.set $end (i32.add (i32.load8_u (i32.const 0)) (i32.const 9)))
    (call $new (i32.const 0) (i32.const 0) (i32.const 1) (i32.load8_u (i32.const 0))
      (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0))
    (call $attach (i64.const 0) (i64.load (i32.sub (local.get $end) (i32.const 8))))
    (call $data (local.get $end) (i32.sub (call $size) (local.get $end))) (drop (call $perform)))
  (func $replied (param i32)
    (call $copy (i32.const 0) (i32.const 0) (call $size)) (call $append (i32.const 0) (call $size)) (call $reply))
  (func $rejected (param i32)
    (i32.store8 (i32.const 0) (i32.add (call $code) (i32.const 48))) (call $why (i32.const 1) (i32.const 0) (call $why_size))
    (call $append (i32.const 0) (i32.add (call $why_size) (i32.const 1))) (call $reply))

  (func $arm (drop (call $timer (i64.add (call $time) (i64.const 1000000000)))))
  (func (export "canister_update arm") (call $arm) (call $reply))
  (func (export "canister_update disarm") (drop (call $timer (i64.const 0))) (call $reply))
  (func (export "canister_global_timer") (global.set $fired (i64.add (global.get $fired) (i64.const 1))))
  (func (export "canister_query fired") (call $reply_with (global.get $fired)))
  (func (export "canister_query time") (call $reply_with (call $time)))

  (func (export "canister_update wait") (call $arm) (call $poll (i32.const 0)))
  (func $poll (param i32)
    (if (i32.or (i64.ne (global.get $fired) (i64.const 0)) (i64.eq (global.get $polls) (i64.const 200)))
      (then (call $reply_with (global.get $polls)) (return)))
    (global.set $polls (i64.add (global.get $polls) (i64.const 1)))
    (call $new (i32.const 0) (i32.const 0) (i32.const 60000) (i32.const 8) (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 0))
    (call $data (i32.const 60008) (i32.const 6)) (drop (call $perform)))))";

inline Bytes encoded(std::string_view text) { return candid::encode(candid::parse(text)); }

inline std::string blob_text(ByteView bytes) { return candid::to_text(candid::Value::blob(bytes)); }

inline std::uint64_t number_in(const Bytes& reply) {
  std::uint64_t number = 0;
  REQUIRE(reply.size() == sizeof number);
  std::memcpy(&number, reply.data(), sizeof number);
  return number;
}

/// Its functions throw Error with the status and message of a failed request, or the name and message of a reject.
class Client {
 public:
  /// `more` is further members of the request, each after a comma.
  explicit Client(std::string_view subnets = R"({"application": [{}]})",
                  std::optional<std::uint32_t> version = std::nullopt, std::string_view more = "",
                  server::ServerOptions options = {})
      : service(with_version(std::move(options), version)) {
    send("/instances", fmt::format(R"({{"subnet_config_set": {}{}}})", subnets, more));
  }

  /// A local network in place of a test instance. The request needs no subnets.
  explicit Client(server::Role role, Json request = Json::object()) {
    request["subnet_config_set"] = {{"application", {Json::object()}}};
    created = service.create_instance(request, role);
  }

  Json post(const std::string& operation, const Json& body = Json::object()) {
    return send("/instances/0/" + operation, body.dump());
  }
  void tick(int rounds = 1) {
    for (int round = 0; round < rounds; ++round) post("update/tick");
  }
  std::uint64_t now() { return post("read/get_time")["nanos_since_epoch"]; }
  void set_time(std::uint64_t time) { post("update/set_time", {{"nanos_since_epoch", time}}); }
  void advance(std::uint64_t nanoseconds) { set_time(now() + nanoseconds); }

  static Json request(const Call& call, const Json& effective) {
    return {{"sender", server::base64(call.sender.bytes())},
            {"canister_id", server::base64(call.canister.bytes())},
            {"method", call.method},
            {"payload", server::base64(call.arg)},
            {"effective_principal", effective}};
  }
  /// Gives the message id.
  Json submit(const Call& call, const Json& effective = "None") {
    return unwrap(post("update/submit_ingress_message", request(call, effective)));
  }
  Bytes await(const Json& id) { return reply_in(post("update/await_ingress_message", id)); }
  bool is_answered(const Json& id) { return !post("read/ingress_status", {{"raw_message_id", id}}).is_null(); }
  Bytes update(const Call& call, const Json& effective = "None") { return await(submit(call, effective)); }
  Bytes query(const Call& call, const Json& effective = "None") {
    return reply_in(post("read/query", request(call, effective)));
  }

  /// `fields` is Candid text for the rest of the record. Gives the reply, or null if there is none.
  candid::Value manage(const std::string& method, const Principal& canister, std::string_view fields = "") {
    const std::string arg = fmt::format(R"((record {{ canister_id = principal "{}"; {} }}))", canister.text(), fields);
    const candid::Values reply = candid::decode(update({{}, method, encoded(arg)}));
    return reply.empty() ? candid::Value() : reply.front();
  }
  Principal create(const Json& effective = "None", std::string_view fields = "") {
    const Call call{{}, "provisional_create_canister_with_cycles", encoded(fmt::format("(record {{ {} }})", fields))};
    return candid::decode(update(call, effective)).at(0).field("canister_id").as_principal();
  }
  Principal create_with_id(const Principal& id, const Json& effective = "None") {
    return create(effective, fmt::format(R"(specified_id = opt principal "{}")", id.text()));
  }
  Principal install(const Principal& canister, std::string_view wat = kSubject, std::string_view mode = "install") {
    const Bytes module = vm::parse_wat(wat);
    manage("install_code", canister,
           fmt::format(R"(mode = variant {{ {} }}; arg = blob ""; wasm_module = {})", mode, blob_text(module)));
    return canister;
  }
  Principal deploy(const Json& effective = "None") { return install(create(effective)); }
  /// Has a kSubject call the management canister. Gives the message id.
  Json forward(const Principal& canister, const std::string& method, std::string_view arg, std::uint64_t cycles = 0) {
    std::string all = static_cast<char>(method.size()) + method;
    all.append(reinterpret_cast<const char*>(&cycles), sizeof cycles);
    all += text_of(encoded(arg));
    return submit({canister, "forward", Bytes(all.begin(), all.end())});
  }

  std::uint64_t cycles(const Principal& canister) {
    return post("read/get_cycles", wrapped("canister_id", canister))["cycles"];
  }
  Principal subnet_of(const Principal& canister) {
    return server::principal_member(post("read/get_subnet", wrapped("canister_id", canister)), "subnet_id");
  }
  Json subnets() { return post("read/topology")["subnet_configs"]; }
  /// The id of a subnet whose listing has that value.
  Principal subnet_with(const char* key, const char* value) {
    const Json all = subnets();
    for (const auto& [id, config] : all.items()) {
      if (config[key] == value) return Principal::from_text(id);
    }
    throw Error("no such subnet");
  }
  /// An effective principal for a subnet of that kind.
  Json on(const char* kind) { return wrapped("SubnetId", subnet_with("subnet_kind", kind)); }

  server::Service service;
  /// What the creation of a local network gave.
  Json created;

 private:
  static server::ServerOptions with_version(server::ServerOptions options, std::optional<std::uint32_t> major) {
    if (major) options.named_version = {*major, 0};
    return options;
  }
  Json send(const std::string& path, const std::string& body) {
    const server::Reply reply = service.handle("POST", path, body);
    Json json = Json::parse(reply.body);
    if (reply.status != 200)
      throw Error(fmt::format("{} {}", reply.status, json.value("Error", json)["message"].get<std::string>()));
    return json;
  }
  static Json unwrap(const Json& result) {
    if (result.contains("Ok")) return result["Ok"];
    const Json& reject = result["Err"];
    throw Error(fmt::format("{} {}: {}", reject["certified"] ? "certified" : "uncertified",
                            reject["error_code"].get<std::string>(), reject["reject_message"].get<std::string>()));
  }
  static Bytes reply_in(const Json& result) { return server::bytes_member({{"Ok", unwrap(result)}}, "Ok"); }
};

}  // namespace tally::test
