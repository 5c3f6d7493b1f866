// Limits on canisters and their messages, at the last legal value and the first illegal one. The numbers are those of
// docs/limits.md, and not the product's constants, so that the two cannot drift apart.
#include "runtime/system/ledger.hpp"
#include "tests/runtime/managed.hpp"
#include "vm/module/writer.hpp"

namespace tally::test {
namespace {

/// It charges nothing, so no test there needs cycles.
SubnetOptions system_subnet() { return {.ranges = {{.first = 0, .last = 9, .kind = SubnetKind::system}}}; }

/// `(call $given)` is the argument's first eight bytes.
std::string with_given(const std::string& fields) {
  return fields + R"((func $given (result i64)
    (call $msg_arg_data_copy (PTR.const 65520) (PTR.const 0) (PTR.const 8)) (i64.load (PTR.const 65520))))";
}

TEST_CASE("limit: a module has 100,000 methods where the limits on them are lifted") {
  const auto with_methods = [](u32 count) {
    vm::Writer exports;
    exports.unsigned_number(count);
    for (u32 method = 0; method < count; ++method)
      exports.name("canister_query " + std::to_string(method)).byte(0).byte(0);
    const Bytes binary = vm::Writer()
                             .preamble()
                             .section(vm::SectionId::type, Bytes{1, 0x60, 0, 0})
                             .section(vm::SectionId::function, Bytes{1, 0})
                             .section(vm::SectionId::exports, exports.bytes)
                             .section(vm::SectionId::code, Bytes{1, 2, 0, 0x0b})
                             .bytes;
    return Module(binary, {.lift_method_limits = true});
  };
  CHECK(with_methods(100'000).info().methods.size() == 100'000);
  CHECK_REFUSED(with_methods(100'001), "100001, and the limit is 100000");
}

TEST_CASE("limit: a function's name has 1 MiB") {
  const auto named = [](std::size_t bytes) { return Module("(module (func $" + std::string(bytes, 'f') + "))"); };
  CHECK_NOTHROW(named(1 << 20));
  CHECK_REFUSED(named((1 << 20) + 1), "bytes in a function's name");
}

TEST_CASE_FIXTURE(Managed, "limit: by default a heap grows to 3 GiB") {
  become(with_given(R"((func (export "canister_update grow")
    (drop (memory.grow (i32.sub (i32.wrap_i64 (call $given)) (memory.size))))
    (call $reply64 (i64.extend_i32_u (memory.size)))))"));
  constexpr u64 kPages = (u64{3} << 30) / 65'536;
  CHECK(number(id, "grow", bytes_from(kPages)) == kPages);
  CHECK_HAS(outcome(id, "grow", bytes_from(kPages + 1)), "Wasm memory limit of 3221225472 bytes");
}

TEST_CASE("limit: on a system subnet a message has 50 billion instructions, and an installation 1,000 billion") {
  // A print is charged for its length, even if it lies outside the memory and so takes no time.
  const Module module(canister(with_given(R"(
    (func $spend (export "canister_init") (call $debug_print (i64.const 0) (call $given)))
    (func (export "canister_update update") (export "canister_query query") (call $spend) (call $msg_reply)))"),
                               /*wasm64=*/true));
  Network network(system_subnet());
  const Principal id = network.subnet.deploy(module, bytes_from(u64{0}));
  const auto check = [](u64 limit, const auto& spend) {
    CAPTURE(limit);
    const u64 length = limit / 2;
    const u64 overhead = spend(length).instructions - length;
    const Response at_limit = spend(limit - overhead);
    CHECK(outcome_of(at_limit) == "replied");
    CHECK(at_limit.instructions == limit);
    CHECK_HAS(outcome_of(spend(limit - overhead + 1)), "exceeded the limit of");
  };
  check(50'000'000'000, [&](u64 length) { return network.subnet.update({id, "update", bytes_from(length)}); });
  check(50'000'000'000, [&](u64 length) { return network.subnet.query({id, "query", bytes_from(length)}); });
  check(1'000'000'000'000, [&](u64 length) {
    return network.subnet.install(id, module, {.mode = InstallMode::reinstall, .arg = bytes_from(length)});
  });
}

TEST_CASE_FIXTURE(Managed, "limit: a print and a trap's message are cut at 32 KiB") {
  become(with_given(R"((func $text (result i32 i32)
      (memory.fill (i32.const 0) (i32.const 0x7e) (i32.const 40000)) (i32.const 0) (i32.wrap_i64 (call $given)))
    (func (export "canister_update print") (call $debug_print (call $text)) (call $msg_reply))
    (func (export "canister_update trap") (call $trap (call $text))))"));
  for (const u64 length : {32'768, 32'769}) {
    CAPTURE(length);
    CHECK(outcome(id, "print", bytes_from(length)) == "replied");
    CHECK(records.back().prints.at(0).size() == 32'768);
    CHECK(std::ranges::count(outcome(id, "trap", bytes_from(length)), '~') == 32'768);
  }
}

TEST_CASE_FIXTURE(Managed, "limit: a canister looks up a variable by a name of 100 bytes") {
  become(with_given(R"((func (export "canister_query exists")
    (call $reply64 (i64.extend_i32_u (call $env_var_name_exists (i32.const 0) (i32.wrap_i64 (call $given)))))))"));
  CHECK(number(id, "exists", bytes_from(u64{100})) == 0);
  CHECK_HAS(outcome(id, "exists", bytes_from(u64{101})), "(101) cannot be larger than 100");
}

TEST_CASE_FIXTURE(Managed, "limit: cost_http_request_v2 reads 512 bytes") {
  become(R"((func (export "canister_query price")
    (call $msg_arg_data_copy (i32.const 16) (i32.const 0) (call $msg_arg_data_size))
    (call $cost_http_request_v2 (i32.const 16) (call $msg_arg_data_size) (i32.const 0)) (call $msg_reply)))");
  const auto usage_in = [](std::size_t bytes) {
    Bytes usage = candid_of(R"((record { request_bytes = 0; http_roundtrip_time_ms = 0; raw_response_bytes = 0;
      transformed_response_bytes = 0; transform_instructions = 0 }))");
    // The last field is a zero in LEB128, which may have any number of digits.
    usage.insert(usage.end() - 1, bytes - usage.size(), 0x80);
    return usage;
  };
  CHECK(outcome(id, "price", usage_in(512)) == "replied");
  CHECK_HAS(outcome(id, "price", usage_in(513)), "it has more than 512 bytes");
}

TEST_CASE_FIXTURE(Managed, "limit: a bounded-wait call waits 300 seconds") {
  const Principal proxy = deploy_proxy();
  become(R"((func (export "canister_update left")
    (call $reply64 (i64.sub (i64.div_u (call $msg_deadline) (i64.const 1000000000))
      (i64.div_u (call $time) (i64.const 1000000000))))))");
  const auto seconds_left = [&](u32 timeout) {
    return number_in(subnet.update(through(proxy, {id, "left"}, 0, timeout)));
  };
  CHECK(seconds_left(300) == 300);
  CHECK(seconds_left(301) == 300);
}

TEST_CASE("limit: a canister's settings have their ranges") {
  Managed managed(system_subnet());
  const auto check = [&](const char* setting, u64 legal, u64 illegal, const char* cause) {
    INFO(std::string(setting));
    CHECK(outcome_of(managed.set(fmt::format("{} = opt {}", setting, legal))) == "replied");
    CHECK_HAS(outcome_of(managed.set(fmt::format("{} = opt {}", setting, illegal))), cause);
  };
  check("log_memory_limit", 4096, 4095, "must be at least 4096");
  check("compute_allocation", 100, 101, "[0..100]");
  for (const char* setting : {"wasm_memory_limit", "wasm_memory_threshold"})
    check(setting, u64{1} << 48, (u64{1} << 48) + 1, "[0..281474976710656]");

  const auto with_viewers = [&](std::size_t count) {
    const std::string viewers = repeated(R"(principal "2vxsx-fae";)", count);
    return outcome_of(managed.set("log_visibility = opt variant { allowed_viewers = vec {" + viewers + "} }"));
  };
  CHECK(with_viewers(10) == "replied");
  CHECK_HAS(with_viewers(11), "'allowed_viewers' length exceeds maximum size allowed of 10");
}

TEST_CASE("limit: a subnet's canisters allocate 149% of a core and 2 TiB") {
  constexpr u64 kTebibyte = u64{1} << 40;
  Managed managed(system_subnet());
  REQUIRE(!managed.set(fmt::format("compute_allocation = opt 100; memory_allocation = opt {}", kTebibyte)).reject);
  managed.id = managed.create(kTrillion);
  CHECK(outcome_of(managed.set("compute_allocation = opt 49")) == "replied");
  CHECK_HAS(outcome_of(managed.set("compute_allocation = opt 50")), "remaining compute capacity is 49%");
  CHECK(outcome_of(managed.set(fmt::format("memory_allocation = opt {}", kTebibyte))) == "replied");
  CHECK(error_in(managed.set(fmt::format("memory_allocation = opt {}", kTebibyte + 1))) == 101);
}

TEST_CASE_FIXTURE(Managed, "limit: a slice of a snapshot has 2,000,000 bytes") {
  become("(memory 40)");
  const Value snapshot = reply(manage("take_canister_snapshot")).field("id");
  const auto read = [&](u64 bytes) {
    return manage("read_canister_snapshot_data",
                  fmt::format("kind = variant {{ wasm_memory = record {{ offset = 0; size = {} }} }}", bytes),
                  {{"canister_id", Value::principal(id)}, {"snapshot_id", snapshot}});
  };
  CHECK(reply(read(2'000'000)).field("chunk").as_blob().size() == 2'000'000);
  CHECK_HAS(outcome_of(read(2'000'001)), "2000001 > 2000000");
}

TEST_CASE(
    "limit: 2,000,000 bytes of a log are fetched, counting 40 for each record: the newest, or a filter's oldest") {
  const auto records_fetched = [](u64 bytes) {
    constexpr u64 kRecordBytes = 20'000;
    Managed managed;
    managed.become(with_given(R"((func (export "canister_update print")
      (call $debug_print (i32.const 0) (i32.wrap_i64 (call $given))) (call $msg_reply)))"));
    REQUIRE(!managed.set("log_memory_limit = opt 2097152").reject);
    for (int record = 0; record < 99; ++record) managed.outcome(managed.id, "print", bytes_from(kRecordBytes - 40));
    managed.outcome(managed.id, "print", bytes_from(bytes - 99 * kRecordBytes - 40));
    REQUIRE(managed.subnet.logs(managed.id).size() == 100);
    const Value fetched = Managed::reply(managed.manage("fetch_canister_logs")).field("canister_log_records");
    CHECK(fetched.items().back().field("idx").as_nat64() == 99);
    const Value filtered =
        Managed::reply(
            managed.manage("fetch_canister_logs", "filter = opt variant { by_idx = record { start = 0; end = 100 } }"))
            .field("canister_log_records");
    CHECK(filtered.items().front().field("idx").as_nat64() == 0);
    CHECK(filtered.items().size() == fetched.items().size());
    return fetched.items().size();
  };
  CHECK(records_fetched(2'000'000) == 100);
  CHECK(records_fetched(2'000'001) == 99);
}

Call outcall_with(const std::string& headers) {
  return Managed::request("http_request", R"(url = ""; method = variant { get }; headers = vec {)" + headers + "}", {});
}

TEST_CASE("limit: an outcall header's name has 8 KiB") {
  Network network(system_subnet());
  const Principal proxy = network.deploy_proxy();
  network.subnet.hooks().on_http_request = [](const HttpRequest&) { return HttpResponse{}; };
  const auto named = [&](std::size_t bytes) {
    const Call outcall = outcall_with(fmt::format(R"(record {{ name = "{}"; value = "" }})", std::string(bytes, 'n')));
    return outcome_of(network.subnet.update(Network::through(proxy, outcall)));
  };
  CHECK(named(8192) == "replied");
  CHECK_HAS(named(8193), "header name 8193 exceeds 8192");
}

TEST_CASE("limit: 3,000 outcalls are pending") {
  Network network(system_subnet());
  const Call outcall = outcall_with("");
  // One canister has only 500 calls out to the management canister.
  for (int caller = 0; caller < 6; ++caller) {
    const Call forwarded = Network::through(network.deploy_proxy(), outcall);
    for (int call = 0; call < 500; ++call) network.subnet.submit(forwarded);
    network.subnet.run();
  }
  CHECK(network.subnet.pending_http_requests().size() == 3'000);
  CHECK_HAS(outcome_of(network.subnet.update(Network::through(network.deploy_proxy(), outcall))),
            "max number (3000) of http requests in-flight reached");
}

TEST_CASE("limit: a ledger takes a time from a day and a minute ago to a minute ahead, and remembers 100,000") {
  using Fault = runtime::Ledger::Fault;
  constexpr std::uint64_t kNow = 1'000'000 * runtime::kSecond;
  runtime::Store store;
  runtime::Ledger ledger(store, {});
  const auto fault_at = [&](std::uint64_t time) -> std::optional<Fault::Kind> {
    try {
      ledger.pay({{.created_at = time}}, kNow);
    } catch (const Fault& fault) {
      return fault.kind;
    }
    return std::nullopt;
  };
  SUBCASE("times") {
    CHECK(!fault_at(kNow - 86'460 * runtime::kSecond));
    CHECK((fault_at(kNow - 86'460 * runtime::kSecond - 1) == Fault::Kind::too_old));
    CHECK(!fault_at(kNow + 60 * runtime::kSecond));
    CHECK((fault_at(kNow + 60 * runtime::kSecond + 1) == Fault::Kind::created_in_future));
  }
  SUBCASE("duplicates") {
    for (std::uint64_t transaction = 0; transaction < 100'000; ++transaction) fault_at(kNow + transaction);
    CHECK((fault_at(kNow) == Fault::Kind::duplicate));
    CHECK(!fault_at(kNow + 100'000));
    CHECK(!fault_at(kNow));
  }
}

}  // namespace
}  // namespace tally::test
