// Telling whether two orders of messages have led to the same state.
//
// It hashes what a state folder would hold, so a new field of the state counts here too. But two orders that differ
// only in which canister ran first must agree. So the numbers that the subnet gives out are replaced by their ranks,
// and the queue counts as a set.
#include <xxhash.h>

#include <bit>

#include "runtime/replica.hpp"
#include "runtime/search/stepper.hpp"
#include "runtime/storage/fields.hpp"

namespace tally::runtime {
namespace {

class CanonicalEncoder : public Encoder<CanonicalEncoder, Stored> {
 public:
  explicit CanonicalEncoder(const SubnetState& subnet) : subnet_(subnet) {}

  Fingerprint take_fingerprint() { return fingerprint_of(text_of(take())); }

  using Encoder::put;
  void put(const Canister& canister) {
    owner_ = canister.id;
    put(static_cast<const CanisterState&>(canister));
    ExecutionState* state = canister.execution_state.get();
    put(state != nullptr);
    if (state != nullptr) (*this)(state->program, state->instance().hash(), state->stable.hash());
  }
  /// These may be large, and hold no number that the subnet gives out.
  void put(const SharedMap<u64, LogRecord>& log) { put_digest(log); }
  void put(const SharedMap<Hash, bool>& compiled) { put_digest(compiled); }
  void put(const SharedMap<u64, CallTable::Owned>& calls) {
    put(calls.digest(
        [this](const auto& entry) { return digest_of(std::pair(entry.second.ordinal, entry.second.answer)); }));
  }
  void put(const Store& store) { put(runtime::digest_of(store)); }
  template <typename Key, typename Value>
  void put(const SharedMap<Key, Value>& map) {
    put(map.size());
    for (const auto& [key, value] : map) (*this)(key, value);
  }

  void put(const SharedMap<u64, CallContext>& contexts) {
    put(contexts.size());
    for (const auto& [id, context] : contexts) {
      const auto& [number, origin, method, lineage, cycles, instructions, outer, awaiting, answered] = context;
      (*this)(origin, method, lineage, cycles, instructions, rank_of(owner_, outer), awaiting, answered);
    }
  }
  void put(AwaitedCall call) {
    call.call_context = rank_of(owner_, call.call_context);
    Stored::fields(*this, call);
  }
  void put(Origin origin) {
    if (origin.kind == Origin::Kind::user) {
      const CallTable::Owned* call = subnet_.common().calls.owned().find(origin.token);
      origin.token = call != nullptr ? call->ordinal : 0;
    }
    Stored::fields(*this, origin);
  }
  /// The rest of a lineage is for reports.
  void put(const Lineage& lineage) {
    put(lineage.contexts.size());
    for (const auto& [canister, context] : lineage.contexts) (*this)(canister, rank_of(canister, context));
  }

  void put(const vm::PageMap& memory) { (*this)(memory.size(), memory.hash()); }
  void put(const std::shared_ptr<const Program>& program) { put(program ? program->source.hash : Hash{}); }
  /// It only ends a chain of messages that would never end.
  void put(const std::shared_ptr<u64>& /*caused*/) {}
  void put(const LargeBytes& large) { put(large.bytes); }
  void put(const ChunkStore& chunks) {
    put(chunks.size());
    for (const auto& [hash, chunk] : chunks) put(hash);
  }
  void put(const std::shared_ptr<const UserDetails>& details) { put(details ? std::optional(*details) : std::nullopt); }
  void put(const std::shared_ptr<CanisterSnapshot>& snapshot) { put(*snapshot); }
  void put(const Fingerprint& fingerprint) { (*this)(fingerprint[0], fingerprint[1]); }

 private:
  template <typename T>
  [[nodiscard]] u64 digest_of(const T& value) const {
    CanonicalEncoder encoder(subnet_);
    encoder(value);
    return encoder.take_fingerprint()[0];
  }
  template <typename Map>
  void put_digest(const Map& map) {
    put(map.digest([this](const typename Map::Entry& entry) { return digest_of(entry); }));
  }

  /// Among the canister's open call contexts, from 1. It is 0 for one that has ended.
  [[nodiscard]] u64 rank_of(const Principal& canister, u64 context) const {
    const Canister* owner = subnet_.peek(canister);
    if (owner == nullptr || !owner->call_contexts.contains(context)) return 0;
    return std::ranges::count_if(owner->call_contexts, [&](const auto& entry) { return entry.first <= context; });
  }

  const SubnetState& subnet_;
  Principal owner_;
};

}  // namespace

Fingerprint fingerprint_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

Fingerprint Stepper::fingerprint(std::string_view more) const {
  SubnetState& state = replica().state();
  const CommonState& common = state.common();
  CanonicalEncoder encoder(state);
  // The calls from one canister to another have rising numbers, so their order is not lost.
  std::vector<Fingerprint> messages;
  for (const Message& message : state.queue().messages()) {
    encoder(message);
    messages.push_back(encoder.take_fingerprint());
  }
  std::ranges::sort(messages);

  encoder(std::string(more), messages, common.time, common.counters.random_draws, common.outcalls, common.host_subnets);
  encoder(common.calls.owned());

  // Ranks may change without their canister, so those that have open calls are not remembered. The rent roll is left
  // out, since it follows from the canisters and from the times that the script has moved the clock to.
  Roster& roster = state.roster();
  for (const Canister* busy : roster.with(Need::open_calls)) {
    Canister& canister = *roster.find(busy->id);
    canister.counts.settle(canister.call_contexts);
  }
  roster.let_all_sleep();
  for (const Canister* busy : roster.with(Need::open_calls)) encoder(*busy);
  encoder(roster.sum(Roster::Sum::fingerprint, [&](const Canister& canister) -> __uint128_t {
    if (canister.has_open_calls()) return 0;
    CanonicalEncoder own(state);
    own(canister);
    return std::bit_cast<__uint128_t>(own.take_fingerprint());
  }));
  return encoder.take_fingerprint();
}

}  // namespace tally::runtime
