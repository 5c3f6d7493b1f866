#include "runtime/storage/records.hpp"

#include <algorithm>

#include "runtime/storage/state_decoder.hpp"
#include "runtime/system/built_in.hpp"

namespace tally::runtime {
namespace {

template <typename T>
void visit_changes(const RecordKey& key, const T* before, const T* after, const ChangeVisitor& visit);

class RecordEncoder : public Encoder<RecordEncoder, Stored> {
 public:
  /// A map that the record has left out. Either of the maps that are given to `visit_changes` may be null.
  struct HeldMap {
    const void* map;
    void (*visit_changes)(const RecordKey& prefix, const void* before, const void* after, const ChangeVisitor& visit);
  };

  template <typename T>
  Record encode(const T& value) {
    put(value);
    record_.bytes = take();
    return std::move(record_);
  }

  using Encoder::put;
  template <typename Key, typename Value>
  void put(const SharedMap<Key, Value>& map) {
    maps.push_back({&map, visit_map_changes<Key, Value>});
  }
  void put(const vm::PageMap& memory) { record_.memories.push_back(memory); }
  void put(const std::shared_ptr<const Program>& program) {
    put(program != nullptr);
    if (!program) return;
    (*this)(program->source.hash, program->options.lift_method_limits);
    record_.blobs[program->source.hash] = program->source_bytes();
  }
  void put(const LargeBytes& large) {
    const Hash hash = sha256(large.bytes);
    put(hash);
    record_.blobs[hash] = large.bytes;
  }
  void put(const ChunkStore& chunks) {
    put(chunks.size());
    for (const auto& [hash, chunk] : chunks) {
      put(hash);
      record_.blobs[hash] = *chunk;
    }
  }
  /// Messages that share a count have the same number, which counts from 1. The count follows its first mention.
  void put(const std::shared_ptr<u64>& count) {
    if (!count) return put(0U);
    const auto [known, is_new] = counts_.emplace(count.get(), counts_.size() + 1);
    put(known->second);
    if (is_new) put(*count);
  }
  void put(const std::shared_ptr<const Chain>& chain) { put(Chain::steps(chain.get())); }
  void put(const std::shared_ptr<CanisterSnapshot>& snapshot) { put(*snapshot); }
  void put(const std::shared_ptr<const SavedCanister>& canister) { put(*canister); }
  template <typename T>
  void put(const std::shared_ptr<const T>& shared) {
    put(shared != nullptr);
    if (shared) put(*shared);
  }

  std::vector<HeldMap> maps;

 private:
  template <typename Key, typename Value>
  static void visit_map_changes(const RecordKey& prefix, const void* before, const void* after,
                                const ChangeVisitor& visit) {
    using Map = SharedMap<Key, Value>;
    const auto map_at = [](const void* map) { return map != nullptr ? *static_cast<const Map*>(map) : Map(); };
    map_at(after).for_each_change_since(map_at(before), [&](const Key& key, const Value* old, const Value* now) {
      visit_changes(prefix + std::string(text_of(RecordEncoder().encode(key).bytes)), old, now, visit);
    });
  }

  Record record_;
  std::map<const u64*, u64> counts_;
};

template <typename T>
void visit_changes(const RecordKey& key, const T* before, const T* after, const ChangeVisitor& visit) {
  RecordEncoder old;
  RecordEncoder now;
  const Record old_record = before != nullptr ? old.encode(*before) : Record();
  const Record new_record = after != nullptr ? now.encode(*after) : Record();
  visit(key, before != nullptr ? &old_record : nullptr, after != nullptr ? &new_record : nullptr);

  assert((before == nullptr || after == nullptr || old.maps.size() == now.maps.size()) && "no map is optional");
  const std::vector<RecordEncoder::HeldMap>& maps = after != nullptr ? now.maps : old.maps;
  for (std::size_t i = 0; i < maps.size(); ++i) {
    maps[i].visit_changes(key + static_cast<char>(i), before != nullptr ? old.maps[i].map : nullptr,
                          after != nullptr ? now.maps[i].map : nullptr, visit);
  }
}

class RecordDecoder : public StateDecoder<RecordDecoder, Stored> {
 public:
  RecordDecoder(const Records& records, const BlobReader& read_blob, const CodeOptions& code)
      : StateDecoder(read_blob, code), records_(records) {}

  template <typename T>
  T decode_at(const Records::value_type& keyed) {
    const Position outer = std::exchange(position_, {keyed.first});
    T value{};
    decode_record(keyed.second, value);
    position_ = outer;
    return value;
  }

  using StateDecoder::get;
  template <typename Key, typename Value>
  void get(SharedMap<Key, Value>& map) {
    const RecordKey prefix = RecordKey(position_.key) + static_cast<char>(position_.maps++);
    for (auto next = records_.lower_bound(prefix); next != records_.end() && next->first.starts_with(prefix);) {
      Key key{};
      decode(bytes_of(next->first).subspan(prefix.size()), key);
      expect_encoded(!map.contains(key), "a key is there twice");
      map.insert(key, decode_at<Value>(*next));
      // This passes over the entry's own maps, of which there are fewer than this byte could number.
      next = records_.lower_bound(next->first + '\x7f');
    }
  }
  void get(std::shared_ptr<u64>& count) {
    std::vector<std::shared_ptr<u64>>& counts = position_.counts;
    const auto number = next<u64>();
    expect_encoded(number <= counts.size() + 1, "a message belongs to no call");
    if (number > counts.size()) counts.push_back(std::make_shared<u64>(next<u64>()));
    if (number != 0) count = counts[number - 1];
  }

 private:
  /// The record in hand, and what it has held so far.
  struct Position {
    std::string_view key;
    u8 maps = 0;
    std::vector<std::shared_ptr<u64>> counts{};
  };

  const Records& records_;
  Position position_;
};

}  // namespace

void complete(SavedCanister& canister, const CodeOptions& code) {
  if (canister.state.is_built_in) canister.image = {built_in_at(canister.state.id).declaration(code), {}, {}};
  if (!canister.image) return;
  const ExecutionState::Image& image = *canister.image;
  expect_encoded(image.program != nullptr, "a canister has memories and no module");
  const auto is_mutable = [](const auto& global) { return global.type.is_mutable; };
  expect_encoded(
      std::ranges::count_if(image.program->module().globals, is_mutable) == std::ssize(image.instance.globals),
      "a canister's globals are not those of its module");
}

void for_each_change(const Checkpoint* before, const Checkpoint& after, const ChangeVisitor& visit) {
  visit_changes("", before, &after, visit);
}

Checkpoint from_records(const Records& records, const BlobReader& read_blob, const CodeOptions& code) {
  expect_encoded(records.contains(""), "a record is missing");
  auto checkpoint = RecordDecoder(records, read_blob, code).decode_at<Checkpoint>(*records.begin());
  for (const auto& [id, canister] : checkpoint.roster.canisters) {
    expect_encoded(canister->state.id == id, "a canister is under another's id");
    expect_encoded(canister->state.log.is_consistent(), "a log is miscounted");
  }
  for (const auto& [position, run] : checkpoint.queue) expect_encoded(run != nullptr, "a part of the queue is missing");
  return checkpoint;
}

Bytes to_record(SubnetOptions options) {
  if (!options.replica_version) options.replica_version = options.pocket_ic_version;
  return RecordEncoder().encode(options).bytes;
}

SubnetOptions options_from_record(ByteView record) {
  SubnetOptions options;
  RecordDecoder({}, {}, {}).decode(record, options);
  return options;
}

}  // namespace tally::runtime
