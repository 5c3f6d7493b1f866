#include "tally/subnet.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "abi/limits.hpp"
#include "runtime/limits.hpp"
#include "runtime/replica.hpp"

namespace tally {
namespace {

using runtime::Canister;
using runtime::Replica;

Canister& known(const Replica& replica, const Principal& id) {
  Canister* canister = replica.find(id);
  if (canister == nullptr) throw Error(runtime::canister_not_found(id).message);
  return *canister;
}

runtime::ExecutionState& installed(const Replica& replica, const Principal& id) {
  const Canister& canister = known(replica, id);
  if (!canister.machine) throw Error(fmt::format("Canister {} has no module", id.text()));
  return *canister.machine;
}

bool has_room(const Replica& replica) { return replica.state.queued_ingress < replica.world.options.ingress_capacity; }

Ticket submit_when_there_is_room(Replica& replica, Call&& call) {
  const Replica::Driving driving(replica);
  while (!has_room(replica)) replica.run_wave();
  return replica.submit(std::move(call));
}

}  // namespace

Subnet::Subnet(SubnetOptions options) : replica_(std::make_unique<Replica>(std::move(options))) {}
Subnet::~Subnet() = default;
Subnet::Subnet(Subnet&& other) noexcept = default;
Subnet& Subnet::operator=(Subnet&& other) noexcept = default;

const SubnetOptions& Subnet::options() const { return replica_->world.options; }
Hooks& Subnet::hooks() { return replica_->world.hooks; }

Principal Subnet::create_canister(const CanisterOptions& options) try {
  const Replica::Driving driving(*replica_, false);
  runtime::Settings settings;
  settings.controllers = options.controllers;
  runtime::check_environment(settings.environment = options.environment);
  return replica_->create(options.id, std::nullopt, std::move(settings), options.cycles).id;
} catch (const runtime::Refusal& refusal) {
  throw Error(refusal.reject.message);
}

Response Subnet::install(const Principal& canister, const Module& module, const InstallOptions& options) {
  const Replica::Driving driving(*replica_);
  Canister* target = replica_->find(canister);
  if (target == nullptr) return {runtime::canister_not_found(canister), {}};
  const runtime::Lineage lineage{std::make_shared<runtime::RootTotals>()};
  Response response;
  try {
    replica_->install(*target, module.program(), options, lineage);
  } catch (const runtime::Refusal& refusal) {
    response.reject = refusal.reject;
  }
  replica_->throw_if_cancelled();
  response.instructions = lineage.root->instructions;
  return response;
}

Principal Subnet::deploy(const Module& module, ByteView arg) {
  const Principal id = create_canister();
  const Response response = install(id, module, {.arg = {arg.begin(), arg.end()}});
  if (response.reject) throw Error(response.reject->message);
  return id;
}

std::optional<CanisterInfo> Subnet::find_canister(const Principal& canister) const {
  const Canister* found = replica_->find(canister);
  if (found == nullptr) return std::nullopt;
  CanisterInfo info{
      found->subnet, found->status, found->settings.controllers, found->settings.environment, found->cycles, {}};
  if (found->machine) {
    info.module = Module(found->machine->program);
    info.heap_bytes = found->machine->heap_bytes();
    info.stable_bytes = found->machine->stable.size();
  }
  return info;
}

std::vector<LogRecord> Subnet::logs(const Principal& canister) const {
  const auto& logs = known(*replica_, canister).logs;
  return {logs.begin(), logs.end()};
}

Cycles Subnet::add_cycles(const Principal& canister, Cycles cycles) {
  const Replica::Driving driving(*replica_, false);
  known(*replica_, canister).deposit(cycles);
  return known(*replica_, canister).cycles;
}

void Subnet::set_environment(const Principal& canister, std::vector<EnvironmentVariable> environment) {
  const Replica::Driving driving(*replica_, false);
  runtime::check_environment(environment);
  known(*replica_, canister).settings.environment = std::move(environment);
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

void Subnet::set_stable_memory(const Principal& canister, ByteView contents) {
  const Replica::Driving driving(*replica_, false);
  installed(*replica_, canister).stable = abi::StableMemory(contents);
}

Response Subnet::update(Call call) {
  const Ticket ticket = submit_when_there_is_room(*replica_, std::move(call));
  try {
    run();
  } catch (...) {
    replica_->state.ingress.erase(static_cast<u64>(ticket));
    throw;
  }
  if (std::optional<Response> response = collect(ticket)) return std::move(*response);
  const u64 instructions = replica_->state.ingress.extract(static_cast<u64>(ticket)).mapped().root->instructions;
  const auto& outcalls = replica_->state.outcalls;
  const std::string cause =
      outcalls.empty() ? "a canister that cannot stop before it has answered"
                       : fmt::format("an answer to the HTTPS outcall {} {}", outcalls.rbegin()->second.request.method,
                                     outcalls.rbegin()->second.request.url);
  return {
      Reject{ErrorCode::ingress_message_timeout, "No message is left to run, and the call still waits for " + cause},
      {},
      instructions};
}

Response Subnet::query(const Call& call) {
  const Replica::Driving driving(*replica_);
  return replica_->query(call);
}

Response Subnet::call(Call call) {
  const Canister* canister = replica_->find(call.canister);
  const auto* method =
      canister != nullptr && canister->machine ? canister->machine->program->find_method(call.method) : nullptr;
  const bool is_query = method != nullptr ? method->kind != Entry::update
                                          : call.canister.bytes().empty() && call.method == "fetch_canister_logs";
  return is_query ? query(call) : update(std::move(call));
}

Ticket Subnet::submit(Call call) { return submit_when_there_is_room(*replica_, std::move(call)); }

std::optional<Ticket> Subnet::try_submit(const Call& call) {
  return has_room(*replica_) ? std::optional(submit(call)) : std::nullopt;
}

std::optional<Response> Subnet::collect(Ticket ticket) {
  auto& ingress = replica_->state.ingress;
  const auto found = ingress.find(static_cast<u64>(ticket));
  if (found == ingress.end()) throw Error("the ticket is void, or of another subnet");
  std::optional<runtime::Answer>& answer = found->second.answer;
  if (!answer) return std::nullopt;
  Response response{std::move(answer->reject), std::move(answer->reply), found->second.root->instructions};
  replica_->spare_ingress = ingress.extract(found);
  return response;
}

std::optional<Response> Subnet::await(Ticket ticket) {
  const Replica::Driving driving(*replica_);
  std::optional<Response> response = collect(ticket);
  while (!response && replica_->run_wave()) response = collect(ticket);
  return response;
}

void Subnet::run() {
  const Replica::Driving driving(*replica_);
  while (replica_->run_wave()) continue;
}

std::uint64_t Subnet::time() const { return replica_->world.time; }

void Subnet::set_time(std::uint64_t time) {
  const Replica::Driving driving(*replica_, false);
  if (time < this->time()) throw Error(fmt::format("the time is {} ns, and cannot go back to {}", this->time(), time));
  replica_->world.time = time;
}

void Subnet::tick() {
  const Replica::Driving driving(*replica_);
  replica_->start_round(true);
  for (u32 hops = 0; hops < runtime::limits::kHopsPerTick && replica_->run_wave();) ++hops;
}

void Subnet::advance(std::uint64_t nanoseconds) {
  if (nanoseconds > ~u64{0} - time()) throw Error("that would move the clock past the year 2554");
  set_time(time() + nanoseconds);
  const Replica::Driving driving(*replica_);
  replica_->start_round(true);
  for (u32 round = 1;; ++round) {
    while (replica_->run_wave()) continue;
    if (round == runtime::limits::kTimerRoundsPerAdvance || !replica_->start_round(false)) return;
  }
}

std::vector<HttpRequest> Subnet::pending_http_requests() const {
  std::vector<HttpRequest> requests;
  for (const auto& [id, outcall] : replica_->state.outcalls) requests.push_back(outcall.request);
  return requests;
}

void Subnet::answer_http_request(std::uint64_t id, const HttpAnswer& answer) {
  const Replica::Driving driving(*replica_);
  replica_->answer_outcall(id, answer);
}

std::string Subnet::state_hash() const {
  std::vector<u64> parts;
  for (const auto& [id, canister] : replica_->canisters) {
    if (!canister->machine) continue;
    parts.insert(parts.end(), {XXH3_64bits(id.bytes().data(), id.bytes().size()), canister->machine->instance().hash(),
                               canister->machine->stable.hash()});
  }
  const XXH128_hash_t hash = XXH3_128bits(parts.data(), parts.size() * sizeof(u64));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Snapshot Subnet::snapshot() const {
  const Replica::Driving driving(*replica_, false);
  Snapshot snapshot;
  snapshot.saved_ = replica_->save();
  return snapshot;
}

void Subnet::restore(const Snapshot& snapshot) { restore(snapshot, Module(std::shared_ptr<const runtime::Program>())); }

void Subnet::restore(const Snapshot& snapshot, const Module& code) {
  const Replica::Driving driving(*replica_, false);
  if (!snapshot.saved_) throw Error("the snapshot is empty");
  replica_->restore(*snapshot.saved_, code.program());
}

Subnet::Totals Subnet::totals() const { return {replica_->total_messages, replica_->total_instructions}; }

void Subnet::cancel() noexcept { replica_->world.cancelled = true; }

}  // namespace tally
