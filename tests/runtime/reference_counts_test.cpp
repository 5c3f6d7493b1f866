// The reference material's canisters, whose counts come from a meter that reproduces real replicas.
#include <nlohmann/json.hpp>

#include "tests/runtime/canisters.hpp"
#include "tests/support/paths.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

using nlohmann::json;

struct CostsAndFile {
  Costs costs;
  std::string file;
};
/// Today's counts are those of a caller that names no model.
const std::array<CostsAndFile, 2> kModels{
    {{CodeOptions{}.costs, "expected-2026-07.json"}, {Costs::ic_2025, "expected.json"}}};

json shared_json(std::string_view path) { return json::parse(read_text(shared_path(path))); }
Principal deploy_shared(Network& network, const std::string& path) {
  return network.subnet.deploy(Module::from_file(shared_path(path), network.subnet.options().code), candid_of("()"));
}

TEST_CASE("every rule's case counts exactly, under both cost models") {
  if (!have_shared()) return;
  on_each_engine([](Engine engine) {
    for (const auto& model : kModels) {
      const json cases = shared_json("ic/cases/" + model.file);
      CHECK(cases.size() == 24);
      for (const auto& entry : cases.items()) {
        INFO(entry.key(), " against ", model.file);
        Network network({.code = {engine, model.costs}});
        const Response response =
            network.subnet.call({deploy_shared(network, "ic/cases/" + entry.key() + ".wasm"), "run", candid_of("()")});
        CHECK(to_hex(response.reply) == entry.value()["reply_hex"].get<std::string>());
      }
    }
  });
}

TEST_CASE("Motoko's canisters give the expected reply and count for every message, and one state on every engine") {
  if (!have_shared()) return;
  for (const auto& model : kModels) {
    for (const json& expected : shared_json("canisters/" + model.file)) {
      INFO(expected["module"], " ", expected["method"], " against ", model.file);
      std::string state;
      on_each_engine([&](Engine engine) {
        Network network({.code = {engine, model.costs}});
        const Principal canister = deploy_shared(network, "canisters/" + expected["module"].get<std::string>());
        network.records.clear();
        const Response response = network.subnet.call({canister, expected["method"], candid_of("()")});
        json counts = json::array();
        for (const MessageRecord& record : network.records) counts.push_back(record.instructions);
        CHECK(counts == expected["messages"]);
        CHECK(to_hex(response.reply) == expected["reply_hex"].get<std::string>());
        CHECK((state.empty() || state == network.subnet.state_hash()));
        state = network.subnet.state_hash();
      });
    }
  }
}

TEST_CASE("the Azle canister runs both methods and its seeding timer") {
  if (!have_shared()) return;
  Network network;
  const Principal canister = deploy_shared(network, "canisters/azle/counters.wasm.gz");
  network.records.clear();
  network.subnet.advance(1'000'000'000);
  CHECK(network.records.front().entry == Entry::global_timer);
  CHECK(std::ranges::count(network.records, Entry::reply_callback, &MessageRecord::entry) >= 1);
  for (const char* method : {"across", "acrossQuery"})
    CHECK(network.outcome(canister, method, candid_of("()")) == "replied");
  CHECK(std::ranges::count(network.records, Entry::composite_query, &MessageRecord::entry) >= 1);
  for (const MessageRecord& record : network.records) CHECK(!record.trap);
}

}  // namespace
}  // namespace tally::test
