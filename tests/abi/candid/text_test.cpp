// Candid text: what is printed, what is read, and what a mistake is told.
#include <doctest/doctest.h>

#include "tally/candid.hpp"

namespace tally::candid {
namespace {

std::string reprint(std::string_view text) { return to_text(parse(text)); }
std::string reprint(std::string_view text, std::string_view types) {
  return to_text(parse(text, Interface().types(types)));
}

TEST_CASE("numbers are annotated and grouped") {
  CHECK(reprint("(235, 1234567, -123456, 0xff_ff)", "(nat64, nat, int32, nat16)") ==
        "(235 : nat64, 1_234_567 : nat, -123_456 : int32, 65_535 : nat16)");
  CHECK(reprint("(-340282366920938463463374607431768211457)") ==
        "(-340_282_366_920_938_463_463_374_607_431_768_211_457 : int)");
  CHECK(reprint("(1., 1234.5, 1e21, 1.5e-7)") ==
        "(\n  1.0 : float64,\n  1234.5 : float64,\n  1000000000000000000000.0 : float64,\n  0.00000015 : float64,\n)");
  CHECK(reprint("(0.1, 0x1.8p1, -inf, 1e-60)", "(float32, float32, float32, float32)") ==
        "(0.1 : float32, 3.0 : float32, -inf : float32, 0.0 : float32)");
}

TEST_CASE("each kind of value prints as dfx prints it") {
  CHECK(reprint("()") == "()");
  CHECK(reprint("(null, null, null, opt 7, opt true)", "(null, opt nat, reserved, opt nat, opt bool)") ==
        "(null : null, null, null : reserved, opt (7 : nat), opt true)");
  CHECK(reprint(R"((blob "a b\n'", blob "a\ff", vec { 1 : nat8; 2 }))") ==
        R"((blob "a b\0a\27", blob "\61\ff", blob "\01\02"))");
  CHECK(reprint(R"(("it's \"é\"\t\1b\00 \001"))") == R"(("it\'s \"é\"\t\u{1b}\0 \u{0}1"))");
  CHECK(reprint("(vec {}, record {}, record { true; false }, variant { ok })") ==
        "(vec {}, record {}, record { true; false }, variant { ok })");
  CHECK(reprint(R"((record { "type" = true; 1234 = false }, func "aaaaa-aa"."a b"))") ==
        R"((record { 1_234 = false; "type" = true }, func "aaaaa-aa"."a b"))");
}

TEST_CASE("lines break at 80 columns, outermost group first") {
  const auto one_text = [](std::size_t length) { return "(\"" + std::string(length, 'x') + "\")"; };
  CHECK(reprint(one_text(76)) == one_text(76));
  CHECK(reprint(one_text(77)) == "(\n  \"" + std::string(77, 'x') + "\",\n)");
  CHECK(reprint(R"((variant { Ok = record { to = record { owner = principal "lxzze-o7777-77777-aaaaa-cai";
                    subaccount = opt blob "\00\01\02\03" }; fee = opt (10000 : nat) } }))") == R"((
  variant {
    Ok = record {
      to = record {
        owner = principal "lxzze-o7777-77777-aaaaa-cai";
        subaccount = opt blob "\00\01\02\03";
      };
      fee = opt (10_000 : nat);
    }
  },
))");
}

TEST_CASE("a vector of more than ten items stays on one line") {
  CHECK(reprint(R"((vec { ""; ""; ""; ""; ""; ""; ""; ""; ""; "" }))") ==
        R"((vec { ""; ""; ""; ""; ""; ""; ""; ""; ""; "" }))");
  CHECK(reprint(R"((vec { ""; ""; ""; ""; ""; ""; ""; ""; ""; ""; "'" }))") ==
        R"((vec { ""; ""; ""; ""; ""; ""; ""; ""; ""; ""; "'";}))");
}

TEST_CASE("without types, a vector's items share the narrowest type") {
  CHECK(reprint("(vec { 1; 2 : nat16 })") == "(vec { 1 : nat16; 2 : nat16 })");
  CHECK(reprint("(vec { null; opt 1 })") == "(vec { null; opt (1 : int) })");
  CHECK(reprint("(vec { variant { a }; variant { b = 1.5 } })") ==
        "(vec { variant { a }; variant { b = 1.5 : float64 } })");
  CHECK_THROWS_WITH(parse("(vec { 1; \"a\" })"), "1:11: expected int, found text");
}

TEST_CASE("one value needs no parentheses, and comments are skipped") {
  CHECK(reprint("\"x\"") == "(\"x\")");
  CHECK(reprint("( /* a /* nested */ comment */ true, // and another\n)") == "(true)");
}

TEST_CASE("a mistake is reported with its line and column") {
  CHECK_THROWS_WITH(parse("(1,\r\n  \"é\" 2)"), "2:7: expected `,` or `)`, found `2`");
  CHECK_THROWS_WITH(parse("(hello)"), "1:2: expected a value (text needs double quotes), found `hello`");
  CHECK_THROWS_WITH(parse("(\"open)"), "1:2: this text has no closing quote");
  CHECK_THROWS_WITH(parse("(1"), "1:3: expected `,` or `)`, found the end of the text");
  CHECK_THROWS_WITH(parse("('a')"), R"(1:2: the character "'" means nothing in Candid)");
  CHECK_THROWS_WITH(parse(R"(("\ff"))"), "1:2: text must be UTF-8");
  CHECK_THROWS_WITH(parse(R"(("\u{d800}"))"), doctest::Contains("1:3: \\u{...} must hold"));
  CHECK_THROWS_WITH(parse("(record { a = 1; a = 2 })"), doctest::Contains("the field a appears twice"));
  CHECK_THROWS_WITH(parse("(principal \"aaaaa-ab\")"), doctest::Contains("1:12: \"aaaaa-ab\" is not a principal"));
  CHECK_THROWS_WITH(parse("(1 : Amount)"), "1:6: the type Amount is not defined");
}

TEST_CASE("a value of the wrong type is reported where it stands") {
  CHECK_THROWS_WITH(reprint("(\"x\", 256)", "(text, nat8)"), "1:7: 256 does not fit in nat8");
  CHECK_THROWS_WITH(reprint("(-129)", "(int8)"), "1:2: -129 does not fit in int8");
  CHECK_THROWS_WITH(reprint("(1e39)", "(float32)"), "1:2: 1e39 does not fit in float32");
  CHECK_THROWS_WITH(reprint("(1 : nat8)", "(nat64)"), "1:2: expected nat64, found nat8");
  CHECK_THROWS_WITH(reprint("(record { a = opt \"x\" })", "(record { a : opt nat })"),
                    "1:19: expected nat, found text (in the field a)");
  CHECK_THROWS_WITH(reprint("(record {})", "(record { a : nat })"),
                    "1:2: the field a is missing from record { a : nat }");
  CHECK_THROWS_WITH(reprint("(variant { c })", "(variant { a; b })"), "1:2: c is not a case of variant { a; b }");
  CHECK_THROWS_WITH(reprint("(1)", "(nat, text)"), "1:1: expected (nat, text), found 1 value");
  CHECK_THROWS_WITH(reprint("(1, 2)", "(nat)"), "1:5: expected (nat), found 2 values");
}

TEST_CASE("a field that its type lacks is left out with a warning, once for each name, at any depth") {
  const Types types = Interface().types(
      "type Fees = record { fee : opt nat; memo : opt text }; (vec variant { paid : opt record { nat; Fees } })");
  const auto warnings_of = [&](const std::string& fields) {
    const std::string item = "variant { paid = opt record { 1; record { " + fields + " } } }";
    std::vector<TextError> warnings;
    const std::string text = "(vec {\n" + item + ";\n" + item + "})";
    CHECK(parse(text, types, warnings) == parse(text, types));
    std::string all;
    for (const TextError& warning : warnings) all += std::string(warning.what()) + "\n";
    return all;
  };
  CHECK(warnings_of("fee = opt 1").empty());
  CHECK(warnings_of("fees = 1; colour = 2") ==
        "2:50: fees is not a field of Fees, so it is left out; did you mean fee?\n"
        "2:62: colour is not a field of Fees, so it is left out\n");
  CHECK(warnings_of("fees = 1; fee = null") == "2:50: fees is not a field of Fees, so it is left out\n");
}

TEST_CASE("an error about a misspelt field or case suggests the name") {
  const Types types = Interface().types("(record { amount : nat; kind : variant { deposit; withdrawal } })");
  CHECK_THROWS_WITH(parse("record { amuont = 1; kind = variant { deposit } }", types),
                    doctest::Contains("is amuont a misspelling of it?"));
  CHECK_THROWS_WITH(parse("record { amount = 1; kind = variant { Deposit } }", types),
                    doctest::Contains("did you mean deposit?"));
}

TEST_CASE("a line ends with LF, CRLF or CR") {
  CHECK(to_text(parse("// one\r(true) // two\r")) == "(true)");
  CHECK_THROWS_WITH(parse("(\n\r\n\r  ?)"), doctest::Contains("4:3: "));
}

TEST_CASE("text is matched with values by meaning") {
  const Values reply = decode(encode(parse(
      R"((record { n = 1_000 : nat64; memo = null : opt text; tag = blob "\01" }, variant { ok = opt (0.1 : float32) }))")));
  CHECK(matches("(record { tag = vec { 1 }; n = 0x3e8 }, variant { ok = opt 0.1 })", reply));
  CHECK(matches(R"((record { n = 1000 : nat64; memo = null; tag = blob "\01" }, variant { ok = opt 0.1 }, null))",
                reply));
  for (const char* different : {
           "(record { tag = vec { 1 }; n = 1001 }, variant { ok = opt 0.1 })",
           "(record { tag = vec { 1 }; n = 1000 : nat32 }, variant { ok = opt 0.1 })",
           "(record { tag = vec { 1; 1 }; n = 1000 }, variant { ok = opt 0.1 })",
           "(record { tag = vec { 1 } }, variant { ok = opt 0.1 })",
           "(record { tag = vec { 1 }; n = 1000; extra = 1 }, variant { ok = opt 0.1 })",
           "(record { tag = vec { 1 }; n = 1000 }, variant { ok = null })",
           "(record { tag = vec { 1 }; n = 1000 }, variant { ok = 0.1 })",
           "(record { tag = vec { 1 }; n = 1000 }, variant { err = opt 0.1 })",
           "(record { tag = vec { 1 }; n = 1000 })",
       }) {
    CHECK_MESSAGE(!matches(different, reply), std::string(different));
  }
}

}  // namespace
}  // namespace tally::candid
