#include "runtime/storage/records.hpp"

#include "runtime/storage/fields.hpp"

namespace tally::runtime {
namespace {

class StateEncoder : public Encoder<StateEncoder, Stored> {
 public:
  explicit StateEncoder(BlobStore* blobs) : blobs_(blobs) {}

  std::vector<vm::PageMap> take_memories() { return std::exchange(memories_, {}); }

  using Encoder::put;
  void put(const vm::PageMap& memory) { memories_.push_back(memory); }
  void put(const std::shared_ptr<const Program>& program) {
    put(program != nullptr);
    if (!program) return;
    (*this)(program->source.hash, program->options.lift_method_limits);
    blobs_->put(program->source.hash, program->source_bytes());
  }
  void put(const LargeBytes& large) {
    const Hash hash = sha256(large.bytes);
    put(hash);
    blobs_->put(hash, large.bytes);
  }
  void put(const ChunkStore& chunks) {
    put(chunks.size());
    for (const auto& [hash, chunk] : chunks) {
      put(hash);
      blobs_->put(hash, *chunk);
    }
  }
  /// All that one call has caused shares its totals. They get a number, and are written where it first appears.
  void put(const std::shared_ptr<RootTotals>& root) {
    const auto [known, is_new] = roots_.emplace(root.get(), roots_.size());
    put(known->second);
    if (is_new) put(*root);
  }
  void put(const std::shared_ptr<const Chain>& chain) { put(Chain::steps(chain.get())); }
  void put(const std::shared_ptr<const UserDetails>& details) { put(details ? std::optional(*details) : std::nullopt); }
  void put(const std::shared_ptr<CanisterSnapshot>& snapshot) { put(*snapshot); }

 private:
  BlobStore* blobs_;
  std::vector<vm::PageMap> memories_;
  std::map<const RootTotals*, u64> roots_;
};

class StateDecoder : public Decoder<StateDecoder, Stored> {
 public:
  StateDecoder(u32 format, BlobReader read_blob, const CodeOptions& code)
      : format_(format), read_blob_(std::move(read_blob)), code_(code) {}

  [[nodiscard]] u32 format() const { return format_; }

  template <typename T>
  void decode_canister(const CanisterRecord& record, T& canister) {
    memories_ = record.memories;
    decode(record.bytes, canister);
    expect_encoded(memories_.empty(), "a canister has more memories than it uses");
  }

  using Decoder::get;
  void get(vm::PageMap& memory) {
    expect_encoded(!memories_.empty(), "a canister lacks a memory");
    memory = memories_.front();
    memories_ = memories_.subspan(1);
  }
  void get(std::shared_ptr<const Program>& program) {
    if (!next<bool>()) return;
    const auto key = next<std::pair<Hash, bool>>();
    std::shared_ptr<const Program>& known = programs_[key];
    if (!known) {
      // The module keeps the limits that it was installed under.
      CodeOptions code = code_;
      code.lift_method_limits |= key.second;
      known = load_program(read_blob_(key.first), code);
    }
    program = known;
  }
  void get(LargeBytes& large) { large.bytes = read_blob_(next<Hash>()); }
  void get(ChunkStore& chunks) {
    for (const Hash& hash : next<std::vector<Hash>>()) chunks[hash] = std::make_shared<const Bytes>(read_blob_(hash));
  }
  void get(std::shared_ptr<RootTotals>& root) {
    const auto number = next<u64>();
    expect_encoded(number <= roots_.size(), "a message belongs to no call");
    if (number == roots_.size()) roots_.push_back(std::make_shared<RootTotals>(next<RootTotals>()));
    root = roots_[number];
  }
  void get(std::shared_ptr<const Chain>& chain) {
    for (CallStep& step : next<std::vector<CallStep>>()) chain = Chain::extend(chain, std::move(step));
  }
  void get(std::shared_ptr<const UserDetails>& details) {
    if (auto read = next<std::optional<UserDetails>>()) details = std::make_shared<const UserDetails>(std::move(*read));
  }
  void get(std::shared_ptr<CanisterSnapshot>& snapshot) {
    snapshot = std::make_shared<CanisterSnapshot>(next<CanisterSnapshot>());
  }

 private:
  u32 format_;
  BlobReader read_blob_;
  CodeOptions code_;
  std::span<const vm::PageMap> memories_;
  /// By the hash, and whether the limits on methods were lifted.
  std::map<std::pair<Hash, bool>, std::shared_ptr<const Program>> programs_;
  std::vector<std::shared_ptr<RootTotals>> roots_;
};

void check(const ExecutionState::Image& image) {
  expect_encoded(image.program != nullptr, "a canister has memories and no module");
  const auto is_mutable = [](const auto& global) { return global.type.is_mutable; };
  expect_encoded(
      std::ranges::count_if(image.program->module().globals, is_mutable) == std::ssize(image.instance.globals),
      "a canister's globals are not those of its module");
}

}  // namespace

Records to_records(const Checkpoint& checkpoint, BlobStore& blobs) {
  StateEncoder encoder(&blobs);
  encoder(checkpoint.common);
  Records records{kFormatVersion, encoder.take(), {}};
  for (const auto& canister : checkpoint.canisters) {
    encoder(canister);
    records.canisters.push_back({encoder.take(), encoder.take_memories()});
  }
  return records;
}

Checkpoint from_records(const Records& records, const BlobReader& read_blob, const CodeOptions& code) {
  StateDecoder decoder(records.format, read_blob, code);
  Checkpoint checkpoint{code.costs, {}, {}};
  decoder.decode(records.common, checkpoint.common);
  for (const CanisterRecord& record : records.canisters) {
    auto& canister = checkpoint.canisters.emplace_back();
    decoder.decode_canister(record, canister);
    if (canister.second) check(*canister.second);
  }
  const auto id_of = [](const auto& canister) { return canister.first.id; };
  expect_encoded(
      std::ranges::adjacent_find(checkpoint.canisters, std::greater_equal(), id_of) == checkpoint.canisters.end(),
      "the canisters are out of order");
  return checkpoint;
}

Bytes to_record(SubnetOptions options) {
  options.workers = SubnetOptions{}.workers;
  options.slice_instructions = SubnetOptions{}.slice_instructions;
  StateEncoder encoder(nullptr);
  encoder(options);
  return encoder.take();
}

SubnetOptions options_from_record(ByteView record, u32 format) {
  SubnetOptions options;
  StateDecoder(format, {}, {}).decode(record, options);
  return options;
}

}  // namespace tally::runtime
