// Threshold keys: which there are, and what they cost. tests/clients checks the signatures with the makers' crates.
#include "runtime/crypto/bls/vetkd.hpp"
#include "runtime/crypto/derivation.hpp"
#include "runtime/crypto/ed25519.hpp"
#include "runtime/crypto/secp256k1.hpp"
#include "tests/runtime/managed.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

class Signer : public Managed {
 public:
  using Managed::Managed;

  Response ask(const std::string& method, const std::string& fields, u64 cycles = 0) {
    return subnet.update(through(proxy, request(method, fields, {}), cycles));
  }
  Response sign(const std::string& key, u64 cycles, const std::string& more = "derivation_path = vec {}") {
    return ask("sign_with_schnorr", fmt::format(R"(message = blob "hi"; {}; {})", ed25519(key), more), cycles);
  }
  static std::string ed25519(const std::string& key) {
    return fmt::format(R"(key_id = record {{ algorithm = variant {{ ed25519 }}; name = "{}" }})", key);
  }

  const Principal proxy = deploy_proxy();
};

TEST_CASE("the master keys are PocketIC's") {
  using runtime::Curve;
  const std::vector<std::array<std::string, 5>> beginnings{
      {"key_1", "036ad6e838b4", "0384e7ba2fc1", "db415b8eb85b", "8c800b5cff00"},
      {"test_key_1", "03cc365e15cb", "036c7bdaf10c", "6ed9121ecf70", "9069b82c7aae"},
      {"dfx_test_key", "03e6f78b1a90", "0287dd82d1da", "7124afcb1be5", "b181c14cf9d0"}};
  for (const auto& [name, secp256k1, secp256r1, ed25519, vetkd] : beginnings) {
    CHECK(to_hex(runtime::derive_key(Curve::secp256k1, name, {}).public_key).starts_with(secp256k1));
    CHECK(to_hex(runtime::derive_key(Curve::secp256r1, name, {}).public_key).starts_with(secp256r1));
    CHECK(to_hex(runtime::derive_key(Curve::ed25519, name, {}).public_key).starts_with(ed25519));
    CHECK(to_hex(runtime::VetKdKey(name).public_key()).starts_with(vetkd));
  }
}

TEST_CASE_FIXTURE(Signer, "a signature is of the caller's own key, and costs its key's fee") {
  const auto key_of = [&](const Principal& owner) {
    const std::string fields = fmt::format(R"(canister_id = opt principal "{}"; derivation_path = vec {{}}; {})",
                                           owner.text(), ed25519("key_1"));
    return reply(ask("schnorr_public_key", fields)).field("public_key");
  };
  const Value signature = reply(sign("key_1", kTrillion)).field("signature");
  CHECK(runtime::ed25519::verify(key_of(proxy).as_blob(), bytes_of("hi"), signature.as_blob()));
  CHECK(!runtime::ed25519::verify(key_of(id).as_blob(), bytes_of("hi"), signature.as_blob()));

  CHECK(burnt_by(CyclesCause::signatures, [&] { sign("key_1", kTrillion); }) == 26'153'846'153);
  CHECK(burnt_by(CyclesCause::signatures, [&] { sign("dfx_test_key", 10'000'000'000); }) == 10'000'000'000);
  CHECK(burnt_by(CyclesCause::signatures,
                 [&] { CHECK_HAS(outcome_of(sign("key_1", 26'153'846'152)), "are required"); }) == 0);
}

TEST_CASE_FIXTURE(Signer, "a request for a signature is refused with its cause") {
  const auto path_of = [](std::size_t length) {
    return "derivation_path = vec {" + repeated(R"(blob "";)", length) + "}";
  };
  CHECK(outcome_of(sign("key_1", kTrillion, path_of(255))) == "replied");
  CHECK_HAS(outcome_of(sign("key_1", kTrillion, path_of(256))), "more than 255 elements");
  CHECK_HAS(outcome_of(sign("key_2", kTrillion)), "unknown or disabled threshold key: schnorr:Ed25519:key_2");
  CHECK_HAS(outcome_of(sign("key_1", kTrillion,
                            path_of(0) + R"(; aux = opt variant { bip341 = record { merkle_root_hash = blob "" } })")),
            "does not support aux");
  CHECK_HAS(outcome_of(ask("sign_with_ecdsa", R"(message_hash = blob "short")")), "must have 32 bytes");
  CHECK_HAS(outcome_of(ask("vetkd_derive_key", R"(input = blob ""; context = blob ""; transport_public_key = blob "no";
                                                  key_id = record { curve = variant { bls12_381_g2 }; name = "key_1" })")),
            "transport public key is invalid");
  CHECK_HAS(outcome({}, "sign_with_schnorr"), "via ingress");
}

TEST_CASE("an ECDSA signature on secp256k1 is valid with either s") {
  namespace curve = runtime::secp256k1;
  const runtime::Hash digest = runtime::sha256(bytes_of("hi"));
  const Bytes low = curve::sign_ecdsa(7, digest);
  const runtime::Number high_s = curve::order() - runtime::number_of(ByteView(low).last(32));
  const Bytes high = runtime::joined({ByteView(low).first(32), runtime::big_endian(high_s, 32)});
  for (const Bytes& signature : {low, high}) {
    CHECK(curve::verify_ecdsa(curve::public_key(7), digest, signature));
    CHECK(!curve::verify_ecdsa(curve::public_key(8), digest, signature));
  }
}

TEST_CASE("as in PocketIC, a key exists only where a subnet holds it") {
  const IdRange fiduciary{.first = 0, .last = 9, .kind = SubnetKind::fiduciary};
  Signer signer({.ranges = {IdRange{}, fiduciary}, .pocket_ic_version = 16});
  CHECK(outcome_of(signer.sign("key_1", kTrillion)) == "replied");
  CHECK_HAS(outcome_of(signer.sign("test_key_1", kTrillion)), "Unable to route");
}

}  // namespace
}  // namespace tally::test
