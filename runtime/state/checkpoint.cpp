// Saving, restoring and fingerprinting a whole subnet.
#include <fmt/core.h>
#include <xxhash.h>

#include "runtime/state/subnet_state.hpp"

namespace tally::runtime {
namespace {

/// The totals of a root are shared and change, so a copy of the state needs its own.
class RootCopier {
 public:
  void separate(CommonState& common) {
    const auto separate_root = [this](std::shared_ptr<RootTotals>& root) { separate(root); };
    common.queue.for_each_root(separate_root);
    common.ingress.for_each_root(separate_root);
    for (auto& [id, outcall] : common.outcalls) separate(outcall.call.lineage.root);
  }
  void separate(CanisterState& canister) {
    for (auto& [id, context] : canister.call_contexts) separate(context.lineage.root);
    for (StopRequest& request : canister.stop_requests) separate(request.call.lineage.root);
  }

 private:
  void separate(std::shared_ptr<RootTotals>& root) {
    std::shared_ptr<RootTotals>& copy = copies_[root.get()];
    if (!copy) copy = std::make_shared<RootTotals>(*root);
    root = copy;
  }

  std::map<const RootTotals*, std::shared_ptr<RootTotals>> copies_;
};

/// An execution state that is restored in place, and moves from a present canister to the restored one of the same id.
struct Reuse {
  Canister* from;
  Canister* to;
  const ExecutionState::Image* image;
};

/// Restoring in place spares a new instance. It must be certain to succeed, since by the time of a failure other
/// canisters would have been changed.
bool can_restore_in_place(const Canister& canister, const Program& program, const ExecutionState::Image& image) {
  const ExecutionState* state = canister.execution_state.get();
  return state != nullptr && state->program.get() == &program &&
         state->instance().memory().can_restore_safely(image.instance.memory);
}

}  // namespace

std::shared_ptr<const Checkpoint> SubnetState::save() const {
  auto saved = std::make_shared<Checkpoint>(Checkpoint{options_.code.costs, common_, {}});
  RootCopier copier;
  copier.separate(saved->common);
  for (const auto& [id, canister] : canisters()) {
    canister->counts.settle(canister->call_contexts);
    auto& [copy, image] = saved->canisters.emplace_back(*canister, std::nullopt);
    copier.separate(copy);
    if (canister->execution_state) image = canister->execution_state->save();
  }
  return saved;
}

void SubnetState::restore(const Checkpoint& saved, const std::shared_ptr<const Program>& code) {
  const auto first_id = [](const auto& host_subnet) { return host_subnet.first; };
  const auto has_subnet = [this](const auto& canister) { return topology_.find(canister.first.subnet) != nullptr; };
  if (!std::ranges::equal(saved.common.host_subnets, common_.host_subnets, {}, first_id, first_id) ||
      !std::ranges::all_of(saved.canisters, has_subnet))
    throw Error("the snapshot is of a subnet with other ranges of ids");
  if (saved.costs != options_.code.costs) {
    throw Error(fmt::format("the snapshot's instructions are counted by {}, and this subnet's by {}",
                            name_of(saved.costs), name_of(options_.code.costs)));
  }
  // Everything that can fail comes before the first change.
  RootCopier copier;
  CommonState common = saved.common;
  copier.separate(common);
  Canisters canisters;
  Awake awake;
  std::vector<Reuse> reused;
  for (const auto& [kept, image] : saved.canisters) {
    auto canister = std::make_unique<Canister>(kept, *topology_.find(kept.subnet), warn_);
    copier.separate(*canister);
    if (image) {
      const bool is_replaced = code != nullptr && code->source.hash == image->program->source.hash;
      const std::shared_ptr<const Program> program = is_replaced ? code : with_profiling(image->program, options_.code);
      Canister* present = find(kept.id);
      if (present != nullptr && can_restore_in_place(*present, *program, *image)) {
        reused.push_back({present, canister.get(), &*image});
      } else {
        canister->execution_state = std::make_unique<ExecutionState>(program, *image);
      }
    }
    awake.emplace_hint(awake.end(), kept.id, canister.get());
    canister->is_awake = true;
    canisters.emplace_hint(canisters.end(), kept.id, std::move(canister));
  }
  for (const Reuse& reuse : reused) reuse.from->execution_state->restore(*reuse.image);
  for (const Reuse& reuse : reused) reuse.to->execution_state = std::move(reuse.from->execution_state);
  common_ = std::move(common);
  last_found_ = nullptr;
  canisters_ = std::move(canisters);
  awake_ = std::move(awake);
  rent_roll_ = {};
}

std::string SubnetState::hash() const {
  std::vector<u64> parts;
  for (const auto& [id, canister] : canisters_) {
    ExecutionState* state = canister->execution_state.get();
    if (state == nullptr) continue;
    parts.insert(parts.end(),
                 {XXH3_64bits(id.bytes().data(), id.bytes().size()), state->instance().hash(), state->stable.hash()});
  }
  const XXH128_hash_t hash = XXH3_128bits(parts.data(), parts.size() * sizeof(u64));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tally::runtime
