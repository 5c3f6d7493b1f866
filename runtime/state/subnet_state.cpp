#include "runtime/state/subnet_state.hpp"

#include <fmt/core.h>

#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

/// The NNS subnet's canisters reach another subnet's management canister under that subnet's id. This is how the
/// minting canister creates canisters there.
void address_to_management(Message& request) {
  request.origin.details = std::make_shared<UserDetails>(UserDetails{request.to, {}, {}});
  request.to = Principal::management();
}

}  // namespace

SubnetState::SubnetState(SubnetOptions& options, Warn warn)
    : options_(options), warn_(std::move(warn)), topology_(options) {
  common_.time = options.time;
  for (const IdRange& range : options.ranges) common_.host_subnets[range.first].next_id = range.first;
}

void SubnetState::set_time(u64 time) {
  if (time < common_.time) throw Error(fmt::format("the time is {} ns, and cannot go back to {}", common_.time, time));
  common_.time = time;
}

void SubnetState::add_subnet(IdRange range) {
  const HostSubnet& host_subnet = topology_.add(std::move(range));
  common_.host_subnets[host_subnet.range.first].next_id = host_subnet.range.first;
}

void SubnetState::remove_subnet(const HostSubnet& host_subnet) {
  assert(std::ranges::none_of(roster_.all(),
                              [&](const auto& entry) { return &entry.second->host_subnet == &host_subnet; }));
  common_.host_subnets.take(host_subnet.range.first);
  topology_.remove(host_subnet);
}

const HostSubnet* SubnetState::subnet_of(const Principal& canister) const {
  const Canister* found = peek(canister);
  return found != nullptr ? &found->host_subnet : topology_.route(canister);
}

SubnetMetrics SubnetState::metrics(const HostSubnet& host_subnet) const {
  PastUsage all = common_.host_subnets.at(host_subnet.range.first).of_deleted;
  SubnetMetrics metrics;
  for (const auto& [id, canister] : roster_.all()) {
    if (&canister->host_subnet != &host_subnet) continue;
    ++metrics.canisters;
    metrics.state_bytes += footprint(*canister).usage;
    all.usage += canister->usage;
    all.burnt += roster_.account_of(*canister).burnt().total();
  }
  metrics.burnt = all.burnt;
  metrics.transactions = all.usage.transactions;
  metrics.instructions = all.usage.instructions;
  return metrics;
}

/// A replica forgets them too, at each of its checkpoints.
bool SubnetState::note_compilation(const HostSubnet& host_subnet, const Hash& module) {
  SharedMap<Hash, bool>& compiled = common_.host_subnets.edit_at(host_subnet.range.first).compiled;
  if (compiled.contains(module)) return false;
  if (compiled.size() >= limits::kCompiledModules) compiled = {};
  return compiled.insert(module, true);
}

std::unique_ptr<Canister> SubnetState::draft(const HostSubnet& host_subnet, const std::optional<Principal>& id) const {
  if (roster_.all().size() >= limits::kCanisters)
    refuse(ErrorCode::max_number_of_canisters_reached, "The subnet has reached its limit of {} canisters",
           limits::kCanisters);
  if (id && (*id == Principal::management() || (peek(*id) != nullptr && !peek(*id)->is_built_in)))
    refuse(ErrorCode::canister_already_installed, "Canister {} is already installed.", id->text());
  auto canister = std::make_unique<Canister>(CanisterState(), host_subnet, warn_);
  canister->subnet = host_subnet.id();
  canister->rent_paid_until = time();
  if (id) {
    canister->id = *id;
    return canister;
  }
  u64 number = common_.host_subnets.at(host_subnet.range.first).next_id;
  while (number <= host_subnet.range.last && peek(canister_id(number)) != nullptr) ++number;
  if (number > host_subnet.range.last) refuse(ErrorCode::subnet_oversubscribed, "The subnet has no canister id left");
  canister->id = canister_id(number);
  return canister;
}

Canister& SubnetState::add(std::unique_ptr<Canister> canister, const Author& author,
                           const std::optional<Hash>& environment_hash) {
  record_change(*canister, author, Change::Creation{canister->settings.controllers, environment_hash});
  Canister& added = roster_.add(std::move(canister));
  const IdRange& range = added.host_subnet.range;
  // An id is never given out twice, even if its canister is deleted.
  u64& next_id = common_.host_subnets.edit_at(range.first).next_id;
  while (next_id <= range.last && peek(canister_id(next_id)) != nullptr) ++next_id;
  return added;
}

void SubnetState::remove(Canister& canister) {
  assert(canister.call_contexts.empty() && canister.stop_requests.empty());
  for (auto [token, call] : canister.awaited_calls) {
    canister.account.lose(call.prepaid.for_response);
    canister.account.lose(call.prepaid.for_callback);
  }
  canister.account.lose_all();
  PastUsage& past = common_.host_subnets.edit_at(canister.host_subnet.range.first).of_deleted;
  past.usage += canister.usage;
  past.burnt += canister.account.burnt().total();
  common_.closed_accounts.absorb(canister.account);
  roster_.remove(canister);
}

void SubnetState::endow(Canister& canister, Cycles cycles) {
  canister.account.mint(cycles);
  canister.began_rich = cycles >= CanisterOptions{}.cycles;
}

void SubnetState::record_change(Canister& canister, const Author& author, Change::Details details) const {
  canister.history.add({time(), canister.version, author, std::move(details)});
}

/// A replica routes what leaves its canisters at the end of a round. It answers `raw_rand` one round later still.
void SubnetState::route(Message& message) const {
  Origin& origin = message.origin;
  if (message.kind == Message::Kind::request && origin.kind == Origin::Kind::canister) {
    const HostSubnet* from = subnet_of(origin.caller);
    if (from != nullptr && from->range.kind == SubnetKind::nns && topology_.find(message.to) != nullptr)
      address_to_management(message);
    origin.is_remote = message.is_for_management() || subnet_of(message.to) != from;
  }
  if (!options_.pocket_ic_version || !origin.is_remote || reaches_later_subnet(message)) return;
  const bool is_random = message.is_for_management() && message.method == "raw_rand";
  message.first_round = common_.counters.rounds + (is_random ? 2 : 1);
}

/// In one of PocketIC's rounds the subnets take turns, in the order of their ids. Each first fetches what the others
/// have sent it, so it sees what the earlier ones have sent in this very round.
bool SubnetState::reaches_later_subnet(const Message& message) const {
  const Canister* caller = peek(message.origin.caller);
  if (caller == nullptr) return false;
  const AwaitedCall* call = caller->awaited_calls.find(message.origin.token);
  const bool is_request = message.kind == Message::Kind::request;
  if (!is_request && call == nullptr) return false;
  const Principal& callee = is_request ? message.to : call->callee;
  const HostSubnet* callees = callee != Principal::management() ? subnet_of(callee) : nullptr;
  return callees != nullptr && is_request == (caller->host_subnet.id() < callees->id());
}

Account& SubnetState::account_of(const Principal& canister) {
  Canister* found = find(canister);
  return found != nullptr ? found->account : common_.closed_accounts;
}

void SubnetState::react(Canister& canister, u64 ticket) {
  std::vector<Message> sent;
  canister.react(sent, ticket);
  for (Message& message : sent) post(std::move(message));
}

Audit SubnetState::audit() const {
  Audit audit;
  audit.add(common_.closed_accounts);
  for (const Message& message : queue_.messages()) audit.add(message.cycles);
  for (const auto& [id, outcall] : common_.outcalls) audit.add(outcall.call.cycles);
  for (const auto& [id, canister] : roster_.all()) {
    audit.add(roster_.account_of(*canister));
    for (const auto& [number, context] : canister->call_contexts) audit.add(context.cycles);
    for (const StopRequest& request : canister->stop_requests) audit.add(request.call.cycles);
    for (const auto& [token, call] : canister->awaited_calls) {
      audit.add(call.prepaid.for_response);
      audit.add(call.prepaid.for_callback);
    }
  }
  return audit;
}

}  // namespace tally::runtime
