// Hash trees, and the labelled trees of values that they are made from.
#pragma once

#include <map>

#include "runtime/certification/cbor.hpp"

namespace tally::runtime {

/// A blob, which a path may write as a word, a principal or a hash.
struct Label {
  Label(ByteView blob) : bytes(text_of(blob)) {}
  Label(const Hash& hash) : Label(ByteView(hash)) {}
  Label(const Principal& principal) : Label(principal.bytes()) {}
  Label(const char* word) : bytes(word) {}
  Label(std::string text) : bytes(std::move(text)) {}

  // NOLINTNEXTLINE(modernize-use-nullptr): the check mistakes the comparison with zero that this implies.
  friend auto operator<=>(const Label&, const Label&) = default;

  /// Strings compare as unsigned bytes, which is the order of labels.
  std::string bytes;
};
using Path = std::vector<Label>;

/// Values by their paths. No path begins with another.
class LabelledTree {
 public:
  void set(const Path& path, ByteView value);

 private:
  friend class HashTree;

  std::optional<Bytes> value_;
  std::map<Label, LabelledTree> children_;
};

class HashTree {
 public:
  enum class Status : std::uint8_t { found, absent, unknown, error };
  struct Lookup {
    Status status;
    /// If it is found. It is a view of the tree.
    ByteView value{};
  };

  /// Shows each value whose path begins with one of `paths`, and proves that the other `paths` are absent. The rest is
  /// pruned.
  static HashTree witness(const LabelledTree& tree, const std::vector<Path>& paths);

  /// Throws Error unless it is a well-formed tree.
  static HashTree from_cbor(const Cbor& value);
  [[nodiscard]] Cbor to_cbor() const;

  [[nodiscard]] Hash root_hash() const;
  [[nodiscard]] Lookup lookup(const Path& path) const;
  /// Whether the tree has anything at the path, be it a value or a subtree.
  [[nodiscard]] Status status_of(const Path& path) const { return descend(path).second; }
  /// The values that are shown and whose paths begin with this.
  [[nodiscard]] std::vector<ByteView> values_below(const Path& prefix) const;

 private:
  /// They are numbered as in CBOR.
  enum class Kind : std::uint8_t { empty, fork, labelled, leaf, pruned };
  using Suffixes = std::vector<std::span<const Label>>;

  explicit HashTree(Kind kind, ByteView bytes = {}, std::vector<HashTree> children = {});
  static HashTree witness_below(const LabelledTree& tree, const Suffixes& paths);
  static HashTree forks_of(std::span<HashTree> trees);
  static HashTree read(const Cbor& value);
  [[nodiscard]] HashTree pruned() const { return HashTree(Kind::pruned, root_hash()); }
  void check_well_formed() const;
  /// Appends the subtrees that the forks join, from left to right.
  void flatten_forks(std::vector<const HashTree*>& forest) const;
  /// The subtree at the path, or null and why there is none.
  [[nodiscard]] std::pair<const HashTree*, Status> descend(const Path& path) const;
  void collect_values(std::vector<ByteView>& values) const;

  Kind kind_;
  /// The label, the value or the hash.
  Bytes bytes_;
  std::vector<HashTree> children_;
};

}  // namespace tally::runtime
