// CBOR, hash trees and BLS against the values that their specifications give, and certificates against each other.
#include "runtime/certification/certifier.hpp"
#include "runtime/crypto/bls/hash_to_curve.hpp"
#include "tests/support/checks.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

using runtime::Cbor;
using runtime::HashTree;
using Status = HashTree::Status;

Cbor decoded(const std::string& hex) { return Cbor::decode(from_hex(hex)); }

TEST_CASE("hashing to G1 gives the points of RFC 9380, appendix J.9.1") {
  // Each is x, and then whether y is the larger of its two values.
  const std::vector<std::tuple<std::string, std::string, bool>> vectors{
      {"", "052926add2207b76ca4fa57a8734416c8dc95e24501772c814278700eed6d1e4e8cf62d9c09db0fac349612b759e79a1", false},
      {"abc", "03567bc5ef9c690c2ab2ecdf6a96ef1c139cc0b2f284dca0a9a7943388a49a3aee664ba5379a7655d3c68900be2f6903",
       false},
      {"abcdef0123456789",
       "11e0b079dea29a68f0383ee94fed1b940995272407e3bb916bbf268c263ddd57a6a27200a784cbc248e84f357ce82d98", false},
      {"q128_" + repeated("q", 128),
       "15f68eaa693b95ccb85215dc65fa81038d69629f70aeee0d0f677cf22285e7bf58d7cb86eefe8f2e9bc3f8cb84fac488", true},
      {"a512_" + repeated("a", 512),
       "082aabae8b7dedb0e78aeb619ad3bfd9277a2f77ba7fad20ef6aabdc6c31d19ba5a6d12283553294c1825c4b3ca2dcfe", false}};
  for (const auto& [message, x, has_larger_y] : vectors) {
    Bytes expected = from_hex(x);
    expected[0] |= has_larger_y ? 0xa0 : 0x80;
    const auto point =
        runtime::bls::hash_to_g1(bytes_of(message), "QUUX-V01-CS02-with-BLS12381G1_XMD:SHA-256_SSWU_RO_");
    CHECK(to_hex(point.compressed()) == to_hex(expected));
    CHECK(runtime::bls::decompress_g1(expected).value().compressed() == expected);
  }
}

TEST_CASE("the interface specification's request has its id") {
  const Cbor content = Cbor::map({{"request_type", Cbor::text("call")},
                                  {"sender", Cbor::bytes(from_hex("04"))},
                                  {"ingress_expiry", Cbor::number(1685570400000000000)},
                                  {"canister_id", Cbor::bytes(from_hex("00000000000004d2"))},
                                  {"method_name", Cbor::text("hello")},
                                  {"arg", Cbor::bytes(from_hex("4449444c00fd2a"))}});
  const std::string id = "1d1091364d6bb8a6c16b203ee75467d59ead468f523eb058880ae8ec80e2b101";
  CHECK(to_hex(content.hash()) == id);
  CHECK(to_hex(Cbor::decode(content.encode()).hash()) == id);
}

TEST_CASE("CBOR is read in any of its forms, and refused at its limits") {
  CHECK(decoded("bf61619f01c2420100ff61625f41014102ffff").hash() == decoded("a2616182011901006162420102").hash());
  CHECK(decoded(repeated("81", Cbor::kMaxDepth) + "00").items().size() == 1);
  CHECK(decoded("9f" + repeated("00", Cbor::kMaxItems - 2) + "ff").items().size() == Cbor::kMaxItems - 2);
  const std::vector<std::pair<std::string, std::string>> faults{
      {repeated("81", Cbor::kMaxDepth + 1) + "00", "nested more than 128 deep"},
      {repeated("d9d9f7", 1000) + "00", "nested more than 128 deep"},
      {"9f" + repeated("00", Cbor::kMaxItems - 1) + "ff", "more than 200000 items"},
      {"9bffffffffffffffff", "at byte 9: it ends too soon"},
      {"5bffffffffffffffff00", "ends too soon"},
      {"a2616100616101", "the key 'a' twice"},
      {"a10000", "key is not text"},
      {"61ff", "not UTF-8"},
      {"c249010000000000000000", "more than 64 bits"},
      {"20", "no negative numbers"},
      {"0000", "more follows"}};
  for (const auto& fault : faults) CHECK_REFUSED(decoded(fault.first), fault.second);
}

TEST_CASE("the interface specification's pruned tree has its root hash and its lookups") {
  const HashTree tree = HashTree::from_cbor(decoded(
      "83018301830241618301820458201b4feff9bef8131788b0c9dc6dbad6e81e524249c879e9f10f71ce3749f5a63883024179820345776f72"
      "6c6483024162820458207b32ac0c6ba8ce35ac82c255fc7906f7fc130dab2a090f80fe12f9c2cae83ba6830182045820ec8324b8a1f1ac16"
      "bd2e806edba78006479c9877fed4eb464a25485465af601d830241648203476d6f726e696e67"));
  CHECK(to_hex(tree.root_hash()) == "eb5c5b2195e62d996b84c9bcc8259d19a83786a2f59e0878cec84c811f669aa0");
  CHECK(text_of(tree.lookup({"a", "y"}).value) == "world");
  for (const runtime::Path& path : {runtime::Path{"a", "a"}, {"b"}, {"bb"}})
    CHECK(tree.lookup(path).status == Status::unknown);
  for (const char* label : {"aa", "ax", "e"}) CHECK(tree.lookup({label}).status == Status::absent);
}

TEST_CASE("a witness shows or disproves each path that it is asked for, and hides the other values") {
  runtime::LabelledTree state;
  const std::string labels = "bdfhjlnp";
  for (const char label : labels) state.set({"top", std::string(1, label)}, bytes_of("value"));
  const runtime::Hash root = HashTree::witness(state, {runtime::Path()}).root_hash();
  for (char asked = 'a'; asked <= 'q'; ++asked) {
    const runtime::Path path{"top", std::string(1, asked)};
    const bool exists = labels.find(asked) != std::string::npos;
    const HashTree witness = HashTree::from_cbor(HashTree::witness(state, {path}).to_cbor());
    CHECK(witness.root_hash() == root);
    CHECK(witness.lookup(path).status == (exists ? Status::found : Status::absent));
    CHECK(witness.values_below({}).size() == (exists ? 1 : 0));
  }
}

}  // namespace
}  // namespace tally::test
