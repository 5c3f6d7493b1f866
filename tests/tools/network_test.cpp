// Live mode.
#include <thread>

#include "tests/support/eventually.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

TEST_CASE("live mode: the clock follows the wall, and calls and timers run by themselves until it is stopped") {
  Client client;
  const Principal canister = client.deploy();
  const std::uint64_t start = server::wall_time();
  client.post("auto_progress");
  CHECK_REFUSED(client.post("auto_progress"), "already been enabled");
  CHECK(number_in(client.query({canister, "time"})) >= start);
  const Json waiting = client.submit({canister, "arm"});
  REQUIRE(eventually([&] { return client.is_answered(waiting); }));
  CHECK(eventually([&] { return number_in(client.query({canister, "fired"})) == 1; }));
  CHECK(server::wall_time() >= start + kSecond);

  // Time that a client has added stays added.
  client.advance(1000 * kSecond);
  const std::uint64_t ahead = client.now();
  CHECK(eventually([&] { return client.now() > ahead + 1'000'000; }));
  client.post("stop_progress");
  const std::uint64_t stopped = client.now();
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  CHECK(client.now() == stopped);
}

TEST_CASE("live mode: a canister that calls itself for ever leaves others their turn, and ends with its instance") {
  Client client;
  const Principal canister = client.install(client.create(), R"((module
    (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
    (import "ic0" "call_perform" (func $perform (result i32))) (memory 1) (table 1 funcref) (elem (i32.const 0) $again)
    (func $again (param i32) (call $new (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 1)
      (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0)) (drop (call $perform)))
    (func (export "canister_update spin") (call $again (i32.const 0)))))");
  client.post("auto_progress");
  const Json spinning = client.submit({canister, "spin"});
  const std::uint64_t before = client.cycles(canister);
  CHECK(eventually([&] { return client.cycles(canister) < before - 1'000'000'000; }));
  CHECK(!client.is_answered(spinning));
  CHECK(client.service.handle("DELETE", "/instances/0", "").status == 200);
}

TEST_CASE("live mode: an artificial delay holds back a call to an idle instance") {
  Client client;
  const Principal canister = client.deploy();
  client.post("auto_progress", {{"artificial_delay_ms", 3'600'000}});
  const Json waiting = client.submit({canister, "arm"});
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(!client.is_answered(waiting));
}

}  // namespace
}  // namespace tally::test
