// Matching the functions of two builds, where a name may end in a place that an edit has moved: `add (main.mo:14)`.
#pragma once

#include <map>
#include <set>
#include <string>

namespace tally {

/// For each name of either side, the one under which it is compared.
struct CommonNames {
  std::map<std::string, std::string> before;
  std::map<std::string, std::string> now;
};

/// Namesakes that are in one file, and as many on both sides, are paired in order. If the two sides tell them apart in
/// different ways, as when only one has lines, they are joined.
CommonNames common_names(const std::set<std::string>& before, const std::set<std::string>& now);

}  // namespace tally
