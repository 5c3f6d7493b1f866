#include "tools/cli/project/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/cli/project/files.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {

std::string Document::place(std::size_t offset) const {
  const std::string_view before = std::string_view(text).substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char c) { return (c & 0xc0) != 0x80; };
  return fmt::format("{}:{}:{}", path.string(), 1 + std::ranges::count(before, '\n'),
                     1 + std::ranges::count_if(line, starts_character));
}

void Document::fail(std::size_t offset, std::string_view cause) const {
  throw Error(fmt::format("{}: {}", place(offset), cause));
}

Element::Element(std::shared_ptr<const Document> document, const Document::Child& child)
    : document_(std::move(document)),
      node_(child.node),
      key_(child.key),
      key_offset_(child.offset),
      description_(child.key) {}

Element Element::root_of(std::shared_ptr<const Document> document) {
  const Document::Node* node = document->nodes.empty() ? nullptr : &document->nodes.front();
  Element root(std::move(document), {"", 0, node});
  root.description_ = "the file";
  root.expect(Document::Kind::map);
  return root;
}

Element Element::from_json(const std::filesystem::path& path) {
  const auto document = std::make_shared<Document>(Document{path, read_text(path)});
  parse_json(*document);
  return root_of(document);
}

Element Element::from_yaml(const std::filesystem::path& path) {
  const auto document = std::make_shared<Document>(Document{path, read_text(path)});
  parse_yaml(*document);
  return root_of(document);
}

void Element::fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", place(), cause)); }

void Element::expect(Document::Kind wanted) const {
  constexpr std::array kNames{"nothing", "a single value", "a list", "keys with values"};
  if (!*this || kind() == wanted) return;
  fail(fmt::format("{} must hold {}, not {}", description_, kNames.at(static_cast<std::size_t>(wanted)),
                   kNames.at(static_cast<std::size_t>(kind()))));
}

Element Element::operator[](std::string_view key) const {
  expect(Document::Kind::map);
  if (!*this) return {};
  const auto found = std::ranges::find(node_->children.rbegin(), node_->children.rend(), key, &Document::Child::key);
  return found != node_->children.rend() ? Element(document_, *found) : Element();
}

std::vector<Element> Element::children(Document::Kind wanted) const {
  expect(wanted);
  std::vector<Element> entries;
  if (!*this) return entries;
  for (const Document::Child& child : node_->children) {
    entries.push_back({document_, child});
    if (wanted == Document::Kind::list) entries.back().description_ = "an item of " + description_;
  }
  return entries;
}

std::string Element::text() const {
  expect(Document::Kind::scalar);
  if (!*this) return "";
  if (valid_utf8(node_->text) != node_->text) fail(description_ + " is not UTF-8; save the file as UTF-8");
  return node_->text;
}

Principal Element::principal() const {
  const std::string written = text();
  try {
    return Principal::from_text(written);
  } catch (const Error& error) {
    fail(fmt::format("{}: {}", description_, error.what()));
  }
}

}  // namespace tally::cli
