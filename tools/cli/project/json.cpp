// Builds a Document from JSON.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/cli/project/document.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using Kind = Document::Kind;

/// The library judges the text, but does not say where a value is. So this steps over each token as the library
/// reports it. That also tells what was due where the text goes wrong.
class JsonBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit JsonBuilder(Document& document) : document_(document), text_(document.text) {}

  bool null() override { return add_word(Kind::null, "null"); }
  bool boolean(bool value) override { return add_word(Kind::scalar, value ? "true" : "false"); }
  bool number_integer(std::int64_t /*value*/) override { return add_number(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return add_number(); }
  bool number_float(double /*value*/, const std::string& /*digits*/) override { return add_number(); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool string(std::string& value) override {
    add(Kind::scalar).text = value;
    pass_string();
    return true;
  }
  bool key(std::string& name) override {
    pass_separator();
    open_.back()->children.push_back({name, at_});
    pass_string();
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(Kind::map); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  /// Works out from the innermost open list or map what should have come next, and says so.
  bool parse_error(std::size_t /*read*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    pass_blanks();
    if (open_.empty()) refuse(document_.nodes.empty() ? "'{'" : "the end of the file");
    const bool is_map = open_.back()->kind == Kind::map;
    const char closer = is_map ? '}' : ']';
    if (awaits_value()) {
      if (next() != ':') refuse("':'");
      pass_separator();
      refuse_value("a value");
    }
    if (!open_.back()->children.empty()) {
      if (next() != ',') refuse(fmt::format("',' or '{}'", closer));
      const std::size_t comma = at_;
      pass_separator();
      if (next() == closer) document_.fail(comma, fmt::format("JSON allows no comma before '{}'", closer));
    }
    refuse_value(is_map ? "a key in double quotes" : "a value");
  }

 private:
  [[nodiscard]] char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  /// Whether a key has been read, and not yet its value.
  [[nodiscard]] bool awaits_value() const {
    return !open_.back()->children.empty() && open_.back()->children.back().node == nullptr;
  }

  void pass_blanks() { at_ = std::min(text_.find_first_not_of(" \t\n", at_), text_.size()); }
  void pass_separator() {
    pass_blanks();
    if (next() == ',' || next() == ':') ++at_;
    pass_blanks();
  }
  void pass_string() {
    ++at_;
    while (at_ < text_.size() && next() != '"') at_ += next() == '\\' ? 2 : 1;
    ++at_;
  }

  Document::Node& add(Kind kind) {
    pass_separator();
    Document::Node& node = document_.nodes.emplace_back(Document::Node{kind, at_});
    if (open_.empty()) return node;
    if (open_.back()->kind == Kind::list) open_.back()->children.push_back({"", at_});
    open_.back()->children.back().node = &node;
    return node;
  }
  bool add_word(Kind kind, std::string_view word) {
    add(kind).text = word;
    at_ += word.size();
    return true;
  }
  bool add_number() {
    Document::Node& node = add(Kind::scalar);
    node.text = text_.substr(at_, text_.find_first_not_of("+-.0123456789eE", at_) - at_);
    at_ += node.text.size();
    return true;
  }
  bool open(Kind kind) {
    open_.push_back(&add(kind));
    ++at_;
    return true;
  }
  bool close() {
    pass_blanks();
    ++at_;
    open_.pop_back();
    return true;
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    if (at_ >= text_.size()) document_.fail(at_, fmt::format("expected {}, but the file ends", wanted));
    if (next() == '/' || next() == '#') document_.fail(at_, "JSON has no comments");
    std::string_view found = text_.substr(at_);
    found = found.substr(0, found.find_first_of(" \t\n,:", 1));
    document_.fail(at_, fmt::format("expected {}, found {:.40}", wanted, printable(found)));
  }
  /// A string would be right at this place. So if one begins here, the fault must be inside it.
  [[noreturn]] void refuse_value(std::string_view wanted) const {
    if (next() != '"') refuse(wanted);
    document_.fail(
        at_, "this text is not closed on its line, or holds a tab, a stray backslash or a byte that is not UTF-8");
  }

  Document& document_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<Document::Node*> open_;
};

}  // namespace

void parse_json(Document& document) {
  JsonBuilder builder(document);
  nlohmann::json::sax_parse(document.text, &builder);
}

}  // namespace tally::cli
