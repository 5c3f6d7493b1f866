// The subtype relation, which decides whether a reference to a function or a service may be read at another type.
#include <set>

#include "abi/candid/parts.hpp"
#include "abi/candid/types.hpp"

namespace tally::candid {
namespace {

/// Every rule only demands that further pairs be related, so a work list does: a pair met twice is taken to hold.
class Obligations {
 public:
  explicit Obligations(u64& steps) : steps_(steps) {}

  bool hold(const TypeNode& sub, const TypeNode& super, u64 max_steps) {
    demand(&sub, &super);
    while (!open_.empty()) {
      const auto [next_sub, next_super] = open_.back();
      open_.pop_back();
      if (steps_ > max_steps || !reduce(*next_sub, *next_super)) return false;
    }
    return true;
  }

 private:
  using Pair = std::pair<const TypeNode*, const TypeNode*>;

  void demand(const TypeNode* sub, const TypeNode* super) {
    if (seen_.emplace(sub, super).second) open_.emplace_back(sub, super);
  }

  bool reduce(const TypeNode& sub, const TypeNode& super) {
    steps_ += 1 + sub.members.size() + super.members.size() + sub.arguments.size() + super.results.size();
    if (super.kind == Kind::reserved) return !super.future;
    if (super.kind == Kind::opt || sub.kind == Kind::empty) return true;
    if (sub.kind != super.kind) {
      return (sub.kind == Kind::nat && super.kind == Kind::integer) ||
             (sub.kind == Kind::service && super.kind == Kind::principal);
    }
    switch (sub.kind) {
      case Kind::vec: demand(sub.element, super.element); return true;
      case Kind::record: return reduce_record(sub, super);
      case Kind::variant: return reduce_variant(sub, super);
      case Kind::service: return reduce_service(sub, super);
      case Kind::func:
        return sub.mode == super.mode && reduce_list(super.arguments, sub.arguments) &&
               reduce_list(sub.results, super.results);
      default: return true;
    }
  }

  bool reduce_record(const TypeNode& sub, const TypeNode& super) {
    for (const Member& wanted : super.members) {
      if (const Member* given = find_by_id(sub.members, wanted.label.id())) {
        demand(given->type, wanted.type);
      } else if (!is_optional(wanted.type->kind)) {
        return false;
      }
    }
    return true;
  }

  bool reduce_variant(const TypeNode& sub, const TypeNode& super) {
    for (const Member& given : sub.members) {
      const Member* wanted = find_by_id(super.members, given.label.id());
      if (wanted == nullptr) return false;
      demand(given.type, wanted->type);
    }
    return true;
  }

  bool reduce_service(const TypeNode& sub, const TypeNode& super) {
    for (const Member& wanted : super.members) {
      const TypeNode* given = sub.method(*wanted.label.name());
      if (given == nullptr) return false;
      demand(given, wanted.type);
    }
    return true;
  }

  bool reduce_list(TypeList sub, TypeList super) {
    for (std::size_t i = 0; i < super.size(); ++i) {
      if (i < sub.size()) {
        demand(sub[i], super[i]);
      } else if (!is_optional(super[i]->kind)) {
        return false;
      }
    }
    return true;
  }

  u64& steps_;
  std::set<Pair> seen_;
  std::vector<Pair> open_;
};

}  // namespace

bool is_subtype(const TypeNode& sub, const TypeNode& super, u64& steps, u64 max_steps) {
  return Obligations(steps).hold(sub, super, max_steps);
}

}  // namespace tally::candid
