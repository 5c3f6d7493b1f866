// Random values of one Candid type at a time. Only this folder's sources can include it.
#pragma once

#include "tools/cli/fuzz/values/arguments.hpp"
#include "tools/cli/fuzz/values/parts.hpp"

namespace tally::cli {

/// No type whose smallest value has this many parts is ever made. That also bounds the depth of every recursion here.
inline constexpr u32 kTooLarge = 1'000;

Parameters::Sizes smallest_sizes(const candid::Types& types);
candid::Value smallest_value(const candid::TypeNode& type, const Parameters::Sizes& sizes);

/// Most values are small, plain or seen before, since a canister does something only when its calls meet. The rest
/// are at the edges of their types.
class Maker {
 public:
  Maker(const Parameters::Sizes& sizes, const Sources& sources)
      : sizes_(sizes), random_(sources.random), pools_(sources.pools), is_focused_(sources.is_focused) {}

  candid::Value make(const candid::TypeNode& type);
  /// Changes the value a little, or replaces it.
  void mutate(candid::Value& value, const candid::TypeNode& type);

 private:
  candid::Value make_wide(candid::Kind kind);
  /// A value from this list of a random pool. Null if the pools that it tries have none.
  const candid::Value* seen(candid::Values Pool::*list);
  Bits make_bits(candid::Kind kind);
  double make_float();
  std::string make_string(bool is_text);
  Principal make_principal();
  candid::Value make_vector(const candid::TypeNode& element);
  candid::Value make_variant(const candid::TypeNode& type);
  void mutate_string(candid::Value& value);
  void mutate_vector(candid::Values& items, const candid::TypeNode& element);

  const Parameters::Sizes& sizes_;
  Random& random_;
  std::span<const Pool* const> pools_;
  bool is_focused_;
  /// After so many more parts, each is the smallest of its type.
  u32 parts_left_ = 200;
};

}  // namespace tally::cli
