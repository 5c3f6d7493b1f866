// Saving, restoring and fingerprinting a whole subnet.
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "runtime/state/subnet_state.hpp"

namespace tally::runtime {

std::shared_ptr<const Checkpoint> SubnetState::save() {
  return std::make_shared<const Checkpoint>(Checkpoint{options_.code.costs, common_, queue_.save(), roster_.save()});
}

void SubnetState::restore(const Checkpoint& saved, const std::shared_ptr<const Program>& code) {
  constexpr const char* kOtherRanges = "the snapshot is of a subnet with other ranges of ids";
  const auto first_id = [](const auto& host_subnet) { return host_subnet.first; };
  if (!std::ranges::equal(saved.common.host_subnets, common_.host_subnets, {}, first_id, first_id))
    throw Error(kOtherRanges);
  if (saved.costs != options_.code.costs) {
    throw Error(fmt::format("the snapshot's instructions are counted by {}, and this subnet's by {}",
                            name_of(saved.costs), name_of(options_.code.costs)));
  }

  const auto make = [&](const CanisterState& state) {
    const HostSubnet* host_subnet = topology_.find(state.subnet);
    if (host_subnet == nullptr) throw Error(kOtherRanges);
    return std::make_unique<Canister>(state, *host_subnet, warn_);
  };
  const auto program_for = [&](const std::shared_ptr<const Program>& program) {
    return code != nullptr && code->source.hash == program->source.hash ? code : with_profiling(program, options_.code);
  };
  CommonState common = saved.common;
  common.calls.issue_none_of(common_.calls);
  Queue queue(saved.queue);
  roster_.restore(saved.roster, make, program_for, code != nullptr);
  common_ = std::move(common);
  queue_ = std::move(queue);
}

std::string SubnetState::hash() {
  const __uint128_t sum = roster_.sum(Roster::Sum::state_hash, [](Canister& canister) -> __uint128_t {
    ExecutionState* state = canister.execution_state.get();
    if (state == nullptr) return 0;
    const ByteView id = canister.id.bytes();
    const std::array parts{XXH3_64bits(id.data(), id.size()), state->instance().hash(), state->stable.hash(),
                           digest_of(canister.store)};
    const XXH128_hash_t hash = XXH3_128bits(parts.data(), sizeof parts);
    return __uint128_t{hash.high64} << 64 | hash.low64;
  });
  return fmt::format("{:032x}", sum);
}

}  // namespace tally::runtime
