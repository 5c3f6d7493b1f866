// Writes values as dfx prints them: a bracketed group goes on one line if it fits, and otherwise an item a line.
#include <fmt/core.h>

#include "abi/candid/kinds.hpp"
#include "abi/candid/limits.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"
#include "abi/candid/unicode.hpp"

namespace tally::candid {
namespace {

constexpr std::size_t kColumns = 80;
constexpr std::size_t kIndent = 2;
/// Deeper values and longer vectors are not laid out, but written compactly.
constexpr u32 kPrettyLevels = 10;
constexpr std::size_t kPrettyItems = 10;
/// More bytes than a line of kColumns can hold.
constexpr std::size_t kLongestLine = 8 * kColumns;

struct Brackets {
  std::string_view open;
  std::string_view close;
  /// Between the brackets and the items, when all are on one line.
  std::string_view padding;
  std::string_view separator;
};

constexpr Brackets kArguments{"(", ")", "", ","};
constexpr Brackets kAnnotated{"(", ")", "", ""};
constexpr Brackets kItems{"{", "}", " ", ";"};
constexpr Brackets kCase{"{", "}", " ", ""};

bool is_annotated(const Value& value) {
  return is_number(value.kind()) || value.kind() == Kind::null || value.kind() == Kind::reserved;
}

std::string leaf_text(const Value& value, Layout layout) {
  const Kind kind = value.kind();
  switch (kind) {
    case Kind::null:
    case Kind::reserved: return fmt::format("null : {}", name_of(kind));
    case Kind::boolean: return value.as_bool() ? "true" : "false";
    case Kind::text: return quoted(value.as_text(), layout);
    case Kind::blob: return "blob " + quoted_blob(value.as_blob());
    case Kind::principal:
    case Kind::service: return fmt::format("{} \"{}\"", name_of(kind), value.as_principal().text());
    case Kind::func: return fmt::format("func \"{}\".{}", value.as_principal().text(), spelled_name(value.method()));
    default:
      return fmt::format("{} : {}", is_float(kind) ? digits_of(value) : grouped(digits_of(value)), name_of(kind));
  }
}

class Printer {
 public:
  std::string print(const Values& values) {
    group(kArguments, values.size(), 0,
          [&](std::size_t i, std::size_t trailing) { pretty(values[i], kPrettyLevels, trailing); });
    return std::move(out_);
  }

  std::string print_start(const Values& values, std::size_t most_bytes) try {
    wanted_bytes_ = most_bytes;
    return print(values).substr(0, most_bytes);
  } catch (const HasEnough&) {
    return out_.substr(0, most_bytes);
  }

  std::string print(const Value& value) {
    pretty(value, kPrettyLevels, 0);
    return std::move(out_);
  }

 private:
  struct HasEnough : std::exception {};

  /// `trailing` counts the columns that must follow on the same line.
  void pretty(const Value& value, u32 levels, std::size_t trailing) {
    if (levels == 0) return compact(value, kPrettyLevels + 1);
    const auto inner = [&](const Value& part, std::size_t after) { pretty(part, levels - 1, after); };
    const auto labelled = [&](const Field& field, std::size_t after) {
      put(spelled(field.label));
      if (value.kind() == Kind::variant && field.value.kind() == Kind::null) return;
      put(" = ");
      inner(field.value, after);
    };

    switch (value.kind()) {
      case Kind::opt: {
        const Value* content = value.as_opt();
        if (content == nullptr) return put("null");
        put("opt ");
        if (!is_annotated(*content)) return inner(*content, trailing);
        return group(kAnnotated, 1, trailing, [&](std::size_t, std::size_t after) { inner(*content, after); });
      }
      case Kind::vec:
        if (value.items().size() > kPrettyItems) return compact(value, kPrettyLevels + 1 - levels);
        put("vec ");
        return group(kItems, value.items().size(), trailing,
                     [&](std::size_t i, std::size_t after) { inner(value.items()[i], after); });
      case Kind::record: {
        const std::span<const Field> fields = value.fields();
        const bool tuple = fields.empty() || fields.back().label.id() == fields.size() - 1;
        put("record ");
        return group(kItems, fields.size(), trailing, [&](std::size_t i, std::size_t after) {
          if (tuple) {
            inner(fields[i].value, after);
          } else {
            labelled(fields[i], after);
          }
        });
      }
      case Kind::variant:
        put("variant ");
        return group(kCase, 1, trailing, [&](std::size_t, std::size_t after) { labelled(value.fields()[0], after); });
      default: return put_leaf(value, Layout::pretty);
    }
  }

  /// Writes the whole group on one line, inner groups included. If that is too wide, it takes the text back and writes
  /// an item a line, where each inner group makes its own attempt. `write_item` takes an index, and `trailing` for it.
  template <typename WriteItem>
  void group(const Brackets& brackets, std::size_t count, std::size_t trailing, const WriteItem& write_item) {
    put(brackets.open);
    if (count == 0) return put(brackets.close);

    const std::size_t start = out_.size();
    const bool outermost = !trying_one_line_;
    trying_one_line_ = true;
    put(brackets.padding);
    for (std::size_t i = 0; i < count && !overflowed(); ++i) {
      if (i > 0) out_.append(brackets.separator).append(" ");
      write_item(i, 0);
    }
    out_.append(brackets.padding).append(brackets.close);
    if (!outermost) return;
    const bool fits = !overflowed() && display_width(std::string_view(out_).substr(line_start_)) + trailing <= kColumns;
    trying_one_line_ = false;
    if (fits) return;

    out_.resize(start);
    indent_ += kIndent;
    for (std::size_t i = 0; i < count; ++i) {
      new_line();
      write_item(i, brackets.separator.size());
      put(brackets.separator);
    }
    indent_ -= kIndent;
    new_line();
    put(brackets.close);
  }

  void compact(const Value& value, u32 depth) {
    if (depth > limits::kNesting) throw Error(too_deep());
    switch (value.kind()) {
      case Kind::opt: {
        const Value* content = value.as_opt();
        if (content == nullptr) return put("null");
        put(is_annotated(*content) ? "opt (" : "opt ");
        compact(*content, depth + 1);
        return put(is_annotated(*content) ? ")" : "");
      }
      case Kind::vec:
        put("vec {");
        for (const Value& item : value.items()) {
          if (overflowed()) break;
          put(" ");
          compact(item, depth + 1);
          put(";");
        }
        return put("}");
      case Kind::record:
        put("record {");
        for (const Field& field : value.fields()) {
          if (overflowed()) break;
          put(" ");
          if (field.label.id() != &field - value.fields().data()) put_label(field.label, " = ");
          compact(field.value, depth + 1);
          put(";");
        }
        return put("}");
      case Kind::variant: {
        const Field& chosen = value.fields().front();
        const bool bare = chosen.value.kind() == Kind::null;
        put("variant { ");
        put_label(chosen.label, bare ? "" : " = ");
        if (!bare) compact(chosen.value, depth + 1);
        return put(" }");
      }
      default: return put_leaf(value, Layout::compact);
    }
  }

  /// Whether the attempt at one line has certainly failed, so that the rest of it can be skipped.
  [[nodiscard]] bool overflowed() const { return trying_one_line_ && out_.size() - line_start_ > kLongestLine; }

  void put_leaf(const Value& value, Layout layout) {
    if (trying_one_line_ && !Parts::has_bits(value) && Parts::bytes(value).size() > kLongestLine) {
      out_.append(kLongestLine + 1, ' ');  // Spelling it out would only show that it is too long.
    } else {
      put(leaf_text(value, layout));
    }
  }

  void put_label(const Label& label, std::string_view after) { put(spelled(label).append(after)); }

  void put(std::string_view text) {
    if (out_.size() + text.size() > limits::kPrintedBytes) {
      throw Error(fmt::format("Candid text may take at most {} bytes", limits::kPrintedBytes));
    }
    out_ += text;
    if (out_.size() > wanted_bytes_ && !trying_one_line_) throw HasEnough();
  }

  void new_line() {
    put("\n");
    line_start_ = out_.size();
    out_.append(indent_, ' ');
  }

  std::string out_;
  std::size_t wanted_bytes_ = limits::kPrintedBytes;
  std::size_t line_start_ = 0;
  std::size_t indent_ = 0;
  bool trying_one_line_ = false;
};

}  // namespace

std::string to_text(const Values& values) { return Printer().print(values); }
std::string to_text(const Value& value) { return Printer().print(value); }
std::string start_of_text(const Values& values, std::size_t most_bytes) {
  return Printer().print_start(values, most_bytes);
}

}  // namespace tally::candid
