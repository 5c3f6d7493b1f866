// Puts what each `$name` stands for in its place.
#pragma once

#include "tools/cli/script/syntax.hpp"

namespace tally::cli {

/// Candid text with each `$name` replaced by an id, and the way back to the script's offsets.
class Expansion {
 public:
  /// `id_of` gives nothing for a name that is no canister's, which then stays as it is.
  Expansion(const Word& value, const std::function<std::optional<std::string>(const std::string&)>& id_of);

  [[nodiscard]] std::size_t script_offset(std::size_t offset) const;

  std::string text;

 private:
  /// Offsets in the text and in the script at which the two are in step again.
  std::vector<std::pair<std::size_t, std::size_t>> marks_;
};

}  // namespace tally::cli
