// Types as a graph of nodes, the store that owns them, and the subtype relation.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "abi/candid/kinds.hpp"
#include "tally/candid.hpp"

namespace tally::candid {

/// Numbered as in messages.
enum class Mode : u8 { update, query, oneway, composite_query };
inline constexpr std::array<std::string_view, 4> kModeNames{"", "query", "oneway", "composite_query"};

struct Member {
  Label label;
  const TypeNode* type;
};

using TypeList = std::span<const TypeNode* const>;

/// A blob is a `vec` of `nat8` here. A named type is a copy of its definition's node, so nothing needs looking up.
struct TypeNode {
  Kind kind = Kind::empty;
  Mode mode = Mode::update;
  /// Whether it is a type from a later version of Candid. Its values are skipped, and read as `reserved`.
  bool future = false;
  std::string_view name{};
  /// What an `opt` or a `vec` holds.
  const TypeNode* element = nullptr;
  /// Fields and cases in the order of their ids; methods in the order of their names.
  std::span<const Member> members{};
  TypeList arguments{};
  TypeList results{};

  [[nodiscard]] bool is_blob() const { return kind == Kind::vec && element->kind == Kind::nat8; }
  /// The type of a service's method; null if it has none of that name.
  [[nodiscard]] const TypeNode* method(std::string_view wanted) const;
};

const TypeNode* primitive(Kind kind);

/// Owns nodes and their lists. Equal types that it makes are one node, and so one entry in a message's type table.
class TypeStore {
 public:
  /// A node to fill in later, which is how types come to refer to themselves.
  TypeNode* placeholder() { return &nodes_.emplace_back(); }
  std::span<const Member> keep(std::vector<Member> members) { return members_.emplace_back(std::move(members)); }
  TypeList keep(std::vector<const TypeNode*> list) { return lists_.emplace_back(std::move(list)); }
  const TypeNode* make(const TypeNode& node);

 private:
  std::deque<TypeNode> nodes_;
  std::deque<std::vector<Member>> members_;
  std::deque<std::vector<const TypeNode*>> lists_;
  std::unordered_map<std::string, const TypeNode*> made_;
};

/// Sorts a service's methods, and returns one whose name is repeated, if any is.
const Member* sort_by_name(std::vector<Member>& methods);

/// Whether `sub` is a subtype of `super`. Adds the number of steps that it took to `steps`, and gives up with a false
/// answer once that passes `max_steps`.
bool is_subtype(const TypeNode& sub, const TypeNode& super, u64& steps, u64 max_steps);

/// The narrowest types for the values. Where a vector's items disagree the first wins, and coercion reports the rest.
std::vector<const TypeNode*> infer(const Values& values, TypeStore& store);

/// The type's definition on one line, with the named types inside it by their names.
std::string describe(const TypeNode& type);
std::string describe(TypeList types);
/// A .did text with every named type that these use. A null `service` has no methods.
std::string describe_interface(const TypeNode* service, std::optional<TypeList> init);

std::vector<const TypeNode*> nodes_of(const Types& types);

}  // namespace tally::candid
