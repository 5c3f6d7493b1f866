// Decodes the types of the state that are not plain values, in the ways that all formats share.
#pragma once

#include "runtime/storage/fields.hpp"
#include "runtime/storage/records.hpp"

namespace tally::runtime {

/// Checks what the fields alone do not show, and gives a built-in canister this release's module.
void complete(SavedCanister& canister, const CodeOptions& code);

template <typename Self, typename Fields>
class StateDecoder : public Decoder<Self, Fields> {
 public:
  StateDecoder(BlobReader read_blob, const CodeOptions& code) : read_blob_(std::move(read_blob)), code_(code) {}

  template <typename T>
  void decode_record(const Record& record, T& value) {
    const std::span<const vm::PageMap> outer = std::exchange(memories_, record.memories);
    this->decode(record.bytes, value);
    expect_encoded(memories_.empty(), "a canister has more memories than it uses");
    memories_ = outer;
  }

  using Decoder<Self, Fields>::get;
  void get(vm::PageMap& memory) {
    expect_encoded(!memories_.empty(), "a canister lacks a memory");
    memory = memories_.front();
    memories_ = memories_.subspan(1);
  }
  void get(std::shared_ptr<const Program>& program) {
    std::optional<std::pair<Hash, bool>> key;
    get(key);
    if (!key) return;
    std::shared_ptr<const Program>& known = programs_[*key];
    if (!known) {
      // The module keeps the limits that it was installed under.
      CodeOptions code = code_;
      code.lift_method_limits |= key->second;
      known = load_program(read_blob_(key->first), code);
    }
    program = known;
  }
  void get(LargeBytes& large) { large.bytes = read_blob_(this->template next<Hash>()); }
  void get(ChunkStore& chunks) {
    for (const Hash& hash : this->template next<std::vector<Hash>>())
      chunks[hash] = std::make_shared<const Bytes>(read_blob_(hash));
  }
  void get(std::shared_ptr<const Chain>& chain) {
    for (CallStep& step : this->template next<std::vector<CallStep>>()) chain = Chain::extend(chain, std::move(step));
  }
  void get(std::shared_ptr<CanisterSnapshot>& snapshot) {
    snapshot = std::make_shared<CanisterSnapshot>(this->template next<CanisterSnapshot>());
  }
  void get(std::shared_ptr<const SavedCanister>& saved) {
    auto canister = this->template next<SavedCanister>();
    complete(canister, code_);
    saved = std::make_shared<const SavedCanister>(std::move(canister));
  }
  template <typename T>
  void get(std::shared_ptr<const T>& shared) {
    if (this->template next<bool>()) shared = std::make_shared<const T>(this->template next<T>());
  }

 private:
  BlobReader read_blob_;
  CodeOptions code_;
  std::span<const vm::PageMap> memories_;
  /// By the hash, and whether the limits on methods were lifted.
  std::map<std::pair<Hash, bool>, std::shared_ptr<const Program>> programs_;
};

}  // namespace tally::runtime
