// Any bytes as an agent's request at each kind of endpoint, and as a key, a signature and a certificate.
#include "tests/fuzz/target.hpp"
#include "tools/server/agent/signatures.hpp"
#include "tools/server/agent/verification.hpp"
#include "tools/server/pocket_ic/service.hpp"
#include "vm/support/text.hpp"

namespace {

template <typename Action>
void attempt(Action action) try {
  action();
} catch (const tally::Error&) {
  return;
}

}  // namespace

void fuzz(tally::ByteView given) {
  using namespace tally;
  using runtime::Cbor;
  // The corpus is in hexadecimal.
  const Bytes input = text_of(given).starts_with("0x") ? from_hex(text_of(given)) : Bytes(given.begin(), given.end());
  const Cbor value = Cbor::decode(input);
  expect(Cbor::decode(value.encode()).hash() == value.hash(), "CBOR changed as it was written and read again");
  attempt([&] { server::verify_data_certificate(input, canister_id(0)); });
  attempt([&] { static_cast<void>(runtime::HashTree::from_cbor(value["tree"]).lookup({"a", "b"})); });
  // The fuzzer cannot make the sender fit a key that it has changed, and so would not get this far otherwise.
  attempt([&] { server::check_signature(value["sender_pubkey"].as_bytes(), {}, value["sender_sig"].as_bytes()); });

  server::Service service({.named_costs = Costs::unit});
  service.create_instance({{"subnet_config_set", {{"application", {server::Json::object()}}}}},
                          server::Role::local_network);
  for (const char* endpoint :
       {"v2/canister/ryjl3-tyaaa-aaaaa-aaaba-cai/call", "v4/canister/um5iw-rqaaa-aaaaq-qaaba-cai/call",
        "v3/canister/ryjl3-tyaaa-aaaaa-aaaba-cai/query", "v3/canister/ryjl3-tyaaa-aaaaa-aaaba-cai/read_state",
        "v2/subnet/tdb26-jop6k-aogll-7ltgs-eruif-6kk7m-qpktf-gdiqx-mxtrf-vb5e6-eqe/read_state"}) {
    const server::Reply reply =
        service.handle("POST", std::string("/instances/0/api/") + endpoint, std::string(text_of(input)));
    expect(reply.status < 500, reply.body);
  }
  service.handle("POST", "/instances/0/update/tick", "");
}
