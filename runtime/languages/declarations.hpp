// The names that JavaScript and TypeScript declare, as far as their tokens tell. The text may be any bytes.
#pragma once

#include <string>
#include <vector>

#include "vm/support/integers.hpp"

namespace tally::runtime {

struct Declaration {
  /// Such as `total`, `get size` or `Cart.constructor`. Empty if there is none.
  std::string name{};
  /// Of the identifier that declares it.
  u32 offset = 0;
};

/// Empty unless the text begins with one.
std::string_view identifier_at(std::string_view text);

/// Of the function whose text begins at `start`, in a line or a part of one.
Declaration declaration_at(std::string_view line, u32 start);
/// The name of the function, class or object whose body a line opens. Empty for any other line.
std::string scope_opened_by(std::string_view line);
/// Every function, class, variable and method whose name differs from this one at most in a number at its end, in
/// order.
std::vector<Declaration> declarations_like(std::string_view name, std::string_view text);
/// How many functions begin in a part of a line.
u32 functions_in(std::string_view line);

}  // namespace tally::runtime
