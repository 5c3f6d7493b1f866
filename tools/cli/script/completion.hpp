// The words that may come next in a line that is being typed.
#pragma once

#include "tools/cli/script/variables.hpp"

namespace tally::cli {

struct Completion {
  /// What has been typed of the word.
  std::string start;
  /// The whole words that begin with it, in order. A folder ends in a slash.
  std::vector<std::string> words;
};

/// `line` ends at the cursor.
Completion complete(std::string_view line, const Names& names, const Variables& variables);

}  // namespace tally::cli
