#include <doctest/doctest.h>

#include <string>

#include "runtime/json/reader.hpp"

namespace tally::json {
namespace {

TEST_CASE("long strings of JSON are read as the library reads them, wherever they stand") {
  const std::string plain(5000, 'a');
  const Json document = {{"\\", "\\\""},
                         {plain + "key", {plain + "1", "", "\"", 7, plain + "2", "\\\\"}},
                         {"escaped", plain + "\n\"" + plain},
                         {"not ASCII", plain + "\xc3\xa9"},
                         {"z", plain + "3"}};
  CHECK(parse_json(document.dump()) == document);
  CHECK(parse_json(Json(plain).dump()) == plain);
}

TEST_CASE("a fault in or after a long string of JSON is refused, at its place in the whole text") {
  const std::string start = "[\"" + std::string(5000, 'a');
  for (const char* rest : {"\n\"]", "\xff\"]", "\\x\"]", ""}) CHECK_THROWS_AS(parse_json(start + rest), Error);
  CHECK_THROWS_WITH(parse_json(start + "\"}"), doctest::Contains("column 5004"));
}

}  // namespace
}  // namespace tally::json
