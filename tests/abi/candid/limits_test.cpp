// The limit on warnings about Candid text, with the number that docs/limits.md gives.
#include <doctest/doctest.h>

#include "tally/candid.hpp"

namespace tally::candid {
namespace {

TEST_CASE("limit: one text gets 100 warnings") {
  const auto warnings_for = [](int unknown_fields) {
    std::string text = "(record {";
    for (int field = 0; field < unknown_fields; ++field) text += std::to_string(field) + " = null;";
    std::vector<TextError> warnings;
    parse(text + "})", Interface().types("(record {})"), warnings);
    return warnings.size();
  };
  CHECK(warnings_for(100) == 100);
  CHECK(warnings_for(101) == 100);
}

}  // namespace
}  // namespace tally::candid
