// What each `$name` of a script stands for.
#pragma once

#include <map>

#include "tools/cli/session/names.hpp"

namespace tally::cli {

struct Variable {
  enum class Kind : std::uint8_t { canister, user, kept, counter };

  Kind kind;
  std::shared_ptr<const candid::Value> value;
};

/// No two among the canisters, users and kept values share a name. A counter hides any of them while its `repeat`
/// runs.
class Variables {
 public:
  explicit Variables(const Names& names) : names_(&names) {}

  [[nodiscard]] std::optional<Variable> find(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> all_names() const;

  /// Replaces a kept value of that name. Throws Error if the name stands for anything else.
  void keep(const std::string& name, candid::Value value);
  /// Throws Error if a kept value has the name, which a new canister or user wants.
  void expect_not_kept(const std::string& name) const;

  struct Counter {
    std::string name;
    std::uint64_t value = 0;
  };
  /// The counters of the `repeat`s that are running, outermost first.
  std::vector<Counter> counters;

 private:
  const Names* names_;
  std::map<std::string, std::shared_ptr<const candid::Value>> kept_;
};

}  // namespace tally::cli
