// Finds types for values that come without any.
#include <map>

#include "abi/candid/limits.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"
#include "abi/candid/types.hpp"

namespace tally::candid {
namespace {

/// The type of all the values seen so far at one position.
class Shape {
 public:
  void widen(const Value& value, u32 depth) {
    if (depth > limits::kNesting) throw Error(too_deep());
    const Kind kind = value.kind() == Kind::blob ? Kind::vec : value.kind();
    if (yields_to(kind, Parts::literal(value))) {
      kind_ = kind;
      literal_ = Parts::literal(value);
    }
    if (kind != kind_) return;

    if (value.kind() == Kind::blob) {
      part(0).widen(Value::nat8(0), depth);
    } else if (kind == Kind::opt || kind == Kind::vec) {
      Shape& element = part(0);
      for (const Value& item : Parts::items(value)) element.widen(item, depth + 1);
    } else if (kind == Kind::record || kind == Kind::variant) {
      for (const Field& field : value.fields()) {
        Shape& member = part(field.label.id());
        member.label_ = field.label;
        member.widen(field.value, depth + 1);
      }
    }
  }

  const TypeNode* type(TypeStore& store) const {
    TypeNode node{.kind = kind_};
    if (kind_ == Kind::opt || kind_ == Kind::vec) {
      node.element = parts_.at(0)->type(store);
    } else if (!parts_.empty()) {
      std::vector<Member> members;
      members.reserve(parts_.size());
      for (const auto& [id, member] : parts_) members.push_back({member->label_, member->type(store)});
      node.members = store.keep(std::move(members));
    }
    return store.make(node);
  }

 private:
  /// Whether a value of this kind says more about the type than the earlier values did, and so replaces their kind.
  [[nodiscard]] bool yields_to(Kind kind, bool literal) const {
    if (kind_ == Kind::empty) return true;
    if (kind_ == Kind::null) return kind == Kind::opt;
    if (literal_) return literal ? is_float(kind) : is_number(kind);
    return kind_ == Kind::nat && kind == Kind::integer && !literal;
  }

  Shape& part(u32 id) {
    std::unique_ptr<Shape>& shape = parts_[id];
    if (!shape) shape = std::make_unique<Shape>();
    return *shape;
  }

  Kind kind_ = Kind::empty;
  bool literal_ = false;
  Label label_{u32{0}};
  std::map<u32, std::unique_ptr<Shape>> parts_;
};

}  // namespace

std::vector<const TypeNode*> infer(const Values& values, TypeStore& store) {
  std::vector<const TypeNode*> types;
  types.reserve(values.size());
  for (const Value& value : values) {
    Shape shape;
    shape.widen(value, 1);
    types.push_back(shape.type(store));
  }
  return types;
}

}  // namespace tally::candid
