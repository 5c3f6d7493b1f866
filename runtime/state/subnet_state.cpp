#include "runtime/state/subnet_state.hpp"

#include <fmt/core.h>

#include "runtime/limits.hpp"

namespace tally {

Principal canister_id(std::uint64_t number) {
  std::array<u8, 10> bytes{0, 0, 0, 0, 0, 0, 0, 0, 1, 1};
  for (std::size_t i = 0; i < sizeof number; ++i) bytes[i] = static_cast<u8>(number >> (56 - 8 * i));
  return Principal::from_bytes(bytes);
}

namespace runtime {
namespace {

std::optional<std::size_t> range_of(const std::vector<IdRange>& ranges, const std::optional<Principal>& id) {
  for (std::size_t i = 0; id && i < ranges.size(); ++i) {
    if (*id == ranges[i].subnet || (*id >= canister_id(ranges[i].first) && *id <= canister_id(ranges[i].last)))
      return i;
  }
  return std::nullopt;
}

}  // namespace

SubnetState::SubnetState(const SubnetOptions& options) : options_(options) {
  common_.time = options.time;
  for (const IdRange& range : options.ranges) common_.next_ids.push_back(range.first);
}

void SubnetState::set_time(u64 time) {
  if (time < common_.time) throw Error(fmt::format("the time is {} ns, and cannot go back to {}", common_.time, time));
  common_.time = time;
}

Canister& SubnetState::create(const std::optional<Principal>& id, const std::optional<Principal>& near,
                              Settings settings) {
  if (canisters_.size() >= limits::kCanisters) {
    throw Refusal{{ErrorCode::max_number_of_canisters_reached,
                   fmt::format("The subnet has reached its limit of {} canisters", limits::kCanisters)}};
  }
  if (id && (id->bytes().empty() || find(*id) != nullptr)) {
    throw Refusal{{ErrorCode::canister_id_already_exists, fmt::format("Canister {} is already installed", id->text())}};
  }
  const std::vector<IdRange>& ranges = options_.ranges;
  const std::size_t range = range_of(ranges, id).value_or(range_of(ranges, near).value_or(0));
  auto canister = std::make_unique<Canister>();
  for (canister->id = id.value_or(Principal()); canister->id.bytes().empty() || find(canister->id) != nullptr;) {
    if (common_.next_ids[range] > ranges[range].last)
      throw Refusal{{ErrorCode::subnet_oversubscribed, "The subnet has no canister id left"}};
    canister->id = canister_id(common_.next_ids[range]++);
  }
  canister->subnet = ranges[range].subnet;
  canister->settings = std::move(settings);
  std::unique_ptr<Canister>& place = canisters_[canister->id];
  place = std::move(canister);
  return *place;
}

void SubnetState::remove(Canister& canister) {
  common_.closed_accounts.absorb(canister.account);
  canisters_.erase(Principal(canister.id));
}

void SubnetState::react(Canister& canister, const std::shared_ptr<RootTotals>& root) {
  std::vector<Message> sent;
  canister.react(sent, root);
  for (Message& message : sent) post(std::move(message));
}

Audit SubnetState::audit() const {
  Audit audit;
  audit.add(common_.closed_accounts);
  for (const Message& message : common_.queue.messages()) audit.add(message.cycles);
  for (const auto& [id, outcall] : common_.outcalls) audit.add(outcall.call.cycles);
  for (const auto& [id, canister] : canisters_) {
    audit.add(canister->account);
    for (const auto& [number, context] : canister->call_contexts) audit.add(context.cycles);
    for (const Message& request : canister->stop_requests) audit.add(request.cycles);
  }
  return audit;
}

}  // namespace runtime
}  // namespace tally
