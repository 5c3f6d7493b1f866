// Reads types and type definitions from text.
#include "abi/candid/type_parser.hpp"

#include <fmt/core.h>

#include "abi/candid/limits.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"

namespace tally::candid {

Scope::Definition& Scope::entry(const std::string& name, const Source& source, std::size_t offset) {
  const auto [found, is_new] = definitions_.try_emplace(name);
  if (is_new) {
    found->second = {.node = store_.placeholder(), .source = source, .offset = offset};
    found->second.node->name = found->first;
  }
  return found->second;
}

const TypeNode* Scope::use(const std::string& name, const Source& source, std::size_t offset) {
  return entry(name, source, offset).node;
}

void Scope::define(const std::string& name, const TypeNode* body, const Source& source, std::size_t offset) {
  Definition& definition = entry(name, source, offset);
  if (definition.body != nullptr) source.fail(offset, fmt::format("the type {} is defined twice", clipped(name)));
  definition = {.node = definition.node, .body = body, .source = source, .offset = offset};
}

void Scope::require(const TypeNode* type, Kind kind, const Source& source, std::size_t offset) {
  requirements_.push_back({type, kind, source, offset});
}

void Scope::resolve() {
  for (auto& [name, definition] : definitions_) resolve(definition);
  for (const auto& [type, kind, source, offset] : requirements_) {
    if (type->kind != kind) {
      source.fail(offset, fmt::format("{} must be a {} type", clipped(std::string(type->name)), name_of(kind)));
    }
  }
}

/// Follows a chain of names that stand for names to the type at its end.
void Scope::resolve(Definition& first) {
  std::vector<Definition*> chain;
  const TypeNode* body = nullptr;
  for (Definition* link = &first; body == nullptr;) {
    const std::string_view name = link->node->name;
    chain.push_back(link);
    if (link->resolved) {
      body = link->node;
    } else if (link->body == nullptr) {
      if (outer_ == nullptr || !outer_->definitions_.contains(name)) {
        link->source.fail(link->offset, fmt::format("the type {} is not defined", clipped(std::string(name))));
      }
      body = outer_->definitions_.find(name)->second.node;
    } else if (link->body->name.empty()) {
      body = link->body;
    } else if (chain.size() > definitions_.size()) {
      link->source.fail(link->offset, fmt::format("the type {} is only a name for itself", clipped(std::string(name))));
    } else {
      link = &definitions_.find(link->body->name)->second;
    }
  }
  const TypeNode contents = *body;
  for (Definition* link : chain) {
    const std::string_view name = link->node->name;
    *link->node = contents;
    link->node->name = name;
    link->resolved = true;
  }
}

void TypeParser::descend() {
  ++depth_;
  if (depth_ > limits::kNesting) in_.source().fail(in_.peek().offset, too_deep());
}

const TypeNode* TypeParser::type() {
  if (in_.peek().kind != Token::Kind::word) in_.unexpected("a type");
  descend();
  const std::optional<Kind> kind = kind_named(in_.peek().text);
  if (kind) in_.next();
  const TypeNode* node = !kind ? named(Kind::empty) : is_primitive(*kind) ? primitive(*kind) : composite(*kind);
  --depth_;
  return node;
}

const TypeNode* TypeParser::composite(Kind kind) {
  switch (kind) {
    case Kind::blob: return scope_.store().make({.kind = Kind::vec, .element = primitive(Kind::nat8)});
    case Kind::record:
    case Kind::variant: return fields(kind);
    case Kind::func: return signature();
    case Kind::service: return methods();
    default: return scope_.store().make({.kind = kind, .element = type()});
  }
}

/// Reads the name of a type that must turn out to be of the `required` kind. With `Kind::empty`, any will do.
const TypeNode* TypeParser::named(Kind required) {
  if (in_.peek().kind != Token::Kind::word || is_keyword(in_.peek().text)) {
    in_.unexpected(required == Kind::func ? "a signature such as `(nat) -> (text)`" : "a type");
  }
  const Token name = in_.next();
  const TypeNode* node = scope_.use(name.text, in_.source(), name.offset);
  if (required != Kind::empty) scope_.require(node, required, in_.source(), name.offset);
  return node;
}

const TypeNode* TypeParser::fields(Kind kind) {
  const std::size_t start = in_.peek().offset;
  std::vector<Member> members;
  in_.list("{", ";", "}", [&] {
    const bool labelled = kind == Kind::variant || in_.at_label_before(":");
    Label label = labelled ? in_.label() : in_.label_after(members.empty() ? nullptr : &members.back().label);
    members.push_back({std::move(label), !labelled || in_.accept(":") ? type() : primitive(Kind::null)});
  });
  if (const Member* repeated = sort_by_id(members)) in_.source().fail(start, repeated_field(repeated->label));
  return scope_.store().make({.kind = kind, .members = scope_.store().keep(std::move(members))});
}

TypeList TypeParser::list() {
  std::vector<const TypeNode*> types;
  in_.list("(", ",", ")", [&] {
    if (in_.at_label_before(":")) {
      in_.name();
      in_.next();
    }
    types.push_back(type());
  });
  return scope_.store().keep(std::move(types));
}

const TypeNode* TypeParser::signature() {
  TypeNode node{.kind = Kind::func, .arguments = list()};
  in_.expect("->");
  node.results = list();
  const std::size_t offset = in_.peek().offset;
  for (std::size_t mode = 1; mode < kModeNames.size() && node.mode == Mode::update; ++mode) {
    if (in_.accept(kModeNames[mode])) node.mode = static_cast<Mode>(mode);
  }
  if (node.mode == Mode::oneway && !node.results.empty()) in_.source().fail(offset, "a oneway function has no results");
  return scope_.store().make(node);
}

const TypeNode* TypeParser::methods() {
  const std::size_t start = in_.peek().offset;
  std::vector<Member> members;
  descend();
  in_.list("{", ";", "}", [&] {
    Label name(in_.name());
    in_.expect(":");
    members.push_back({std::move(name), in_.peek().is("(") ? signature() : named(Kind::func)});
  });
  --depth_;
  if (const Member* repeated = sort_by_name(members)) {
    in_.source().fail(start, fmt::format("the method {} appears twice", clipped(spelled(repeated->label))));
  }
  return scope_.store().make({.kind = Kind::service, .members = scope_.store().keep(std::move(members))});
}

const TypeNode* TypeParser::service() { return in_.peek().is("{") ? methods() : named(Kind::service); }

bool TypeParser::definition() {
  if (!in_.accept("type")) return false;
  if (in_.peek().kind != Token::Kind::word || is_keyword(in_.peek().text)) in_.unexpected("a name for the type");
  const Token name = in_.next();
  in_.expect("=");
  scope_.define(name.text, type(), in_.source(), name.offset);
  if (in_.peek().kind != Token::Kind::end && !in_.peek().is("service") && !in_.peek().is("(")) in_.expect(";");
  return true;
}

}  // namespace tally::candid
