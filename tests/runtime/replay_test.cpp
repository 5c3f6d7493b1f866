// A profile that is made afterwards, from replays, is the one that a profiling subnet would have made.
#include "tally/replay.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "tally/hosts.hpp"
#include "tally/profile.hpp"
#include "tests/runtime/traders.hpp"
#include "tests/support/paths.hpp"

namespace tally::test {
namespace {

std::string page_of(const std::vector<MessageRecord>& records) {
  Profile profile;
  for (const MessageRecord& record : records) profile.add(profiled(record));
  std::ostringstream page;
  profile.write(page, ProfileFormat::html);
  return std::move(page).str();
}

/// Lives one history twice. The replays run only once their subnet has gone.
void check_replays(SubnetOptions options, const std::function<void(Network&)>& history) {
  std::vector<MessageRecord> kept;
  std::string state;
  {
    Network plain(options);
    plain.subnet.hooks().keeps_replays = true;
    history(plain);
    kept = plain.records;
    state = plain.subnet.state_hash();
  }
  options.code.profile = options.code.profile_lines = true;
  Network profiling(options);
  history(profiling);
  REQUIRE_FALSE(kept.empty());
  CHECK(profiling.subnet.state_hash() == state);
  // A failure would otherwise print both pages.
  CHECK((page_of(kept) == page_of(profiling.records)));
}

class Market : Traders {
 public:
  explicit Market(u64 seed) : Traders(seed) {}

  void run(Subnet& subnet) {
    for (int made = 0; made < 3; ++made) {
      ids_.push_back(subnet.create_canister());
      subnet.update(installation(ids_.back(), "install", 0));
    }
    for (int step = 0; step < 60; ++step) {
      subnet.submit(random_() % 10 == 0 ? some_installation() : trade(3));
      if (random_() % 6 == 0) subnet.advance(random_() % 30 * kSecond);
    }
    subnet.run();
  }
};

TEST_CASE("replays: interleaved calls, with traps, cleanups, cycles, timeouts and upgrades") {
  on_each_engine([](Engine engine) {
    for (u64 seed = 0; seed < 3; ++seed) {
      INFO("seed ", seed);
      check_replays(
          {.code = {engine, seed == 0 ? Costs::ic_2025 : kDefaultCosts}, .workers = 2, .slice_instructions = 50},
          [&](Network& network) { Market(seed).run(network.subnet); });
    }
  });
}

TEST_CASE("replays: both memories through upgrades, also of a heap that is kept and of one that fails") {
  const std::string adds =
      R"((func (export "canister_post_upgrade") (call $add) (drop (i32.div_u (i32.const 1) (call $msg_arg_data_size))))
    (func $add (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
      (drop (call $stable64_grow (i64.const 1))) (call $stable64_write (i64.const 4) (i64.const 0) (i64.const 4))
      (call $stable64_read (i64.const 8) (i64.const 4) (i64.const 4))
      (loop (br_if 0 (i32.store (i32.const 8) (i32.sub (i32.load (i32.const 8)) (i32.const 1))) (i32.load (i32.const 8)))))
    (func (export "canister_update add") (export "canister_query peek") (call $add) (call $msg_reply)))";
  on_each_engine([&](Engine engine) {
    check_replays({.code = {engine}}, [&](Network& network) {
      const Module module(with_persistent_heap(canister(adds)), {engine});
      const Principal id = network.subnet.deploy(module);
      for (const Bytes& arg : {Bytes{1}, Bytes(), Bytes{1}}) {
        CHECK(network.outcome(id, "add") == "replied");
        CHECK(network.outcome(id, "peek") == "replied");
        CHECK(network.subnet.install(id, module, {.mode = InstallMode::upgrade, .arg = arg}).reject.has_value() ==
              arg.empty());
      }
    });
  });
}

TEST_CASE("replays: Motoko's canisters, composite queries among them") {
  if (!have_shared()) return;
  for (const auto& expected : nlohmann::json::parse(read_text(shared_path("canisters/expected.json")))) {
    INFO(expected["module"], " ", expected["method"]);
    check_replays({}, [&](Network& network) {
      const Module module = Module::from_file(shared_path("canisters/" + expected["module"].get<std::string>()));
      network.subnet.call({network.subnet.deploy(module, candid_of("()")), expected["method"], candid_of("()")});
    });
  }
}

TEST_CASE("replays: each weighs what it adds, can be stopped, and is not kept of another host's execution") {
  Network network({.slice_instructions = 100});
  network.subnet.hooks().keeps_replays = true;
  const Principal id = network.deploy(R"((memory 64)
    (func (export "canister_update fill") (memory.fill (i32.const 0) (i32.const 1) (i32.const 4000000)) (call $msg_reply))
    (func (export "canister_update spin") (local $left i32) (local.set $left (i32.const 1000))
      (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1))))) (call $msg_reply)))");
  for (const char* method : {"fill", "spin", "spin"}) network.outcome(id, method);
  const auto added_by = [&](std::size_t at) {
    return bytes_of_replay(*network.records.at(at).replay, network.records.at(at - 1).replay.get());
  };
  CHECK(added_by(1) > 4'000'000);
  CHECK(added_by(2) < 10'000);

  CHECK_THROWS_AS(profiled(network.records.back(), [] { return false; }), Cancelled);

  std::vector<std::string> log;
  network.subnet.hooks().choose_host = [&](Host& real, const Progress&) {
    return std::make_unique<RecordingHost>(real, log);
  };
  network.outcome(id, "spin");
  CHECK(profiled(network.records.back()).call_tree.empty());
}

}  // namespace
}  // namespace tally::test
