// The way from a Candid value to a part of it, such as `.Ok.items.0.memo?`.
#pragma once

#include "tally/candid.hpp"

namespace tally::cli {

class Path {
 public:
  /// Throws Error.
  explicit Path(std::string_view text);

  /// Throws Error, saying what is there in place of the step that it cannot take.
  [[nodiscard]] const candid::Value& follow(const candid::Value& whole) const;

 private:
  /// Names, numbers and question marks.
  std::vector<std::string> steps_;
};

}  // namespace tally::cli
