#include "runtime/storage/appender.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace tally::runtime {
namespace {

using vm::PageNode;

class Appender {
 public:
  Appender(const DataFile& data, const Contents& before)
      : data_(data), before_(before), flushed_(before.head.data_bytes) {
    if (flushed_ == 0) add(bytes_of(DataFile::kMagic));
  }

  std::optional<Addition> run(const Saved& saved) {
    const Saved& old = before_.saved;
    if (!old.checkpoint || old.options != saved.options) commit_.changes[kOptionsKey] = {put(saved.options)};
    if (!old.checkpoint || old.notes != saved.notes) commit_.changes[kNotesKey] = {put(saved.notes)};
    for_each_change(old.checkpoint.get(), *saved.checkpoint, std::bind_front(&Appender::put_record, this));
    for (const auto& [hash, change] : blob_use_changes_) {
      if (before_.uses_of(hash) + change == 0) commit_.changes[key_of_blob(hash)].reset();
    }
    if (commit_.changes.empty()) return std::nullopt;

    if (old.checkpoint && !before_.needs_whole_list()) {
      commit_.previous = before_.head.last_commit;
    } else {
      commit_.changes.insert(before_.index().begin(), before_.index().end());
    }
    const Place place = put(encode(commit_));
    flush();
    return Addition{std::move(commit_), place, flushed_};
  }

 private:
  /// A node that the file has, in the same range of addresses as the node that is being written.
  struct Written {
    const PageNode* node;
    Link link;
  };

  static constexpr std::size_t kBufferBytes = 1 << 20;

  Place put(ByteView bytes) { return {add(bytes), checksum_of(bytes), bytes.size()}; }

  static bool is_same(const Record& one, const Record& other) {
    return one.bytes == other.bytes && std::ranges::equal(one.memories, other.memories, [](auto& map, auto& twin) {
             return map.size() == twin.size() && PageNode::is_same(map.root(), twin.root());
           });
  }

  void put_record(const RecordKey& key, const Record* before, const Record* after) {
    if (before != nullptr && after != nullptr && is_same(*before, *after)) return;
    std::vector<Written> written;
    if (before != nullptr) {
      const IndexEntry& old = before_.index().at(key);
      for (const Hash& hash : old.blobs) --blob_use_changes_[hash];
      for (std::size_t i = 0; i < std::min(old.memories.size(), before->memories.size()); ++i) {
        if (const PageNode* root = before->memories[i].root()) written.push_back({root, old.memories[i].root});
      }
    }
    std::optional<IndexEntry>& entry = commit_.changes[key];
    if (after == nullptr) return;

    entry = {put(after->bytes)};
    for (const auto& [hash, blob] : after->blobs) {
      entry->blobs.push_back(hash);
      ++blob_use_changes_[hash];
      const RecordKey blob_key = key_of_blob(hash);
      if (!before_.index().contains(blob_key) && !commit_.changes.contains(blob_key))
        commit_.changes[blob_key] = {put(blob)};
    }
    for (const vm::PageMap& memory : after->memories) {
      const PageNode* root = memory.root();
      const Link link = root != nullptr ? put_node(*root, vm::PageMap::kRootLevel, 0, written) : Link();
      entry->memories.push_back({memory.size(), link});
      if (root != nullptr) written.push_back({root, link});
    }
  }

  /// Walks down the new tree and the written ones side by side, and stops wherever it shares a node with one of them.
  /// Comparing the nodes' hashes would be simpler, but a canister could then make two pages pass for one.
  Link put_node(const PageNode& node, u32 level, u64 first, std::span<const Written> written) {
    if (node.storage.get() == &data_) return {node.place, node.hash};
    for (const Written& other : written) {
      if (PageNode::is_same(&node, other.node)) return other.link;
    }
    if (level == 0) {
      vm::SmallPage contents;
      node.read(first, contents);
      return {{add(contents), 0, sizeof contents}, node.hash};
    }

    std::array<std::vector<Written>, PageNode::kFanOut> written_children;
    for (const Written& other : written) {
      if (other.link.place.offset >= flushed_) flush();
      const DataFile::Branch links = data_.read_links(other.link.place);
      for (u64 child = 0; child < PageNode::kFanOut; ++child) {
        if (const auto& below = other.node->children()[child])
          written_children[child].push_back({below.get(), links[child]});
      }
    }
    DataFile::Branch links{};
    u64 bytes = sizeof links;
    for (u64 child = 0; child < PageNode::kFanOut; ++child) {
      const auto& below = node.children()[child];
      if (!below) continue;
      links[child] =
          put_node(*below, level - 1, first + child * vm::PageMap::span_of(level - 1), written_children[child]);
      bytes += links[child].place.bytes;
    }
    const ByteView encoded(reinterpret_cast<const u8*>(links.data()), sizeof links);
    return {{add(encoded), checksum_of(encoded), bytes}, node.hash};
  }

  /// Appends the bytes, and gives their offset in the file.
  u64 add(ByteView bytes) {
    if (buffer_.size() >= kBufferBytes) flush();
    const u64 offset = flushed_ + buffer_.size();
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    return offset;
  }

  void flush() {
    data_.file().write(flushed_, buffer_);
    flushed_ += buffer_.size();
    buffer_.clear();
  }

  const DataFile& data_;
  const Contents& before_;
  Commit commit_;
  /// They wrap below zero.
  std::map<Hash, u64> blob_use_changes_;
  u64 flushed_;
  Bytes buffer_;
};

u64 bytes_for(const RecordKey& key, const IndexEntry& entry) {
  constexpr u64 kAboutBytesInCommit = 32;
  return kAboutBytesInCommit + key.size() + entry.place.bytes + entry.page_bytes();
}

}  // namespace

u64 Contents::most_bytes_in_use_after(const Commit& commit) const {
  u64 bytes = most_bytes_in_use_;
  for (const auto& [key, entry] : commit.changes) {
    if (const auto old = index_.find(key); old != index_.end()) bytes -= bytes_for(key, old->second);
    if (entry) bytes += bytes_for(key, *entry);
  }
  return bytes;
}

u64 Contents::uses_of(const Hash& blob) const {
  const auto found = blob_uses_.find(blob);
  return found != blob_uses_.end() ? found->second : 0;
}

bool Contents::needs_whole_list() const {
  constexpr u64 kSpareChanges = 1000;
  return listed_changes_ > 2 * index_.size() + kSpareChanges;
}

void Contents::apply(const Commit& commit) {
  most_bytes_in_use_ = most_bytes_in_use_after(commit);
  listed_changes_ = commit.changes.size() + (commit.previous ? listed_changes_ : 0);
  for (const auto& [key, entry] : commit.changes) {
    if (const auto old = index_.extract(key)) {
      for (const Hash& hash : old.mapped().blobs) {
        if (--blob_uses_[hash] == 0) blob_uses_.erase(hash);
      }
    }
    if (!entry) continue;
    index_.emplace(key, *entry);
    for (const Hash& hash : entry->blobs) ++blob_uses_[hash];
  }
}

std::optional<Addition> append(const DataFile& data, const Contents& before, const Saved& saved) {
  return Appender(data, before).run(saved);
}

}  // namespace tally::runtime
