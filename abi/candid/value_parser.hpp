// Reads values from text.
#pragma once

#include "tally/candid.hpp"

namespace tally::candid {

struct Written {
  Values values;
  /// Where a missing argument would have stood.
  std::size_t end = 0;
};

/// Numbers without an annotation stay literals, until coercion gives them a type. Throws TextError.
Written read_values(std::string_view text);

}  // namespace tally::candid
