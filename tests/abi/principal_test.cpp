// Principals and their text form.
#include "tally/principal.hpp"

#include <doctest/doctest.h>

#include <unordered_set>

namespace tally {
namespace {

TEST_CASE("well-known principals have their well-known text") {
  CHECK(Principal::management().text() == "aaaaa-aa");
  CHECK(Principal::anonymous().text() == "2vxsx-fae");
  CHECK(Principal::from_bytes(Bytes{0xff, 0xff, 0xff, 0xff, 0xff, 0xe0, 0, 0, 1, 1}).text() ==
        "lxzze-o7777-77777-aaaaa-cai");
  CHECK(Principal::from_text("EM77E-BVLZU-AQ") == Principal::from_bytes(Bytes{0xab, 0xcd, 0x01}));
}

TEST_CASE("principals of every length survive their text, and zeros still tell them apart") {
  std::unordered_set<Principal> seen;
  for (std::size_t size = 0; size <= Principal::kMaxBytes; ++size) {
    const Principal principal = Principal::from_bytes(Bytes(size, 0));
    CHECK(Principal::from_text(principal.text()) == principal);
    CHECK(seen.insert(principal).second);
    CHECK((size == 0 || Principal::management() < principal));
  }
  CHECK_THROWS_WITH(Principal::from_bytes(Bytes(30, 0)), "a principal has at most 29 bytes, not 30");
}

TEST_CASE("a mistyped principal is refused with the reason") {
  CHECK_THROWS_WITH(Principal::from_text("2vxsx-faa"), doctest::Contains("checksum"));
  CHECK_THROWS_WITH(Principal::from_text("2vxsxfae"), doctest::Contains("dash"));
  CHECK_THROWS_WITH(Principal::from_text("2vxsx-fa1"), doctest::Contains("only letters"));
  CHECK_THROWS_WITH(Principal::from_text(""), doctest::Contains("too short"));
  CHECK_THROWS_WITH(Principal::from_text(std::string(60, 'a')), doctest::Contains("too long"));
}

}  // namespace
}  // namespace tally
