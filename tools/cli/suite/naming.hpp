// Names for a suite's canisters that last from one build to the next. Ids will not do, since every instance gives out
// the same ones, and neither will hashes.
#pragma once

#include "tools/cli/bench/results.hpp"
#include "tools/cli/suite/calls.hpp"

namespace tally::cli {

class Naming {
 public:
  /// A canister takes the first that there is of: its name from `icp`, that of its module's file below the working
  /// folder, the name in the module, and one made of a method. Finding every copy of a file takes longer.
  Naming(const SuiteCalls& calls, bool finds_every_copy);

  /// Gives canisters the names that they were saved under, as far as their files or else their methods tell.
  void follow(const SavedCanisters& saved);
  /// Modules that share a name share their rows too, which the user should know.
  void warn_of_namesakes() const;

  /// By label. A name is safe to print, and has no dot.
  [[nodiscard]] const std::map<std::string, std::string>& names() const { return names_; }
  /// What `follow` is to be given next time.
  [[nodiscard]] SavedCanisters to_save() const;

 private:
  void follow_methods(const SavedCanisters& saved);

  const SuiteCalls& calls_;
  std::map<std::string, std::string> names_;
  /// By label, without their endings. The nearest comes first.
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace tally::cli
