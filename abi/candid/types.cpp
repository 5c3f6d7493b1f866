// Making types, and writing them as text.
#include "abi/candid/types.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "abi/candid/spelling.hpp"

namespace tally::candid {
namespace {

constexpr auto kPrimitives = [] {
  std::array<TypeNode, static_cast<std::size_t>(Kind::principal) + 1> nodes;
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].kind = static_cast<Kind>(i);
  return nodes;
}();

std::string key_of(const TypeNode& node) {
  std::string key{static_cast<char>(node.kind), static_cast<char>(node.mode)};
  const auto add = [&key](std::uintptr_t word) { key.append(reinterpret_cast<const char*>(&word), sizeof word); };
  const auto add_type = [&](const TypeNode* type) { add(reinterpret_cast<std::uintptr_t>(type)); };
  add_type(node.element);
  for (const auto& [label, type] : node.members) {
    add_type(type);
    add(label.id());
    add(label.name() != nullptr ? label.name()->size() + 1 : 0);
    if (label.name() != nullptr) key += *label.name();
  }
  add(node.arguments.size());
  std::for_each(node.arguments.begin(), node.arguments.end(), add_type);
  std::for_each(node.results.begin(), node.results.end(), add_type);
  return key;
}

class TypeWriter {
 public:
  std::string text;
  /// Types of two scopes may share a name. With this set, the later one is given a number.
  bool keeps_names_apart = false;

  void write_definition(const TypeNode& type) {
    text += name_of(type.is_blob() ? Kind::blob : type.kind);
    if (is_primitive(type.kind) || type.is_blob()) return;
    text += ' ';
    if (type.element != nullptr) return write(*type.element);
    if (type.kind == Kind::func) return write_signature(type);
    write_members(type);
  }

  void write_list(TypeList types) {
    text += '(';
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (i > 0) text += ", ";
      write(*types[i]);
    }
    text += ')';
  }

  /// Writes the definition of each named type that has been mentioned, and of those that they mention.
  void write_mentioned() {
    while (!undefined_.empty()) {
      const TypeNode* type = undefined_.front();
      undefined_.pop_front();
      text += "type " + names_.at(type) + " = ";
      write_definition(*type);
      text += ";\n";
    }
  }

  void write_members(const TypeNode& type) {
    text += '{';
    const bool tuple =
        type.kind == Kind::record && !type.members.empty() && type.members.back().label.id() == type.members.size() - 1;
    for (const Member& member : type.members) {
      text += &member == type.members.data() ? " " : "; ";
      if (!tuple) text += spelled(member.label);
      if (type.kind == Kind::variant && member.type->kind == Kind::null) continue;
      if (!tuple) text += " : ";
      if (type.kind == Kind::service && member.type->name.empty()) {
        write_signature(*member.type);
      } else {
        write(*member.type);
      }
    }
    text += type.members.empty() ? "}" : " }";
  }

 private:
  void write(const TypeNode& type) {
    if (type.name.empty()) return write_definition(type);
    text += keeps_names_apart ? std::string_view(distinct_name(type)) : type.name;
  }

  const std::string& distinct_name(const TypeNode& type) {
    const auto [entry, is_new] = names_.try_emplace(&type, type.name);
    if (!is_new) return entry->second;
    while (!taken_.insert(entry->second).second) entry->second += "_" + std::to_string(names_.size());
    undefined_.push_back(&type);
    return entry->second;
  }

  void write_signature(const TypeNode& func) {
    write_list(func.arguments);
    text += " -> ";
    write_list(func.results);
    if (func.mode != Mode::update) text.append(" ").append(kModeNames[static_cast<std::size_t>(func.mode)]);
  }

  std::unordered_map<const TypeNode*, std::string> names_;
  std::set<std::string> taken_;
  std::deque<const TypeNode*> undefined_;
};

}  // namespace

const TypeNode* primitive(Kind kind) { return &kPrimitives[static_cast<std::size_t>(kind)]; }

const TypeNode* TypeNode::method(std::string_view wanted) const {
  const auto found = std::partition_point(members.begin(), members.end(),
                                          [&](const Member& member) { return *member.label.name() < wanted; });
  return found != members.end() && *found->label.name() == wanted ? found->type : nullptr;
}

const TypeNode* TypeStore::make(const TypeNode& node) {
  if (is_primitive(node.kind)) return primitive(node.kind);
  const TypeNode*& made = made_[key_of(node)];
  if (made == nullptr) made = &nodes_.emplace_back(node);
  return made;
}

const Member* sort_by_name(std::vector<Member>& methods) {
  const auto before = [](const Member& a, const Member& b) { return *a.label.name() < *b.label.name(); };
  std::sort(methods.begin(), methods.end(), before);
  const auto repeated = std::adjacent_find(methods.begin(), methods.end(),
                                           [&](const Member& a, const Member& b) { return !before(a, b); });
  return repeated == methods.end() ? nullptr : &*repeated;
}

std::string describe(const TypeNode& type) {
  TypeWriter writer;
  writer.write_definition(type);
  return std::move(writer.text);
}

std::string describe(TypeList types) {
  TypeWriter writer;
  writer.write_list(types);
  return std::move(writer.text);
}

std::string describe_interface(const TypeNode* service, std::optional<TypeList> init) {
  TypeWriter writer;
  writer.keeps_names_apart = true;
  writer.text = "service : ";
  if (init) {
    writer.write_list(*init);
    writer.text += " -> ";
  }
  writer.write_members(service != nullptr ? *service : TypeNode{.kind = Kind::service});
  const std::string declaration = std::exchange(writer.text, "");
  writer.write_mentioned();
  return writer.text + declaration + "\n";
}

std::vector<const TypeNode*> nodes_of(const Types& types) {
  std::vector<const TypeNode*> nodes;
  nodes.reserve(types.size());
  for (const Type& type : types) {
    if (!type) throw Error("a Candid type is null; types come from an Interface");
    nodes.push_back(type.get());
  }
  return nodes;
}

std::string to_text(const Types& types) { return describe(nodes_of(types)); }

}  // namespace tally::candid
