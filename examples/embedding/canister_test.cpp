// Tests the counters canister twice: alone against a mock, and then on a subnet. It takes the path of counters.wat.
#include <iostream>
#include <tally/candid.hpp>
#include <tally/hosts.hpp>
#include <tally/sandbox.hpp>
#include <tally/subnet.hpp>

namespace {

void check(bool holds, const std::string& claim) {
  if (!holds) throw tally::Error("failed: " + claim);
  std::cout << "ok: " << claim << '\n';
}

void test_against_a_mock(const tally::Module& module) {
  tally::MockHost host;
  host.given.self = tally::canister_id(7);
  tally::Sandbox canister(module, host);

  const tally::MessageRecord first = canister.call("for_update", host);
  check(host.seen.calls.size() == 1 && host.seen.calls[0].callee == host.given.self, "it calls itself");
  check(!host.seen.reply, "it has not replied before the await");

  // The test plays the callee, and answers.
  const tally::MessageRecord second = canister.run({.entry = tally::Entry::reply_callback,
                                                    .callback = host.seen.calls[0].on_reply,
                                                    .call_context_instructions = first.instructions},
                                                   host);
  check(!second.trap && host.seen.calls.size() == 2, "its callback calls again");
}

void test_on_a_subnet(const tally::Module& module) {
  tally::Subnet subnet;
  const tally::Principal canister = subnet.deploy(module);
  int messages = 0;
  subnet.hooks().on_message = [&](const tally::MessageRecord&) { ++messages; };

  const tally::Response response = subnet.call({canister, "for_update", tally::candid::encode({})});
  check(!response.reject && messages == 5, "it replies after five messages");
  std::cout << tally::candid::to_text(tally::candid::decode(response.reply)) << " in " << response.instructions
            << " instructions\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw tally::Error("usage: canister_test COUNTERS_WAT");
  const tally::AttachedThread attached;
  const tally::Module module = tally::Module::from_file(argv[1]);
  test_against_a_mock(module);
  test_on_a_subnet(module);
} catch (const tally::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
