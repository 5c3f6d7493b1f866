// Telling whether two orders of messages have led to the same state.
//
// It hashes what a state folder would hold, so a new field of the state counts here too. But two orders that differ
// only in which canister ran first must agree. So the numbers that the subnet gives out are replaced by their ranks,
// and the queue counts as a set.
#include <xxhash.h>

#include "runtime/replica.hpp"
#include "runtime/search/stepper.hpp"
#include "runtime/storage/fields.hpp"

namespace tally::runtime {
namespace {

class CanonicalEncoder : public Encoder<CanonicalEncoder, Stored> {
 public:
  explicit CanonicalEncoder(const SubnetState& subnet) : subnet_(subnet) {
    subnet.common().ingress.for_each_call([this](u64 ticket, const auto& /*answer*/) { tickets_.push_back(ticket); });
  }

  Fingerprint take_fingerprint() { return fingerprint_of(text_of(take())); }

  using Encoder::put;
  void put(const Canister& canister) {
    owner_ = canister.id;
    put(static_cast<const CanisterState&>(canister));
    ExecutionState* state = canister.execution_state.get();
    put(state != nullptr);
    if (state != nullptr) (*this)(state->program, state->instance().hash(), state->stable.hash());
  }
  void put(const std::map<u64, CallContext>& contexts) {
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
      const auto ticket = std::ranges::lower_bound(tickets_, origin.token);
      const bool is_open = ticket != tickets_.end() && *ticket == origin.token;
      origin.token = is_open ? ticket - tickets_.begin() + 1 : 0;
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
  void put(const LargeBytes& large) { put(large.bytes); }
  void put(const ChunkStore& chunks) {
    put(chunks.size());
    for (const auto& [hash, chunk] : chunks) put(hash);
  }
  void put(const std::shared_ptr<const UserDetails>& details) { put(details ? std::optional(*details) : std::nullopt); }
  void put(const std::shared_ptr<CanisterSnapshot>& snapshot) { put(*snapshot); }
  void put(const Fingerprint& fingerprint) { (*this)(fingerprint[0], fingerprint[1]); }

 private:
  /// Among the canister's open call contexts, from 1. It is 0 for one that has ended.
  [[nodiscard]] u64 rank_of(const Principal& canister, u64 context) const {
    const Canister* owner = subnet_.find(canister);
    if (owner == nullptr) return 0;
    const auto found = owner->call_contexts.find(context);
    return found != owner->call_contexts.end() ? std::distance(owner->call_contexts.begin(), found) + 1 : 0;
  }

  const SubnetState& subnet_;
  std::vector<u64> tickets_;
  Principal owner_;
};

}  // namespace

Fingerprint fingerprint_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

Fingerprint Stepper::fingerprint(std::string_view more) const {
  const SubnetState& state = replica().state();
  const CommonState& common = state.common();
  CanonicalEncoder encoder(state);
  // The calls from one canister to another have rising numbers, so their order is not lost.
  std::vector<Fingerprint> messages;
  for (const Message& message : common.queue.messages()) {
    encoder(message);
    messages.push_back(encoder.take_fingerprint());
  }
  std::ranges::sort(messages);

  encoder(std::string(more), messages, common.time, common.counters.random_draws, common.outcalls, common.host_subnets);
  common.ingress.for_each_call([&](u64 /*ticket*/, const std::optional<Payload>& answer) { encoder(answer); });
  for (const auto& [id, canister] : state.canisters()) {
    canister->counts.settle(canister->call_contexts);
    encoder(*canister);
  }
  return encoder.take_fingerprint();
}

}  // namespace tally::runtime
