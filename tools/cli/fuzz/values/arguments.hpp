// Making, changing and simplifying a method's arguments, always within its Candid types.
#pragma once

#include <unordered_map>

#include "tally/candid.hpp"
#include "tools/cli/fuzz/values/random.hpp"

namespace tally::cli {

/// Values that have been seen, to be used again so that one call can name what another has made.
struct Pool {
  /// Takes the value and its parts. When a list is full, each newcomer replaces an older one.
  void add(const candid::Value& value);

  candid::Values numbers;
  /// Texts and blobs.
  candid::Values strings;
  candid::Values principals;
  /// Records, variants and vectors.
  candid::Values composites;
  std::size_t added = 0;
};

/// Where new values come from.
struct Sources {
  Random& random;
  std::span<const Pool* const> pools;
  /// Whether nearly all are small or from the pools, so that the calls are about the same few things.
  bool is_focused = false;
};

/// Whether any number among the values is large enough to keep a loop going for long.
bool has_large_number(const candid::Values& values);

/// Two replies of one type are compared part by part. Wherever `values` has a number or a string that the first has and
/// the second has not, it gets the second's.
candid::Values with_ids_replaced(candid::Values values, const candid::Values& first, const candid::Values& second);

/// The argument types of one method. It never changes, so threads may share it.
class Parameters {
 public:
  explicit Parameters(candid::Types types);

  [[nodiscard]] const candid::Types& types() const { return types_; }
  /// False if one of the types has no value, or only huge ones. The other functions may then not be called.
  [[nodiscard]] bool has_values() const;

  [[nodiscard]] candid::Values make(const Sources& sources) const;
  /// The same values, with one part changed.
  [[nodiscard]] candid::Values mutate(candid::Values values, const Sources& sources) const;
  /// Lists of arguments that each have one part smaller or plainer, the boldest changes first.
  [[nodiscard]] std::vector<candid::Values> simpler(const candid::Values& values) const;

  /// For each type, the number of parts in its smallest value.
  using Sizes = std::unordered_map<const candid::TypeNode*, std::uint32_t>;

 private:
  candid::Types types_;
  Sizes sizes_;
};

}  // namespace tally::cli
