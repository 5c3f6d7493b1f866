// The file of a state folder that holds its records, its commits and the nodes of its page maps. It only ever grows at
// its end, so a reader needs no lock.
#pragma once

#include <mutex>
#include <unordered_set>

#include "runtime/storage/file.hpp"
#include "runtime/storage/head.hpp"

namespace tally::runtime {

/// Whoever names a blob or a node also has its checksum, up to the head. A leaf's checksum is its hash, which depends
/// on its place in the memory too. The functions that read throw vm::UnreadablePage.
class DataFile : public vm::PageStorage, public std::enable_shared_from_this<DataFile> {
 public:
  /// The file begins with this, so that no node is at offset 0, which stands for none.
  static constexpr std::string_view kMagic = "tally data\n";
  /// An inner node of a page map, laid out as in the file.
  using Branch = std::array<Link, vm::PageNode::kFanOut>;
  static_assert(sizeof(Branch) == 512);

  explicit DataFile(File file) : file_(std::move(file)), size_at_opening_(file_.status().st_size) {}

  [[nodiscard]] const File& file() const { return file_; }
  /// Checks that it is a data file with at least so many bytes.
  void expect_bytes(u64 bytes) const;

  [[nodiscard]] Bytes read_blob(const vm::PageNode::Place& place) const;
  [[nodiscard]] Branch read_links(const vm::PageNode::Place& place) const;
  /// A page map whose nodes stay in the file until they are asked for.
  [[nodiscard]] vm::PageMap memory(const IndexEntry::Memory& stored) const;
  /// Reads and checks the entry's pages, and gives the number of bytes checked.
  u64 verify_pages(const IndexEntry& entry) const { return walk_pages(entry, true); }
  /// The bytes that its pages take, each counted once. It reads no leaf.
  [[nodiscard]] u64 distinct_page_bytes(const IndexEntry& entry) const { return walk_pages(entry, false); }

  /// Throws what the first read that failed threw, if one did.
  void expect_no_damage() const;
  [[noreturn]] void fail(std::string_view fault) const;

  [[nodiscard]] vm::PageNode::Children read_branch(const vm::PageNode& branch) const override;
  void read_leaf(const vm::PageNode& leaf, u64 index, std::span<u8, vm::kSmallPageBytes> out) const override;

 private:
  void read(u64 offset, std::span<u8> out) const;
  void read_checked(const vm::PageNode::Place& place, std::span<u8> out) const;
  void read_page(const Link& link, u64 index, std::span<u8, vm::kSmallPageBytes> out) const;
  [[nodiscard]] std::shared_ptr<const vm::PageNode> node(const Link& link) const;
  u64 walk_pages(const IndexEntry& entry, bool reads_leaves) const;
  u64 walk(const Link& link, u32 level, u64 first, bool reads_leaves, std::unordered_set<u64>& seen) const;
  [[noreturn]] void remember_and_throw(const std::string& message) const;

  File file_;
  u64 size_at_opening_;
  mutable std::mutex mutex_;
  mutable std::string damage_;
};

}  // namespace tally::runtime
