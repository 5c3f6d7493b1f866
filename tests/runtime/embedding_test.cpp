// Swapped hosts, attached threads, snapshots and the cache.
#include <sys/mman.h>

#include <csignal>

#include "tally/hosts.hpp"
#include "tally/sandbox.hpp"
#include "tests/runtime/canisters.hpp"

namespace tally::test {
namespace {

constexpr const char* kCountsAndTellsTime = R"((global $calls (mut i64) (i64.const 0))
  (func (export "canister_update now") (global.set $calls (i64.add (global.get $calls) (i64.const 1)))
    (call $reply64 (i64.add (call $time) (global.get $calls))))
  (func (export "canister_update count") (drop (call $time)) (call $reply64 (call $performance_counter (i32.const 0))))
  (func (export "canister_update fault") (drop (call $time)) (drop (i32.load (i32.const -4)))))";

TEST_CASE("the same code runs against a mock, a recorder, a fault and the real host") {
  on_each_engine([](Engine engine) {
    Network network({.code = {engine}, .time = 500});
    const Module module(canister(kCountsAndTellsTime), {engine});
    MockHost mock;
    mock.given.time = 40;
    Sandbox(module, mock).call("now", mock);
    CHECK(mock.seen.reply == bytes_from(u64{41}));

    const Principal id = network.subnet.deploy(module);
    std::vector<std::string> log;
    network.subnet.hooks().choose_host = [&](Host& real, const Progress&) {
      return std::make_unique<RecordingHost>(real, log);
    };
    CHECK(network.number(id, "now") == 501);
    CHECK(log == std::vector<std::string>{"time", "reply"});
    network.subnet.hooks().choose_host = [](Host& real, const Progress&) {
      return std::make_unique<RecordingHost>(
          real, [](std::string_view) { throw HostTrap(ErrorCode::canister_trapped, "injected"); });
    };
    CHECK_HAS(network.outcome(id, "now"), "injected");
    network.subnet.hooks().choose_host = nullptr;
    CHECK(network.number(id, "now") == 502);
    CHECK(&network.records.back().module->info() == &module.info());
  });
}

TEST_CASE("a host function enters the same code again, and each frame keeps its own counter") {
  on_each_engine([](Engine engine) {
    const AttachedThread attached;
    const Module module(canister(kCountsAndTellsTime), {engine});
    MockHost plain;
    Sandbox outer(module, plain);
    Sandbox inner(module, plain);
    outer.call("count", plain);
    const Bytes alone = *plain.seen.reply;

    MockHost mock;
    RecordingHost reentering(mock, [&](std::string_view) {
      CHECK(AttachedThread::depth() == 1);
      RecordingHost deeper(plain, [](std::string_view) { CHECK(AttachedThread::depth() == 2); });
      CHECK(inner.call("fault", deeper).trap);
      CHECK(!inner.call("count", deeper).trap);
      CHECK_REFUSED(outer.call("count", plain), "running already");
    });
    CHECK(!outer.call("count", reentering).trap);
    CHECK((mock.seen.reply == alone && plain.seen.reply == alone));
    CHECK(outer.call("fault", reentering).trap);
    CHECK(AttachedThread::depth() == 0);
  });
}

TEST_CASE("running unattached, detaching in mid-execution and driving a subnet from its hook are errors") {
  const Module module(canister(kCountsAndTellsTime));
  CHECK_REFUSED(Subnet().deploy(module), "not attached");
  Network network;
  MockHost mock;
  RecordingHost detaching(mock, [&](std::string_view) { network.attached.detach(); });
  CHECK_HAS(Sandbox(module, mock).call("now", detaching).trap->message, "cannot detach");
  const Principal id = network.subnet.deploy(module);
  network.subnet.hooks().on_message = [&](const MessageRecord&) { CHECK_REFUSED(network.subnet.run(), "own subnet"); };
  network.number(id, "now");
  network.attached.detach();
  CHECK_REFUSED(network.subnet.update({id, "now"}), "not attached");
}

TEST_CASE("a fault that is not the canister's goes to the embedder's handler") {
  static void* page = nullptr;
  page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct sigaction ours {};
  struct sigaction before {};
  ours.sa_handler = [](int) { mprotect(page, 4096, PROT_READ | PROT_WRITE); };
  sigaction(SIGSEGV, &ours, &before);
  {
    const AttachedThread attached;
    MockHost mock;
    RecordingHost touching(mock, [](std::string_view) { *static_cast<volatile int*>(page) = 7; });
    CHECK_HAS(Sandbox(Module(canister(kCountsAndTellsTime)), mock).call("fault", touching).trap->message,
              "heap out of bounds");
    CHECK(*static_cast<int*>(page) == 7);
  }
  sigaction(SIGSEGV, &before, nullptr);
  munmap(page, 4096);
}

TEST_CASE("a snapshot holds messages in flight, and can be restored again and elsewhere") {
  Network network({.time = 0});
  const Principal id = network.deploy(kCountsAndTellsTime);
  const Ticket ticket = network.subnet.submit(Network::through(network.deploy_proxy(), {id, "now"}));
  const Snapshot snapshot = network.subnet.snapshot();
  const Response first = *network.subnet.await(ticket);
  Subnet other;
  for (Subnet* subnet : {&network.subnet, &network.subnet, &other}) {
    subnet->restore(snapshot);
    const Response again = *subnet->await(ticket);
    CHECK((again.reply == first.reply && again.instructions == first.instructions));
  }
}

TEST_CASE("the cache tells options apart, and stays within its capacity") {
  const std::string source = canister(kCountsAndTellsTime);
  CHECK(&Module(source).info() == &Module(source).info());
  CHECK(&Module(source).info() != &Module(source, {.costs = Costs::unit}).info());
  CHECK(&Module(source).info() != &Module(source, {.cache = false}).info());
  set_code_cache_capacity(100'000);
  for (int i = 0; i < 40; ++i) const Module module(source + std::string(i, ' '));
  CHECK(code_cache_statistics().bytes <= 100'000);
  CHECK(code_cache_statistics().modules > 0);
  set_code_cache_capacity(512 << 20);
  for (int i = 0; i < 513; ++i) const Module module(source + std::string(i, ' '));
  CHECK(code_cache_statistics().modules == 512);
}

}  // namespace
}  // namespace tally::test
