// Reads values from text.
#pragma once

#include "abi/candid/coerce.hpp"
#include "tally/candid.hpp"

namespace tally::candid {

struct Written {
  Values values;
  /// Where a missing argument would have stood.
  std::size_t end = 0;
  /// The fields that an annotation's type left out.
  std::vector<Mismatch> dropped_fields;
};

/// Numbers without an annotation stay literals, until coercion gives them a type. Throws TextError.
Written read_values(std::string_view text);

}  // namespace tally::candid
