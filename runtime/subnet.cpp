#include "tally/subnet.hpp"

#include <fmt/core.h>

#include "runtime/execution/installation.hpp"
#include "runtime/management/management.hpp"
#include "runtime/management/outcalls.hpp"
#include "runtime/management/settings.hpp"
#include "runtime/replica.hpp"
#include "runtime/state/billing.hpp"
#include "runtime/system/built_in.hpp"

namespace tally {
namespace {

using runtime::Canister;
using runtime::Replica;

Canister& known(Replica& replica, const Principal& id) {
  Canister* canister = replica.state().find(id);
  if (canister == nullptr) throw Error(runtime::canister_not_found(id).message);
  return *canister;
}

const IdRange* range_of(const runtime::HostSubnet* host_subnet) {
  return host_subnet != nullptr ? &host_subnet->range : nullptr;
}

runtime::ExecutionState& installed(Replica& replica, const Principal& id) {
  const Canister& canister = known(replica, id);
  if (!canister.execution_state) throw Error(fmt::format("Canister {} has no module", id.text()));
  return *canister.execution_state;
}

bool has_room(Replica& replica) { return replica.state().queue().ingress() < replica.world().options.ingress_capacity; }

Ticket submit_when_there_is_room(Replica& replica, Call&& call) {
  const Replica::Driving driving(replica);
  while (!has_room(replica)) replica.scheduler().run_wave();
  return replica.submit(std::move(call));
}

}  // namespace

Subnet::Subnet(SubnetOptions options) : replica_(std::make_unique<Replica>(std::move(options))) {}
Subnet::~Subnet() = default;
Subnet::Subnet(Subnet&& other) noexcept = default;
Subnet& Subnet::operator=(Subnet&& other) noexcept = default;

const SubnetOptions& Subnet::options() const { return replica_->world().options; }
Hooks& Subnet::hooks() { return replica_->world().hooks; }

Principal Subnet::create_canister(const CanisterOptions& options) try {
  const Replica::Driving driving(*replica_, false);
  runtime::SubnetState& state = replica_->state();
  const runtime::HostSubnet* host_subnet = options.id ? state.topology().route(*options.id) : nullptr;
  std::unique_ptr<Canister> draft =
      state.draft(host_subnet != nullptr ? *host_subnet : state.topology().first(), options.id);
  draft->settings.controllers = options.controllers;
  draft->settings.environment = runtime::checked_environment(options.environment);
  runtime::SubnetState::endow(*draft, options.cycles);
  if (state.peek(draft->id) != nullptr) throw Error(fmt::format("Canister {} is built in already.", draft->id.text()));
  const runtime::Author author{options.controllers.empty() ? Principal::anonymous() : options.controllers[0]};
  const std::optional<runtime::Hash> environment_hash =
      options.environment.empty() ? std::nullopt : std::optional(runtime::hash_of(options.environment));
  return state.add(std::move(draft), author, environment_hash).id;
} catch (const runtime::Refusal& refusal) {
  throw Error(refusal.reject.message);
}

Response Subnet::install(const Principal& canister, const Module& module, const InstallOptions& options) {
  const Replica::Driving driving(*replica_);
  Canister* target = replica_->state().find(canister);
  if (target == nullptr) return {runtime::canister_not_found(canister), {}};
  const u64 before = totals().instructions;
  Response response;
  try {
    runtime::InstallationBill bill(*target, options.sender);
    runtime::install(replica_->driver(), bill, runtime::Program::of(module), options, {options.sender}, {});
  } catch (const runtime::Refusal& refusal) {
    response.reject = refusal.reject;
  }
  replica_->world().throw_if_cancelled();
  response.instructions = totals().instructions - before;
  return response;
}

Principal Subnet::deploy(const Module& module, ByteView arg) {
  const Principal id = create_canister();
  const Response response = install(id, module, {.arg = {arg.begin(), arg.end()}});
  if (response.reject) throw Error(response.reject->message);
  return id;
}

void Subnet::add_system_canisters() {
  for (const runtime::BuiltIn* built_in : runtime::built_ins()) {
    if (replica_->state().peek(built_in->id) != nullptr) continue;
    create_canister({.id = built_in->id, .cycles = runtime::kBuiltInCycles});
    const Response installed =
        install(built_in->id, runtime::Program::as_module(built_in->declaration(options().code)));
    if (installed.reject) throw Error(installed.reject->message);
    Canister& canister = known(*replica_, built_in->id);
    canister.is_built_in = true;
    if (built_in->begin != nullptr) built_in->begin(canister.store);
  }
}

std::vector<Principal> Subnet::canisters() const {
  std::vector<Principal> ids;
  for (const auto& [id, canister] : replica_->state().roster().all()) ids.push_back(id);
  return ids;
}

std::optional<CanisterInfo> Subnet::find_canister(const Principal& canister) const {
  const Canister* found = replica_->state().peek(canister);
  if (found == nullptr) return std::nullopt;
  CanisterInfo info{found->subnet,
                    found->status,
                    found->settings.controllers,
                    found->settings.environment,
                    replica_->state().roster().account_of(*found).balance(),
                    {}};
  info.timer = found->timer;
  info.is_built_in = found->is_built_in;
  info.is_frozen = info.cycles < runtime::freezing_limit(*found, runtime::footprint(*found));
  info.call_contexts = found->call_contexts.size();
  info.created_at = found->history.creation_time();
  if (found->execution_state) {
    info.installed_at = found->history.installation_time();
    info.module = runtime::Program::as_module(found->execution_state->program);
    info.heap_bytes = found->execution_state->heap_bytes();
    info.stable_bytes = found->execution_state->stable.size();
  }
  return info;
}

std::vector<LogRecord> Subnet::logs(const Principal& canister) const {
  std::vector<LogRecord> logs;
  for (const auto& [index, record] : known(*replica_, canister).log.records()) logs.push_back(record);
  return logs;
}

Cycles Subnet::add_cycles(const Principal& canister, Cycles cycles) {
  const Replica::Driving driving(*replica_, false);
  Canister& receiver = known(*replica_, canister);
  receiver.account.mint(cycles);
  // It may now be able to pay for its low-memory hook.
  replica_->state().react(receiver);
  return receiver.account.balance();
}

void Subnet::set_environment(const Principal& canister, std::vector<EnvironmentVariable> environment) try {
  const Replica::Driving driving(*replica_, false);
  Canister& target = known(*replica_, canister);
  target.settings.environment = runtime::checked_environment(std::move(environment));
} catch (const runtime::Refusal& refusal) {
  throw Error(refusal.reject.message);
}

Bytes Subnet::stable_memory(const Principal& canister) const {
  constexpr u64 kLargestCopy = u64{4} << 30;
  const abi::StableMemory& stable = installed(*replica_, canister).stable;
  if (stable.size() > kLargestCopy)
    throw Error(fmt::format("the stable memory has {} bytes, and at most 4 GiB are copied out", stable.size()));
  Bytes contents(stable.size());
  stable.read(0, contents);
  return contents;
}

void Subnet::read_stable_memory(const Principal& canister, std::uint64_t offset, std::span<std::uint8_t> part) const {
  const abi::StableMemory& stable = installed(*replica_, canister).stable;
  if (offset > stable.size() || part.size() > stable.size() - offset) {
    throw Error(fmt::format("the stable memory has {} bytes, so {} bytes from {} on are beyond its end", stable.size(),
                            part.size(), offset));
  }
  stable.read(offset, part);
}

void Subnet::set_stable_memory(const Principal& canister, ByteView contents) {
  const Replica::Driving driving(*replica_, false);
  installed(*replica_, canister).stable = abi::StableMemory(contents);
}

CyclesBurnt Subnet::cycles_burnt() const {
  replica_->let_idle_sleep();
  return replica_->state().burnt();
}

void Subnet::add_range(IdRange range) {
  const Replica::Driving driving(*replica_, false);
  replica_->state().add_subnet(std::move(range));
}

void Subnet::remove_range(const Principal& subnet) {
  const Replica::Driving driving(*replica_, false);
  replica_->remove_subnet(subnet);
}

const IdRange* Subnet::find_range(const Principal& subnet) const {
  return tally::range_of(replica_->state().topology().find(subnet));
}

const IdRange* Subnet::range_of(const Principal& canister) const {
  return tally::range_of(replica_->state().subnet_of(canister));
}

SubnetMetrics Subnet::metrics(const Principal& subnet) const {
  const runtime::HostSubnet* host_subnet = replica_->state().topology().find(subnet);
  if (host_subnet == nullptr) throw Error(fmt::format("there is no subnet {}", subnet.text()));
  return replica_->state().metrics(*host_subnet);
}

Response Subnet::update(Call call) {
  const Ticket ticket = submit_when_there_is_room(*replica_, std::move(call));
  try {
    run();
  } catch (...) {
    abandon(ticket);
    throw;
  }
  return abandon(ticket);
}

Response Subnet::abandon(Ticket ticket) {
  if (std::optional<Response> response = collect(ticket)) return std::move(*response);
  const u64 instructions = replica_->state().calls().abandon(static_cast<u64>(ticket));
  std::string cause = "a canister that cannot stop before it has answered";
  for (const auto& [id, outcall] : replica_->state().outcalls())
    cause = fmt::format("an answer to the HTTPS outcall {} {}", outcall.request.method, outcall.request.url);
  return {
      Reject{ErrorCode::ingress_message_timeout, "No message is left to run, and the call still waits for " + cause},
      {},
      instructions};
}

Response Subnet::query(const Call& call) {
  const Replica::Driving driving(*replica_);
  return replica_->query(call);
}

bool Subnet::is_query(const Call& call) const {
  const Canister* canister = replica_->state().peek(call.canister);
  const auto* method = canister != nullptr && canister->execution_state
                           ? canister->execution_state->program->find_method(call.method)
                           : nullptr;
  return method != nullptr ? method->kind != Entry::update
                           : call.canister.bytes().empty() && runtime::is_management_query(call.method);
}

Response Subnet::call(Call call) { return is_query(call) ? query(call) : update(std::move(call)); }

Ticket Subnet::submit(Call call) { return submit_when_there_is_room(*replica_, std::move(call)); }

std::optional<Ticket> Subnet::try_submit(const Call& call) {
  return has_room(*replica_) ? std::optional(submit(call)) : std::nullopt;
}

std::optional<Response> Subnet::collect(Ticket ticket) {
  return replica_->state().calls().collect(static_cast<u64>(ticket));
}

void Subnet::publish(Ticket ticket, const CallRequest& request) {
  runtime::SubnetState& state = replica_->state();
  state.calls().publish(static_cast<u64>(ticket), request, state.counters().rounds, state.time());
}

std::optional<RequestStatus> Subnet::request_status(const RequestId& id) const {
  return replica_->state().calls().status(id, replica_->state().counters().rounds);
}

std::optional<Response> Subnet::await(Ticket ticket) {
  const Replica::Driving driving(*replica_);
  std::optional<Response> response = collect(ticket);
  while (!response && replica_->scheduler().run_wave()) response = collect(ticket);
  return response;
}

void Subnet::run() {
  const Replica::Driving driving(*replica_);
  replica_->scheduler().run_all();
}

std::uint64_t Subnet::queued_messages() const { return replica_->state().queue().messages().size(); }

std::uint64_t Subnet::time() const { return replica_->state().time(); }

void Subnet::set_time(std::uint64_t time) {
  const Replica::Driving driving(*replica_, false);
  replica_->state().set_time(time);
}

void Subnet::tick() {
  const Replica::Driving driving(*replica_);
  replica_->rounds().tick();
}

void Subnet::advance(std::uint64_t nanoseconds) {
  const Replica::Driving driving(*replica_);
  replica_->rounds().advance(nanoseconds);
}

void Subnet::run_due_timers() {
  const Replica::Driving driving(*replica_);
  replica_->rounds().run_due_timers();
}

std::optional<std::uint64_t> Subnet::next_due_time() const { return replica_->rounds().next_due_time(); }

std::vector<HttpRequest> Subnet::pending_http_requests() const {
  std::vector<HttpRequest> requests;
  for (const auto& [id, outcall] : replica_->state().outcalls()) requests.push_back(outcall.request);
  return requests;
}

void Subnet::answer_http_request(std::uint64_t id, const HttpAnswer& answer) {
  const Replica::Driving driving(*replica_);
  runtime::answer_outcall(replica_->driver(), id, answer);
}

void Subnet::answer_http_request_by_node(std::uint64_t id, const std::vector<HttpAnswer>& answers) {
  const Replica::Driving driving(*replica_);
  runtime::answer_outcall_by_node(replica_->driver(), id, answers);
}

std::string Subnet::state_hash() const {
  replica_->let_idle_sleep();
  return replica_->state().hash();
}

Snapshot Subnet::snapshot() const {
  const Replica::Driving driving(*replica_, false);
  Snapshot snapshot;
  snapshot.saved_ = replica_->state().save();
  return snapshot;
}

void Subnet::restore(const Snapshot& snapshot) {
  restore(snapshot, runtime::Program::as_module(std::shared_ptr<const runtime::Program>()));
}

void Subnet::restore(const Snapshot& snapshot, const Module& code) {
  const Replica::Driving driving(*replica_, false);
  if (!snapshot.saved_) throw Error("the snapshot is empty");
  replica_->state().restore(*snapshot.saved_, runtime::Program::of(code));
}

Subnet::Totals Subnet::totals() const { return replica_->driver().totals(); }

void Subnet::cancel() noexcept { replica_->world().cancelled = true; }

}  // namespace tally
