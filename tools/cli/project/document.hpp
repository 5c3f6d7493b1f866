// A JSON or YAML file as a tree whose every value knows its place, so that a message about it can point there.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tally/principal.hpp"

namespace tally::cli {

/// What the readers build. All else goes through Element.
struct Document {
  enum class Kind : std::uint8_t { null, scalar, list, map };
  struct Node;
  /// An item of a list has no key. With YAML's aliases, several children may share a node.
  struct Child {
    std::string key;
    std::size_t offset = 0;
    const Node* node = nullptr;
  };
  struct Node {
    Kind kind = Kind::null;
    std::size_t offset = 0;
    /// Of a scalar. A number or a truth value is kept as it was written.
    std::string text{};
    std::vector<Child> children{};
  };

  /// "PATH:LINE:COLUMN"
  [[nodiscard]] std::string place(std::size_t offset) const;
  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const;

  std::filesystem::path path;
  std::string text;
  /// The first is the root.
  std::deque<Node> nodes{};
};

/// A value of a document, with the key that it stands under. An accessor throws Error, with the place, if the value is
/// of another kind. A value that is missing or null is false, and serves as an empty text, list or map.
class Element {
 public:
  Element() = default;
  /// These two read a file that holds a map, or nothing. They throw Error with the line and column.
  static Element from_json(const std::filesystem::path& path);
  static Element from_yaml(const std::filesystem::path& path);

  explicit operator bool() const { return kind() != Document::Kind::null; }
  [[nodiscard]] bool is_map() const { return kind() == Document::Kind::map; }
  /// True also for an empty text, list or map.
  [[nodiscard]] bool is_empty() const { return !*this || (node_->text.empty() && node_->children.empty()); }
  [[nodiscard]] const std::string& key() const { return key_; }

  /// The last one, if a key is repeated.
  Element operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Element> members() const { return children(Document::Kind::map); }
  [[nodiscard]] std::vector<Element> items() const { return children(Document::Kind::list); }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Principal principal() const;

  /// "PATH:LINE:COLUMN" of the key, and of the value.
  [[nodiscard]] std::string key_place() const { return document_->place(key_offset_); }
  [[nodiscard]] std::string place() const { return document_->place(*this ? node_->offset : key_offset_); }
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  Element(std::shared_ptr<const Document> document, const Document::Child& child);
  static Element root_of(std::shared_ptr<const Document> document);

  [[nodiscard]] Document::Kind kind() const { return node_ != nullptr ? node_->kind : Document::Kind::null; }
  void expect(Document::Kind wanted) const;
  [[nodiscard]] std::vector<Element> children(Document::Kind wanted) const;

  std::shared_ptr<const Document> document_;
  const Document::Node* node_ = nullptr;
  std::string key_;
  std::size_t key_offset_ = 0;
  /// What a message calls it: its key, or "an item of" its list.
  std::string description_;
};

/// Each fills in the nodes from the text. They throw Error.
void parse_json(Document& document);
void parse_yaml(Document& document);

}  // namespace tally::cli
