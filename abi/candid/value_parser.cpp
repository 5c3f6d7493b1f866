// Reads values from text.
#include "abi/candid/value_parser.hpp"

#include "abi/candid/coerce.hpp"
#include "abi/candid/limits.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"
#include "abi/candid/type_parser.hpp"

namespace tally::candid {
namespace {

/// The steps that do not recurse are kept out of line, so that the frames of those that do stay small.
class ValueParser {
 public:
  explicit ValueParser(std::string_view text) : in_({"", text}), annotations_(Coercion::of_text(text.size())) {}

  Written arguments() {
    Written written;
    if (in_.peek().is("(")) {
      written.end = in_.peek().offset;
      in_.list("(", ",", ")", [&] { written.values.push_back(annotated()); });
    } else {
      written.values.push_back(annotated());
    }
    in_.expect_end();
    written.dropped_fields = annotations_.dropped_fields();
    return written;
  }

 private:
  Value annotated() {
    Value result = value();
    if (in_.accept(":")) annotate(result);
    return result;
  }

  [[gnu::noinline]] void annotate(Value& value) {
    if (const std::optional<Kind> kind = kind_named(in_.peek().text);
        in_.peek().kind == Token::Kind::word && kind && is_primitive(*kind)) {
      in_.next();
      return annotations_.apply(value, *primitive(*kind));
    }
    Scope scope;
    const TypeNode* type = TypeParser(in_, scope).type();
    scope.resolve();
    annotations_.apply(value, *type);
  }

  Value value() {
    const std::size_t start = in_.peek().offset;
    // Parentheses are counted apart, since the printer adds them to values that are just within the limit.
    u32& depth = in_.peek().is("(") ? parentheses_ : depth_;
    ++depth;
    if (depth > limits::kNesting) throw Mismatch{start, too_deep()};
    Value result = unplaced_value();
    --depth;
    Parts::set_place(result, start);
    return result;
  }

  Value unplaced_value() {
    if (in_.accept("(")) return parenthesised();
    if (in_.accept("opt")) return Value::some(value());
    if (in_.accept("vec")) return vec();
    if (in_.accept("record")) return record();
    if (in_.accept("variant")) return variant();
    return leaf();
  }

  Value parenthesised() {
    Value inner = annotated();
    in_.expect(")");
    return inner;
  }

  Value vec() {
    Values items;
    in_.list("{", ";", "}", [&] { items.push_back(annotated()); });
    return Value::vec(std::move(items));
  }

  Value record() {
    const std::size_t start = in_.peek().offset;
    std::vector<Field> fields;
    in_.list("{", ";", "}", [&] {
      Label label = field_label(fields);
      fields.push_back({std::move(label), annotated()});
    });
    if (const Field* repeated = sort_by_id(fields)) throw Mismatch{start, repeated_field(repeated->label)};
    return Parts::make(Kind::record, std::move(fields));
  }

  [[gnu::noinline]] Label field_label(const std::vector<Field>& earlier) {
    if (!in_.at_label_before("=")) return in_.label_after(earlier.empty() ? nullptr : &earlier.back().label);
    Label label = in_.label();
    in_.next();
    return label;
  }

  Value variant() {
    in_.expect("{");
    const std::size_t start = in_.peek().offset;
    Label label = in_.label();
    Value content;
    Parts::set_place(content, start);
    if (in_.accept("=")) content = annotated();
    in_.accept(";");
    in_.expect("}");
    return Value::variant(std::move(label), std::move(content));
  }

  [[gnu::noinline]] Value leaf() {
    if (in_.peek().kind == Token::Kind::string) return Parts::make(Kind::text, in_.text());
    if (in_.accept("null")) return {};
    if (in_.accept("true")) return Value::boolean(true);
    if (in_.accept("false")) return Value::boolean(false);
    if (in_.accept("principal")) return Value::principal(principal());
    if (in_.accept("service")) return Value::service(principal());
    if (in_.accept("func")) {
      const Principal id = principal();
      in_.expect(".");
      return Value::func(id, in_.name());
    }
    if (in_.accept("blob")) {
      if (in_.peek().kind != Token::Kind::string) in_.unexpected("bytes in double quotes");
      return Parts::make(Kind::blob, in_.next().text);
    }
    return number();
  }

  Principal principal() {
    const std::size_t start = in_.peek().offset;
    const std::string text = in_.text();
    try {
      return Principal::from_text(text);
    } catch (const Error& error) {
      throw Mismatch{start, error.what()};
    }
  }

  Value number() {
    const bool negative = in_.accept("-");
    const bool has_sign = negative || in_.accept("+");
    const Token& token = in_.peek();
    Value literal;
    if (token.is_whole()) {
      literal = whole_from_digits(token.text, token.kind == Token::Kind::hex ? 16 : 10, negative);
    } else if (token.kind == Token::Kind::fraction || token.is("inf") || token.is("NaN")) {
      literal = Parts::make(Kind::float64, (negative ? "-" : "") + token.text);
    } else if (has_sign) {
      in_.unexpected("a number");
    } else {
      in_.unexpected(token.kind == Token::Kind::word ? "a value (text needs double quotes)" : "a value");
    }
    in_.next();
    Parts::mark_literal(literal);
    return literal;
  }

  Lexer in_;
  Coercion annotations_;
  u32 depth_ = 0;
  u32 parentheses_ = 0;
};

Values give_types(std::string_view text, Written written, TypeList types, std::vector<TextError>* warnings = nullptr) {
  Coercion coercion = Coercion::of_text(text.size());
  try {
    coercion.apply(written.values, types, written.end);
  } catch (const Mismatch& fault) {
    throw TextError("", text, fault.offset, fault.reason);
  }
  if (warnings != nullptr) {
    std::vector<Mismatch>& dropped = written.dropped_fields;
    dropped.insert(dropped.end(), coercion.dropped_fields().begin(), coercion.dropped_fields().end());
    std::ranges::stable_sort(dropped, {}, &Mismatch::offset);
    dropped.resize(std::min(dropped.size(), limits::kWarnings));
    for (const Mismatch& field : dropped) warnings->emplace_back("", text, field.offset, field.reason);
  }
  return std::move(written.values);
}

}  // namespace

Written read_values(std::string_view text) {
  try {
    return ValueParser(text).arguments();
  } catch (const Mismatch& fault) {
    throw TextError("", text, fault.offset, fault.reason);
  }
}

Values parse(std::string_view text) {
  Written written = read_values(text);
  TypeStore store;
  const std::vector<const TypeNode*> types = infer(written.values, store);
  return give_types(text, std::move(written), types);
}

Values parse(std::string_view text, const Types& types) { return give_types(text, read_values(text), nodes_of(types)); }

Values parse(std::string_view text, const Types& types, std::vector<TextError>& warnings) {
  return give_types(text, read_values(text), nodes_of(types), &warnings);
}

}  // namespace tally::candid
