// Escaping for terminals and JSON.
#include "tally/text.hpp"

#include <doctest/doctest.h>

namespace tally {

TEST_CASE("control characters and broken UTF-8 cannot reach a terminal") {
  CHECK(printable("größe \x1b[2J\n\xff\xc2\x9b\xe2\x82") == R"(größe \x1b[2J\x0a\xff\xc2\x9b\xe2\x82)");
  CHECK(printable("a\n\tb", "\n") == "a\n\\x09b");
}

TEST_CASE("a JSON string cannot end its quotes or a script element") {
  CHECK(json_string("\"\\</script>\n\xffé") == R"("\"\\\u003c/script>\u000a\ufffdé")");
}

TEST_CASE("digits are grouped in threes") {
  CHECK(with_separators(0) == "0");
  CHECK(with_separators(999) == "999");
  CHECK(with_separators(1000) == "1,000");
  CHECK(with_separators(__uint128_t{1} << 64) == "18,446,744,073,709,551,616");
}

}  // namespace tally
