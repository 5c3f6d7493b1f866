#include "tests/runtime/canisters.hpp"

#include <fmt/core.h>

#include <cstring>

#include "abi/ic0/imports.hpp"
#include "vm/module/text_format.hpp"

namespace tally::test {

std::string canister(std::string fields, bool wasm64) {
  if (fields.find("$reply64") != std::string::npos) {
    fields += R"((func $reply64 (param i64) (i64.store (PTR.const 65528) (local.get 0))
      (call $msg_reply_data_append (PTR.const 65528) (PTR.const 8)) (call $msg_reply)))";
  }
  if (fields.find("$call_self") != std::string::npos) {
    fields +=
        R"((func $call_self (param PTR PTR PTR) (call $canister_self_copy (PTR.const 65000) (PTR.const 0) (call $canister_self_size))
      (call $call_new (PTR.const 65000) (call $canister_self_size) (local.get 0) (local.get 1) (local.get 2)
        (PTR.const 0) (local.get 2) (PTR.const 0))))";
  }
  if (fields.find("(memory ") == std::string::npos) fields += wasm64 ? "(memory i64 1)" : "(memory 1)";
  std::string imports;
  for (const abi::SystemFunction& function : abi::system_api()) {
    if (fields.find(fmt::format("call ${} ", function.name)) == std::string::npos &&
        fields.find(fmt::format("call ${})", function.name)) == std::string::npos)
      continue;
    imports += fmt::format(R"((import "ic0" "{0}" (func ${0})", function.name);
    const vm::FuncType type = function.type(wasm64);
    for (const vm::ValType param : type.params) imports += fmt::format(" (param {})", name_of(param));
    for (const vm::ValType result : type.results) imports += fmt::format(" (result {})", name_of(result));
    imports += "))\n";
  }
  for (std::size_t at = 0; (at = fields.find("PTR", at)) != std::string::npos;)
    fields.replace(at, 3, wasm64 ? "i64" : "i32");
  return "(module " + imports + fields + ")";
}

u64 number_in(const Response& response) {
  REQUIRE(outcome_of(response) == "replied");
  REQUIRE(response.reply.size() == sizeof(u64));
  u64 number = 0;
  std::memcpy(&number, response.reply.data(), sizeof number);
  return number;
}

std::string outcome_of(const Response& response) { return response.reject ? response.reject->message : "replied"; }

Bytes with_persistent_heap(std::string_view text) {
  Bytes module = vm::parse_wat(text);
  // A custom section, its size, and the size of its name.
  constexpr std::string_view kSection{"\x00\x2c\x2bicp:private enhanced-orthogonal-persistence", 46};
  module.insert(module.end(), kSection.begin(), kSection.end());
  return module;
}

Network::Network(SubnetOptions options) : subnet(std::move(options)) {
  subnet.hooks().on_message = [this](const MessageRecord& record) { records.push_back(record); };
}

u64 Network::number(const Principal& canister, const std::string& method, Bytes arg) {
  return number_in(subnet.call({canister, method, std::move(arg)}));
}

std::string Network::outcome(const Principal& canister, const std::string& method, Bytes arg) {
  return outcome_of(subnet.call({canister, method, std::move(arg)}));
}

Principal Network::deploy_proxy() {
  return deploy(R"((memory 40) (table funcref (elem $replied $rejected))
    (func (export "canister_update forward")
      (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (call $msg_arg_data_size))
      (call $call_new (i32.const 20) (i32.load (i32.const 12)) (i32.const 60) (i32.load (i32.const 16))
        (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0))
      (call $call_cycles_add128 (i64.const 0) (i64.load (i32.const 0)))
      (if (i32.load (i32.const 8)) (then (call $call_with_best_effort_response (i32.load (i32.const 8)))))
      (call $call_data_append (i32.const 128) (i32.sub (call $msg_arg_data_size) (i32.const 128)))
      (drop (call $call_perform)))
    (func $replied (param i32)
      (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (call $msg_arg_data_size))
      (call $msg_reply_data_append (i32.const 0) (call $msg_arg_data_size)) (call $msg_reply))
    (func $rejected (param i32)
      (i32.store16 (i32.const 0) (i32.add (i32.const 0x2030) (call $msg_reject_code)))
      (call $msg_reject_msg_copy (i32.const 2) (i32.const 0) (call $msg_reject_msg_size))
      (call $msg_reject (i32.const 0) (i32.add (i32.const 2) (call $msg_reject_msg_size))))
    (func (export "canister_query transform")
      (call $msg_reply_data_append (i32.const 0x270000) (i32.const 11)) (call $msg_reply))
    (data (i32.const 0x270000) "transformed"))");
}

Call Network::through(const Principal& proxy, const Call& call, u64 cycles, u32 timeout_seconds) {
  Bytes arg = bytes_from(cycles, timeout_seconds, static_cast<u32>(call.canister.bytes().size()),
                         static_cast<u32>(call.method.size()));
  arg.resize(128);
  std::ranges::copy(call.canister.bytes(), &arg[20]);
  std::ranges::copy(call.method, &arg[60]);
  arg.insert(arg.end(), call.arg.begin(), call.arg.end());
  return {proxy, "forward", arg};
}

}  // namespace tally::test
