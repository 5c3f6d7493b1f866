// The rules of the agent's interface that real agents never break. tests/clients runs real ones.
#include "runtime/certification/certifier.hpp"
#include "runtime/crypto/ed25519.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/server_client.hpp"
#include "tools/server/agent/endpoints.hpp"
#include "tools/server/agent/verification.hpp"

namespace tally::test {
namespace {

using runtime::Cbor;
using runtime::HashTree;
using runtime::Path;

/// A node's key is an Ed25519 key like any other, and so serves for a user.
runtime::NodeKey user(std::uint64_t number) { return runtime::NodeKey(canister_id(number)); }

Cbor signature_of(const runtime::NodeKey& key, std::string_view domain, const Cbor& value) {
  return Cbor::bytes(key.sign(runtime::joined({runtime::domain_separator(domain), value.hash()})));
}

Cbor delegation(std::uint64_t from, std::uint64_t to, Cbor::Members more = {}) {
  more.insert(more.end(), {{"pubkey", Cbor::bytes(user(to).public_key())}, {"expiration", Cbor::number(~0ULL)}});
  const Cbor fields = Cbor::map(std::move(more));
  return Cbor::map(
      {{"delegation", fields}, {"signature", signature_of(user(from), "ic-request-auth-delegation", fields)}});
}

class Agent : public Client {
 public:
  using Client::Client;

  Cbor content(const char* type, Cbor::Members fields) {
    fields.insert(fields.end(), {{"request_type", Cbor::text(type)},
                                 {"sender", Cbor::bytes(user(sender).node().bytes())},
                                 {"ingress_expiry", Cbor::number(now() + life)}});
    return Cbor::map(std::move(fields));
  }
  Cbor call_of(const char* type, const char* method, std::string_view nonce = "") {
    return content(type, {{"canister_id", Cbor::bytes(canister.bytes())},
                          {"method_name", Cbor::text(method)},
                          {"arg", Cbor::bytes({})},
                          {"nonce", Cbor::bytes(bytes_of(nonce))}});
  }
  /// The last delegation of a chain is to user 9.
  server::Reply send(const std::string& endpoint, const Cbor& request, Cbor::Items chain = {}) {
    const runtime::NodeKey signer = user(chain.empty() ? sender : 9);
    const Cbor envelope = Cbor::map({{"content", request},
                                     {"sender_pubkey", Cbor::bytes(user(sender).public_key())},
                                     {"sender_sig", signature_of(signer, "ic-request", request)},
                                     {"sender_delegation", Cbor::array(std::move(chain))}});
    return service.handle("POST", "/instances/0/api/" + endpoint, std::string(text_of(envelope.encode())));
  }
  [[nodiscard]] std::string at(std::string_view version, std::string_view type) const {
    return fmt::format("{}/canister/{}/{}", version, canister.text(), type);
  }

  /// Gives the value, "absent", or the status and the text of the refusal.
  std::string read(const Path& path, std::string endpoint = "") {
    Cbor::Items labels;
    for (const runtime::Label& label : path) labels.push_back(Cbor::bytes(bytes_of(label.bytes)));
    if (endpoint.empty()) endpoint = at("v3", "read_state");
    const server::Reply reply = send(endpoint, content("read_state", {{"paths", Cbor::array({Cbor::array(labels)})}}));
    if (reply.status != 200) return fmt::format("{} {}", reply.status, reply.body);
    const Cbor certificate = Cbor::decode(Cbor::decode(bytes_of(reply.body))["certificate"].as_bytes());
    const HashTree tree = HashTree::from_cbor(certificate["tree"]);
    REQUIRE(tree.status_of(path) != HashTree::Status::unknown);
    const std::vector<ByteView> values = tree.values_below(path);
    return values.empty() ? "absent" : std::string(text_of(values[0]));
  }
  std::string status_of(const Cbor& call) { return read({"request_status", call.hash(), "status"}); }

  Principal canister = deploy();
  std::uint64_t sender = 1;
  std::uint64_t life = 60 * kSecond;
};

TEST_CASE_FIXTURE(Agent, "agent: a call is received, then answered, and does nothing when it is sent again") {
  const Cbor call = call_of("call", "wait");
  CHECK(status_of(call) == "absent");
  CHECK(send(at("v2", "call"), call).status == 202);
  CHECK(status_of(call) == "received");
  tick();
  CHECK(status_of(call) == "processing");
  advance(2 * kSecond);
  tick(5);
  CHECK(status_of(call) == "replied");
  const std::uint64_t balance = cycles(canister);
  CHECK(send(at("v4", "call"), call).status == 200);
  CHECK(cycles(canister) == balance);

  CHECK_HAS(read({"request_status", call.hash()}, fmt::format("v3/canister/{}/read_state", create().text())),
            "403 That request was sent to");
  sender = 2;
  CHECK_HAS(status_of(call), "403 The user tries to access");
}

TEST_CASE_FIXTURE(Agent, "agent: a refusal before execution has no certificate and leaves no status") {
  manage("stop_canister", canister);
  const Cbor call = call_of("call", "arm");
  const Cbor answer = Cbor::decode(bytes_of(send(at("v3", "call"), call).body));
  CHECK(answer["status"].as_text() == "non_replicated_rejection");
  CHECK(answer["error_code"].as_text() == "IC0508");
  CHECK(Cbor::decode(bytes_of(send(at("v2", "call"), call).body))["reject_code"].as_number() == 5);
  CHECK(status_of(call) == "absent");
}

TEST_CASE_FIXTURE(Agent, "agent: expiry, nonces and delegations are refused just past their limits") {
  const auto refusal = [&](const Cbor& call, Cbor::Items chain = {}) {
    return send(at("v2", "call"), call, std::move(chain)).body;
  };
  life = 360 * kSecond;
  CHECK(refusal(call_of("call", "arm", repeated("n", 32))).empty());
  CHECK_HAS(refusal(call_of("call", "arm", repeated("n", 33))), "more than 32 bytes");
  CHECK_HAS(refusal(call_of("query", "arm")), "'request_type' must be 'call'");
  const Cbor call = call_of("call", "arm");
  ++life;
  CHECK_HAS(refusal(call_of("call", "arm")), "Invalid request expiry");

  const auto chain_of = [](std::uint64_t links) {
    Cbor::Items chain;
    for (std::uint64_t i = 0; i < links; ++i)
      chain.push_back(delegation(i == 0 ? 1 : 100 + i, i + 1 == links ? 9 : 101 + i));
    return chain;
  };
  CHECK(refusal(call, chain_of(20)).empty());
  CHECK_HAS(refusal(call, chain_of(21)), "has 21 links");
  CHECK_HAS(refusal(call, {delegation(1, 9), delegation(9, 9)}), "a key twice");
  CHECK_HAS(refusal(call, {delegation(2, 9)}), "Invalid delegation: it was not made with this key");
  const auto targets = [](const Principal& id) {
    return Cbor::Members{{"targets", Cbor::array({Cbor::bytes(id.bytes())})}};
  };
  CHECK_HAS(refusal(call, {delegation(1, 2, targets({})), delegation(2, 9, targets(canister))}),
            "not one of the delegation targets");

  const Cbor::Items read_only{delegation(1, 2, {{"permissions", Cbor::text("queries")}}),
                              delegation(2, 9, {{"permissions", Cbor::text("all")}})};
  CHECK_HAS(refusal(call, read_only), "permits only queries");
  life = kSecond;
  CHECK(send(at("v2", "query"), call_of("query", "time"), read_only).status == 200);
  advance(361 * kSecond);
  CHECK_HAS(refusal(call), "Invalid request expiry");
}

TEST_CASE("agent: an instance may be told to check no signature or time") {
  Agent agent(R"({"application": [{}]})", 16, R"(, "disable_ingress_validation": true)");
  agent.life = 3600 * kSecond;
  CHECK(agent.send(agent.at("v2", "call"), agent.call_of("call", "arm"), {delegation(2, 9)}).status == 202);
}

TEST_CASE("agent: each path of the state is read only where the specification allows") {
  Agent agent(R"({"nns": {}, "application": [{}]})");
  const Principal subnet = agent.subnet_of(agent.canister);
  const std::string at_subnet = fmt::format("v3/subnet/{}/read_state", subnet.text());
  CHECK(agent.read({"subnet", subnet, "type"}) == "application");
  CHECK(agent.read({"subnet", subnet, "canister_ranges"}, agent.at("v2", "read_state")) ==
        agent.read({"canister_ranges", subnet}, at_subnet));
  CHECK(agent.read({"subnet", subnet, "public_key"}) ==
        text_of(agent.post("read/pub_key", wrapped("subnet_id", subnet)).get<Bytes>()));
  CHECK(agent.read({"subnet", agent.subnet_with("subnet_kind", "NNS"), "public_key"}) == text_of(server::root_key()));
  // Agents look for the root subnet under the principal of its key.
  const std::string at_root = fmt::format("v3/canister/{}/read_state", "rrkah-fqaaa-aaaaa-aaaaq-cai");
  CHECK(agent.read({"subnet", runtime::self_authenticating(server::root_key()), "canister_ranges"}, at_root) ==
        agent.read({"subnet", agent.subnet_with("subnet_kind", "NNS"), "canister_ranges"}, at_root));
  CHECK(agent.read({"api_boundary_nodes"}) == "absent");
  const auto time_of = [&](const char* field) {
    return runtime::read_leb128(bytes_of(agent.read({"canister", agent.canister, field})));
  };
  CHECK(time_of("canister_creation_timestamp") < time_of("last_install_timestamp"));
  const std::vector<Path> forbidden{{},
                                    {"subnet", subnet, "canister_ranges"},
                                    {"canister_ranges", subnet},
                                    {"subnet", subnet, "metrics"},
                                    {"request_status"},
                                    {"canister", agent.canister},
                                    {"canister", agent.canister, "certified_data"},
                                    {"canister", agent.canister, "metadata"}};
  for (const Path& path : forbidden) CHECK_HAS(agent.read(path), "404 Invalid path");
  CHECK_HAS(agent.read({"canister", canister_id(1), "controllers"}), "400 Effective principal id");
  CHECK_HAS(agent.read(Path(128, "a")), "400 a path has more than 127 labels");
  CHECK_HAS(agent.send(fmt::format("v3/canister/{}/query", canister_id(1).text()), agent.call_of("query", "time")).body,
            "does not match effective");
}

TEST_CASE_FIXTURE(Agent, "agent: only a controller reads private metadata") {
  Bytes module = vm::parse_wat("(module)");
  const std::string section = std::string("\0\x12\x0d", 3) + "icp:private a" + "kept";
  module.insert(module.end(), section.begin(), section.end());
  manage("install_code", canister,
         R"(mode = variant { reinstall }; arg = blob ""; wasm_module = )" + blob_text(module));
  CHECK(read({"canister", canister, "metadata", "b"}) == "absent");
  CHECK_HAS(read({"canister", canister, "metadata", "a"}), "403 Custom section a");
  manage("update_settings", canister,
         fmt::format(R"(settings = record {{ controllers = opt vec {{ principal "{}" }} }})", user(1).node().text()));
  CHECK(read({"canister", canister, "metadata", "a"}) == "kept");
}

TEST_CASE_FIXTURE(Agent, "agent: a canister's signature verifies for its message alone") {
  install(canister, R"((module (import "ic0" "msg_arg_data_copy" (func $arg (param i32 i32 i32)))
    (import "ic0" "certified_data_set" (func $certify (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
    (import "ic0" "data_certificate_size" (func $size (result i32))) (import "ic0" "data_certificate_copy" (func $copy (param i32 i32 i32)))
    (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (memory 1)
    (func (export "canister_update certify") (call $arg (i32.const 0) (i32.const 0) (i32.const 32))
      (call $certify (i32.const 0) (i32.const 32)) (call $reply))
    (func (export "canister_query certificate") (call $copy (i32.const 0) (i32.const 0) (call $size))
      (call $append (i32.const 0) (call $size)) (call $reply))))",
          "reinstall");
  runtime::LabelledTree signatures;
  signatures.set({"sig", runtime::sha256(bytes_of("s")), runtime::sha256(bytes_of("signed"))}, {});
  const HashTree tree = HashTree::witness(signatures, {Path()});
  update({canister, "certify", runtime::joined({tree.root_hash()})});
  const Cbor signature =
      Cbor::map({{"certificate", Cbor::bytes(query({canister, "certificate"}))}, {"tree", tree.to_cbor()}});
  const Bytes key =
      runtime::joined({from_hex("301d300c060a2b0601040183b8430102030d000a"), canister.bytes(), bytes_of("s")});
  const auto verdict = [&](std::string_view message) {
    const Json request{{"msg", server::base64(bytes_of(message))},
                       {"sig", server::base64(signature.encode())},
                       {"pubkey", server::base64(key)},
                       {"root_pubkey", server::base64(server::root_key())}};
    return service.handle("POST", "/verify_signature", request.dump()).body;
  };
  CHECK(verdict("signed") == R"({"Ok":null})");
  CHECK_HAS(verdict("other"), "does not have this message");
}

TEST_CASE("agent: a call in flight is resumed with its state") {
  const Scratch scratch;
  const std::string state = R"(, "state_dir": )" + Json(scratch.path("state")).dump();
  Agent before(R"({"application": [{}]})", 16, state);
  const Cbor call = before.call_of("call", "arm");
  Principal canister = before.canister;
  before.send(before.at("v2", "call"), call);
  REQUIRE(before.service.stop());
  Agent after(R"({"application": [{}]})", 16, state);
  after.canister = canister;
  CHECK(after.status_of(call) == "replied");
}

TEST_CASE("a certificate holds for its canister and its subnet's ids, and not once a byte has changed") {
  const std::array subnets{IdRange{.subnet = canister_id(1), .first = 0, .last = 9},
                           IdRange{.subnet = canister_id(2), .first = 10, .last = 19}};
  const auto certificate_of = [&](std::uint64_t canister) {
    return runtime::Certifier(subnets).data_certificate(subnets[1], canister_id(canister), bytes_of("data"), 77);
  };
  Bytes certificate = certificate_of(19);
  const server::CertifiedData certified = server::verify_data_certificate(certificate, canister_id(19));
  CHECK(text_of(certified.data) == "data");
  CHECK(certified.time == 77);
  CHECK(certified.subnet_type == "application");
  CHECK_REFUSED(server::verify_data_certificate(certificate, canister_id(18)), "does not show the certified data");
  CHECK_REFUSED(server::verify_data_certificate(certificate_of(20), canister_id(20)), "does not host");
  certificate[text_of(certificate).find("Ddata") + 1] ^= 1;
  CHECK_REFUSED(server::verify_data_certificate(certificate, canister_id(19)), "not this network's");
}

}  // namespace
}  // namespace tally::test
