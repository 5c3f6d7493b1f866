// Runs Candid's own test suite.
#include <doctest/doctest.h>

#include <cctype>

#include "tally/candid.hpp"
#include "tests/support/paths.hpp"

namespace tally::candid {
namespace {

struct Input {
  bool binary = false;
  std::string bytes;

  [[nodiscard]] Values read(const Types& types) const {
    return binary ? decode(Bytes(bytes.begin(), bytes.end()), types) : parse(bytes, types);
  }
};

/// Reads the suite's own syntax, without the lexer that is under test.
class SuiteReader {
 public:
  explicit SuiteReader(std::string text) : text_(std::move(text)) {}

  bool accept(std::string_view word) {
    skip_space();
    if (text_.compare(at_, word.size(), word) != 0) return false;
    at_ += word.size();
    return true;
  }

  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }

  std::string up_to(std::string_view mark) { return take(text_.find(mark, at_) + mark.size()); }

  std::string parenthesised() {
    skip_space();
    std::size_t end = at_;
    for (int open = 0; (open += (text_[end] == '(') - (text_[end] == ')')) > 0;) ++end;
    return take(end + 1);
  }

  Input input() {
    Input input{accept("blob"), ""};
    REQUIRE(accept("\""));
    for (char c = text_[at_++]; c != '"'; c = text_[at_++]) {
      if (c == '\\' && std::isxdigit(text_[at_]) != 0) {
        c = static_cast<char>(std::stoi(take(at_ + 2), nullptr, 16));
      } else if (c == '\\') {
        c = text_[at_++];
      }
      input.bytes += c;
    }
    return input;
  }

 private:
  std::string take(std::size_t end) {
    std::string taken = text_.substr(at_, end - at_);
    at_ = end;
    return taken;
  }

  void skip_space() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    const bool line = text_.compare(at_, 2, "//") == 0;
    if (!line && text_.compare(at_, 2, "/*") != 0) return;
    up_to(line ? "\n" : "*/");
    skip_space();
  }

  std::string text_;
  std::size_t at_ = 0;
};

void run_assertion(SuiteReader& in, const Interface& definitions) {
  const Input left = in.input();
  const bool equal = in.accept("==");
  const std::optional<Input> right = equal || in.accept("!=") ? std::optional(in.input()) : std::nullopt;
  const bool valid = !in.accept("!:") && in.accept(":");
  const std::string type_text = in.parenthesised();
  std::string description;
  if (!in.accept(";")) {
    description = in.input().bytes;
    REQUIRE(in.accept(";"));
  }
  INFO(description, " : ", type_text);

  const Types types = definitions.types(type_text);
  if (!valid) {
    CHECK_THROWS_AS(static_cast<void>(left.read(types)), Error);
    return;
  }
  const Values values = left.read(types);
  if (right) CHECK((values == right->read(types)) == equal);
  CHECK(decode(encode(values, types), types) == values);
  CHECK(parse(to_text(values), types) == values);
}

int run_file(const std::string& name) {
  SuiteReader in(test::read_text(test::shared_path("candid-spec/" + name + ".test.did")));
  std::string definitions;
  while (in.accept("type ")) definitions += "type " + in.up_to(";\n");
  const Interface interface = Interface::parse(definitions);
  int count = 0;
  for (; in.accept("assert"); ++count) run_assertion(in, interface);
  CHECK(in.at_end());
  return count;
}

TEST_CASE("Candid's test suite passes") {
  if (!test::have_shared()) return;
  int count = 0;
  for (const char* name : {"prim", "construct", "reference", "subtypes"}) count += run_file(name);
  MESSAGE("Candid's suite: ", count, " assertions");
  CHECK(count > 400);
}

}  // namespace
}  // namespace tally::candid
