// Workers, slices, back-pressure and cancelling. CI also runs this suite under ThreadSanitizer.
#include <fmt/core.h>

#include <atomic>
#include <random>
#include <thread>

#include "tests/runtime/canisters.hpp"

namespace tally::test {
namespace {

TEST_SUITE_BEGIN("executor");

/// Mixes its argument into its state, and passes it on to the canister that the state picks, until the hops run out.
constexpr const char* kGossip = R"((global $state (mut i64) (i64.const 1)) (table funcref (elem $back))
  (data (i32.const 0) "hop\00\ff\ff\ff\ff\ff\e0\00\00\01\01")
  (func $mix (param i64) (local $n i32)
    (loop (global.set $state (i64.add (i64.mul (global.get $state) (i64.const 6364136223846793005)) (local.get 0)))
      (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1)))
        (i32.and (i32.wrap_i64 (local.get 0)) (i32.const 127)))))
    (global.set $state (i64.xor (global.get $state) (call $performance_counter (i32.const 1))))
    (if (i64.eqz (i64.rem_u (global.get $state) (i64.const 23))) (then (drop (i32.load (i32.const -1))))))
  (func (export "canister_update hop")
    (call $msg_arg_data_copy (i32.const 32) (i32.const 0) (i32.const 12)) (call $mix (i64.load (i32.const 32)))
    (if (i32.eqz (i32.load (i32.const 40))) (then (return (call $reply64 (global.get $state)))))
    (i32.store (i32.const 40) (i32.sub (i32.load (i32.const 40)) (i32.const 1)))
    (i64.store8 (i32.const 11) (i64.rem_u (global.get $state) (i64.const 7)))
    (call $call_new (i32.const 4) (i32.const 10) (i32.const 0) (i32.const 3) (i32.const 0) (i32.const 0)
      (i32.const 0) (i32.const 0))
    (call $call_data_append (i32.const 32) (i32.const 12)) (drop (call $call_perform)))
  (func $back (param i32) (call $mix (i64.extend_i32_u (call $msg_reject_code))) (call $reply64 (global.get $state))))";

std::string gossip(Engine engine, u32 workers, u64 slice) {
  Network network({.code = {engine}, .ingress_capacity = 40, .workers = workers, .slice_instructions = slice});
  std::vector<Principal> canisters(6);
  for (Principal& id : canisters) id = network.deploy(kGossip);
  std::mt19937_64 random(7);
  std::vector<Ticket> tickets(150);
  for (Ticket& ticket : tickets)
    ticket = network.subnet.submit({canisters[random() % 6], "hop", bytes_from(u64{random()}, u32{4})});
  network.subnet.run();
  std::string seen = network.subnet.state_hash();
  for (const Ticket ticket : tickets) {
    const Response response = *network.subnet.collect(ticket);
    seen += fmt::format("\n{} {}", response.reject ? response.reject->message : std::to_string(number_in(response)),
                        response.instructions);
  }
  for (const MessageRecord& record : network.records) {
    seen += fmt::format("\n{} {} {} {} {}", record.id, record.parent, record.call_context, record.instructions,
                        record.call_context_instructions);
  }
  return seen;
}

TEST_CASE("replies, counters and state do not depend on workers, slices or the engine") {
  const std::string expected = gossip(Engine::reference, 1, 1'000'000);
  CHECK_HAS(expected, "heap out of bounds");
  on_each_engine([&](Engine engine) {
    for (const u32 workers : {1, 2, 8}) {
      for (const u64 slice : {1'000'000, 50}) CHECK((gossip(engine, workers, slice) == expected));
    }
  });
}

constexpr const char* kSpinner =
    R"((func (export "canister_update spin") (i32.store (i32.const 0) (i32.const 1)) (loop (br 0)))
  (func (export "canister_update peek") (call $reply64 (i64.load (i32.const 0)))))";

TEST_CASE("a long message lets another canister run, and is rolled back when it is cancelled") {
  on_each_engine([](Engine engine) {
    // The short message fits in one slice, with its page charges.
    Network network({.code = {engine}, .slice_instructions = 200'000});
    Subnet& subnet = network.subnet;
    const Principal slow = network.deploy(kSpinner);
    const Principal quick = network.deploy(kSpinner);
    bool quick_has_run = false;
    subnet.hooks().choose_host = [&](Host&, const Progress& progress) {
      quick_has_run |= progress.canister == quick;
      return nullptr;
    };
    subnet.hooks().on_slice = [&](const Progress&) { return !quick_has_run; };
    const Ticket spin = subnet.submit({slow, "spin"});
    CHECK(number_in(*subnet.await(subnet.submit({quick, "peek"}))) == 0);
    CHECK_HAS(outcome_of(*subnet.await(spin)), "cancelled");
    CHECK(network.number(slow, "peek") == 0);
  });
}

TEST_CASE("two workers run two canisters at once, and another thread can cancel them") {
  Network network({.workers = 2, .slice_instructions = ~u64{0} >> 40});
  std::atomic<int> started = 0;
  network.subnet.hooks().choose_host = [&](Host&, const Progress&) {
    for (++started; started < 2;) std::this_thread::yield();
    return nullptr;
  };
  const Principal first = network.deploy(kSpinner);
  network.subnet.submit({first, "spin"});
  network.subnet.submit({network.deploy(kSpinner), "spin"});
  const std::jthread canceller([&] {
    while (started < 2) std::this_thread::yield();
    network.subnet.cancel();
  });
  CHECK_THROWS_AS(network.subnet.run(), Cancelled);
  CHECK(network.number(first, "peek") == 0);
}

TEST_CASE("a full ingress queue pushes back") {
  Network network({.ingress_capacity = 2});
  const Call call{network.deploy(kSpinner), "peek"};
  const Ticket first = *network.subnet.try_submit(call);
  CHECK(network.subnet.try_submit(call));
  CHECK(!network.subnet.try_submit(call));
  CHECK(!network.subnet.collect(first));
  network.subnet.submit(call);
  CHECK(network.subnet.collect(first));
  CHECK_REFUSED(network.subnet.collect(first), "void");
}

TEST_CASE("subnets on several threads share one compilation") {
  const std::string source = canister(kGossip + std::string("(func)"));
  const Module module(source);
  std::array<bool, 4> shares{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(shares.size());
    for (bool& same : shares) {
      threads.emplace_back([&source, &module, &same] {
        Network network;
        const Principal id = network.subnet.deploy(Module(source));
        network.subnet.update({id, "hop", bytes_from(u64{1}, u32{3})});
        same = &network.subnet.find_canister(id)->module->info() == &module.info();
      });
    }
  }
  CHECK(shares == std::array{true, true, true, true});
}

TEST_SUITE_END();

}  // namespace
}  // namespace tally::test
