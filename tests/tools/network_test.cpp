// Live mode, and the local network's built-in canisters.
#include <thread>

#include "tests/support/eventually.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

using candid::Value;
using server::Role;

Principal icp() { return Principal::from_text("ryjl3-tyaaa-aaaaa-aaaba-cai"); }
Principal cycles_ledger() { return Principal::from_text("um5iw-rqaaa-aaaaq-qaaba-cai"); }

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

class LocalNetwork : public Client {
 public:
  explicit LocalNetwork(const Json& request = Json::object()) : Client(Role::local_network, request) {}

  Value ask(const Principal& canister, const std::string& method, std::string_view arg,
            const Principal& sender = Principal::anonymous()) {
    return candid::decode(update({canister, method, encoded(arg), sender})).at(0);
  }
  /// The name of the case under `Err`, among those that the tests expect, or "Ok".
  static std::string case_of(const Value& result) {
    if (result.find("Ok") != nullptr) return "Ok";
    for (const char* name : {"BadFee", "InsufficientFunds", "TooOld", "CreatedInFuture", "Duplicate", "FailedToCreate",
                             "FailedToWithdraw", "TxDuplicate"}) {
      if (result.field("Err").find(name) != nullptr) return name;
    }
    return candid::to_text(result);
  }
  std::string transfer(const Principal& ledger, const Principal& to, const std::string& fields,
                       const Principal& from = Principal::anonymous()) {
    return case_of(ask(ledger, "icrc1_transfer",
                       fmt::format(R"((record {{ to = record {{ owner = principal "{}" }}; {} }}))", to.text(), fields),
                       from));
  }
  std::uint64_t balance(const Principal& ledger, const Principal& owner) {
    return ask(ledger, "icrc1_balance_of", fmt::format(R"((record {{ owner = principal "{}" }}))", owner.text()))
        .as_nat64();
  }

  const Principal alice = canister_id(1000);
  const Principal bob = canister_id(1001);
};

TEST_CASE_FIXTURE(LocalNetwork, "the built-in ledgers move what the sender has, for a fee, and once") {
  for (const auto& [ledger, fee] : {std::pair{icp(), 10'000}, {cycles_ledger(), 100'000'000}}) {
    CHECK(transfer(ledger, alice, fmt::format("amount = {}", fee + 5)) == "Ok");
    CHECK(transfer(ledger, bob, "amount = 6", alice) == "InsufficientFunds");
    CHECK(transfer(ledger, bob, "amount = 340282366920938463463374607431768211455", alice) == "InsufficientFunds");
    CHECK(transfer(ledger, bob, "amount = 5; fee = opt 1", alice) == "BadFee");
    CHECK(transfer(ledger, bob, "amount = 5; created_at_time = opt 1", alice) == "TooOld");
    CHECK(transfer(ledger, bob, fmt::format("amount = 5; created_at_time = opt {}", now() + 61 * kSecond), alice) ==
          "CreatedInFuture");
    const std::string once = fmt::format("amount = 5; created_at_time = opt {}", now());
    CHECK(transfer(ledger, bob, once, alice) == "Ok");
    CHECK(transfer(ledger, bob, once, alice) == "Duplicate");
    CHECK(std::pair(balance(ledger, alice), balance(ledger, bob)) == std::pair(0UL, 5UL));
  }
  CHECK_REFUSED(ask(icp(), "icrc2_approve", "()"), "icrc2_approve");
  CHECK_REFUSED(ask(icp(), "icrc1_transfer", "(5)"), "The ICP ledger's icrc1_transfer failed");
}

TEST_CASE_FIXTURE(LocalNetwork, "the ICP ledger's account identifiers are the network's") {
  Bytes anonymous = from_hex("1c7a48ba6a562aa9eaa2481a9049cdf0433b9738c992d698c31d8abf89cadc79");
  const auto held = [&] {
    return ask(icp(), "account_balance", "(record { account = " + blob_text(anonymous) + " })");
  };
  CHECK(held().field("e8s").as_nat64() == balance(icp(), Principal::anonymous()));
  anonymous[0] ^= 1;
  CHECK_REFUSED(held(), "wrong checksum");
}

TEST_CASE_FIXTURE(LocalNetwork, "the cycles ledger creates and tops up canisters, and repays what fails") {
  constexpr std::uint64_t kTrillion = 1'000'000'000'000;
  constexpr std::uint64_t kFee = 100'000'000;
  transfer(cycles_ledger(), alice, fmt::format("amount = {}", 3 * kTrillion));
  const auto spend = [&](const char* method, std::uint64_t amount, const std::string& more = "") {
    return ask(cycles_ledger(), method, fmt::format("(record {{ amount = {}; {} }})", amount, more), alice);
  };
  const Principal made = spend("create_canister", kTrillion).field("Ok").field("canister_id").as_principal();
  CHECK(Value::vec({Value::principal(subnet_of(made))}) ==
        ask(Principal::from_text("rkp4c-7iaaa-aaaaa-aaaca-cai"), "get_default_subnets", "()"));
  CHECK(post("read/get_controllers", wrapped("canister_id", made)) == Json::array({wrapped("principal_id", alice)}));
  CHECK(case_of(spend("withdraw", 7, fmt::format(R"(to = principal "{}")", made.text()))) == "Ok");
  CHECK(cycles(made) == kTrillion / 2 + 7);
  const std::uint64_t left = 2 * kTrillion - 7 - 2 * kFee;
  CHECK(balance(cycles_ledger(), alice) == left);

  CHECK(case_of(spend("create_canister", kTrillion / 4)) == "FailedToCreate");
  CHECK(case_of(spend("create_canister", kTrillion, R"(creation_args = opt record { subnet_selection = opt variant {
    Subnet = record { subnet = principal "2vxsx-fae" } } })")) == "FailedToCreate");
  CHECK(case_of(spend("withdraw", kTrillion, fmt::format(R"(to = principal "{}")", bob.text()))) == "FailedToWithdraw");
  CHECK(balance(cycles_ledger(), alice) == left - 3 * 2 * kFee);
}

TEST_CASE_FIXTURE(LocalNetwork, "a user's own Wasm takes a built-in canister's place") {
  CHECK_REFUSED(install(icp(), "(module (import \"no\" \"such\" (func)))"), "Wasm");
  CHECK_REFUSED(create("None", fmt::format(R"(specified_id = opt principal "{}";
    settings = opt record {{ compute_allocation = opt 101 }})",
                                           icp().text())),
                "llocation");
  CHECK(transfer(icp(), alice, "amount = 1") == "Ok");
  const std::string arg =
      fmt::format(R"((record {{ canister_id = principal "{}"; mode = variant {{ install }}; arg = blob "";
                                          wasm_module = {} }}))",
                  icp().text(), blob_text(vm::parse_wat(kSubject)));
  update({{}, "install_code", encoded(arg), alice});
  CHECK(number_in(query({icp(), "fired"})) == 0);
  CHECK_REFUSED(update({{}, "install_code", encoded(arg), bob}), "Only controllers");
  CHECK(number_in(query({install(create_with_id(cycles_ledger())), "fired"})) == 0);
}

TEST_CASE("a local network's balances are saved with its state") {
  const Scratch scratch;
  const Json request{{"state_dir", scratch.path("state")}};
  for (const std::uint64_t expected : {5, 10}) {
    LocalNetwork network(request);
    network.transfer(icp(), network.alice, "amount = 5");
    CHECK(network.balance(icp(), network.alice) == expected);
    CHECK(network.subnets().size() == 4);
    REQUIRE(network.service.stop());
  }
}

}  // namespace
}  // namespace tally::test
