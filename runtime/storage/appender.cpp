#include "runtime/storage/appender.hpp"

#include <utility>

namespace tally::runtime {
namespace {

using vm::PageNode;

class Appender : public BlobStore {
 public:
  Appender(const DataFile& data, const Contents& before)
      : data_(data), before_(before), flushed_(before.head.data_bytes) {
    after_.head.generation = before.head.generation;
    if (flushed_ == 0) add(bytes_of(DataFile::kMagic));
  }

  Contents run(const Checkpoint& checkpoint, const SubnetOptions& options, std::string_view notes) {
    Head& head = after_.head;
    const Records records = to_records(checkpoint, *this);
    head.options = put(to_record(options));
    head.notes = put(bytes_of(notes));
    head.common = put(records.common);
    for (std::size_t i = 0; i < records.canisters.size(); ++i) {
      Head::Canister canister{put(records.canisters[i].bytes), {}};
      for (const vm::PageMap& memory : records.canisters[i].memories)
        canister.memories.push_back({memory.size(), put_map(checkpoint.canisters[i].first.id, memory)});
      head.canisters.push_back(std::move(canister));
    }
    flush();
    head.data_bytes = flushed_;
    return std::move(after_);
  }

  void put(const Hash& hash, ByteView bytes) override {
    if (after_.head.blobs.contains(hash)) return;
    const auto known = before_.head.blobs.find(hash);
    after_.head.blobs[hash] = known != before_.head.blobs.end()
                                  ? known->second
                                  : PageNode::Place{add(bytes), checksum_of(bytes), bytes.size()};
  }

 private:
  /// A node that the file has, in the same range of addresses as the node that is being written.
  struct Written {
    const PageNode* node;
    Link link;
  };

  static constexpr std::size_t kBufferBytes = 1 << 20;

  Hash put(ByteView bytes) {
    const Hash hash = sha256(bytes);
    put(hash, bytes);
    return hash;
  }

  Link put_map(const Principal& canister, const vm::PageMap& map) {
    if (map.root() == nullptr) return {};
    std::vector<Written> written;
    for (const WrittenMaps* maps : {&before_.maps, &std::as_const(after_).maps}) {
      const auto found = maps->find(canister);
      if (found == maps->end()) continue;
      for (const auto& [other, link] : found->second) written.push_back({other.root(), link});
    }
    const Link link = put_node(*map.root(), vm::PageMap::kRootLevel, 0, written);
    after_.maps[canister].emplace_back(map, link);
    return link;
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
  Contents after_;
  u64 flushed_;
  Bytes buffer_;
};

}  // namespace

Contents append(const DataFile& data, const Contents& before, const Checkpoint& checkpoint,
                const SubnetOptions& options, std::string_view notes) {
  return Appender(data, before).run(checkpoint, options, notes);
}

}  // namespace tally::runtime
