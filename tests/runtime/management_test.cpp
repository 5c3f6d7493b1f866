// A canister's life, through the management canister.
#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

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
  CHECK_HAS(outcome_of(manage("update_settings", "settings = record { compute_allocation = opt 101 }")),
            "range [0..100], got 101");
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

TEST_CASE_FIXTURE(Managed, "a subnet that profiles does so after loading a snapshot that was taken without profiling") {
  const Value snapshot = reply(manage("take_canister_snapshot")).field("id");
  Managed profiling({.code = {.profile = true}});
  profiling.subnet.restore(subnet.snapshot());
  const std::vector<candid::Field> naming{{"canister_id", Value::principal(id)}, {"snapshot_id", snapshot}};
  REQUIRE(!profiling.manage("load_canister_snapshot", "", naming).reject);
  CHECK(profiling.number(id, "add") == 1);
  CHECK(!profiling.records.back().call_tree.empty());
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
  CHECK_HAS(outcome_of(upload(Bytes((1 << 20) + 1))), "maximum chunk size of 1048576");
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
  CHECK_HAS(outcome_of(forward({{}, "bitcoin_get_balance"})), "no method 'bitcoin_get_balance'");
  CHECK_HAS(outcome({}, "canister_status", candid_of("(5)")), "argument of canister_status");
}

TEST_CASE_FIXTURE(Managed, "environment variables and controllers have their limits") {
  std::vector<EnvironmentVariable> variables;
  for (char name = 'A'; variables.size() < 32; ++name)
    variables.push_back({std::string(128, name), std::string(128, 'v')});
  subnet.set_environment(id, variables);
  variables.push_back({"one", "more"});
  CHECK_REFUSED(subnet.set_environment(id, variables), "33 (max: 32)");
  CHECK_REFUSED(subnet.set_environment(id, {{"a", std::string(129, 'v')}}), "length of 128");
  const auto controllers = [&](int count) {
    return manage("update_settings",
                  "settings = record { controllers = opt vec {" + repeated("principal \"2vxsx-fae\";", count) + "} }");
  };
  CHECK(!controllers(10).reject);
  CHECK_HAS(outcome_of(controllers(11)), "allowed of 10");
}

TEST_CASE_FIXTURE(Managed,
                  "a heap above its limit fails updates, installations and upgrades, and the default is 3 GiB") {
  CHECK(status().field("settings").field("wasm_memory_limit").as_nat64() == u64{3} << 30);
  CHECK(!set("wasm_memory_limit = opt 65535").reject);
  CHECK(error_in(subnet.update({id, "add"})) == 539);
  CHECK(error_in(install("upgrade", counter())) == 539);
  CHECK(error_in(install("reinstall", counter())) == 539);
  CHECK(!set("wasm_memory_limit = opt 65536").reject);
  CHECK(number(id, "add") == 1);
}

TEST_CASE_FIXTURE(Managed, "the log's limit decides what is kept and what a print costs, and a filter is half open") {
  become(
      R"((func (export "canister_update print") (call $debug_print (i32.const 0) (i32.const 5000)) (call $msg_reply)))");
  const auto print = [&] { return subnet.update({id, "print"}).instructions; };
  const u64 by_default = print();
  CHECK(subnet.logs(id).at(0).content.size() == 4096 - 40);
  CHECK(!set("log_memory_limit = opt 0").reject);
  CHECK(by_default - print() == 52 * 4096);
  CHECK(subnet.logs(id).empty());
  CHECK(!set("log_memory_limit = opt 2097152").reject);
  CHECK(print() - by_default == 52 * (5000 - 4096));
  CHECK_HAS(outcome_of(set("log_memory_limit = opt 2097153")), "too high");
  CHECK_HAS(outcome_of(set("log_memory_limit = opt 4095")), "too low");

  const u64 start = subnet.time();
  for (int i = 0; i < 3; ++i) {
    subnet.advance(1);
    print();
  }
  const auto indices = [&](const char* key, u64 first, u64 end) {
    const Value logs = reply(
        manage("fetch_canister_logs",
               fmt::format("filter = opt variant {{ {} = record {{ start = {}; end = {} }} }}", key, first, end)));
    std::vector<u64> found;
    for (const Value& record : logs.field("canister_log_records").items())
      found.push_back(record.field("idx").as_nat64());
    return found;
  };
  CHECK(indices("by_idx", 3, 5) == std::vector<u64>{3, 4});
  CHECK(indices("by_timestamp_nanos", start, start + 2) == std::vector<u64>{2, 3});
  CHECK(indices("by_idx", 4, 4).empty());
}

TEST_CASE_FIXTURE(Managed, "the log has a trap's message and backtrace, and nothing of other failures") {
  become(R"((data (i32.const 0) "boom") (func $inner unreachable)
    (func (export "canister_update boom") (call $trap (i32.const 0) (i32.const 4)))
    (func (export "canister_update deep") (call $inner))
    (func (export "canister_update twice") (call $msg_reply) (call $msg_reply)))");
  for (const char* method : {"boom", "deep", "twice"}) subnet.update({id, method});
  const std::vector<LogRecord> logs = subnet.logs(id);
  REQUIRE(logs.size() == 2);
  CHECK(logs[0].content.substr(0, logs[0].content.find('\n')) == "[TRAP]: boom");
  CHECK(logs[1].content.starts_with("[TRAP]: unreachable\nCanister Backtrace:\ninner\n"));
}

TEST_CASE_FIXTURE(Managed, "the status has the real size of each part of the memory") {
  const Bytes module = vm::parse_wat(canister(R"((memory 2) (global (mut i32) (i32.const 0)) (global i32 (i32.const 0))
    (func (export "canister_init") (drop (call $stable64_grow (i64.const 3)))))"));
  REQUIRE(!install("reinstall", module).reject);
  manage("upload_chunk", R"(chunk = blob "a")");
  const u64 snapshot = reply(manage("take_canister_snapshot")).field("total_size").as_nat64();
  const std::vector<std::pair<const char*, u64>> parts{
      {"wasm_memory_size", 2 << 16},       {"stable_memory_size", 3 << 16},         {"global_memory_size", 64},
      {"wasm_binary_size", module.size()}, {"canister_history_size", 3 * 192 + 30}, {"wasm_chunk_store_size", 1 << 20},
      {"snapshots_size", snapshot},        {"log_memory_store_size", 12'288}};
  u64 total = 0;
  for (const auto& [name, bytes] : parts) {
    CHECK(status().field("memory_metrics").field(name).as_nat64() == bytes);
    total += bytes;
  }
  CHECK(status().field("memory_size").as_nat64() == total);
  CHECK(snapshot == (5 << 16) + 64 + module.size() + (1 << 20));
}

TEST_CASE_FIXTURE(Managed, "the history has the last twenty changes, and who made them at which version") {
  const Principal proxy = deploy_proxy();
  const std::string controllers =
      fmt::format(R"(controllers = opt vec {{ principal "2vxsx-fae"; principal "{}" }})", proxy.text());
  const auto forward = [&](const char* method, const std::string& fields) {
    return subnet.update(through(proxy, request(method, fields, {{"canister_id", Value::principal(id)}})));
  };
  set(controllers);
  set("freezing_threshold = opt 5");
  CHECK(install("upgrade", counter("", "unreachable")).reject);
  CHECK_HAS(outcome_of(forward("uninstall_code", "sender_canister_version = opt 7")),
            "5 IC0504: Management canister call payload includes sender canister version 7 that does not match the "
            "actual sender canister version 1.");
  // The proxy has since run an update and a callback.
  CHECK(!forward("uninstall_code", "sender_canister_version = opt 3").reject);

  const Value info = reply(forward("canister_info", "num_requested_changes = opt 9"));
  const std::span<const Value> changes = info.field("recent_changes").items();
  REQUIRE(changes.size() == 4);
  const std::array<std::pair<const char*, u64>, 4> expected{
      {{"creation", 0}, {"code_deployment", 1}, {"controllers_change", 2}, {"code_uninstall", 4}}};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    CHECK(changes[i].field("details").find(expected[i].first) != nullptr);
    CHECK(changes[i].field("canister_version").as_nat64() == expected[i].second);
  }
  CHECK(changes[0].field("origin").field("from_user").field("user_id").as_principal() == Principal::anonymous());
  CHECK(changes[3].field("origin").field("from_canister").optional_field("canister_version")->as_nat64() == 3);
  CHECK(reply(forward("canister_info", "")).field("recent_changes").items().empty());
  CHECK(outcome_of(manage("canister_info")) == "replied");
  for (int i = 0; i < 17; ++i) set(controllers);
  const Value later = reply(forward("canister_info", "num_requested_changes = opt 99"));
  CHECK(later.field("total_num_changes").as_nat64() == 21);
  CHECK(later.field("recent_changes").items().size() == 20);
}

TEST_CASE_FIXTURE(Managed, "a snapshot that is read, and uploaded to another canister, loads there as it was") {
  become(R"((memory 3) (global $count (mut i64) (i64.const 0)) (global (export "fixed") f32 (f32.const 1.5))
    (global (mut v128) (v128.const i64x2 1 2))
    (func (export "canister_update add") (drop (call $stable64_grow (i64.const 1)))
      (global.set $count (i64.add (global.get $count) (i64.const 1)))
      (i64.store (i32.const 131070) (i64.sub (i64.load (i32.const 131070)) (i64.const 1)))
      (call $stable64_write (i64.const 4090) (i64.const 131070) (i64.const 8))
      (call $reply64 (i64.sub (global.get $count) (i64.load (i32.const 131070))))))");
  number(id, "add");
  const Principal source = id;
  const Value taken = reply(manage("take_canister_snapshot")).field("id");
  const auto with = [&](const Principal& canister, const Value& snapshot, const char* method, const std::string& fields,
                        std::vector<candid::Field> more = {}) {
    more.push_back({"canister_id", Value::principal(canister)});
    more.push_back({"snapshot_id", snapshot});
    return manage(method, fields, more);
  };
  const Value metadata = reply(with(source, taken, "read_canister_snapshot_metadata", ""));
  CHECK(metadata.field("globals").items()[0].field("f32").as_float() == 1.5);
  const Principal copy = create(10 * kTrillion);
  const auto upload = [&](const Value& globals) {
    std::vector<candid::Field> fields{{"canister_id", Value::principal(copy)}, {"globals", globals}};
    for (const char* name : {"wasm_module_size", "wasm_memory_size", "stable_memory_size", "certified_data"})
      fields.push_back({name, metadata.field(name)});
    Value uploaded = reply(manage("upload_canister_snapshot_metadata", "", fields)).field("snapshot_id");
    for (const std::string part : {"wasm_module", "wasm_memory", "stable_memory"}) {
      const u64 size = metadata.field(part + "_size").as_nat64();
      // The later slice first, and neither on the edge of a page.
      for (const auto& [offset, bytes] : {std::pair(size / 3, size - size / 3), std::pair(u64{0}, size / 3)}) {
        const std::string kind =
            fmt::format("kind = variant {{ {} = record {{ offset = {}; size = {} }} }}", part, offset, bytes);
        const Value chunk = reply(with(source, taken, "read_canister_snapshot_data", kind)).field("chunk");
        CHECK(!with(copy, uploaded, "upload_canister_snapshot_data", kind, {{"chunk", chunk}}).reject);
      }
    }
    return uploaded;
  };
  CHECK_HAS(outcome_of(with(copy, upload(Value::vec({})), "load_canister_snapshot", "")),
            "globals of canister module and snapshot metadata do not match");
  CHECK(!with(copy, upload(metadata.field("globals")), "load_canister_snapshot", "").reject);
  CHECK((subnet.stable_memory(copy) == subnet.stable_memory(source)));
  CHECK(number(copy, "add") == 4);

  const std::string beyond = "kind = variant { wasm_memory = record { offset = 196608; size = 1 } }";
  CHECK_HAS(outcome_of(with(source, taken, "read_canister_snapshot_data", beyond)), "Invalid subslice");
  CHECK(error_in(with(source, taken, "upload_canister_snapshot_data", beyond + R"(; chunk = blob "a")")) == 409);

  // Another canister's own snapshot loads too, for whoever controls both.
  CHECK(!with(copy, taken, "load_canister_snapshot", "").reject);
  CHECK(number(copy, "add") == 4);
  set("controllers = opt vec {}");
  CHECK_HAS(outcome_of(with(copy, taken, "load_canister_snapshot", "")),
            "Only a controller of the canister that snapshot");
}

TEST_CASE_FIXTURE(Managed, "a stranger is refused in the replica's words, and a user at submission") {
  const Principal proxy = deploy_proxy();
  const auto as_stranger = [&](const char* method) {
    Call call = request(method, "", {{"canister_id", Value::principal(id)}});
    call.sender = canister_id(1);
    return call;
  };
  const auto at_submission = [&](const Call& call) {
    return error_in(subnet.collect(subnet.submit(call)).value_or(Response{}));
  };
  CHECK(at_submission(as_stranger("stop_canister")) == 512);
  CHECK(at_submission(as_stranger("take_canister_snapshot")) == 512);
  CHECK(at_submission(as_stranger("canister_status")) == 542);
  CHECK(at_submission(as_stranger("deposit_cycles")) == 406);
  CHECK(at_submission(request("install_code", "",
                              {{"canister_id", Value::principal(id)}, {"wasm_module", Value::blob(Bytes(2 << 20))}})) ==
        504);
  CHECK(error_in(subnet.query(as_stranger("fetch_canister_logs"))) == 406);
  CHECK_HAS(outcome_of(subnet.update(through(proxy, as_stranger("uninstall_code")))),
            "5 Only the controllers of the canister " + id.text());

  const Response empty = *subnet.collect(subnet.submit({create(kTrillion), "add"}));
  CHECK(outcome_of(empty) == "Requested canister has no wasm module");
  const auto create_as = [&](const Principal& wanted) {
    return error_in(manage("provisional_create_canister_with_cycles",
                           fmt::format(R"(specified_id = opt principal "{}")", wanted.text()), {}));
  };
  CHECK(create_as(id) == 538);
  CHECK(create_as(Principal::anonymous()) == 405);
  CHECK(create_as(canister_id(77)) == 0);

  Managed older({.pocket_ic_version = 15});
  Call status_call = as_stranger("canister_status");
  CHECK(error_in(older.subnet.update(status_call)) == 512);
}

TEST_CASE("a composite query and a chunk store reach only their own subnet, and admins run theirs") {
  const Principal admin = canister_id(1);
  Managed managed({.ranges = {IdRange{}, {.first = 100, .last = 199, .is_free = true, .admins = {admin}}}});
  const Principal far = managed.subnet.create_canister({.id = canister_id(100)});
  const Module module(canister(R"((table funcref (elem $back)) (data (i32.const 0) "\00\00\00\00\00\00\00\64\01\01idle")
    (func (export "canister_query idle") (call $msg_reply))
    (func (export "canister_composite_query ask")
      (call $call_new (i32.const 0) (i32.const 10) (i32.const 10) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
      (drop (call $call_perform)))
    (func $back (param i32) (call $reply64 (i64.extend_i32_u (call $msg_reject_code)))))"));
  REQUIRE(!managed.subnet.install(far, module).reject);
  CHECK(managed.number(far, "ask") == 0);
  CHECK(managed.number(managed.subnet.deploy(module), "ask") == 3);
  CHECK_HAS(outcome_of(managed.manage(
                "install_chunked_code", R"(mode = variant { reinstall }; arg = blob "")",
                {{"target_canister", Value::principal(managed.id)}, {"store_canister", Value::principal(far)}})),
            "was not found on subnet");

  const auto as = [&](const Principal& sender, const char* method) {
    Call call = Managed::request(method, "", {{"canister_id", Value::principal(far)}});
    call.sender = sender;
    call.effective_id = far;
    return call;
  };
  CHECK(error_in(managed.subnet.update(as(canister_id(2), "stop_canister"))) == 541);
  CHECK(error_in(managed.subnet.update(as(admin, "stop_canister"))) == 0);
  CHECK(error_in(managed.subnet.update(as(admin, "take_canister_snapshot"))) == 512);
  CHECK(error_in(managed.subnet.update(as(admin, "create_canister"))) == 0);
  const Value runs = Managed::reply(managed.subnet.call(as(admin, "list_canisters"))).field("canisters");
  CHECK((runs.items().size() == 1 && runs.items()[0].field("end").as_principal() == canister_id(101)));

  const Principal proxy = managed.deploy_proxy();
  const auto ask_about = [&](const Principal& subnet) {
    return managed.subnet.update(
        Network::through(proxy, Managed::request("subnet_info", "", {{"subnet_id", Value::principal(subnet)}})));
  };
  const Principal far_subnet = managed.subnet.options().ranges[1].subnet;
  CHECK(!Managed::reply(ask_about(far_subnet)).field("replica_version").as_text().empty());
  managed.subnet.remove_range(far_subnet);
  CHECK(ask_about(far_subnet).reject);
  CHECK_HAS(outcome_of(managed.subnet.update(Network::through(proxy, {far, "idle"}))), "No route to canister");
}

TEST_CASE("two ranges of one subnet each give out their own ids") {
  const Principal name = canister_id(5000);
  Network network({.ranges = {{name, 0, 9}, {name, 100, 109}}});
  CHECK(network.subnet.create_canister() == canister_id(0));
}

TEST_CASE_FIXTURE(Managed, "a canister fetches the logs that it may see") {
  const Principal proxy = deploy_proxy();
  const Call fetch = through(proxy, request("fetch_canister_logs", "", {{"canister_id", Value::principal(id)}}));
  REQUIRE(number(id, "add") == 1);
  CHECK_HAS(outcome_of(subnet.update(fetch)), "is not allowed to access canister logs");
  REQUIRE(!set("log_visibility = opt variant { public }").reject);
  CHECK(reply(subnet.update(fetch)).field("canister_log_records").items().size() == 1);
}

TEST_CASE("a canister that is an admin lists the subnet's canisters") {
  const Principal first = canister_id(IdRange{}.first);
  Network network({.ranges = {IdRange{.is_free = true, .admins = {first}}}});
  const Call list{Principal::management(), "list_canisters", candid::encode({})};
  REQUIRE(network.deploy_proxy() == first);
  const Principal stranger = network.deploy_proxy();
  const Value listed = Managed::reply(network.subnet.update(Network::through(first, list)));
  CHECK(listed.field("canisters").items()[0].field("end").as_principal() == stranger);
  CHECK_HAS(outcome_of(network.subnet.update(Network::through(stranger, list))), "Only the subnet admins");
}

TEST_CASE("subnet_metrics gives a canister the totals of one subnet, with those of its deleted canisters") {
  Managed managed({.ranges = {IdRange{}, IdRange{.first = 0, .last = 9}}});
  const Principal own = managed.subnet.options().ranges[0].subnet;
  const Principal other = managed.subnet.options().ranges[1].subnet;
  const Principal proxy = managed.deploy_proxy();
  const auto request = [](const Principal& subnet) {
    return Managed::request("subnet_metrics", "", {{"subnet_id", Value::principal(subnet)}});
  };
  const auto ask = [&](const Principal& subnet) {
    return managed.subnet.update(Network::through(proxy, request(subnet)));
  };
  for (int call = 0; call < 10; ++call) managed.number(managed.id, "add");
  const u64 bytes = managed.status().field("memory_size").as_nat64();
  const SubnetMetrics before = managed.subnet.metrics(own);
  REQUIRE(!managed.manage("stop_canister").reject);
  REQUIRE(!managed.manage("delete_canister").reject);
  CHECK(managed.subnet.metrics(own).burnt == managed.subnet.cycles_burnt().total());

  managed.records.clear();
  const Value metrics = Managed::reply(ask(own));
  CHECK(metrics.field("num_canisters").as_nat64() == 1);
  CHECK(metrics.field("canister_state_bytes").as_nat64() == before.state_bytes - bytes);
  CHECK(metrics.field("consumed_cycles_total").as_nat128() > 10 * kTrillion);
  CHECK(metrics.field("update_transactions_total").as_nat64() == 11);
  CHECK(metrics.field("million_round_instructions_total").as_nat64() ==
        (before.instructions + managed.records.at(0).instructions + 999'999) / 1'000'000);
  CHECK(Managed::reply(ask(other)).field("update_transactions_total").as_nat64() == 0);
  CHECK_HAS(outcome_of(ask(proxy)), "there is no subnet");
  CHECK_HAS(outcome_of(managed.subnet.update(request(own))), "can not be called via ingress");
}

}  // namespace
}  // namespace tally::test
