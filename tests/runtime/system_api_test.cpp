// Each System API function, from each kind of entry point, and what it does with bad arguments.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "abi/ic0/imports.hpp"
#include "tests/runtime/canisters.hpp"
#include "tests/support/paths.hpp"

namespace tally::test {
namespace {

/// Runs `probe` in the context that the interface specification calls `context`, and gives its trap, if any.
std::optional<std::string> trap_in(const std::string& context, const std::string& probe, bool wasm64) {
  const auto only = [&](std::string_view wanted) { return context == wanted ? "(call $probe)" : ""; };
  const auto either = [&](std::string_view a, std::string_view b) { return context == a ? only(a) : only(b); };
  const bool is_rejected = context == "Rt" || context == "CRt";
  const bool cleans_up = context == "C" || context == "CC";
  const std::string fields = fmt::format(
      R"((func $probe (call $debug_print (PTR.const 0) (PTR.const 0)) {})
      (data (PTR.const 100) "idlenone") (table funcref (elem $callback $cleanup))
      (func $start {}) (start $start)
      (func (export "canister_init") {}) (func (export "canister_pre_upgrade") {})
      (func (export "canister_heartbeat") {})
      (func (export "canister_inspect_message") {})
      (func (export "canister_update update") {}) (func (export "canister_query transform") {})
      (func (export "canister_composite_query composite") {})
      (func (export "canister_query idle") (call $msg_reply))
      (func $callback (param PTR) {}) (func $cleanup (param PTR) {})
      (func (export "canister_update await") (export "canister_composite_query composite_await")
        (call $call_self (PTR.const {}) (PTR.const 4) (PTR.const 0))
        (call $call_on_cleanup (PTR.const 1) (PTR.const 0)) (drop (call $call_perform)))
      (func (export "canister_update outcall")
        (call $msg_arg_data_copy (PTR.const 1000) (PTR.const 0) (call $msg_arg_data_size))
        (call $call_new (PTR.const 0) (PTR.const 0) (PTR.const 200) (PTR.const 12) (PTR.const 0) (PTR.const 0)
          (PTR.const 0) (PTR.const 0))
        (call $call_data_append (PTR.const 1000) (call $msg_arg_data_size))
        (call $call_cycles_add128 (i64.const 0) (i64.const 100000000000)) (drop (call $call_perform)))
      (data (PTR.const 200) "http_request"))",
      probe, only("s"), only("I"), only("G"), only("T"), context == "F" ? only("F") : "(call $accept_message)",
      only("U"), context == "TQ" ? only("TQ") : either("RQ", "NRQ"), only("CQ"),
      cleans_up     ? "unreachable"
      : is_rejected ? either("Rt", "CRt")
                    : either("Ry", "CRy"),
      either("C", "CC"), is_rejected ? 104 : 100);

  Network network({.code = {.cache = false}});
  Subnet& subnet = network.subnet;
  const Module module(canister(fields, wasm64), subnet.options().code);
  const Principal id = subnet.create_canister({.environment = {{"", ""}}});
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{}; };
  subnet.install(id, module);
  if (context == "G") subnet.install(id, module, {.mode = InstallMode::upgrade});
  if (context == "T") subnet.tick();
  if (context == "U" || context == "F") subnet.update({id, "update"});
  if (context == "RQ") subnet.update({id, "transform"});
  if (context == "NRQ") subnet.query({id, "transform"});
  if (context == "CQ") subnet.query({id, "composite"});
  if (context == "Ry" || context == "Rt" || context == "C") subnet.update({id, "await"});
  if (context == "CRy" || context == "CRt" || context == "CC") subnet.query({id, "composite_await"});
  if (context == "TQ") {
    subnet.update(
        {id, "outcall",
         candid_of(fmt::format(R"((record {{ url = "https://x"; method = variant {{ get }}; headers = vec {{}};
      transform = opt record {{ function = func "{}".transform; context = blob "" }} }}))",
                               id.text()))});
  }
  const auto probed =
      std::ranges::find_if(network.records, [](const MessageRecord& record) { return !record.prints.empty(); });
  REQUIRE(probed != network.records.end());
  return probed->trap ? std::optional(probed->trap->message) : std::nullopt;
}

TEST_CASE("each function has its signature, is allowed where the specification lists it, and traps elsewhere") {
  if (!have_shared()) return;
  const auto specification = nlohmann::json::parse(read_text(shared_path("ic/imports.json")));
  for (const auto& import : specification["imports"].items()) {
    const std::string& name = import.key();
    const abi::SystemFunction* function = abi::find_function(abi::system_api(), name);
    REQUIRE_MESSAGE(function != nullptr, name);
    std::string call;
    for (const std::string type : import.value()["params"])
      call += fmt::format(" ({}.const 0)", type == "I" ? "PTR" : type);
    call = fmt::format("(call ${}{})", name, call);
    for (const std::string type : import.value()["results"])
      call += fmt::format(" {}.eqz drop", type == "I" ? "PTR" : type);

    for (const auto& context : specification["contexts"].items()) {
      const bool is_listed =
          (" " + import.value()["contexts"].get<std::string>() + " ").find(" " + context.key() + " ") !=
          std::string::npos;
      const bool needs_call = is_listed && name.starts_with("call_") && name != "call_new";
      for (const bool wasm64 : {false, true}) {
        if (wasm64 && function->wasm32_only) continue;
        INFO(name, " in ", context.key(), wasm64 ? ", wasm64" : "");
        const std::string before =
            needs_call ? "(call $call_new" + repeated(" (PTR.const 0)", 4) + repeated(" (PTR.const 9)", 4) + ")" : "";
        const std::string trap = trap_in(context.key(), before + call, wasm64).value_or("none");
        CHECK_HAS(trap, !is_listed ? "cannot be executed in" : name == "trap" ? "called `ic0.trap`" : "none");
      }
    }
  }
}

TEST_CASE("bad arguments trap with their cause, in both widths") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"(call $msg_arg_data_copy (PTR.const 0) (PTR.const 0) (PTR.const 1))", "exceeds the source size"},
      {"(call $msg_caller_copy (PTR.const 65536) (PTR.const 0) (PTR.const 1))", "exceeds the heap size"},
      {"(call $msg_reply_data_append (PTR.const -1) (PTR.const 2))", "exceeds the heap size"},
      {"(call $canister_cycle_balance128 (PTR.const 65521))", "exceeds the heap size"},
      {"(call $msg_reply) (call $msg_reply)", "already replied"},
      {"(i32.store8 (PTR.const 0) (i32.const 255)) (call $msg_reject (PTR.const 0) (PTR.const 1))", "UTF-8"},
      {"(drop (call $call_perform))", "no call is under construction"},
      {"(drop (call $performance_counter (i32.const 2)))", "counters 0 and 1"},
      {"(call $certified_data_set (PTR.const 0) (PTR.const 33))", "cannot be larger than 32"},
      {"(drop (call $is_controller (PTR.const 0) (PTR.const 30)))", "invalid principal"},
      {"(call $stable64_read (i64.const 0) (i64.const -1) (i64.const 2))", "stable memory out of bounds"},
      {"(drop (call $env_var_name_size (PTR.const 0)))", "out of bounds"},
      {"(call $call_self (PTR.const 0) (PTR.const 0) (PTR.const 0)) (call $call_cycles_add128 (i64.const 1) (i64.const "
       "0))",
       "out of cycles"},
  };
  for (const auto& [code, cause] : cases) {
    for (const bool wasm64 : {false, true}) {
      Network network;
      const Module module(canister(fmt::format(R"((func (export "canister_update go") {}))", code), wasm64));
      CHECK_HAS(network.outcome(network.subnet.deploy(module), "go"), cause);
    }
  }
}

TEST_CASE("stable memory is sparse up to 500 GiB, and a trap undoes its writes and growth") {
  Network network;
  const Principal id = network.deploy(R"(
    (func $write (param i64) (i64.store (i32.const 0) (local.get 0))
      (call $stable64_write (i64.const 0x17fffffffd) (i64.const 0) (i64.const 8)))
    (func (export "canister_update grow") (drop (call $stable64_grow (i64.const 8191999)))
      (call $write (i64.const -7)) (call $msg_reply))
    (func (export "canister_update fail") (drop (call $stable64_grow (i64.const 1)))
      (call $write (i64.const 1)) unreachable)
    (func (export "canister_update more") (call $reply64 (call $stable64_grow (i64.const 1))))
    (func (export "canister_query read") (call $stable64_read (i64.const 8) (i64.const 0x17fffffffd) (i64.const 8))
      (call $reply64 (i64.load (i32.const 8)))))");
  // That much memory needs 412 T to stay unfrozen.
  network.subnet.add_cycles(id, 400'000'000'000'000);
  CHECK(network.outcome(id, "grow") == "replied");
  CHECK_HAS(network.outcome(id, "fail"), "unreachable");
  CHECK(network.number(id, "read") == u64{0} - 7);
  CHECK(network.number(id, "more") == 8'191'999);
  CHECK(network.number(id, "more") == ~u64{0});
}

TEST_CASE("a query call has a certificate that holds the certified data") {
  Network network;
  const Principal id = network.deploy(R"((data (i32.const 0) "root hash")
    (func (export "canister_init") (call $certified_data_set (i32.const 0) (i32.const 9)))
    (func (export "canister_query present") (call $reply64 (i64.extend_i32_u (call $data_certificate_present))))
    (func (export "canister_query get")
      (call $data_certificate_copy (i32.const 99) (i32.const 0) (call $data_certificate_size))
      (call $msg_reply_data_append (i32.const 99) (call $data_certificate_size)) (call $msg_reply)))");
  CHECK(network.number(id, "present") == 1);
  CHECK(number_in(network.subnet.update({id, "present"})) == 0);
  CHECK(text_of(network.subnet.query({id, "get"}).reply).find("certified_data\x82\x03\x49root hash") !=
        std::string::npos);
}

}  // namespace
}  // namespace tally::test
