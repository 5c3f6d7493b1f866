// Values made and read in C++, their bytes, and the limits on them.
#include <doctest/doctest.h>

#include "abi/candid/limits.hpp"
#include "abi/candid/numbers.hpp"
#include "tally/candid.hpp"

namespace tally::candid {
namespace {

Bytes message(std::initializer_list<u8> after_magic) {
  Bytes bytes{'D', 'I', 'D', 'L'};
  for (const u8 byte : after_magic) bytes.push_back(byte);
  return bytes;
}

std::string repeat(std::string_view piece, std::size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST_CASE("a record is read by field name, whatever the message knows of names") {
  const __uint128_t most = ~__uint128_t{0};
  const Value record =
      decode(encode({Value::record({{"cycles", Value::nat(most)},
                                    {"memo", Value::some(Value::blob(Bytes{1, 2}))},
                                    {"fee", Value::none()},
                                    {"mode", Value::variant("upgrade")},
                                    {"pair", Value::tuple({Value::int8(-128), Value::text("\xff")})}})}))
          .at(0);
  CHECK((record.field("cycles").as_nat128() == most));
  CHECK(record.optional_field("memo")->as_blob().size() == 2);
  CHECK(record.optional_field("fee") == nullptr);
  CHECK(record.optional_field("absent") == nullptr);
  CHECK(record.field("mode").find("upgrade") != nullptr);
  CHECK(record.field("mode").find("install") == nullptr);
  CHECK(record.field("pair").field(0).as_int64() == -128);
  CHECK(record.field("pair").field(1).as_text() == "\ufffd");

  CHECK_THROWS_WITH((void)record.field("absent"), "the field absent is missing");
  CHECK_THROWS_WITH((void)record.field("cycles").as_text(), "expected text, found nat");
  CHECK_THROWS_WITH((void)record.field("cycles").as_nat64(), doctest::Contains("does not fit in nat64"));
  CHECK_THROWS_WITH((void)parse("(340282366920938463463374607431768211456)").at(0).as_nat128(),
                    doctest::Contains("does not fit"));
}

TEST_CASE("encoding at given types converts numbers and fills in optional fields") {
  const Types types = Interface().types("(record { a : nat8; b : opt text })");
  CHECK(to_text(decode(encode({Value::record({{"a", Value::nat(7)}})}, types), types)) ==
        "(record { a = 7 : nat8; b = null })");
  CHECK_THROWS_WITH(encode({Value::record({{"a", Value::nat(256)}})}, types),
                    "256 does not fit in nat8 (in the field a)");
}

TEST_CASE("the type table lists each type once, before its parts") {
  CHECK(encode(parse("(opt vec { true }, vec { false })")) ==
        message({2, 0x6e, 1, 0x6d, 0x7e, 2, 0, 1, 1, 1, 1, 1, 0}));
}

TEST_CASE("large numbers take their shortest encoding") {
  static constexpr u8 kMore = 0x80;
  const auto groups = [](std::string_view text) {
    const Bytes bytes = encode(parse(text));
    return Bytes(bytes.begin() + 7, bytes.end());
  };
  const auto zeros_then = [](std::size_t count, std::initializer_list<u8> last) {
    Bytes bytes(count, kMore);
    bytes.insert(bytes.end(), last);
    return bytes;
  };
  CHECK(groups("(0x20_0000_0000_0000_0000 : nat)") == zeros_then(9, {0x40}));
  CHECK(groups("(0x20_0000_0000_0000_0000)") == zeros_then(9, {0xc0, 0}));
  CHECK(groups("(-0x20_0000_0000_0000_0000)") == zeros_then(9, {0x40}));
}

TEST_CASE("a damaged message is reported with its byte offset") {
  CHECK_THROWS_WITH(decode(Bytes{'{', '}'}), "Candid message, byte 0: it does not start with DIDL");
  CHECK_THROWS_WITH(decode(message({0, 1, 0x7e, 2})), "Candid message, byte 7: a bool must be 0 or 1, not 2");
  CHECK_THROWS_WITH(decode(message({0, 1, 0x7e, 1}), Interface().types("(nat)")),
                    "Candid message, byte 7: expected nat, found bool");
}

TEST_CASE("values and types nest up to the limit, and no further") {
  const auto binary = [](u32 levels) {
    Bytes bytes = message({1, 0x6e, 0, 1, 0});
    bytes.resize(bytes.size() + levels - 1, 1);
    bytes.push_back(0);
    return bytes;
  };
  const Values deepest = decode(binary(limits::kNesting));
  CHECK(parse(to_text(deepest), Interface().types("type T = opt T; (T)")) == deepest);
  CHECK(decode(encode(deepest)) == deepest);

  const u32 legal = limits::kNesting - 1;
  const std::string records = repeat("record {", legal) + "1" + repeat("}", legal);
  CHECK(matches(records, parse(records)));
  CHECK_NOTHROW((void)Interface().types("(" + repeat("record {", legal) + "nat" + repeat("}", legal) + ")"));

  const auto too_deep = doctest::Contains("at most 4096 levels");
  CHECK_THROWS_WITH(decode(binary(limits::kNesting + 1)), too_deep);
  CHECK_THROWS_WITH(encode({Value::some(deepest[0])}), too_deep);
  CHECK_THROWS_WITH(parse("opt " + records), too_deep);
  CHECK_THROWS_WITH(parse(repeat("(", 100'000)), too_deep);
  CHECK_THROWS_WITH((void)Interface().types("(" + repeat("vec ", legal + 1) + "nat)"), too_deep);
  CHECK_THROWS_WITH((void)Interface().types(repeat("(service { m : ", 100'000)), too_deep);
}

TEST_CASE("a short message cannot stand for a huge value") {
  const auto many = [](Bytes bytes, u64 count) {
    append_leb(bytes, count);
    return bytes;
  };
  const Bytes nulls = message({1, 0x6d, 0x7f, 1, 0});
  const u64 most = limits::values_for(nulls.size() + 3);
  CHECK(decode(many(nulls, most)).at(0).items().size() == most);
  CHECK_THROWS_WITH(decode(many(nulls, most + 1)), doctest::Contains("may stand for at most"));

  // Here the growth comes from the fields that the expected type adds.
  const Types wide = Interface().types("(vec record {" + repeat("null;", 2000) + "})");
  CHECK_THROWS_WITH(decode(many(message({2, 0x6d, 1, 0x6c, 0, 1, 0}), 2000), wide),
                    doctest::Contains("may stand for at most"));
}

TEST_CASE("a type table holds up to the limit") {
  const auto table = [](u32 entries) {
    Bytes bytes = message({});
    append_leb(bytes, entries);
    while (entries-- > 0) bytes.insert(bytes.end(), {0x6e, 0x7f});
    bytes.push_back(0);
    return bytes;
  };
  CHECK(decode(table(limits::kTableTypes)).empty());
  CHECK_THROWS_WITH(decode(table(limits::kTableTypes + 1)), doctest::Contains("at most 10000 types"));
}

}  // namespace
}  // namespace tally::candid
