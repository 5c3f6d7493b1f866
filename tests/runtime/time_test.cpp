// Timers, hooks, timeouts, and PocketIC's rounds.
#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

/// Each entry point appends its digit to a number, which `events` gives.
constexpr const char* kClock = R"((global $events (mut i64) (i64.const 0))
  (func $note (param i64) (global.set $events (i64.add (i64.mul (global.get $events) (i64.const 10)) (local.get 0))))
  (func (export "canister_global_timer") (call $note (i64.const 1)))
  (func (export "canister_update arm") (drop (call $global_timer_set (call $time))) (call $msg_reply))
  (func (export "canister_update cancel") (call $note (i64.const 2)) (drop (call $global_timer_set (i64.const 0))) (call $msg_reply))
  (func (export "canister_update grow") (call $note (i64.const 3)) (drop (memory.grow (i32.const 1))) (call $msg_reply))
  (func (export "canister_on_low_wasm_memory") (call $note (i64.const 4)))
  (func (export "canister_query events") (call $reply64 (global.get $events))))";

class Clock : public Managed {
 public:
  explicit Clock(SubnetOptions options = {}) : Managed(std::move(options)) { become(kClock); }

  u64 events() { return number(id, "events"); }
  Ticket submit(const char* method, const std::string& fields = "") {
    return subnet.submit(request(method, fields, {{"canister_id", Value::principal(id)}}));
  }
};

class PocketClock : public Clock {
 public:
  PocketClock() : Clock({.pocket_ic_version = 16}) {}
};

TEST_CASE_FIXTURE(PocketClock, "a due timer outlasts a stop and a lack of cycles, and fires once") {
  outcome(id, "arm");
  submit("stop_canister");
  subnet.tick();
  submit("update_settings", "settings = record { freezing_threshold = opt 18000000000000000000 }");
  submit("start_canister");
  subnet.run();
  subnet.tick();
  set("freezing_threshold = opt 0");
  manage("start_canister");
  CHECK(events() == 0);
  subnet.tick();
  subnet.tick();
  CHECK(events() == 1);
}

TEST_CASE_FIXTURE(PocketClock, "a due timer does not fire on the module that replaces its own") {
  for (const std::string mode : {"upgrade", "reinstall"}) {
    outcome(id, "arm");
    subnet.submit(request(
        "install_code", fmt::format(R"(mode = variant {{ {} }}; arg = blob "")", mode),
        {{"canister_id", Value::principal(id)}, {"wasm_module", Value::blob(vm::parse_wat(canister(kClock)))}}));
    subnet.tick();
    subnet.tick();
    CHECK(events() == 0);
  }
}

TEST_CASE_FIXTURE(PocketClock,
                  "a due timer goes before an update, and the next time the update goes first and can cancel it") {
  for (const u64 expected : {12, 122}) {
    outcome(id, "arm");
    subnet.submit({id, "cancel"});
    subnet.tick();
    subnet.tick();
    CHECK(events() == expected);
  }
}

TEST_CASE_FIXTURE(Clock, "a canister that has been idle while others ran still gets its timer, also after a restore") {
  const Principal other = deploy(kClock);
  const auto turn_to_other = [&] {
    outcome(other, "events");
    subnet.advance(1);
  };
  turn_to_other();
  outcome(id, "arm");
  const Snapshot armed = subnet.snapshot();
  turn_to_other();
  CHECK(events() == 1);
  turn_to_other();
  subnet.restore(armed);
  turn_to_other();
  CHECK(events() == 1);
}

TEST_CASE_FIXTURE(Clock, "due timers can run without the clock moving") {
  outcome(id, "arm");
  CHECK(events() == 0);
  subnet.run_due_timers();
  CHECK(events() == 1);
}

TEST_CASE_FIXTURE(Clock, "the low-memory hook waits for a start, and runs before the messages that are queued") {
  manage("stop_canister");
  set("wasm_memory_limit = opt 655360; wasm_memory_threshold = opt 655360");
  submit("start_canister");
  subnet.run();
  CHECK(events() == 4);
  // The condition ends, and then holds again once the heap has two pages.
  set("wasm_memory_threshold = opt 589824");
  for (const char* method : {"grow", "cancel", "grow"}) subnet.submit({id, method});
  subnet.run();
  CHECK(events() == 43423);
}

TEST_CASE_FIXTURE(Clock, "a low-memory hook that cannot be paid for stays ready") {
  set("wasm_memory_threshold = opt 3221225472; freezing_threshold = opt 18000000000000000000");
  subnet.tick();
  set("freezing_threshold = opt 0");
  CHECK(events() == 4);
}

TEST_CASE_FIXTURE(PocketClock, "in PocketIC, a management call takes two more rounds, and raw_rand three") {
  const Principal proxy = deploy_proxy();
  const auto rounds_for = [&](const Call& call) {
    const Ticket ticket = subnet.submit(through(proxy, call));
    int rounds = 0;
    for (; rounds < 9 && !subnet.collect(ticket); ++rounds) subnet.tick();
    return rounds;
  };
  CHECK(rounds_for({id, "cancel"}) == 1);
  CHECK(rounds_for(request("canister_info", "", {{"canister_id", Value::principal(id)}})) == 3);
  CHECK(rounds_for({{}, "raw_rand"}) == 4);
}

TEST_CASE_FIXTURE(Managed, "a bounded call, an outcall and a stop each time out when a replica's would") {
  const Principal proxy = deploy_proxy();
  const Call outcall = request("http_request", R"(url = ""; method = variant { get }; headers = vec {})", {});
  const auto outcome_after = [&](Ticket ticket, u64 nanoseconds) {
    subnet.advance(nanoseconds);
    const std::optional<Response> response = subnet.collect(ticket);
    return response ? outcome_of(*response) : "pending";
  };
  const Ticket bounded = subnet.submit(through(proxy, outcall, 90'000'000'000, 5));
  const Ticket unbounded = subnet.submit(through(proxy, outcall, 30'000'000'000));
  subnet.run();
  CHECK(outcome_after(bounded, 6 * kSecond - 1) == "pending");
  CHECK(outcome_after(bounded, 1) == "6 Call deadline has expired.");
  CHECK(outcome_after(unbounded, 54 * kSecond) == "pending");
  CHECK(outcome_after(unbounded, 1) == "2 Canister http request timed out");
  CHECK(subnet.pending_http_requests().empty());
  // The late response has brought back the cycles that the outcall did not take.
  CHECK((subnet.cycles_burnt()[CyclesCause::loss] == 0));

  // A canister that stops itself waits for its own call context.
  id = proxy;
  set(fmt::format(R"(controllers = opt vec {{ principal "{}" }})", proxy.text()));
  const Ticket stop =
      subnet.submit(through(proxy, request("stop_canister", "", {{"canister_id", Value::principal(proxy)}})));
  subnet.run();
  CHECK(outcome_after(stop, 300 * kSecond - 1) == "pending");
  CHECK(outcome_after(stop, 1) == "2 Stop canister request timed out");
}

}  // namespace
}  // namespace tally::test
