#include <doctest/doctest.h>

#include <cmath>

#include "runtime/json/writer.hpp"

namespace tally::json {
namespace {

TEST_CASE("JSON is laid out as the library lays it out, or with spaces on one line") {
  const Value value = {{"z", {1, -2, 0.5, -0.0, true, nullptr}},
                       {"a", {{"none", Value::object()}, {"b", Value::array()}}}};
  CHECK(to_text(value, Layout::compact) == value.dump());
  CHECK(to_text(value, Layout::indented) == value.dump(2));
  CHECK(to_text(value, Layout::spaced) == R"({"z": [1, -2, 0.5, -0.0, true, null], "a": {"none": {}, "b": []}})");
  CHECK(to_text(Value(NAN), Layout::compact) == "null");
}

TEST_CASE("JSON has all the digits of a number of 128 bits") {
  const Value numbers = {wide_number(~std::uint64_t{0}), wide_number(__uint128_t{1} << 64),
                         wide_number(~__uint128_t{0})};
  CHECK(to_text(numbers, Layout::compact) ==
        "[18446744073709551615,18446744073709551616,340282366920938463463374607431768211455]");
}

TEST_CASE("a JSON key or string can neither end a script element nor steer a terminal") {
  const Value value = {{"</script>", "plain \"\\\x1b[2J\u009b\xff é"}};
  CHECK(to_text(value, Layout::compact) == R"({"\u003c/script>":"plain \"\\\u001b[2J\u009b\ufffd é"})");
}

TEST_CASE("JSON that is taken piece by piece is one document") {
  Writer writer(Layout::spaced);
  writer.open_object();
  writer.members({{"a", 1}, {"b", 2}});
  writer.key("given");
  writer.leave_out_value();
  std::string text = writer.take() + "[0]";
  writer.list_member("squares", std::vector{2, 3}, [](int n) { return n * n; });
  text += writer.take();
  writer.members(Value::object());
  writer.close();
  CHECK(text + writer.take() == R"({"a": 1, "b": 2, "given": [0], "squares": [4, 9]})");
}

}  // namespace
}  // namespace tally::json
