// What canisters pay. The figures are from "Cycle costs" in the Internet Computer's documentation, and its formulas.
#include "abi/prices.hpp"
#include "tally/profile.hpp"
#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

using enum CyclesCause;

constexpr u64 kDay = 86'400 * kSecond;

/// `ask` replies with the 64 bits that this code leaves at address 0.
std::string asking(const std::string& code) {
  return R"((data (PTR.const 32) "key_1" "test_key_1") (func (export "canister_update ask") )" + code +
         " (call $reply64 (i64.load (PTR.const 0))))";
}

u64 ask(const std::string& code, SubnetOptions options = {}, bool wasm64 = false) {
  Managed managed(std::move(options));
  managed.become(asking(code), wasm64);
  return managed.number(managed.id, "ask");
}

SubnetOptions of_kind(SubnetKind kind) { return {.ranges = {{.kind = kind}}}; }

TEST_CASE("the fees on 13 and on 34 nodes are the published ones") {
  const std::array<std::pair<u32, std::array<u64, 7>>, 2> published{
      {{13, {500'000'000'000, 5'000'000, 1'200'000, 2'000, 260'000, 1'000, 49'140'000}},
       {34, {1'307'692'307'692, 13'076'923, 3'138'461, 5'230, 680'000, 2'615, 171'360'000}}}};
  for (const auto& [nodes, expected] : published) {
    const abi::Tariff tariff{.nodes = nodes};
    const std::array<Cycles, 7> fees{
        tariff.creation(), tariff.prepayment(0, false), tariff.ingress(0),   tariff.ingress(1) - tariff.ingress(0),
        tariff.request(0), tariff.transmission(1),      tariff.outcall(0, 0)};
    for (std::size_t i = 0; i < fees.size(); ++i) CHECK(static_cast<u64>(fees[i]) == expected[i]);
  }
}

TEST_CASE("the cost functions follow the width, the subnet and its keys") {
  const std::string call = "(call $cost_call (i64.const 0) (i64.const 0) (PTR.const 0))";
  const std::string creation = "(call $cost_create_canister (PTR.const 0))";
  const std::string outcall = "(call $cost_http_request (i64.const 10) (i64.const 100) (PTR.const 0))";
  CHECK(ask(call) == 42'102'412'000);
  CHECK(ask(call, {}, true) == 82'102'412'000);
  CHECK(ask(call, {.limits = InstructionLimits::benchmarking()}) == 42'102'412'000);
  CHECK(ask(creation, of_kind(SubnetKind::fiduciary)) == 1'307'692'307'692);
  CHECK(ask(outcall) == 49'140'000 + 13 * (4'000 + 80'000));
  for (const std::string& code : {call, creation, outcall}) {
    CHECK(ask(code, of_kind(SubnetKind::system)) == 0);
    CHECK(ask(code, {.ranges = {{.is_free = true}}}) == 0);
  }
  CHECK(ask("(i32.store (i32.const 0) (call $subnet_self_node_count))", of_kind(SubnetKind::nns)) == 40);

  // A failure leaves its code in place of the fee.
  const auto signing = [](int name, int size) {
    return fmt::format(
        "(i32.store (i32.const 16) (call $cost_sign_with_ecdsa (i32.const {}) (i32.const {}) (i32.const 0) (i32.const "
        "0)))"
        "(if (i32.load (i32.const 16)) (then (i32.store (i32.const 0) (i32.load (i32.const 16)))))",
        name, size);
  };
  const auto with_ii = [](u32 version) {
    return SubnetOptions{.ranges = {{.kind = SubnetKind::ii}}, .pocket_ic_version = version};
  };
  CHECK(ask(signing(32, 5)) == 26'153'846'153);
  CHECK(ask(signing(37, 10)) == 10'000'000'000);
  CHECK(ask(signing(32, 5), {.pocket_ic_version = 16}) == 2);
  CHECK(ask(signing(37, 10), with_ii(13)) == 26'153'846'153);
  CHECK(ask(signing(37, 10), with_ii(14)) == 2);
}

TEST_CASE_FIXTURE(Managed, "the second pricing of outcalls reads its Candid, and traps on more") {
  become(
      R"((func (export "canister_update ask") (call $msg_arg_data_copy (i32.const 16) (i32.const 0) (call $msg_arg_data_size))
    (call $cost_http_request_v2 (i32.const 16) (call $msg_arg_data_size) (i32.const 0)) (call $reply64 (i64.load (i32.const 0)))))");
  const auto usage = [](const std::string& more) {
    return candid_of(
        "(record { request_bytes = 10; http_roundtrip_time_ms = 20; raw_response_bytes = 30;"
        "transformed_response_bytes = 1800; transform_instructions = 130;" +
        more + "})");
  };
  const u64 each_node = 50 * 30 + 300 * 20 + 10;
  CHECK(number(id, "ask", usage("")) == 13 * (1'000'500 + 140'000 * 13 + 800 * 169 + each_node + 13 * 730 * 1800 / 9));
  CHECK(number(id, "ask", usage("outcall_type = opt variant { non_replicated }")) ==
        13 * (1'000'500 + 90'000 * 13 + 126'000) + each_node + 50 * 1800 * 13 + 13 * 730 * 1800);
  CHECK_HAS(outcome(id, "ask", usage("more = 1")), "Failed to decode HttpRequestV2CostParams");
}

TEST_CASE("an update prepays its whole limit, and pays for its envelope and what it used, even if it traps") {
  on_each_engine([](Engine engine) {
    for (const bool wasm64 : {false, true}) {
      Managed managed({.code = {engine}});
      managed.become(
          asking("(call $canister_cycle_balance128 (PTR.const 0))") +
              R"((func (export "canister_update die") (call $cycles_burn128 (i64.const 0) (i64.const 9) (PTR.const 0)) unreachable)
                            (func (export "canister_query see") (call $msg_reply)))",
          wasm64);
      const u64 rate = wasm64 ? 2 : 1;
      // The envelope of a call with a name of three letters and no argument has 124 bytes.
      const u64 reception = 1'200'000 + 2'000 * 124;
      u64 before = managed.balance();
      const Response asked = managed.subnet.update({managed.id, "ask"});
      CHECK(number_in(asked) == before - reception - 5'000'000 - rate * 40'000'000'000);
      CHECK(before - managed.balance() == reception + 5'000'000 + rate * asked.instructions);
      before = managed.balance();
      const Response trapped = managed.subnet.update({managed.id, "die"});
      managed.subnet.query({managed.id, "see"});
      CHECK(before - managed.balance() == reception + 5'000'000 + rate * trapped.instructions);
    }
  });
}

TEST_CASE_FIXTURE(Managed, "a call pays for its bytes both ways, and a profile's sum agrees with the ledger") {
  become(R"((func (export "canister_update seven") (call $reply64 (i64.const 7))))");
  const Principal proxy = deploy_proxy();
  Profile profile;
  subnet.hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
  const CyclesBurnt before = subnet.cycles_burnt();
  const Response response = subnet.update(through(proxy, {id, "seven", Bytes(100)}));
  const CyclesBurnt burnt = subnet.cycles_burnt() - before;
  CHECK(static_cast<u64>(burnt[calls]) == 260'000 + 1'000 * (5 + 100 + 8));
  CHECK(static_cast<u64>(burnt[execution]) == 3 * 5'000'000 + response.instructions);
  CHECK((profile.cycles() == burnt.total()));
  CHECK(reply(manage("canister_metrics")).field("cycles_consumed").field("instructions").as_nat64() > 5'000'000);
}

TEST_CASE("installing pays for compiling, less the second time, and also when it fails") {
  on_each_engine([](Engine engine) {
    Managed managed({.code = {engine}});
    const Bytes module = vm::parse_wat("(module (func nop nop))");
    const auto fee_of = [&](const char* mode, const Bytes& code) {
      return managed.burnt_by(installation, [&] { managed.install(mode, code); });
    };
    CHECK(fee_of("reinstall", module) == 25'000'000 + 3 * 6'000);
    CHECK(fee_of("reinstall", module) == 25'000'000 + 3 * 60);
    CHECK(fee_of("install", module) == 5'000'000);
    CHECK(managed.burnt_by(installation, [&] { managed.manage("upload_chunk", R"(chunk = blob "")"); }) == 200'000'000);
    managed.id = managed.create(300'005'000'000);
    CHECK_HAS(outcome_of(managed.install("install", module)), "Canister installation failed with `Canister");
  });
}

TEST_CASE("rent is for memory, allocations and existence, at the prices of the replica's version") {
  for (const auto& [version, daily] : {std::pair(13U, u64{127'000} * 86'400), std::pair(16U, u64{327'500} * 86'400)}) {
    Managed managed({.pocket_ic_version = version});
    REQUIRE(!managed.set("memory_allocation = opt 1073741824; compute_allocation = opt 2; freezing_threshold = opt 0")
                 .reject);
    CHECK(managed.status().field("idle_cycles_burned_per_day").as_nat64() == daily + u64{20'000'000} * 86'400);
    CHECK(managed.burnt_by(storage, [&] { managed.subnet.advance(9 * kSecond); }) == 0);
    CHECK(managed.burnt_by(storage, [&] { managed.subnet.advance(kDay - 9 * kSecond); }) == daily);
    CHECK(managed.burnt_by(compute_allocation, [&] { managed.subnet.advance(10 * kSecond); }) == 200'000'000);
  }
}

TEST_CASE_FIXTURE(Managed, "allocations need cycles and room, and reserve cycles on a full subnet") {
  CHECK(error_in(set("compute_allocation = opt 1")) == 530);
  CHECK(error_in(set("memory_allocation = opt 21474836480")) == 531);
  CHECK(error_in(set("memory_allocation = opt 2199023255553")) == 101);
  CHECK(status().field("settings").field("memory_allocation").as_nat64() == 0);
  subnet.add_cycles(id, 10'000 * kTrillion);
  CHECK(!set("compute_allocation = opt 100").reject);
  CHECK(!set("memory_allocation = opt 805306368000").reject);
  CHECK(status().field("reserved_cycles").as_nat64() == 0);
  CHECK(error_in(set("memory_allocation = opt 858993459200")) == 533);
  CHECK(!set("memory_allocation = opt 816043786240").reject);
  // 10 GiB past the threshold, of the 1,298 GiB up to the capacity.
  const u64 reserved = u64{10} * 317'500 * (u64{300'000'000} * 10 / 1298) / 2;
  CHECK(status().field("reserved_cycles").as_nat64() == reserved);
  CHECK(error_in(set("reserved_cycles_limit = opt 1")) == 540);
  subnet.advance(10 * kSecond);
  CHECK(status().field("reserved_cycles").as_nat64() < reserved);

  id = create(10'000 * kTrillion);
  CHECK_HAS(outcome_of(set("compute_allocation = opt 50")), "remaining compute capacity is 49%");
}

TEST_CASE_FIXTURE(Managed, "the freezing limit bounds what a canister spends, sends and grows") {
  become(
      asking("(call $canister_liquid_cycle_balance128 (i32.const 16)) (call $canister_cycle_balance128 (i32.const 32))"
             "(i64.store (i32.const 0) (i64.sub (i64.load (i32.const 32)) (i64.load (i32.const 16))))") +
      R"((table funcref (elem $back)) (func $back (param i32))
    (func (export "canister_update heap") (drop (memory.grow (i32.const 32768))) (call $msg_reply))
    (func (export "canister_update stable") (drop (call $stable64_grow (i64.const 32768))) (call $msg_reply))
    (func (export "canister_update send") (call $call_self (i32.const 0) (i32.const 0) (i32.const 0))
      (call $canister_cycle_balance128 (i32.const 0)) (call $call_cycles_add128 (i64.const 0) (i64.load (i32.const 0))))
    (func (export "canister_update burn") (call $cycles_burn128 (i64.const -1) (i64.const 0) (i32.const 0))
      (call $call_self (i32.const 0) (i32.const 0) (i32.const 0)) (call $reply64 (i64.extend_i32_u (call $call_perform))))
    (func (export "canister_query see") (call $msg_reply)))");
  set("freezing_threshold = opt 25920000");
  const u64 limit = 300 * status().field("idle_cycles_burned_per_day").as_nat64();
  CHECK(number(id, "ask") == limit);
  CHECK(error_in(subnet.update({id, "heap"})) == 532);
  CHECK(error_in(subnet.update({id, "stable"})) == 532);
  CHECK(subnet.find_canister(id)->stable_bytes == 0);
  CHECK(error_in(subnet.update({id, "send"})) == 504);
  CHECK(number(id, "burn") == 2);
  CHECK(balance() == limit + 40'000'000'000 - records.back().instructions);

  // It has enough to receive a call, and too little to prepay it.
  CHECK_HAS(outcome(id, "ask"), "is out of cycles: please top up the canister with at least");
  CHECK(outcome_of(subnet.update({id, "ask", {}, canister_id(1)})).ends_with("is out of cycles"));
  CHECK(outcome(id, "see") == "replied");
  set("freezing_threshold = opt 18000000000000000000");
  CHECK(error_in(*subnet.collect(subnet.submit({id, "ask"}))) == 207);
  CHECK_HAS(outcome(id, "see"), "because it's frozen");
  CHECK(!set("freezing_threshold = opt 0").reject);
  CHECK(number(id, "ask") == 0);
}

TEST_CASE_FIXTURE(Managed, "a callback is paid for, so it runs on a frozen canister") {
  const Principal proxy = deploy_proxy();
  const Call freeze = request("update_settings", "settings = record { freezing_threshold = opt 18000000000000000000 }",
                              {{"canister_id", Value::principal(proxy)}});
  const Ticket call = subnet.submit(through(proxy, {id, "add"}));
  subnet.submit(freeze);
  CHECK(number_in(*subnet.await(call)) == 1);
  CHECK(error_in(subnet.update(through(proxy, {id, "add"}))) == 207);
}

TEST_CASE_FIXTURE(Managed, "a canister that cannot pay its rent is uninstalled, and keeps its id") {
  set("compute_allocation = opt 1; freezing_threshold = opt 0");
  manage("take_canister_snapshot");
  subnet.advance(11 * kDay);
  CHECK(subnet.find_canister(id)->module);
  subnet.advance(kDay);
  CHECK(!subnet.find_canister(id)->module);
  CHECK(balance() == 0);
  CHECK(status().field("settings").field("compute_allocation").as_nat64() == 0);
  CHECK(status().field("memory_size").as_nat64() == 0);
}

TEST_CASE("a raised limit or a long run starves no canister that has its starting cycles, except in PocketIC") {
  const Module module(canister(R"((memory 16384) (func (export "canister_update go") (call $msg_reply)))"));
  Network raised({.limits = InstructionLimits::all(~u64{0} >> 1)});
  const Principal id = raised.subnet.deploy(module);
  for (const u64 days : {3'600, 30, 40'000}) {
    raised.subnet.advance(days * kDay);
    CHECK(raised.outcome(id, "go") == "replied");
  }
  // All the rent is recorded, though it came to more than ten times the balance.
  CHECK((raised.subnet.cycles_burnt()[storage] / kTrillion == u64{327'500} * 86'400 * 43'630 / kTrillion));
  CHECK((raised.subnet.find_canister(id)->cycles <= CanisterOptions{}.cycles));

  Network strict({.pocket_ic_version = 16});
  const Principal other = strict.subnet.deploy(module);
  strict.subnet.advance(3'600 * kDay);
  CHECK(!strict.subnet.find_canister(other)->module);
}

TEST_CASE("a top-up gives back fees, also for sending cycles, and never a prepayment") {
  Network network;
  const Principal id = network.deploy(R"((memory 16384) (table funcref (elem $back)) (func $back (param i32))
    (func (export "canister_update burn") (call $cycles_burn128 (i64.const 0) (i64.const 98_000_000_000_000) (i32.const 0))
      (call $reply64 (i64.load (i32.const 0))))
    (func (export "canister_update fan") (local $calls i64)
      (loop (call $call_self (i32.const 0) (i32.const 0) (i32.const 0))
        (if (i32.eqz (call $call_perform)) (then (local.set $calls (i64.add (local.get $calls) (i64.const 1))) (br 1))))
      (call $reply64 (local.get $calls))))");
  network.subnet.advance(3'000 * kDay);
  CHECK(network.number(id, "burn") == 98 * kTrillion);
  // Of the 2 T that are left, 0.85 T is the freezing limit, and each call raises that by 1.6 B.
  CHECK(network.number(id, "fan") == 25);
  CHECK((network.subnet.find_canister(id)->cycles < 2 * kTrillion));
}

TEST_CASE("a system subnet charges nothing, has higher limits, and only its minting canister mints") {
  Managed managed({.ranges = {{.first = 0, .last = 9, .kind = SubnetKind::nns}}});
  const Principal proxy = managed.deploy_proxy();
  CHECK(!managed.subnet.update(Network::through(proxy, Managed::request("create_canister", "", {}))).reject);
  CHECK(!managed.subnet.update({managed.id, "add", Bytes((7 << 19) - 128)}).reject);
  CHECK(managed.subnet.update({managed.id, "add", Bytes((7 << 19) - 127)}).reject);
  managed.subnet.advance(kDay);
  CHECK((managed.subnet.cycles_burnt().total() == 0));

  const Module module(canister(asking("(call $mint_cycles128 (i64.const 0) (i64.const 5) (i32.const 0))") +
                               R"((func (export "canister_update spin") 
    (loop (call $debug_print (i32.const 0) (i32.const -1)) (br 0))))"));
  CHECK_HAS(managed.outcome(managed.subnet.deploy(module), "ask"), "only the cycles minting canister");
  const Principal minter = managed.subnet.deploy(module);
  CHECK(managed.number(minter, "ask") == 5);
  CHECK((managed.subnet.find_canister(minter)->cycles == CanisterOptions{}.cycles + 5));
  CHECK_HAS(managed.outcome(minter, "spin"), "limit of 50000000000 instructions");
}

TEST_CASE("the records' cycles are what the ledger took, for installations, calls and cleanups, in both widths") {
  const std::string fields = R"((table funcref (elem $fail $clean)) (data (PTR.const 0) "pong")
    (func $fail (param PTR) unreachable) (func $clean (param PTR) (i32.store (PTR.const 64) (i32.const 1)))
    (func (export "canister_init") (export "canister_pre_upgrade") (export "canister_post_upgrade")
      (i32.store (PTR.const 64) (i32.const 1)))
    (func (export "canister_update pong") (call $reply64 (i64.const 7)))
    (func (export "canister_update go") (call $call_self (PTR.const 0) (PTR.const 4) (PTR.const 0))
      (call $call_on_cleanup (PTR.const 1) (PTR.const 0)) (drop (call $call_perform))))";
  for (const bool wasm64 : {false, true}) {
    for (const SubnetKind kind : {SubnetKind::application, SubnetKind::fiduciary}) {
      Network network({.ranges = {IdRange{.kind = kind}}});
      const Module module(canister(fields, wasm64));
      const Principal id = network.subnet.deploy(module);
      CHECK(network.records.at(0).cycles == network.subnet.cycles_burnt()[CyclesCause::installation]);
      CHECK(!network.subnet.install(id, module, {.mode = InstallMode::upgrade}).reject);
      CHECK_HAS(network.outcome(id, "go", Bytes(100)), "unreachable");
      CHECK(network.records.back().entry == Entry::cleanup);
      Cycles sum = 0;
      for (const MessageRecord& record : network.records) sum += record.cycles;
      CHECK(sum == network.subnet.cycles_burnt().total());
    }
  }
}

}  // namespace
}  // namespace tally::test
