// Escaping for terminals and JSON.
#include "vm/support/text.hpp"

#include <doctest/doctest.h>

namespace tally {

TEST_CASE("control characters and broken UTF-8 cannot reach a terminal") {
  CHECK(printable("größe \x1b[2J\n\xff\xc2\x9b\xe2\x82") == R"(größe \x1b[2J\x0a\xff\xc2\x9b\xe2\x82)");
  CHECK(printable("a\n\tb", "\n") == "a\n\\x09b");
}

TEST_CASE("a JSON string cannot end its quotes or a script element") {
  CHECK(json_string("\"\\</script>\n\xffé") == R"("\"\\\u003c/script>\u000a\ufffdé")");
}

TEST_CASE("UTF-8 ends where Unicode does, and each byte of anything else is replaced") {
  for (const char* valid : {"\x7f", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xee\x80\x80", "\xef\xbf\xbf",
                            "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"})
    CHECK(valid_utf8(valid) == valid);
  // Overlong forms, surrogates, the first number past Unicode, and sequences that are cut short.
  for (const std::string invalid : {"\xc1\xbf", "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf", "\xed\xa0\x80", "\xed\xbf\xbf",
                                    "\xf4\x90\x80\x80", "\x80", "\xc2", "\xe2\x82", "\xf0\x9f\x98"}) {
    std::string expected = "after 8 bytes ";
    for (std::size_t i = 0; i < invalid.size(); ++i) expected += "\ufffd";
    CHECK(valid_utf8("after 8 bytes " + invalid) == expected);
  }
}

TEST_CASE("hexadecimal is read in either case, and only as whole pairs of digits") {
  CHECK(to_hex(from_hex("0x00fF7a")) == "00ff7a");
  CHECK(from_hex("").empty());
  for (const char* text : {"abc", "0g", "-1", "+1", " 1", "0x0x"}) CHECK_THROWS_AS(from_hex(text), Error);
}

TEST_CASE("digits are grouped in threes") {
  CHECK(with_separators(0) == "0");
  CHECK(with_separators(999) == "999");
  CHECK(with_separators(1000) == "1,000");
  CHECK(with_separators(__uint128_t{1} << 64) == "18,446,744,073,709,551,616");
}

TEST_CASE("Unicode's line breaks and changes of direction are escaped, and other letters and joiners are not") {
  const auto text = [](std::string_view hex) { return std::string(text_of(from_hex(hex))); };
  CHECK(printable(text("61e280ae62e280a863e281a6")) == R"(a\xe2\x80\xaeb\xe2\x80\xa8c\xe2\x81\xa6)");
  CHECK(json_string(text("e280aee280a9")) == R"("\u202e\u2029")");
  CHECK(printable("\u05d0\u200d\u2026") == "\u05d0\u200d\u2026");
}

}  // namespace tally
