// What the command line keeps beside a saved subnet. docs/state.md describes the format, which later releases must
// read.
#pragma once

#include "runtime/json/reader.hpp"
#include "tools/cli/session/names.hpp"

namespace tally::cli {

class Notes {
 public:
  /// The text may be empty. Throws Error.
  explicit Notes(std::string_view text = "");

  /// `subnet` is the one that was saved with the notes. Throws Error.
  [[nodiscard]] Names names(const Subnet& subnet) const;
  /// The notes with these names in place of theirs. Keys that this release does not know are kept.
  [[nodiscard]] std::string text_with(const Names& names, const Subnet& subnet) const;

 private:
  json::Json all_;
};

}  // namespace tally::cli
