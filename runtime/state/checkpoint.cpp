// Saving and restoring a whole subnet.
#include "runtime/replica.hpp"

namespace tally::runtime {
namespace {

/// Tallies are shared and change, so a copy of the state needs its own.
class TallyCopier {
 public:
  void separate(ReplicaState& state) {
    for (Message& message : state.queue) separate(message.lineage.root);
    for (auto& [ticket, ingress] : state.ingress) separate(ingress.root);
    for (auto& [id, outcall] : state.outcalls) separate(outcall.call.lineage.root);
  }
  void separate(CanisterState& canister) {
    for (auto& [id, call] : canister.open_calls) separate(call.lineage.root);
    for (Message& request : canister.stop_requests) separate(request.lineage.root);
  }

 private:
  void separate(std::shared_ptr<RootTotals>& root) {
    std::shared_ptr<RootTotals>& copy = copies_[root.get()];
    if (!copy) copy = std::make_shared<RootTotals>(*root);
    root = copy;
  }

  std::map<const RootTotals*, std::shared_ptr<RootTotals>> copies_;
};

}  // namespace

std::shared_ptr<const SavedReplica> Replica::save() const {
  auto saved = std::make_shared<SavedReplica>(SavedReplica{state, world.time, {}});
  TallyCopier copier;
  copier.separate(saved->state);
  for (const auto& [id, canister] : canisters) {
    copier.separate(
        saved->canisters
            .emplace_back(*canister, canister->machine ? std::optional(canister->machine->save()) : std::nullopt)
            .first);
  }
  return saved;
}

void Replica::restore(const SavedReplica& saved, const std::shared_ptr<const Program>& code) {
  if (saved.state.next_ids.size() != state.next_ids.size())
    throw Error("the snapshot is of a subnet with other ranges of ids");
  // Everything that can fail comes before the first change.
  TallyCopier copier;
  ReplicaState restored = saved.state;
  copier.separate(restored);
  std::map<Principal, std::unique_ptr<Canister>> restored_canisters;
  for (const auto& [kept, image] : saved.canisters) {
    Canister& canister = *(restored_canisters[kept.id] = std::make_unique<Canister>());
    static_cast<CanisterState&>(canister) = kept;
    copier.separate(canister);
    if (!image) continue;
    const bool is_replaced = code != nullptr && code->hash == image->program->hash;
    canister.machine = std::make_unique<ExecutionState>(*image, is_replaced ? code : image->program);
  }
  for (const auto& [ticket, ingress] : restored.ingress) tickets_ = std::max(tickets_, ticket);
  state = std::move(restored);
  canisters = std::move(restored_canisters);
  world.time = saved.time;
}

}  // namespace tally::runtime
