// Calls between canisters, system tasks, and the limits on both.
#include <fmt/core.h>

#include "tests/runtime/canisters.hpp"

namespace tally::test {
namespace {

constexpr u64 kSecond = 1'000'000'000;

TEST_CASE("an endless loop and an endless recursion end in rejects with backtraces") {
  on_each_engine([](Engine engine) {
    Network network({.code = {engine}, .limits = InstructionLimits::all(5'000'000)});
    const Principal id = network.deploy(R"((func $_ZN4demo4spin17h0123456789abcdefE (loop (br 0)))
      (func (export "canister_update spin") (call $_ZN4demo4spin17h0123456789abcdefE))
      (func $_Z4sinkv (export "canister_query sink") (call $_Z4sinkv)))");
    CHECK_HAS(network.outcome(id, "spin"), "exceeded the limit of 5000000 instructions");
    CHECK(network.records.back().instructions == 5'000'000);
    CHECK(network.records.back().trap->backtrace == std::vector<std::string>{"demo::spin", "canister_update spin"});
    CHECK_HAS(network.outcome(id, "sink"), "stack overflow");
    CHECK(network.records.back().trap->backtrace.at(0) == "sink()");
  });
}

TEST_CASE("rejects carry the replica's codes, and a trap names the calls that led to it") {
  Network network;
  const Principal proxy = network.deploy_proxy();
  const Principal id =
      network.deploy(R"((func (export "canister_update silent")) (func (export "canister_update trap") unreachable)
    (func (export "canister_update no") (call $msg_reject (i32.const 0) (i32.const 2))) (data (i32.const 0) "no")
    (func (export "canister_composite_query composite")))");
  const auto through_proxy = [&](const Principal& callee, const char* method) {
    return outcome_of(network.subnet.update(Network::through(proxy, {callee, method})));
  };
  CHECK(through_proxy(id, "no") == "4 no");
  CHECK(through_proxy(id, "silent") == "5 No response");
  CHECK(through_proxy(id, "absent") ==
        fmt::format("5 IC0536: Error from Canister {}: Canister has no update method 'absent'.", id.text()));
  CHECK(through_proxy(id, "composite") == "5 IC0527: Composite query cannot be called in replicated mode");
  CHECK(through_proxy(canister_id(9), "x") == "3 No route to canister " + canister_id(9).text());
  const Principal unused = canister_id(IdRange{}.last);
  CHECK(through_proxy(unused, "x") == fmt::format("3 Canister {} not found", unused.text()));
  CHECK_HAS(through_proxy(network.subnet.create_canister(), "x"), "contains no Wasm module");
  CHECK(through_proxy(id, "trap").starts_with("5 IC0502: Error from Canister"));
  const std::vector<CallStep>& chain = network.records[network.records.size() - 2].trap->call_chain;
  CHECK((chain.size() == 2 && chain[0].canister == proxy && chain[0].method == "forward" && chain[1].method == "trap"));
}

TEST_CASE("cycles are accepted and refunded, and a trap accepts none") {
  Network network({.ranges = {{.is_free = true}}});
  const Principal proxy = network.deploy_proxy();
  const Principal id =
      network.deploy(R"((func $take (call $msg_cycles_accept128 (i64.const 0) (i64.const 300) (i32.const 0)))
    (func (export "canister_update take") (call $take) (call $reply64 (call $msg_cycles_available)))
    (func (export "canister_update late") (call $msg_reply) (call $take)
      (call $debug_print (i32.const 0) (i32.wrap_i64 (call $msg_cycles_available))))
    (func (export "canister_update fail") (call $take) unreachable))");
  const Cycles start = CanisterOptions{}.cycles;
  CHECK(number_in(network.subnet.update(Network::through(proxy, {id, "take"}, 1000))) == 700);
  network.subnet.update(Network::through(proxy, {id, "fail"}, 1000));
  CHECK((network.subnet.find_canister(id)->cycles == start + 300));
  CHECK((network.subnet.find_canister(proxy)->cycles == start - 300));

  // The response leaves only when the execution ends.
  network.subnet.update(Network::through(proxy, {id, "late"}, 1000));
  CHECK(network.subnet.logs(id).back().content.size() == 700);
  CHECK((network.subnet.find_canister(proxy)->cycles == start - 600));
}

TEST_CASE("a caller hears of a cleanup that failed too, and gets at most 8 KiB of a reject") {
  Network network;
  const Principal proxy = network.deploy_proxy();
  const Principal id = network.deploy(R"((table funcref (elem $first $second)) (data (i32.const 0) "idle" "one" "two")
    (func (export "canister_update idle") (call $msg_reply))
    (func (export "canister_update twice") (call $call_self (i32.const 0) (i32.const 4) (i32.const 0))
      (call $call_on_cleanup (i32.const 1) (i32.const 0)) (drop (call $call_perform)))
    (func $first (param i32) (call $trap (i32.const 4) (i32.const 3)))
    (func $second (param i32) (call $trap (i32.const 7) (i32.const 3)))
    (func (export "canister_update long") (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (call $msg_arg_data_size))
      (call $msg_reject (i32.const 0) (call $msg_arg_data_size))))");
  CHECK(network.outcome(id, "twice") ==
        fmt::format("Error from Canister {0}: {1}'one'\n\ncall_on_cleanup also failed:\n\n{1}'two'", id.text(),
                    "Canister called `ic0.trap` with message: "));
  const auto reject_with = [&](const std::string& text) {
    return outcome_of(network.subnet.update(Network::through(proxy, {id, "long", {text.begin(), text.end()}})))
        .substr(2);
  };
  CHECK(reject_with(repeated("a", 8192)) == repeated("a", 8192));
  CHECK(reject_with(repeated("a", 8193)) == repeated("a", 6144) + "..." + repeated("a", 2045));
  CHECK(reject_with("a" + repeated("é", 5000)) == "a" + repeated("é", 3071) + "..." + repeated("é", 1022));
}

TEST_CASE("inspect_message guards calls from users alone, and keeps nothing") {
  Network network;
  const Principal id = network.deploy(R"((global $n (mut i64) (i64.const 0))
    (func (export "canister_inspect_message") (global.set $n (i64.const 9))
      (if (i32.eq (call $msg_method_name_size) (i32.const 2)) (then (call $accept_message))))
    (func (export "canister_update ok") (export "canister_update closed") (call $reply64 (global.get $n))))");
  CHECK(network.number(id, "ok") == 0);
  CHECK_HAS(network.outcome(id, "closed"), "rejected the message");
  CHECK(number_in(network.subnet.update(Network::through(network.deploy_proxy(), {id, "closed"}))) == 0);
}

TEST_CASE("a timer fires once when it is due, and a heartbeat in every round") {
  Network network;
  const Principal id = network.deploy(R"((global $n (mut i64) (i64.const 0))
    (func (export "canister_init") (drop (call $global_timer_set (i64.add (call $time) (i64.const 5000000000)))))
    (func (export "canister_global_timer") (global.set $n (i64.add (global.get $n) (i64.const 100))))
    (func (export "canister_heartbeat") (global.set $n (i64.add (global.get $n) (i64.const 1))))
    (func (export "canister_query n") (call $reply64 (global.get $n))))");
  for (const u64 expected : {1, 2, 103, 104}) {
    network.subnet.advance(2 * kSecond);
    CHECK(network.number(id, "n") == expected);
  }
}

TEST_CASE("a timer that is always due does not keep the clock from advancing") {
  Network network;
  network.deploy(
      R"((func (export "canister_init") (export "canister_global_timer") (drop (call $global_timer_set (i64.const 1)))))");
  network.subnet.advance(1);
  CHECK(network.records.size() == 1 + 1000);
}

TEST_CASE("a bounded-wait call expires while its callee waits, and the late reply is dropped") {
  Network network;
  Subnet& subnet = network.subnet;
  const Principal outer = network.deploy_proxy();
  const Principal inner = network.deploy_proxy();
  const Call outcall{Principal::management(), "http_request",
                     candid_of(R"((record { url = "https://x"; method = variant { get }; headers = vec {} }))")};
  const Ticket ticket = subnet.submit(Network::through(outer, Network::through(inner, outcall, 30'000'000'000), 0, 10));
  subnet.run();
  subnet.advance(10 * kSecond);
  CHECK(!subnet.collect(ticket));
  subnet.advance(kSecond);
  CHECK(outcome_of(subnet.collect(ticket).value()) == "6 Call deadline has expired.");
  subnet.answer_http_request(subnet.pending_http_requests().at(0).id, HttpResponse{});
  subnet.run();
  CHECK(network.records.back().canister == inner);
}

TEST_CASE("an update sees its caller's deadline, and a query does not") {
  Network network({.time = 0});
  const Principal proxy = network.deploy_proxy();
  const Principal id = network.deploy(
      R"((func (export "canister_update u") (export "canister_query q") (call $reply64 (call $msg_deadline))))");
  CHECK(number_in(network.subnet.update(Network::through(proxy, {id, "u"}, 0, 301))) == 300 * kSecond);
  CHECK(number_in(network.subnet.update(Network::through(proxy, {id, "q"}, 0, 301))) == 0);
}

TEST_CASE("a call to another subnet may have 2 MiB, and a user's call to an empty canister is refused at once") {
  Network network({.ranges = {IdRange{}, IdRange{.first = 0, .last = 9}}});
  const Principal far = network.subnet.create_canister({.id = canister_id(0)});
  CHECK(network.subnet.collect(network.subnet.submit({far, "x"})).has_value());
  const Principal id = network.deploy(R"((memory 33) (table funcref (elem $back)) (data (i32.const 8) "\01\01")
    (func $back (param i32) (call $msg_reject_msg_copy (i32.const 20) (i32.const 0) (i32.const 30))
      (call $msg_reject (i32.const 20) (i32.const 30)))
    (func (export "canister_update send") (call $msg_arg_data_copy (i32.const 16) (i32.const 0) (i32.const 4))
      (call $call_new (i32.const 0) (i32.const 10) (i32.const 0) (i32.const 0)
        (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
      (call $call_data_append (i32.const 0) (i32.load (i32.const 16))) (drop (call $call_perform))))");
  CHECK_HAS(network.outcome(id, "send", bytes_from(2 << 20)), "Error from Canister");
  CHECK_HAS(network.outcome(id, "send", bytes_from((2 << 20) + 1)), "another subnet");
}

TEST_CASE("500 calls to one callee may be outstanding, and no more") {
  Network network;
  const Principal id = network.deploy(R"((table funcref (elem $back)) (func $back (param i32)) (data (i32.const 0) "q")
    (func (export "canister_query q") (call $msg_reply))
    (func (export "canister_update flood") (local $n i64)
      (loop (call $call_self (i32.const 0) (i32.const 1) (i32.const 0))
        (if (i32.eqz (call $call_perform)) (then (local.set $n (i64.add (local.get $n) (i64.const 1))) (br 1))))
      (call $reply64 (local.get $n))))");
  CHECK(network.number(id, "flood") == 500);
  CHECK(network.number(id, "flood") == 500);
}

TEST_CASE("a canister's calls have limits on their number and on each one's size, and a query on stable memory") {
  Network network;
  network.subnet.hooks().on_message = nullptr;
  const Principal id = network.deploy(R"((memory 161) (table funcref (elem $back)) (func $back (param i32))
    (func $new (call $call_new (i32.const 0) (i32.const 8) (i32.const 0) (i32.const 0)
      (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0)))
    (func $arg (result i32) (call $msg_arg_data_copy (i32.const 8) (i32.const 0) (i32.const 4)) (i32.load (i32.const 8)))
    (func (export "canister_update spread")
      (loop (call $new)
        (if (i32.eqz (call $call_perform))
          (then (i64.store (i32.const 0) (i64.add (i64.load (i32.const 0)) (i64.const 1))) (br 1))))
      (call $reply64 (i64.load (i32.const 0))))
    (func (export "canister_update send") (call $new) (call $call_data_append (i32.const 0) (call $arg)) (call $msg_reply))
    (func (export "canister_query touch") (local $page i64) (drop (call $stable64_grow (i64.const 20000)))
      (loop (call $stable64_read (i64.const 0) (i64.shl (local.get $page) (i64.const 12)) (i64.const 1))
        (br_if 0 (i64.lt_u (local.tee $page (i64.add (local.get $page) (i64.const 1))) (i64.extend_i32_u (call $arg)))))
      (call $msg_reply)))");
  // Each call holds 44 B cycles until its response comes.
  network.subnet.add_cycles(id, 3'000'000'000'000'000);
  CHECK(network.number(id, "spread") == 50'000);
  CHECK(network.outcome(id, "send", bytes_from(10 << 20)) == "replied");
  CHECK_HAS(network.outcome(id, "send", bytes_from((10 << 20) + 1)), "cannot be larger than 10485760");
  CHECK(network.outcome(id, "touch", bytes_from(1 << 18)) == "replied");
  CHECK_HAS(network.outcome(id, "touch", bytes_from((1 << 18) + 1)), "limit: 1048576 KB");
}

TEST_CASE("canisters that call each other for ever end with an explanation") {
  Network network({.messages_per_call = 1001});
  const Principal id = network.deploy(
      R"((table funcref (elem $again)) (data (i32.const 0) "q") (func (export "canister_query q") (call $msg_reply))
    (func $again (param i32) (call $call_self (i32.const 0) (i32.const 1) (i32.const 0)) (drop (call $call_perform)))
    (func (export "canister_update go") (call $again (i32.const 0))))");
  CHECK_HAS(network.outcome(id, "go"), "call each other for ever");
  CHECK(std::ranges::count_if(network.records, [](const MessageRecord& record) { return !record.trap; }) == 1001);
}

TEST_CASE("replies and arguments have the replica's size limits") {
  Network network;
  const Principal id = network.deploy(R"((memory 64) (func (export "canister_query reply")
    (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (i32.const 4))
    (call $msg_reply_data_append (i32.const 0) (i32.load (i32.const 0))) (call $msg_reply)))");
  CHECK(!network.subnet.update({id, "reply", bytes_from(2 << 20)}).reject);
  CHECK_HAS(outcome_of(network.subnet.update({id, "reply", bytes_from((2 << 20) + 1)})),
            "cannot be larger than 2097152");
  CHECK(network.outcome(id, "reply", bytes_from(3 << 20)) == "replied");
  CHECK_HAS(network.outcome(id, "reply", bytes_from((3 << 20) + 1)), "cannot be larger than 3145728");
  // The envelope around this call has 130 bytes.
  CHECK(!network.subnet.update({id, "reply", Bytes((2 << 20) - 130)}).reject);
  CHECK_HAS(outcome_of(network.subnet.update({id, "reply", Bytes((2 << 20) - 129)})),
            "larger than the max allowed 2097152");
}

TEST_CASE("an execution's prints are bounded, and its log keeps the latest") {
  Network network;
  const Principal id = network.deploy(R"((func (export "canister_update chatter") (local $n i32)
    (loop (call $debug_print (i32.const 0) (i32.const 40000))
      (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 1000))))
    (call $msg_reply)))");
  CHECK(network.outcome(id, "chatter") == "replied");
  CHECK(network.records.back().prints.size() == 512);
  CHECK(network.records.back().prints[0].size() == 32768);
  CHECK_HAS(network.subnet.logs(id).back().content, "the rest is dropped");
}

constexpr const char* kDescent =
    R"((global $seen (mut i64) (i64.const 0)) (table funcref (elem $back)) (data (i32.const 0) "down")
  (func (export "canister_composite_query down")
    (call $msg_arg_data_copy (i32.const 8) (i32.const 0) (i32.const 4))
    (if (i32.eq (i32.load (i32.const 8)) (i32.const 1)) (then (return (call $reply64 (global.get $seen)))))
    (global.set $seen (i64.add (global.get $seen) (i64.const 1)))
    (i32.store (i32.const 8) (i32.sub (i32.load (i32.const 8)) (i32.const 1)))
    (call $call_self (i32.const 0) (i32.const 4) (i32.const 0)) (call $call_data_append (i32.const 8) (i32.const 4))
    (drop (call $call_perform)))
  (func $back (param i32) (call $msg_arg_data_copy (i32.const 16) (i32.const 0) (i32.const 8))
    (call $reply64 (i64.add (global.get $seen) (i64.mul (i64.const 10) (i64.load (i32.const 16)))))))";

TEST_CASE("a composite query's callback sees its own changes, its callee only what is committed, to a depth of six") {
  Network network;
  const Principal id = network.deploy(kDescent);
  const std::string before = network.subnet.state_hash();
  CHECK(network.number(id, "down", bytes_from(6)) == 11111);
  CHECK_HAS(network.outcome(id, "down", bytes_from(7)), "maximum call depth");
  CHECK(network.subnet.state_hash() == before);
}

/// Each step works as much as the argument says for it, reads counter 1, and calls the other canister while steps are
/// left.
std::vector<u64> relay_readings(Counter1 meaning, u32 work_of_a, u32 work_of_b) {
  Network network({.counter_1 = meaning});
  const auto fields = [](u32 work, const char* peer) {
    return fmt::format(R"((table funcref (elem $back)) (data (i32.const 0) "step\ff\ff\ff\ff\ff\e0\00\{}\01\01")
      (func $block (local $n i32) (loop
        (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const {}))))
        (i64.store (i32.const 32) (call $performance_counter (i32.const 1)))
        (call $debug_print (i32.const 32) (i32.const 8)))
      (func (export "canister_update step") (call $block)
        (if (i32.eqz (call $msg_arg_data_size)) (then (return (call $msg_reply))))
        (call $call_new (i32.const 4) (i32.const 10) (i32.const 0) (i32.const 4) (i32.const 0) (i32.const 0)
          (i32.const 0) (i32.const 0))
        (call $call_data_append (i32.const 0) (i32.sub (call $msg_arg_data_size) (i32.const 1)))
        (drop (call $call_perform)))
      (func $back (param i32) (call $block) (call $msg_reply)))",
                       peer, work);
  };
  const Principal a = network.deploy(fields(work_of_a, "01"));
  network.deploy(fields(work_of_b, "00"));
  REQUIRE(network.outcome(a, "step", Bytes(2)) == "replied");
  std::vector<u64> readings;
  readings.reserve(network.records.size());
  for (const MessageRecord& record : network.records)
    readings.push_back(number_in({{}, {record.prints.at(0).begin(), record.prints.at(0).end()}}));
  return readings;
}

TEST_CASE("call-graph counter 1 sums a canister's own work along a chain, and never another's") {
  constexpr u32 kWork = 1'000'000;
  const auto in_blocks = [](std::vector<u64> readings) {
    for (u64& reading : readings) reading /= 8 * kWork;
    return readings;
  };
  const std::vector<u64> base = relay_readings(Counter1::call_graph, kWork, kWork);
  CHECK(in_blocks(base) == std::vector<u64>{1, 1, 2, 2, 3});
  CHECK(in_blocks(relay_readings(Counter1::call_context, kWork, kWork)) == std::vector<u64>{1, 1, 1, 2, 2});
  const std::vector<u64> busy_b = relay_readings(Counter1::call_graph, kWork, 3 * kWork);
  const std::vector<u64> busy_a = relay_readings(Counter1::call_graph, 3 * kWork, kWork);
  for (std::size_t i = 0; i < base.size(); ++i) {
    CHECK((i % 2 == 0 ? busy_b : busy_a)[i] == base[i]);
    CHECK((i % 2 == 0 ? busy_a : busy_b)[i] > base[i]);
  }
}

}  // namespace
}  // namespace tally::test
