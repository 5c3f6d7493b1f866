// A canister's life, through the management canister.
#include <fmt/core.h>

#include "tests/runtime/canisters.hpp"
#include "vm/module/source.hpp"

namespace tally::test {
namespace {

using candid::Value;

/// Counts in the heap, and hands the count over through stable memory. `before` and `after` go in the upgrade's hooks.
Bytes counter(std::string_view before = "", std::string_view after = "") {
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
  Managed()
      : id(reply(manage("provisional_create_canister_with_cycles", "amount = opt 5000", {}))
               .field("canister_id")
               .as_principal()) {
    REQUIRE(outcome_of(install("install", counter())) == "replied");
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

  Principal id;
};

TEST_CASE_FIXTURE(Managed, "an upgrade keeps stable memory, a failed one everything, and a reinstall nothing") {
  CHECK(number(id, "add") == 1);
  CHECK_HAS(outcome_of(install("install", counter())), "not empty");
  const std::string before = subnet.state_hash();
  CHECK_HAS(outcome_of(install("upgrade", counter("", "unreachable"))), "unreachable");
  CHECK_HAS(outcome_of(install("upgrade", {1, 2, 3})), "not valid");
  CHECK_HAS(outcome_of(install("upgrade = opt record { wasm_memory_persistence = opt variant { keep } }", counter())),
            "Invalid upgrade option");
  CHECK(subnet.state_hash() == before);

  CHECK(!install("upgrade", counter("unreachable")).reject);
  CHECK(number(id, "add") == 2);
  CHECK_HAS(outcome_of(install("upgrade", counter())), "unreachable");
  CHECK(!install("upgrade = opt record { skip_pre_upgrade = opt true }", counter()).reject);
  CHECK(number(id, "add") == 2);
  CHECK(!install("reinstall", counter()).reject);
  CHECK(subnet.logs(id).empty());
  CHECK(number(id, "add") == 1);
}

TEST_CASE_FIXTURE(Managed, "a canister stops, starts, is uninstalled and is deleted, by its controllers alone") {
  Call strangers = request("stop_canister", "", {{"canister_id", Value::principal(id)}});
  strangers.sender = canister_id(1);
  CHECK(subnet.update(strangers).reject->error == ErrorCode::canister_invalid_controller);
  CHECK(manage("delete_canister").reject->error == ErrorCode::canister_not_stopped);
  CHECK(!manage("stop_canister").reject);
  CHECK_HAS(outcome(id, "add"), "is stopped");
  CHECK(reply(manage("canister_status")).field("status").find("stopped") != nullptr);
  CHECK(!manage("start_canister").reject);
  CHECK(number(id, "add") == 1);
  CHECK(text_of(
            reply(manage("fetch_canister_logs")).field("canister_log_records").items()[0].field("content").as_blob()) ==
        "added");
  CHECK(!manage("uninstall_code").reject);
  CHECK(reply(manage("canister_status")).optional_field("module_hash") == nullptr);
  manage("stop_canister");
  CHECK(!manage("delete_canister").reject);
  CHECK(!subnet.find_canister(id));
}

TEST_CASE_FIXTURE(Managed, "the memory limit traps an update, and the threshold runs the hook once") {
  CHECK(!manage("update_settings",
                "settings = record { wasm_memory_limit = opt 262144; wasm_memory_threshold = opt 100000 }")
             .reject);
  CHECK(number(id, "add") == 1);
  CHECK(outcome(id, "grow") == "replied");
  CHECK(number(id, "add") == 501);
  CHECK_HAS(outcome(id, "grow"), "Wasm memory limit of 262144");
  CHECK(number(id, "add") == 502);
  CHECK_HAS(outcome_of(manage("update_settings", "settings = record { compute_allocation = opt 101 }")), "at most 100");
  CHECK(reply(manage("canister_status")).field("settings").field("wasm_memory_limit").as_nat64() == 262144);
}

TEST_CASE_FIXTURE(Managed, "ten snapshots may be taken, and one brings its state back") {
  number(id, "add");
  const Value snapshot = reply(manage("take_canister_snapshot")).field("id");
  number(id, "add");
  for (int i = 1; i < 10; ++i) CHECK(!manage("take_canister_snapshot").reject);
  CHECK_HAS(outcome_of(manage("take_canister_snapshot")), "maximum number of snapshots");
  const std::vector<candid::Field> naming{{"canister_id", Value::principal(id)}, {"snapshot_id", snapshot}};
  CHECK(!manage("load_canister_snapshot", "", naming).reject);
  CHECK(number(id, "add") == 2);
  CHECK(!manage("delete_canister_snapshot", "", naming).reject);
  CHECK(manage("load_canister_snapshot", "", naming).reject->error == ErrorCode::canister_snapshot_not_found);
  CHECK(reply(manage("list_canister_snapshots")).items().size() == 9);
}

TEST_CASE_FIXTURE(Managed, "a module is installed from chunks, if its hash is right") {
  const Bytes module = counter();
  const auto upload = [&](ByteView chunk) {
    return manage("upload_chunk", "", {{"canister_id", Value::principal(id)}, {"chunk", Value::blob(chunk)}});
  };
  const Value hashes =
      Value::vec({reply(upload(ByteView(module).first(20))), reply(upload(ByteView(module).subspan(20)))});
  const auto install_chunks = [&](ByteView hash) {
    return manage("install_chunked_code", R"(mode = variant { reinstall }; arg = blob "")",
                  {{"target_canister", Value::principal(id)},
                   {"chunk_hashes_list", hashes},
                   {"wasm_module_hash", Value::blob(hash)}});
  };
  CHECK_HAS(outcome_of(install_chunks(Bytes(32))), "does not match");
  CHECK(!install_chunks(Module(module).hash()).reject);
  CHECK(!upload(Bytes(1 << 20)).reject);
  CHECK_HAS(outcome_of(upload(Bytes((1 << 20) + 1))), "at most 100 chunks of 1048576");
  for (u32 i = 3; i < 100; ++i) CHECK(!upload(bytes_from(i)).reject);
  CHECK(upload(bytes_from(100)).reject);
  CHECK(reply(manage("stored_chunks")).items().size() == 100);
  manage("clear_chunk_store");
  CHECK(reply(manage("stored_chunks")).items().empty());
}

TEST_CASE_FIXTURE(Managed, "a canister creates another, deposits cycles, and draws seeded randomness") {
  const Principal proxy = deploy_proxy();
  const auto forward = [&](const Call& call, u64 cycles = 0) { return subnet.update(through(proxy, call, cycles)); };
  CHECK_HAS(outcome_of(forward(request("create_canister", "", {}), 5)), "requires a fee");
  const Principal made =
      reply(forward(request("create_canister", "", {}), 500'000'000'007)).field("canister_id").as_principal();
  forward(request("deposit_cycles", "", {{"canister_id", Value::principal(made)}}), 30);
  CHECK((subnet.find_canister(made)->cycles == 37));
  CHECK(subnet.find_canister(made)->controllers == std::vector{proxy});

  const Snapshot before = subnet.snapshot();
  const Bytes first = forward({{}, "raw_rand"}).reply;
  CHECK(candid::decode(first).at(0).as_blob().size() == 32);
  CHECK(forward({{}, "raw_rand"}).reply != first);
  subnet.restore(before);
  CHECK(forward({{}, "raw_rand"}).reply == first);
  CHECK_HAS(outcome({}, "raw_rand"), "via ingress");
  CHECK_HAS(outcome_of(forward({{}, "sign_with_ecdsa"})), "no method 'sign_with_ecdsa'");
  CHECK_HAS(outcome({}, "canister_status", candid_of("(5)")), "argument of canister_status");
}

TEST_CASE_FIXTURE(Managed, "an outcall is paid for, waits for its mock, is transformed, and holds up a stop") {
  const Principal proxy = deploy_proxy();
  const auto outcall = [&](const std::string& more, u64 cycles = 1'000'000'000) {
    return through(proxy,
                   request("http_request",
                           R"(url = "https://a.test/b"; method = variant { post }; body = opt blob "in";
      headers = vec { record { name = "k"; value = "v" } }; max_response_bytes = opt 20; )" +
                               more,
                           {}),
                   cycles);
  };
  CHECK_HAS(outcome_of(subnet.update(outcall("", 1))), "cycles are required");
  const Ticket call = subnet.submit(outcall(""));
  subnet.run();
  const Ticket stop = subnet.submit(request("stop_canister", "", {{"canister_id", Value::principal(proxy)}}));
  CHECK(!subnet.await(stop));
  const HttpRequest pending = subnet.pending_http_requests().at(0);
  CHECK((pending.method == "POST" && pending.url == "https://a.test/b" && pending.headers.at(0).value == "v" &&
         text_of(pending.body) == "in"));
  subnet.answer_http_request(pending.id, HttpResponse{404, {}, {'o'}});
  CHECK(reply(*subnet.await(call)).field("status").as_nat64() == 404);
  CHECK(!subnet.await(stop)->reject);

  manage("start_canister", "", {{"canister_id", Value::principal(proxy)}});
  CHECK_HAS(outcome_of(subnet.update(outcall(""))), "waits for an answer to the HTTPS outcall POST https://a.test/b");
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{200, {}, Bytes(20)}; };
  CHECK(text_of(
            subnet
                .update(outcall(fmt::format(
                    R"(transform = opt record {{ function = func "{}".transform; context = blob "" }})", proxy.text())))
                .reply) == "transformed");
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{200, {}, Bytes(21)}; };
  CHECK_HAS(outcome_of(subnet.update(outcall(""))), "1 Http body exceeds");
}

TEST_CASE_FIXTURE(Managed, "an outcall's URL, headers and sizes have limits") {
  const Principal proxy = deploy_proxy();
  subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{}; };
  const auto outcall = [&](std::size_t url, std::size_t headers, std::size_t response) {
    const std::string fields =
        fmt::format(R"(url = "{}"; method = variant {{ get }}; headers = vec {{ {} }}; max_response_bytes = opt {})",
                    std::string(url, 'u'), repeated(R"(record { name = ""; value = "" };)", headers), response);
    return outcome_of(subnet.update(through(proxy, request("http_request", fields, {}), 30'000'000'000)));
  };
  CHECK(outcall(8192, 64, 2'000'000) == "replied");
  CHECK_HAS(outcall(8193, 0, 0), "more than 8192 bytes");
  CHECK_HAS(outcall(1, 65, 0), "more than 64 headers");
  CHECK_HAS(outcall(1, 0, 2'000'001), "may each be 2000000 bytes");
}

TEST_CASE_FIXTURE(Managed, "environment variables and controllers have their limits") {
  std::vector<EnvironmentVariable> variables;
  for (char name = 'a'; variables.size() < 20; ++name)
    variables.push_back({std::string(128, name), std::string(128, 'v')});
  subnet.set_environment(id, variables);
  variables.push_back({"one", "more"});
  CHECK_REFUSED(subnet.set_environment(id, variables), "the limit is 20");
  CHECK_REFUSED(subnet.set_environment(id, {{"a", std::string(129, 'v')}}), "more than 128 bytes");
  const auto controllers = [&](int count) {
    return manage("update_settings",
                  "settings = record { controllers = opt vec {" + repeated("principal \"2vxsx-fae\";", count) + "} }");
  };
  CHECK(!controllers(10).reject);
  CHECK_HAS(outcome_of(controllers(11)), "may have 10");
}

}  // namespace
}  // namespace tally::test
