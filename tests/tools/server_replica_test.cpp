// The server's subnets, ids, time and rounds, as PocketIC has them.
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

constexpr std::uint64_t kGenesis = 1'620'328'630'000'000'000;
constexpr const char* kOneSubnet = R"({"application": [{}]})";
constexpr const char* kWithNns = R"({"nns": {}, "application": [{}]})";

Principal id(std::string_view text) { return Principal::from_text(text); }

/// The first id of the fresh range that server 16 gives out after `earlier` others.
Principal fresh(std::uint64_t earlier) { return canister_id(0x7fff'ffff'ffe0'0000 - (earlier << 20)); }

TEST_CASE("server: the first id follows the version") {
  for (const std::uint32_t version : {13, 14})
    CHECK(Client(kOneSubnet, version).create().text() == "lxzze-o7777-77777-aaaaa-cai");
  for (const std::uint32_t version : {15, 16})
    CHECK(Client(kOneSubnet, version).create().text() == "xp3jw-ot777-77777-aaaaa-cai");
}

TEST_CASE("server: each subnet gives out the ids of a fresh range, in the order of the kinds") {
  Client client(R"({"verified_application": [{}], "cloud_engine": [{"cost_schedule": "Free"}], "application": [{}],
    "system": [{}], "test_threshold_keys": {}, "bitcoin": {}, "fiduciary": {}, "ii": {}, "sns": {}, "nns": {}})");
  std::uint64_t earlier = 0;
  for (const char* kind : {"NNS", "SNS", "II", "Fiduciary", "Bitcoin", "TestThresholdKeys", "System", "Application",
                           "CloudEngine", "VerifiedApplication"}) {
    CHECK(client.create(client.on(kind)) == fresh(earlier++));
  }
  CHECK(client.subnet_of(client.create()) == client.subnet_of(fresh(7)));
  CHECK(client.subnet_of(fresh(2)).text().starts_with("uzr34-"));
  CHECK(client.subnet_of(client.create_with_id(id("rdmx6-jaaaa-aaaaa-aaadq-cai"))) == client.subnet_of(fresh(2)));
  CHECK(client.subnet_of(client.create_with_id(id("ryjl3-tyaaa-aaaaa-aaaba-cai"))) == client.subnet_of(fresh(0)));
  CHECK(client.subnets()[client.subnet_of(fresh(0)).text()]["canister_ranges"].size() == 3);

  CHECK(!client.subnet_of(fresh(0)).text().starts_with("tdb26-"));
  Client main_id(R"({"nns": {}})", 16, R"(, "mainnet_nns_subnet_id": true)");
  CHECK(main_id.subnet_of(main_id.create()).text().starts_with("tdb26-"));
}

TEST_CASE("server: the default effective id is that of the most ordinary subnet") {
  const auto default_of = [](const char* subnets) {
    return server::principal_member(Client(subnets).post("read/topology")["default_effective_canister_id"],
                                    "canister_id");
  };
  CHECK(default_of(R"({"sns": {}, "ii": {}})") == fresh(0));
  CHECK(default_of(R"({"nns": {}, "system": [{}, {}]})") == fresh(1));
  CHECK(default_of(R"({"system": [{}], "verified_application": [{}]})") == fresh(1));
  CHECK(default_of(R"({"system": [{}], "application": [{}, {}], "verified_application": [{}]})") == fresh(1));
}

TEST_CASE("server: a specified id of the main network adds its subnet, and others are refused") {
  Client client;
  const std::uint64_t before = client.now();
  const Principal unnamed = client.create_with_id(canister_id(0x10'0005));
  CHECK(client.now() == before + 2);
  CHECK(client.subnet_of(client.create_with_id(canister_id(0x1f'ffff))) == client.subnet_of(unnamed));
  CHECK(client.subnets().size() == 2);
  CHECK(client.create(wrapped("CanisterId", unnamed)) == fresh(1));
  CHECK(number_in(client.query({client.install(unnamed), "fired"})) == 0);
  const Principal identity = client.create_with_id(id("rdmx6-jaaaa-aaaaa-aaadq-cai"));
  CHECK(client.subnet_of(identity) == client.subnet_with("subnet_kind", "II"));

  CHECK_REFUSED(client.create_with_id(canister_id(2)), "belongs to the NNS subnet on the IC mainnet");
  CHECK_REFUSED(client.create_with_id(Principal::anonymous()), "it is not a mainnet canister ID");
  CHECK_REFUSED(client.create_with_id(canister_id(0x1'0000'0000)), "it is not a mainnet canister ID");
  CHECK_REFUSED(client.create_with_id(fresh(0)), "belongs to the canister allocation ranges");
  CHECK_REFUSED(client.create_with_id(unnamed), "CanisterAlreadyInstalled");
  CHECK_REFUSED(client.create_with_id(canister_id(0x10'0006), client.on("II")), "CanisterNotHostedBySubnet");
  CHECK(client.subnets().size() == 3);

  Client old(kOneSubnet, 13);
  const Principal keys = old.subnet_of(old.create_with_id(canister_id(0x1d0'0000)));
  CHECK(old.subnets()[keys.text()]["subnet_kind"] == "Application");
}

TEST_CASE("server: a call goes where its effective principal says") {
  Client client(kWithNns);
  const Principal canister = client.deploy();
  CHECK(client.submit({canister, "arm"})["effective_principal"] == client.on("Application"));
  CHECK_REFUSED(client.update({canister, "arm"}, client.on("NNS")), "uncertified CanisterNotFound");
  CHECK_REFUSED(client.query({canister, "time"}, client.on("NNS")), "uncertified CanisterNotFound");
  CHECK_REFUSED(
      client.query({canister_id(0x10'0000), "time"}),
      "400 BadIngressMessage(\"Canister " + canister_id(0x10'0000).text() + " does not belong to any subnet.\")");
  CHECK_REFUSED(client.create(wrapped("SubnetId", canister)), "Subnet with ID " + canister.text() + " not found");
  CHECK_REFUSED(client.update({{}, "stop_canister", encoded("()")}), "Error decoding candid");
  CHECK_REFUSED(client.create("Anywhere"), "'effective_principal' must be");
  CHECK_REFUSED(client.post("read/get_stable_memory", wrapped("canister_id", client.create())), "CanisterIsEmpty");
}

TEST_CASE("server: a subnet is deleted with its canisters, unless the instance rests on it") {
  Client client(R"({"system": [{}], "application": [{}, {}]})");
  const auto remove = [&](const Principal& subnet) {
    client.post("update/delete_subnet", wrapped("subnet_id", subnet));
  };
  const auto subnet = [&](int earlier) {
    return client.subnet_of(client.create(wrapped("CanisterId", fresh(earlier))));
  };
  CHECK_REFUSED(remove(subnet(0)), "403 Cannot delete the root subnet");
  CHECK_REFUSED(remove(subnet(1)), "which contains the default effective canister ID");
  CHECK_REFUSED(remove(client.subnet_of(client.create_with_id(canister_id(7)))), "(kind: II)");
  const Principal last = subnet(2);
  remove(last);
  CHECK(!client.subnets().contains(last.text()));
  CHECK(client.post("read/get_subnet", wrapped("canister_id", fresh(2))).is_null());
  CHECK_REFUSED(client.query({fresh(2), "time"}), "does not belong to any subnet");
  CHECK_REFUSED(remove(last), "400 SubnetNotFound");
  CHECK(client.create(wrapped("CanisterId", canister_id(0x10'0000))) == fresh(4));
}

TEST_CASE("server: settings of subnets are validated") {
  const std::vector<std::array<const char*, 2>> cases{
      {R"({"nns": {"subnet_admins": []}})", "admins can only be specified for subnet of kind"},
      {R"({"system": [{"cost_schedule": "Free"}]})", "Non-default cost schedule"},
      {R"({"application": [{"subnet_admins": []}]})", "with cost schedule of kind `Free`"},
      {R"({"cloud_engine": [{}]})", "Every subnet of kind `CloudEngine`"},
      {R"({"application": [{"cost_schedule": "Cheap"}]})", "'cost_schedule' must be Normal or Free"},
      {R"({"application": [{"instruction_config": 1}]})", "must be Production or Benchmarking"}};
  for (const auto& [subnets, cause] : cases) {
    const char* request = subnets;
    CHECK_REFUSED(Client(request), cause);
  }
}

TEST_CASE("server: a subnet's admin may stop a canister that it does not control") {
  Client client(R"({"application": [{"cost_schedule": "Free", "subnet_admins": [{"principal_id": "Bw=="}]}]})");
  CHECK(client.subnets().front()["subnet_admins"] == Json::parse(R"([{"principal_id": "Bw=="}])"));
  const Bytes arg = encoded(fmt::format(R"((record {{ canister_id = principal "{}" }}))", client.create().text()));
  CHECK_NOTHROW(client.update({{}, "stop_canister", arg, Principal::from_bytes(Bytes{7})}));
  CHECK_REFUSED(client.update({{}, "stop_canister", arg, Principal::from_bytes(Bytes{8})}),
                "uncertified CanisterInvalidControllerOrSubnetAdmin");
}

TEST_CASE("server: system subnets and the free cost schedule charge nothing") {
  for (const char* subnets : {R"({"system": [{}]})", R"({"application": [{"cost_schedule": "Free"}]})", kOneSubnet}) {
    CAPTURE(subnets);
    const bool is_free = subnets != kOneSubnet;
    Client client(subnets);
    const Principal canister = client.deploy();
    const Bytes reply = client.await(client.forward(canister, "create_canister", "(record {})"));
    CHECK(text_of(reply).starts_with("DIDL") == is_free);
    client.forward(canister, "http_request",
                   R"((record { url = "https://example.test"; method = variant { get }; headers = vec {} }))");
    client.tick(2);
    CHECK(client.post("read/get_canister_http").size() == (is_free ? 1 : 0));
    CHECK((client.cycles(canister) == 100'000'000'000'000) == is_free);
  }
}

TEST_CASE("server: a system subnet takes larger calls") {
  Client client(kWithNns);
  const Bytes large(3 << 20);
  CHECK_NOTHROW(client.update({client.deploy(client.on("NNS")), "arm", large}));
  CHECK_REFUSED(client.update({client.deploy(), "arm", large}), "too large");
}

TEST_CASE("server: only the subnet for benchmarking has its instruction limits") {
  Client client(R"({"application": [{}, {"instruction_config": "Benchmarking"}]})");
  // Each turn counts 16 MiB, so 310 pass a query's 5 billion instructions.
  constexpr std::string_view kFiller = R"((module (import "ic0" "msg_reply" (func $reply)) (memory 256)
    (func (export "canister_query fill") (local $turn i32)
      (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x1000000))
        (br_if 0 (i32.lt_u (local.tee $turn (i32.add (local.get $turn) (i32.const 1))) (i32.const 310))))
      (call $reply))))";
  const auto fill = [&](const char* config) {
    const Json effective = wrapped("SubnetId", client.subnet_with("instruction_config", config));
    client.query({client.install(client.create(effective), kFiller), "fill"});
  };
  CHECK_NOTHROW(fill("Benchmarking"));
  CHECK_REFUSED(fill("Production"), "CanisterInstructionLimitExceeded");
}

TEST_CASE("server: icp_config, or a subnet for benchmarking, lifts the limits on methods") {
  const std::string module = fmt::format(R"((module (func (export "canister_query {}"))))", repeated("m", 20'001));
  const auto install = [&](const char* subnets, const char* config) {
    Client client(subnets, 16, fmt::format(R"(, "icp_config": {{"function_name_length_limits": {}}})", config));
    client.install(client.create(), module);
  };
  CHECK_REFUSED(install(kOneSubnet, "null"), "CanisterInvalidWasm");
  CHECK_REFUSED(install(kOneSubnet, R"("Enabled")"), "CanisterInvalidWasm");
  CHECK_NOTHROW(install(kOneSubnet, R"("Disabled")"));
  CHECK_NOTHROW(install(R"({"application": [{"instruction_config": "Benchmarking"}]})", "null"));
  CHECK_REFUSED(install(kOneSubnet, "false"), "must be Enabled or Disabled");
}

TEST_CASE("server: an instance starts a nanosecond late for each subnet, and never too early") {
  const auto starting_at = [](std::uint64_t time) {
    return fmt::format(R"(, "initial_time": {{"Timestamp": {{"nanos_since_epoch": {}}}}})", time);
  };
  CHECK(Client().now() == kGenesis + 1);
  CHECK(Client(kWithNns, 16, starting_at(kGenesis)).now() == kGenesis + 2);
  CHECK(Client(kWithNns, 16, starting_at(2 * kGenesis)).now() == 2 * kGenesis + 2);
  CHECK_REFUSED(Client(kWithNns, 16, starting_at(kGenesis - 1)), "must be no earlier than 1620328630000000000");
}

TEST_CASE("server: a query sees the last round's time, or the certified one") {
  Client client;
  const Principal canister = client.deploy();
  const auto seen = [&] { return number_in(client.query({canister, "time"})); };
  const std::uint64_t start = client.now();
  client.set_time(start + kSecond);
  CHECK(client.now() == start + kSecond);
  CHECK(seen() == start);
  client.tick();
  CHECK(seen() == start + kSecond);

  client.post("update/set_certified_time", {{"nanos_since_epoch", start + 2 * kSecond}});
  CHECK(seen() == start + 2 * kSecond);
  client.tick();
  CHECK(seen() == start + 2 * kSecond + 1);

  client.set_time(start + 3 * kSecond);
  for (const char* operation : {"update/set_time", "update/set_certified_time"}) {
    CHECK_REFUSED(client.post(operation, {{"nanos_since_epoch", start + 3 * kSecond - 1}}),
                  fmt::format("400 SettingTimeIntoPast(({}, {}))", start + 3 * kSecond, start + 3 * kSecond - 1));
  }
}

TEST_CASE("server: a timer that is due") {
  Client client;
  const Principal canister = client.deploy();
  client.update({canister, "arm"});
  const auto fired = [&] { return number_in(client.query({canister, "fired"})); };
  SUBCASE("fires once after a stop and a start") {
    client.manage("stop_canister", canister);
    client.advance(2 * kSecond);
    client.tick();
    client.manage("start_canister", canister);
    client.tick(3);
    CHECK(fired() == 1);
  }
  SUBCASE("does not fire on a new module") {
    client.manage("stop_canister", canister);
    client.advance(2 * kSecond);
    client.install(canister, kSubject, "upgrade");
    client.manage("start_canister", canister);
    client.tick(3);
    CHECK(fired() == 0);
  }
  SUBCASE("runs before an update that would cancel it") {
    client.advance(2 * kSecond);
    client.update({canister, "disarm"});
    CHECK(fired() == 1);
  }
}

TEST_CASE("server: raw_rand answers in a later round, so a timer can end a loop over it") {
  Client client;
  const Json call = client.submit({client.deploy(), "wait"});
  for (int round = 0; round < 10 && !client.is_answered(call); ++round) {
    client.tick();
    client.advance(kSecond);
  }
  const std::uint64_t polls = number_in(client.await(call));
  CHECK(polls >= 1);
  CHECK(polls <= 2);
}

TEST_CASE("server: an await gives up after 100 rounds") {
  Client client;
  const Json call = client.submit({client.deploy(), "wait"});
  const std::uint64_t start = client.now();
  CHECK_REFUSED(client.await(call), "after 100 rounds.");
  CHECK(client.now() == start + 100);
  CHECK(!client.is_answered({{"message_id", server::base64(Bytes(32, 9))}}));
}

TEST_CASE("server: a call to another subnet and its response take one round together, in either direction") {
  // `chain` calls `pong` on the canister in its argument 90 times, one after the other.
  constexpr std::string_view kChain = R"((module
    (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32))) (import "ic0" "msg_reply" (func $reply))
    (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
    (import "ic0" "call_perform" (func $perform (result i32)))
    (memory 1) (data (i32.const 0) "pong") (table funcref (elem $next $fail)) (global $made (mut i32) (i32.const 0))
    (func $fail (param i32) unreachable)
    (func $next (param i32)
      (if (i32.eq (global.get $made) (i32.const 90)) (then (call $reply) (return)))
      (global.set $made (i32.add (global.get $made) (i32.const 1)))
      (call $new (i32.const 16) (i32.const 10) (i32.const 0) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0))
      (drop (call $perform)))
    (func (export "canister_update chain") (call $copy (i32.const 16) (i32.const 0) (i32.const 10)) (call $next (i32.const 0)))
    (func (export "canister_update pong") (call $reply))))";
  Client client(R"({"fiduciary": {}, "application": [{}]})");
  const std::array pair{client.install(client.create(client.on("Fiduciary")), kChain),
                        client.install(client.create(client.on("Application")), kChain)};
  for (const int caller : {0, 1}) {
    const ByteView callee = pair.at(1 - caller).bytes();
    const Json call = client.submit({pair.at(caller), "chain", {callee.begin(), callee.end()}});
    client.tick(90);
    CHECK(!client.is_answered(call));
    client.tick();
    CHECK(client.is_answered(call));
  }
}

TEST_CASE("server: the profile has the cycles that the canisters lost") {
  const Scratch scratch;
  Client client(kOneSubnet, 16, "", {.profile = {scratch.path("profile.html")}});
  const Principal canister = client.deploy();
  client.update({canister, "arm"});
  client.service.profile()->save();
  const std::uint64_t burnt = 100'000'000'000'000 - client.cycles(canister);
  CHECK(read_text(scratch.path("profile.html")).find(std::to_string(burnt)) != std::string::npos);
}

}  // namespace
}  // namespace tally::test
