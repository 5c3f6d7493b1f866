#include "runtime/replica.hpp"

#include "runtime/execution/ingress.hpp"
#include "runtime/execution/installation.hpp"
#include "runtime/execution/queries.hpp"
#include "runtime/management/management.hpp"
#include "vm/exec/thread.hpp"

namespace tally::runtime {
namespace {

SubnetOptions checked(SubnetOptions options) {
  if (options.workers == 0 || options.slice_instructions == 0 || options.ingress_capacity == 0 ||
      options.ranges.empty()) {
    throw Error(
        "a subnet needs at least one worker, instruction in a slice, place in the ingress queue and range of ids");
  }
  return options;
}

}  // namespace

Replica::Driving::Driving(Replica& replica, bool runs_messages) : replica_(replica) {
  // This throws if the thread is not attached, before any message has left the queue.
  if (runs_messages) vm::Thread::current();
  if (replica.is_driven_) throw Error("a hook or a host may not run messages on its own subnet, or change it");
  replica.let_idle_sleep();
  replica.is_driven_ = true;
}

Replica::Replica(SubnetOptions options) : world_{checked(std::move(options))} {}

Ticket Replica::submit(Call&& call) {
  Message request = request_of(std::move(call));
  const u64 before = driver_.totals().instructions;
  std::optional<Reject> refusal =
      request.is_for_management() ? admit_to_management(driver_, request) : admit(driver_, request);
  const u64 ticket = state_.calls().open(driver_.totals().instructions - before);
  request.lineage.ticket = ticket;
  request.origin.token = ticket;
  if (refusal) {
    state_.post(request.respond({.reject = std::move(refusal)}));
  } else {
    state_.post(std::move(request));
  }
  return Ticket{ticket};
}

void Replica::remove_subnet(const Principal& subnet) {
  const HostSubnet& host_subnet = state_.topology().removable(subnet);
  std::vector<Canister*> hosted;
  for (const auto& [id, canister] : state_.roster().all()) {
    if (&canister->host_subnet == &host_subnet) hosted.push_back(state_.find(id));
  }
  for (Canister* canister : hosted) {
    uninstall(state_, *canister, std::nullopt);
    state_.remove(*canister);
  }
  state_.remove_subnet(host_subnet);
}

Response Replica::query(const Call& call) {
  return run_query(driver_, call, [this](Message& request) { return query_management(driver_, request); });
}

}  // namespace tally::runtime
