// The header is in the Common Expression Language. Like the network's gateways, this allows white space, and an
// object's fields in any order.
#include "tools/server/gateway/expression.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tally/basics.hpp"

namespace tally::server {
namespace {

/// An object such as `Empty{}`, or a list of strings, which has no type.
struct Node {
  /// The name of the field that holds it.
  std::string_view name{};
  std::string_view type{};
  std::vector<Node> fields{};
  Certification::Names strings{};

  /// Null if there is no such field.
  [[nodiscard]] const Node* find(std::string_view field, std::string_view field_type) const {
    const auto found = std::ranges::find(fields, field, &Node::name);
    if (found == fields.end()) return nullptr;
    if (found->type == field_type) return &*found;
    throw Error(fmt::format("IC-CertificateExpression has a '{}' of the wrong type", field));
  }

  [[nodiscard]] const Node& get(std::string_view field, std::string_view field_type = "") const {
    const Node* found = find(field, field_type);
    if (found == nullptr) throw Error(fmt::format("IC-CertificateExpression lacks '{}'", field));
    return *found;
  }
};

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Node whole() {
    if (word() != "default_certification") fail("default_certification");
    expect('(');
    Node argument = value(0);
    expect(')');
    skip_space();
    if (position_ != text_.size()) fail("the end");
    return argument;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(fmt::format("IC-CertificateExpression cannot be read at byte {}: expected {}", position_, expected));
  }

  void skip_space() { position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size()); }

  bool take(char mark) {
    skip_space();
    if (!text_.substr(position_).starts_with(mark)) return false;
    ++position_;
    return true;
  }

  void expect(char mark) {
    if (!take(mark)) fail(fmt::format("'{}'", mark));
  }

  std::string_view word() {
    constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    skip_space();
    const std::size_t start = position_;
    position_ = std::min(text_.find_first_not_of(kLetters, start), text_.size());
    if (position_ == start) fail("a name");
    return text_.substr(start, position_ - start);
  }

  std::string string() {
    expect('"');
    const std::size_t end = text_.find('"', position_);
    if (end == std::string_view::npos) fail("the end of a string");
    const std::size_t start = position_;
    position_ = end + 1;
    return std::string(text_.substr(start, end - start));
  }

  Node value(int depth) {
    constexpr int kDeepest = 8;
    if (depth > kDeepest) fail(fmt::format("less nesting, since the limit is {}", kDeepest));
    Node node;
    if (take('[')) {
      while (!take(']')) {
        node.strings.push_back(string());
        take(',');
      }
      return node;
    }
    node.type = word();
    expect('{');
    while (!take('}')) {
      const std::string_view name = word();
      expect(':');
      node.fields.push_back(value(depth + 1));
      node.fields.back().name = name;
      take(',');
    }
    return node;
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

void expect_one(const Node* one, const Node* other, std::string_view names) {
  if ((one == nullptr) == (other == nullptr))
    throw Error(fmt::format("IC-CertificateExpression must have one of {}", names));
}

}  // namespace

std::optional<Certification> parse_certificate_expression(std::string_view text) {
  const Node arguments = Parser(text).whole();
  if (arguments.type != "ValidationArgs") throw Error("IC-CertificateExpression lacks ValidationArgs");
  const Node* certified = arguments.find("certification", "Certification");
  expect_one(certified, arguments.find("no_certification", "Empty"), "certification and no_certification");
  if (certified == nullptr) return std::nullopt;

  Certification certification;
  const Node* request = certified->find("request_certification", "RequestCertification");
  expect_one(request, certified->find("no_request_certification", "Empty"),
             "request_certification and no_request_certification");
  if (request != nullptr) {
    certification.request = {request->get("certified_request_headers").strings,
                             request->get("certified_query_parameters").strings};
  }
  const Node& response = certified->get("response_certification", "ResponseCertification");
  const Node* included = response.find("certified_response_headers", "ResponseHeaderList");
  const Node* excluded = response.find("response_header_exclusions", "ResponseHeaderList");
  expect_one(included, excluded, "certified_response_headers and response_header_exclusions");
  certification.excludes_headers = included == nullptr;
  certification.response_headers = (included != nullptr ? included : excluded)->get("headers").strings;
  return certification;
}

}  // namespace tally::server
