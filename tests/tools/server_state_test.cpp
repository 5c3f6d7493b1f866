// The server's state folders: saving, resuming, forking, and taking single subnets.
#include <filesystem>

#include "tally/state_folder.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kThreeSubnets = R"({"nns": {}, "application": [{}, {"cost_schedule": "Free"}]})";

class Stored : public Client {
 public:
  explicit Stored(const std::string& folder, std::string_view subnets = "{}", const std::string& more = "",
                  const server::ServerOptions& options = {})
      : Client(subnets, std::nullopt, fmt::format(R"(, "state_dir": {}{})", json_string(folder), more), options) {}

  server::Reply remove() { return service.handle("DELETE", "/instances/0", ""); }
};

/// Adds one to what the canister's `fired` gives.
void fire(Client& client, const Principal& canister) {
  client.update({canister, "arm"});
  client.advance(2 * kSecond);
  client.tick();
}

std::uint64_t fired(Client& client, const Principal& canister) { return number_in(client.query({canister, "fired"})); }

Json notes_in(const std::string& folder) { return Json::parse(StateFolder(folder, StateFolder::Access::read).notes()); }

TEST_CASE("server: a resumed instance has its subnets, canisters, clock and calls") {
  const Scratch scratch;
  Stored first(scratch.path("new/state"), kThreeSubnets);
  const Principal canister = first.deploy();
  const Principal on_main_network = first.install(first.create_with_id(canister_id(0x10'0005)));
  fire(first, canister);
  const Json answered = first.submit({canister, "disarm"});
  first.await(answered);
  const Json rejected = first.submit({canister, "missing"});
  CHECK_REFUSED(first.await(rejected), "CanisterMethodNotFound");
  const Json in_flight = first.forward(on_main_network, "raw_rand", "()");
  first.tick();
  REQUIRE(!first.is_answered(in_flight));
  first.advance(kSecond);
  const std::uint64_t time = first.now();
  const Json topology = first.post("read/topology");
  CHECK_REFUSED(Stored(scratch.path("new/state")), "new/state");
  REQUIRE(first.remove().status == 200);

  Stored second(scratch.path("new/state"));
  CHECK(second.post("read/topology") == topology);
  CHECK(second.now() == time + 4);
  CHECK(fired(second, canister) == 1);
  CHECK(second.await(answered).empty());
  CHECK_REFUSED(second.await(rejected), "CanisterMethodNotFound");
  CHECK(candid::decode(second.await(in_flight)).at(0).as_blob().size() == 32);
  CHECK(second.submit({canister, "disarm"})["message_id"] != in_flight["message_id"]);
  CHECK(second.create() != canister);
  second.create_with_id(canister_id(0x20'0005));
  CHECK(second.subnets().size() == 5);
  REQUIRE(second.remove().status == 200);

  const std::uint64_t later = time + 100 * kSecond;
  Stored third(scratch.path("new/state"), kThreeSubnets,
               fmt::format(R"(, "initial_time": {{"Timestamp": {{"nanos_since_epoch": {}}}}})", later));
  CHECK(third.subnets().size() == 5);
  CHECK(third.now() == later + 5);
}

TEST_CASE("server: a copy of a folder is a fork, and one that is in use has every change that was answered") {
  const Scratch scratch;
  Stored original(scratch.path("a"), R"({"application": [{}]})");
  const Principal canister = original.deploy();
  fire(original, canister);
  fire(original, canister);
  fs::copy(scratch.path("a"), scratch.path("b"));
  Stored fork(scratch.path("b"), "{}", R"(, "incomplete_state": "Disabled")");
  fire(fork, canister);
  CHECK(fired(fork, canister) == 3);
  REQUIRE(fork.remove().status == 200);
  REQUIRE(original.service.stop());

  Stored resumed(scratch.path("a"), "{}", R"(, "incomplete_state": "Disabled")");
  CHECK(fired(resumed, canister) == 2);
}

TEST_CASE("server: a failed save is reported, and the instance lives until one succeeds") {
  const Scratch scratch;
  Stored first(scratch.path("state"), R"({"application": [{}]})");
  const Principal canister = first.deploy();
  fire(first, canister);
  // A file with a second name is not changed in place, so the next save needs this name.
  fs::create_hard_link(scratch.path("state/head"), scratch.path("link"));
  fs::create_directories(scratch.path("state/head.new/in the way"));
  CHECK_REFUSED(first.tick(), "500 the instance was not saved");
  CHECK_REFUSED(first.submit({canister, "arm"}), "500 the instance was not saved");
  CHECK(fired(first, canister) == 1);
  const server::Reply failed = first.remove();
  CHECK(failed.status == 500);
  CHECK_HAS(failed.body, "was not saved");
  fs::remove_all(scratch.path("state/head.new"));
  fire(first, canister);
  CHECK(first.service.stop());

  Stored second(scratch.path("state"));
  CHECK(fired(second, canister) == 2);
  fs::remove_all(scratch.path("state"));
  CHECK(second.remove().status == 500);
  CHECK(second.remove().status == 404);
}

TEST_CASE("server: another program's state opens and keeps its notes, unless they cannot be read") {
  Scratch scratch;
  const std::string folder = scratch.path("state");
  const Principal outside_all_ranges = canister_id(2);
  const auto save = [&](std::string_view notes) {
    const AttachedThread attached;
    Subnet subnet;
    subnet.install(subnet.create_canister({.id = outside_all_ranges}), Module(kSubject));
    StateFolder(folder, StateFolder::Access::write).save(subnet, notes);
  };
  save(R"({"cli": {"names": ["a"]}})");
  CHECK_REFUSED(Stored(folder, "{}", "", {.named_costs = Costs::ic_2025}), "and TALLY_COSTS names ic-2025");
  Stored opened(folder);
  fire(opened, outside_all_ranges);
  CHECK(fired(opened, outside_all_ranges) == 1);
  REQUIRE(opened.remove().status == 200);
  CHECK(notes_in(folder)["cli"]["names"][0] == "a");

  save(R"({"server": {"version": 1, "next_round_time": 0, "later": 7}})");
  REQUIRE(Stored(folder).remove().status == 200);
  CHECK(notes_in(folder)["server"]["later"] == 7);

  for (const auto& [notes, cause] : {std::pair{"plain text", "not JSON"},
                                     {"[]", "not a JSON object"},
                                     {R"({"server": {"version": 2}})", "a newer tally-server"},
                                     {R"({"server": {"version": 1, "next_round_time": []}})", "'next_round_time'"}}) {
    save(notes);
    CHECK_REFUSED(Stored(folder), cause);
    CHECK(StateFolder(folder, StateFolder::Access::read).notes() == notes);
  }

  scratch.write("pocket-ic/topology.json", "{}");
  CHECK_REFUSED(Stored(scratch.path("pocket-ic"), kThreeSubnets), "pocket-ic");
  CHECK(std::distance(fs::directory_iterator(scratch.path("pocket-ic")), {}) == 1);
  CHECK_REFUSED(Stored(scratch.path("empty")), "at least one subnet");
}

TEST_CASE("server: FromPath takes single subnets from a state, and leaves it as it is") {
  Scratch scratch;
  const std::string folder = scratch.path("state");
  Stored whole(folder, kThreeSubnets);
  const Principal paying = whole.deploy();
  const Principal free_subnet = whole.subnet_with("cost_schedule", "Free");
  const Principal free = whole.deploy(wrapped("SubnetId", free_subnet));
  fire(whole, free);
  const Json listed = whole.subnets()[free_subnet.text()];
  REQUIRE(whole.remove().status == 200);
  const std::string head = read_text(folder + "/head");

  const auto from = [](const std::string& path) { return Json{{"state_config", {{"FromPath", path}}}}; };
  const Json by_seed = from(folder + "/" + to_hex(listed["subnet_seed"].get<Bytes>()));
  const auto applications = [](const std::vector<Json>& configs) { return Json{{"application", configs}}.dump(); };
  Stored part(scratch.path("part"), applications({Json::object(), by_seed}));
  CHECK(part.subnets().size() == 2);
  CHECK(part.subnets()[free_subnet.text()] == listed);
  CHECK_REFUSED(fired(part, paying), "does not belong to any subnet");
  fire(part, free);
  REQUIRE(part.remove().status == 200);
  CHECK(read_text(folder + "/head") == head);

  Client both(applications({from(folder), by_seed}));
  CHECK(fired(both, paying) == 0);
  CHECK(fired(both, free) == 1);
  CHECK_REFUSED(Client(applications({by_seed, by_seed})), "names no saved subnet");
  CHECK_REFUSED(Client(Json{{"sns", from(folder)}}.dump()), "of the kind SNS");
  CHECK_REFUSED(Client(applications({by_seed, from(scratch.path("part"))})), "two states");
  CHECK_REFUSED(Client(applications({from(scratch.write("file", ""))})), "is not a (subnet state) directory");
  fs::create_directory(scratch.path("empty"));
  CHECK_REFUSED(Client(applications({from(scratch.path("empty"))})), "Provided an empty state directory at path");

  fs::remove_all(folder);
  Stored resumed(scratch.path("part"));
  CHECK(fired(resumed, free) == 2);
}

// Release 0.1.0 made these two folders with nothing set, and diary.wat as their first canister.

// Its instance had a fiduciary subnet, and a kSubject too. Two calls of `write` were answered, and a third was
// submitted.
TEST_CASE("server: a folder of the last release's default server opens whole, with its own prices and keys") {
  const Scratch scratch;
  std::filesystem::copy(source_path("tests/tools/released/format-1/server-state"), scratch.path("s"));
  const Principal diary = Principal::from_text("7tjcv-pp777-77776-qaaaa-cai");
  const Principal subject = Principal::from_text("7uieb-cx777-77776-qaaaq-cai");
  const auto status_of = [](Client& client, std::uint8_t ticket) {
    Bytes id(32);
    id[0] = ticket;
    return client.post("read/ingress_status", {{"raw_message_id", {{"message_id", server::base64(id)}}}});
  };
  const auto entries_in = [](const Bytes& reply) { return candid::decode(reply).at(0).as_nat64(); };

  for (const std::uint64_t opening : {0, 1}) {
    Stored client(scratch.path("s"));
    CHECK(entries_in(server::bytes_member(status_of(client, 6), "Ok")) == 2);
    CHECK(entries_in(server::bytes_member(status_of(client, 7), "Ok")) == 3);
    const std::uint64_t before = client.cycles(diary);
    CHECK(entries_in(client.update({diary, "write", encoded("()")})) == 4 + opening);
    // Under ic-2026 its pages alone would add 320,000 to the 6.5 million of fixed fees.
    CHECK(before - client.cycles(diary) < 6'600'000);
    const Json key = client.forward(subject, "ecdsa_public_key",
                                    R"((record { derivation_path = vec {};
                                        key_id = record { curve = variant { secp256k1 }; name = "test_key_1" } }))");
    CHECK(client.post("update/await_ingress_message", key).contains("Ok"));
    CHECK(client.remove().status == 200);
  }
  CHECK(StateFolder(scratch.path("s"), StateFolder::Access::read).options().code.costs == Costs::ic_2025);
}

// It was a local network. `write` was called once, and the anonymous user paid the diary 12,345 on each ledger.
TEST_CASE("server: a folder of the last release's local network opens whole, with its ledgers") {
  const Scratch scratch;
  std::filesystem::copy(source_path("tests/tools/released/format-1/network-state"), scratch.path("s"));
  const Principal diary = Principal::from_text("xp3jw-ot777-77777-aaaaa-cai");
  for (const std::uint64_t opening : {0, 1}) {
    Client client(server::Role::local_network, {{"state_dir", scratch.path("s")}});
    CHECK(candid::decode(client.update({diary, "write", encoded("()")})).at(0).as_nat64() == 2 + opening);
    for (const char* ledger : {"ryjl3-tyaaa-aaaaa-aaaba-cai", "um5iw-rqaaa-aaaaq-qaaba-cai"}) {
      const Bytes account = encoded(fmt::format(R"((record {{ owner = principal "{}" }}))", diary.text()));
      CHECK(client.query({Principal::from_text(ledger), "icrc1_balance_of", account}) == encoded("(12_345 : nat)"));
    }
    CHECK(client.service.stop());
  }
}

}  // namespace
}  // namespace tally::test
