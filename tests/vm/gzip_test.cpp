// The limit on what gzip data unzips to.
#include "vm/support/gzip.hpp"

#include <doctest/doctest.h>

#include <limits>

namespace tally::test {
namespace {

TEST_CASE("gzip data that does not end with its size unzips under every limit that it fits") {
  // The text "abc", and then four bytes that are no part of it.
  const Bytes zipped{0x1f, 0x8b, 8,    0,    0,    0, 0, 0, 0, 3, 0x4b, 0x4c, 0x4a, 6,
                     0,    0xc2, 0x41, 0x24, 0x35, 3, 0, 0, 0, 0, 0,    0,    0};
  CHECK_THROWS_WITH_AS(vm::gunzip(zipped, 2), doctest::Contains("limit of 2 bytes"), Error);
  CHECK(text_of(vm::gunzip(zipped, 3)) == "abc");
  CHECK(text_of(vm::gunzip(zipped, std::numeric_limits<std::size_t>::max())) == "abc");
}

}  // namespace
}  // namespace tally::test
