// Evidence that a module was compiled from a text, where its debug information has no checksum.
//
// Any module can name any file. But only a compiler that has read the file knows where its tokens are, and debug
// information gives the line and column of a token for nearly every instruction.
#pragma once

#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "vm/support/integers.hpp"

namespace tally::runtime {

/// How a module's places in a file compare with a text.
struct Fit {
  /// The places that are at the edge of a token, and those that are not.
  u32 hits = 0;
  u32 misses = 0;
  /// How many different columns the hits have, apart from those at which a line's text begins. These are hard to guess.
  u32 inner_columns = 0;

  /// A few misses are forgiven, since a macro can give its code any place.
  [[nodiscard]] bool is_consistent() const { return hits != 0 && 10 * misses <= hits; }
};

/// Whether a text that a module holds has most of the words of a file, and too many to have guessed them. It lacks
/// those of the file's comments and types.
bool shares_words(std::string_view compiled, std::string_view file);

/// Some of the places that a module names in one file. Safe on any number of threads.
class Landmarks {
 public:
  /// Both count from 1, and 0 stands for unknown.
  void add(u32 line, u32 column);
  [[nodiscard]] Fit fit(std::string_view text) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::pair<u32, u32>> places_;
};

}  // namespace tally::runtime
