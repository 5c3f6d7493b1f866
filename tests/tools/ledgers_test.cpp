// The built-in ledgers and minting canister, on a local network and in scripts.
#include "tests/tools/command.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

using candid::Value;
using server::Role;

Principal icp() { return Principal::from_text("ryjl3-tyaaa-aaaaa-aaaba-cai"); }
Principal cycles_ledger() { return Principal::from_text("um5iw-rqaaa-aaaaq-qaaba-cai"); }
Principal minter() { return Principal::from_text("rkp4c-7iaaa-aaaaa-aaaca-cai"); }

/// With the types that the built-in canister declares.
Bytes argument_for(const Principal& canister, const std::string& method, std::string_view text) {
  static const std::map<Principal, candid::Interface> kInterfaces = [] {
    const AttachedThread attached;
    Subnet subnet;
    subnet.add_system_canisters();
    std::map<Principal, candid::Interface> all;
    for (const Principal& id : subnet.canisters())
      all.emplace(id, candid::Interface::parse(
                          text_of(subnet.find_canister(id)->module->find_metadata("candid:service")->content)));
    return all;
  }();
  return candid::encode(candid::parse(text), kInterfaces.at(canister).method(method)->arguments);
}

class LocalNetwork : public Client {
 public:
  explicit LocalNetwork(const Json& request = Json::object()) : Client(Role::local_network, request) {}

  Value ask(const Principal& canister, const std::string& method, std::string_view arg,
            const Principal& sender = Principal::anonymous()) {
    return candid::decode(update({canister, method, argument_for(canister, method, arg), sender})).at(0);
  }
  /// The name of the case under `Err`, among those that the tests expect, or "Ok".
  static std::string case_of(const Value& result) {
    if (result.find("Ok") != nullptr) return "Ok";
    for (const char* name : {"BadFee", "InsufficientFunds", "TooOld", "CreatedInFuture", "Duplicate", "FailedToCreate",
                             "FailedToWithdraw", "TxDuplicate", "InsufficientAllowance", "AllowanceChanged", "Expired",
                             "BadBurn", "Refunded", "InvalidTransaction", "TransactionTooOld", "Processing", "Other"}) {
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
  CHECK_REFUSED(update({icp(), "icrc3_get_blocks"}), "icrc3_get_blocks");
  const auto send = [&](std::string_view fields) {
    const std::string text =
        fmt::format(R"((record {{ to = record {{ owner = principal "aaaaa-aa" }}; {} }}))", fields);
    return case_of(candid::decode(update({icp(), "icrc1_transfer", encoded(text)})).at(0));
  };
  CHECK_REFUSED(send("amount = 5 : nat64"), "The ICP ledger's icrc1_transfer failed");
  // Another encoding is the same transaction, and by Candid's rules so is an `opt` of the wrong type.
  const std::string timed = fmt::format("amount = 5 : nat; created_at_time = opt ({} : nat64)", now());
  CHECK(send(timed) == "Ok");
  CHECK(send(timed + "; memo = null; fee = opt (3 : nat64)") == "Duplicate");
  CHECK_REFUSED(manage("take_canister_snapshot", icp()), "has no snapshots");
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

  const auto create_once = [&, time = now()] {
    return ask(cycles_ledger(), "create_canister",
               fmt::format("(record {{ amount = {}; created_at_time = opt {} }})", kTrillion, time));
  };
  const Value created = create_once().field("Ok").field("canister_id");
  CHECK(create_once().field("Err").field("Duplicate").field("canister_id") == Value::some(created));

  CHECK(case_of(spend("create_canister", kTrillion / 4)) == "FailedToCreate");
  CHECK(case_of(spend("create_canister", kTrillion, R"(creation_args = opt record { subnet_selection = opt variant {
    Subnet = record { subnet = principal "2vxsx-fae" } } })")) == "FailedToCreate");
  CHECK(case_of(spend("withdraw", kTrillion, fmt::format(R"(to = principal "{}")", bob.text()))) == "FailedToWithdraw");
  CHECK(balance(cycles_ledger(), alice) == left - 3 * 2 * kFee);
}

TEST_CASE_FIXTURE(LocalNetwork, "an allowance is spent once, with its fees, and until it expires") {
  const auto account = [](const Principal& owner) {
    return fmt::format(R"(record {{ owner = principal "{}" }})", owner.text());
  };
  for (const auto& [each, fee] : {std::pair{icp(), 10'000UL}, {cycles_ledger(), 100'000'000UL}}) {
    const Principal ledger = each;
    const auto approve = [&](const std::string& fields) {
      return case_of(
          ask(ledger, "icrc2_approve", fmt::format("(record {{ spender = {}; {} }})", account(bob), fields), alice));
    };
    const auto take = [&](std::uint64_t amount) {
      return case_of(ask(
          ledger, "icrc2_transfer_from",
          fmt::format("(record {{ from = {}; to = {}; amount = {} }})", account(alice), account(bob), amount), bob));
    };
    const auto supply = [&] { return ask(ledger, "icrc1_total_supply", "()").as_nat128(); };
    const __uint128_t supply_before = supply();
    CHECK(approve("amount = 1") == "InsufficientFunds");
    transfer(ledger, alice, fmt::format("amount = {}", 10 * fee));
    CHECK(approve(fmt::format("amount = 1; expires_at = opt {}", now())) == "Expired");
    CHECK(approve("amount = 1; expected_allowance = opt 1") == "AllowanceChanged");
    const std::string once = fmt::format("amount = {}; expires_at = opt {}; created_at_time = opt {}", 2 * fee + 7,
                                         now() + 100 * kSecond, now());
    CHECK(approve(once) == "Ok");
    CHECK(take(7) == "Ok");
    CHECK(approve(once) == "Duplicate");
    CHECK(take(1) == "InsufficientAllowance");
    advance(100 * kSecond);
    CHECK(take(0) == "InsufficientAllowance");
    // A number of more than 128 bits is a usual way to allow everything.
    CHECK(approve("amount = " + repeated("9", 77) + " : nat") == "Ok");
    CHECK(take(7 * fee) == "InsufficientFunds");
    CHECK(std::pair(balance(ledger, alice), balance(ledger, bob)) == std::pair(7 * fee - 7, 7UL));
    CHECK(static_cast<std::uint64_t>(supply_before - supply()) == 4 * fee);
    CHECK_REFUSED(approve(fmt::format(R"(amount = 1; memo = opt blob "{}")", repeated("m", 33))), "at most 32 bytes");
    CHECK_REFUSED(
        ask(ledger, "icrc2_approve", fmt::format("(record {{ spender = {}; amount = 1 }})", account(bob)), bob),
        "self approval");
  }
}

TEST_CASE_FIXTURE(LocalNetwork, "the ICP ledger mints and burns without a fee, and lists its blocks") {
  const Principal governance = Principal::from_text("rrkah-fqaaa-aaaaa-aaaaq-cai");
  CHECK(transfer(icp(), alice, "amount = 30_000", governance) == "Ok");
  CHECK(transfer(icp(), governance, "amount = 9_999", alice) == "BadBurn");
  CHECK(transfer(icp(), governance, R"(amount = 10_000; memo = opt blob "why")", alice) == "Ok");
  CHECK(std::pair(balance(icp(), alice), balance(icp(), governance)) == std::pair(20'000UL, 0UL));
  CHECK_REFUSED(transfer(icp(), alice, "amount = 18_446_744_073_709_551_615", governance), "supply");

  const Value found = ask(icp(), "query_blocks", "(record { start = 0; length = 18_446_744_073_709_551_615 })");
  CHECK(found.field("first_block_index").as_nat64() == 1);
  REQUIRE(found.field("blocks").items().size() == 2);
  const Value& burn = found.field("blocks").items()[1].field("transaction");
  CHECK(burn.optional_field("operation")->field("Burn").field("amount").field("e8s").as_nat64() == 10'000);
  CHECK(text_of(burn.optional_field("icrc1_memo")->as_blob()) == "why");
}

/// Pays the minting canister one ICP for a beneficiary, and gives the field that names that block.
std::string pay_minter(LocalNetwork& network, const Principal& beneficiary, std::string_view purpose) {
  Bytes subaccount(32);
  subaccount[0] = beneficiary.bytes().size();
  std::ranges::copy(beneficiary.bytes(), subaccount.begin() + 1);
  const std::string payment = fmt::format(
      R"((record {{ to = record {{ owner = principal "{}"; subaccount = opt {} }};
                   amount = 100_000_000; memo = opt blob "{}\00\00\00\00" }}))",
      minter().text(), blob_text(subaccount), purpose);
  return fmt::format("block_index = {}", network.ask(icp(), "icrc1_transfer", payment).field("Ok").as_nat64());
}

TEST_CASE_FIXTURE(LocalNetwork, "the minting canister turns a payment into cycles once, or repays it") {
  constexpr std::uint64_t kCycles = 3'520'000'000'000;
  const auto notify = [&](const std::string& method, const std::string& fields, const Principal& sender) {
    return ask(minter(), "notify_" + method, "(record { " + fields + " })", sender);
  };
  const std::uint64_t supply = ask(icp(), "icrc1_total_supply", "()").as_nat64();
  const std::string mint = pay_minter(*this, alice, "MINT");
  CHECK(case_of(notify("mint_cycles", mint, bob)) == "InvalidTransaction");
  CHECK(case_of(notify("mint_cycles", "block_index = 99", alice)) == "InvalidTransaction");
  const Call twice{minter(), "notify_mint_cycles",
                   argument_for(minter(), "notify_mint_cycles", "(record { " + mint + " })"), alice};
  const std::array in_flight{submit(twice), submit(twice)};
  const Value minted = candid::decode(await(in_flight[0])).at(0);
  CHECK(case_of(candid::decode(await(in_flight[1])).at(0)) == "Processing");
  CHECK(notify("mint_cycles", mint, alice) == minted);
  CHECK(case_of(notify("mint_cycles", mint, bob)) == "InvalidTransaction");
  CHECK(balance(cycles_ledger(), alice) == kCycles - 100'000'000);
  CHECK(ask(icp(), "icrc1_total_supply", "()").as_nat64() == supply - 100'010'000);

  const std::string by_alice = fmt::format(R"(; controller = principal "{}")", alice.text());
  CHECK(case_of(notify("create_canister", mint + by_alice, alice)) == "InvalidTransaction");
  const std::string creation = pay_minter(*this, alice, "CREA") + by_alice;
  CHECK(case_of(notify("create_canister", creation, bob)) == "Other");
  const Principal made = notify("create_canister", creation, alice).field("Ok").as_principal();
  const auto top_up = [&](const Principal& canister, std::string_view purpose) {
    const std::string block = pay_minter(*this, canister, purpose);
    return case_of(notify("top_up", fmt::format(R"({}; canister_id = principal "{}")", block, canister.text()), bob));
  };
  CHECK(top_up(made, "TPUP") == "Ok");
  CHECK(cycles(made) == 2 * kCycles - 500'000'000'000);

  const std::uint64_t held = balance(icp(), Principal::anonymous());
  CHECK(top_up(bob, "TPUP") == "Refunded");
  CHECK(top_up(made, "WHAT") == "Refunded");
  CHECK(balance(icp(), Principal::anonymous()) == held - 4 * 10'000);
}

TEST_CASE("limit: the blocks that the ICP ledger keeps") {
  const AttachedThread attached;
  Subnet subnet;
  subnet.add_system_canisters();
  const Bytes payment = encoded(R"((record { to = record { owner = principal "aaaaa-aa" }; amount = 1 : nat }))");
  for (int i = 0; i < 10'001; ++i) subnet.update({icp(), "icrc1_transfer", payment});
  const Value found =
      candid::decode(
          subnet.query({icp(), "query_blocks", encoded("(record { start = 0 : nat64; length = 9_000 : nat64 })")})
              .reply)
          .at(0);
  CHECK(found.field("chain_length").as_nat64() - found.field("first_block_index").as_nat64() == 10'000);
  CHECK(found.field("blocks").items().size() == 2'000);
  CHECK(LocalNetwork::case_of(
            candid::decode(
                subnet.update({minter(), "notify_mint_cycles", encoded("(record { block_index = 1 : nat64 })")}).reply)
                .at(0)) == "TransactionTooOld");
}

/// `claim` passes its argument on to the ICP ledger's `icrc1_transfer`. It means to pay only once, and notes that when
/// the call has come back. `paid` says whether it has.
constexpr std::string_view kPayout = R"((module
  (import "ic0" "msg_arg_data_size" (func $size (result i32))) (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_data_append" (func $data (param i32 i32)))
  (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (memory 1) (table funcref (elem $done)) (data (i32.const 0) "\00\00\00\00\00\00\00\02\01\01icrc1_transfer" "DIDL\00\01\7e\00")
  (func $answer (export "canister_query paid") (call $append (i32.const 24) (i32.const 8)) (call $reply))
  (func $done (param i32) (i32.store8 (i32.const 31) (i32.const 1)) (call $answer))
  (func (export "canister_update claim")
    (if (i32.load8_u (i32.const 31)) (then (call $answer) (return)))
    (call $copy (i32.const 100) (i32.const 0) (call $size))
    (call $new (i32.const 0) (i32.const 10) (i32.const 10) (i32.const 14) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
    (call $data (i32.const 100) (call $size)) (drop (call $perform)))))";

TEST_CASE("a script funds users and canisters, and explore delays and fails the ledger's calls") {
  Workspace folder;
  folder.write("payout.wat", kPayout);
  folder.write("payout.did",
               "service : { claim : (record { to : record { owner : principal }; amount : nat }) -> (bool); paid : () "
               "-> (bool) query }");
  const std::string start = "install payout payout.wat\nfund payout 1_000_000\nfund alice 7 cycles\n";
  const std::string claim = "payout claim (record { to = record { owner = $alice }; amount = 5 })\n";
  const std::string check = "call icp_ledger icrc1_balance_of (record { owner = $alice })\nexpect (5)\n";
  const std::string cycles = "call cycles_ledger icrc1_balance_of (record { owner = $alice })\nexpect (7)\n";
  CHECK_EXIT(folder.script(start + "call " + claim + "call " + claim + check + cycles, "--state saved"), 0,
             "(5 : nat)");
  CHECK_EXIT(folder.script("fund bob 1\n" + check, "--state saved"), 0, "(5 : nat)");
  CHECK_EXIT(folder.script("fund alice 1\ncall cycles_ledger create_canister (record { amount = 3_000_000_000_000 })"),
             0, "Ok = record");
  CHECK_EXIT(folder.script("fund alice 1 gold"), 2, "test.tally:1:14: the token is icp or cycles");
  CHECK_EXIT(folder.script("fund alice 200_000_000_000_000_000"), 2, "InsufficientFunds");

  folder.write("once.tally", start + "call " + claim + check);
  CHECK_EXIT(folder.tally("explore once.tally"), 0, "");
  CHECK_EXIT(folder.tally("explore once.tally --faults"), 1, "expected (5), and got (0 : nat)");
  folder.write("twice.tally", start + "start a " + claim + "start b " + claim + "await a\nawait b\n" + check);
  CHECK_EXIT(folder.tally("explore twice.tally"), 1, "expected (5), and got (10 : nat)");
  folder.write("setup.tally", start);
  CHECK_EXIT(folder.tally("fuzz payout --setup setup.tally --seed 1 --runs 300 --profile fuzz.folded"), 0, "");
  CHECK_HAS(read_text(folder.path("fuzz.folded")), "payout.claim;[reply_callback]");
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

TEST_CASE_FIXTURE(LocalNetwork, "a module's own hooks run as it takes a built-in canister's place") {
  const auto with_hooks = [](std::string_view init) {
    return fmt::format(R"((module (import "ic0" "msg_reply" (func $reply)) (global $steps (mut i32) (i32.const 0))
      (func $step (global.set $steps (i32.add (global.get $steps) (i32.const 1)))) (start $step)
      (func (export "canister_init") (call $step) {})
      (func (export "canister_query check") (br_if 0 (i32.ne (global.get $steps) (i32.const 2))) (call $reply))))",
                       init);
  };
  CHECK_REFUSED(install(icp(), with_hooks("unreachable")), "unreachable");
  CHECK(transfer(icp(), alice, "amount = 1") == "Ok");
  CHECK(query({install(icp(), with_hooks("")), "check"}).empty());
  CHECK(query({install(cycles_ledger(), with_hooks(""), "upgrade"), "check"}).empty());
}

TEST_CASE_FIXTURE(LocalNetwork, "a look at a built-in canister leaves its controllers") {
  const Bytes arg = encoded(fmt::format(R"((record {{ canister_id = principal "{}" }}))", icp().text()));
  const candid::Values status = candid::decode(update({{}, "canister_status", arg, alice}));
  CHECK(status.at(0).field("settings").field("controllers").items()[0].as_principal() == Principal::anonymous());
}

TEST_CASE("icp_features gives the stand-ins, or the modules of the user's folder") {
  constexpr std::string_view kOneSubnet = R"({"application": [{}]})";
  constexpr std::string_view kFeatures = R"(, "icp_features": {"icp_token": "DefaultConfig", "ii": "DefaultConfig"})";
  const Principal identity = Principal::from_text("rdmx6-jaaaa-aaaaa-aaadq-cai");
  CHECK_REFUSED(Client(kOneSubnet, {}, kFeatures), "TALLY_SYSTEM_CANISTERS");

  // Its `kept` replies with its init argument.
  const Bytes keeper = vm::parse_wat(R"((module
    (import "ic0" "msg_arg_data_size" (func $size (result i32))) (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
    (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
    (memory 1) (global $kept (mut i32) (i32.const 0))
    (func (export "canister_init") (global.set $kept (call $size)) (call $copy (i32.const 0) (i32.const 0) (call $size)))
    (func (export "canister_query kept") (call $append (i32.const 0) (global.get $kept)) (call $reply))))");
  Scratch folder;
  const auto read = [&] { return server::read_real_canisters(folder.path()); };
  CHECK_REFUSED(read(), "has no .wasm");
  folder.write("ledger-canister.wasm", text_of(keeper));
  folder.write("internet_identity_dev.wasm", text_of(keeper));
  folder.write("internet_identity_dev.args", as_saved_on_windows("(7 : nat8)\n"));
  Client client(kOneSubnet, {}, kFeatures, {.real_canisters = read()});
  CHECK(client.query({identity, "kept"}) == encoded("(7 : nat8)"));
  CHECK(candid::decode(client.query({icp(), "kept"})).at(0).field("Init").field("initial_values").items().size() == 1);
  CHECK(client.query({cycles_ledger(), "icrc1_symbol"}) == encoded(R"(("TCYCLES"))"));
  CHECK(client.subnets().size() == 3);
  CHECK_REFUSED(Client(kOneSubnet, {}, "", {.real_canisters = read()}).query({icp(), "kept"}), "ryjl3");

  server::Service network({.real_canisters = read()});
  CHECK_REFUSED(network.create_instance({{"subnet_config_set", {{"nns", Json::object()}}}}, Role::local_network),
                "ledger-canister.wasm lets the anonymous user make no transfer");

  folder.write("internet_identity_dev.args", "(7 :");
  CHECK_REFUSED(read(), "internet_identity_dev.args");
  folder.write("governance.wasm.gz", "");
  CHECK_REFUSED(read(), "governance.wasm.gz is none of these modules: ledger-canister");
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
