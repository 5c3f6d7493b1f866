// Canisters, the messages between them and their clock: the way to run canisters as the Internet Computer does.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tally/cycles.hpp"
#include "tally/host.hpp"
#include "tally/http.hpp"
#include "tally/module.hpp"
#include "tally/record.hpp"
#include "tally/thread.hpp"

namespace tally {

namespace runtime {
class Replica;
class Stepper;
struct Checkpoint;
}  // namespace runtime

/// What `ic0.performance_counter(1)` sums: one call context, as on the Internet Computer, or all of a canister's call
/// contexts on one chain of calls.
enum class Counter1 : std::uint8_t { call_context, call_graph };

/// An execution traps once it has used more instructions than its limit.
struct InstructionLimits {
  /// The limit of an update, a callback or a system task.
  std::uint64_t update = 40'000'000'000;
  /// The limit of a query. All the executions of a composite query share it.
  std::uint64_t query = 5'000'000'000;
  std::uint64_t inspect_message = 200'000'000;
  /// The limit that all the steps of an installation or upgrade share.
  std::uint64_t install = 300'000'000'000;

  static constexpr InstructionLimits all(std::uint64_t limit) { return {limit, limit, limit, limit}; }
  /// The limits that PocketIC gives a subnet that is configured for benchmarking.
  static constexpr InstructionLimits benchmarking() { return all(99'999'999'999'999); }
};

/// The id of the canister with this number: the number in eight big-endian bytes, and then 01 01.
Principal canister_id(std::uint64_t number);

/// A subnet's kind decides how many nodes it has, which scales its fees; whether it charges any; and which threshold
/// keys it holds.
enum class SubnetKind : std::uint8_t {
  application,
  verified_application,
  cloud_engine,
  system,
  nns,
  sns,
  ii,
  fiduciary,
  bitcoin,
  test_threshold_keys,
};

/// One subnet, and the canister ids that it gives out, as numbers.
struct IdRange {
  /// What `ic0.subnet_self` reports. Left empty, it is derived from `first`.
  Principal subnet = {};
  std::uint64_t first = 0xffff'ffff'ffe0'0000;
  std::uint64_t last = 0xffff'ffff'ffef'ffff;
  SubnetKind kind = SubnetKind::application;
  /// The free cost schedule: the subnet charges no fees.
  bool is_free = false;
  /// The principals that may create, start, stop, uninstall and delete the subnet's canisters, and read their status.
  std::vector<Principal> admins = {};
  /// The first and last ids of further ranges. The subnet gives none of these out, but hosts a canister that is created
  /// with such an id.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> more_ids = {};
  /// Left empty, a system subnet has the network's limits for one, and any other has SubnetOptions::limits.
  std::optional<InstructionLimits> limits = {};
};

/// A state folder keeps those that describe the subnet: the cost model, `counter_1`, `limits`, `ranges`, `seed`,
/// `messages_per_call` and `replica_version`. The others are up to the program that runs it.
struct SubnetOptions {
  CodeOptions code = {};
  Counter1 counter_1 = Counter1::call_context;
  InstructionLimits limits = {};
  /// Charges prints as a replica that echoes them does, such as PocketIC, rather than as the main network.
  bool echoed_prints = false;
  /// Several ranges stand for several subnets that share one clock and one queue.
  std::vector<IdRange> ranges{IdRange{}};
  /// What the clock starts at, in nanoseconds since 1970.
  std::uint64_t time = 1'620'328'630'000'000'000;
  /// Seeds `raw_rand`.
  std::uint64_t seed = 0;
  /// The messages that one call, timer or heartbeat may cause. Later ones trap, with an explanation.
  std::uint64_t messages_per_call = 12'000'000;
  /// How many submitted calls may wait to begin.
  std::uint32_t ingress_capacity = 1024;

  /// How many threads run canisters, the one that drives the subnet included. It changes no result.
  std::uint32_t workers = 1;
  /// An execution pauses after about this many, to give others a turn and to allow cancelling. It changes no result.
  std::uint64_t slice_instructions = 20'000'000;

  /// Runs the subnet as PocketIC of this major version would: with its rounds (see `tick`), its rules for ids, and
  /// only the keys that a subnet holds. No canister is then topped up (see CanisterOptions::cycles).
  std::optional<std::uint32_t> pocket_ic_version = {};
  /// Has the fees and error codes of the replica in that version of PocketIC. Left empty, it is `pocket_ic_version`, or
  /// else today's.
  std::optional<std::uint32_t> replica_version = {};
  /// With `pocket_ic_version`, offers flexible outcalls and pay-as-you-go pricing, which were beta features up to
  /// PocketIC 16.0. Without it they are always offered, as on the network.
  bool beta_features = false;
};

/// A call from a user. The empty principal is the management canister.
struct Call {
  Principal canister;
  std::string method;
  Bytes arg = {};
  Principal sender = Principal::anonymous();
  /// Where a call that creates a canister puts it: a subnet's id, or any canister id in its range.
  std::optional<Principal> effective_id = {};
  /// What `ic0.msg_caller_info_data` and `ic0.msg_caller_info_signer` report.
  Bytes sender_info = {};
  Bytes sender_info_signer = {};
};

struct Response {
  /// Empty if the call was replied to.
  std::optional<Reject> reject;
  Bytes reply;
  /// The sum over the executions that the call has caused so far.
  std::uint64_t instructions = 0;
};

/// Stands for a submitted call until its response is collected. A subnet never issues one twice.
enum class Ticket : std::uint64_t {};

using RequestId = std::array<std::uint8_t, 32>;

/// What is known of a call whose status anybody may ask for.
struct CallRequest {
  RequestId id{};
  Principal sender{};
  Principal canister{};
  Principal effective_id{};
  /// Its id is remembered at least until this time.
  std::uint64_t expiry = 0;
};

struct RequestStatus {
  /// Empty once the call is done, which means that its response has been dropped for newer ones.
  std::optional<CallRequest> request{};
  /// Whether a round has run since it came.
  bool is_processing = false;
  /// Null until it is answered, and once it is done.
  std::shared_ptr<const Response> response{};
  /// All that is left of the sender of a call that is done.
  std::uint32_t sender_hash = 0;

  [[nodiscard]] bool is_from(const Principal& user) const;
};

struct CanisterOptions {
  /// The canister's id, which may lie outside all ranges. Left empty, it is the next free id of the first range.
  std::optional<Principal> id = {};
  std::vector<Principal> controllers{Principal::anonymous()};
  /// The first balance. A canister that starts with this default or more is topped up, so that a long run does not
  /// starve it: if it runs short after it has paid a trillion cycles or more in fees, it gets those fees back.
  Cycles cycles = 100'000'000'000'000;
  std::vector<EnvironmentVariable> environment = {};
};

enum class InstallMode : std::uint8_t { install, reinstall, upgrade };

struct InstallOptions {
  InstallMode mode = InstallMode::install;
  Bytes arg = {};
  /// Who the canister sees as its caller. Need not be a controller.
  Principal sender = Principal::anonymous();
  /// Whether an upgrade keeps the heap. Left empty, it does if the old module's metadata ask for that. It is rejected
  /// if it is to keep the heap, unless the metadata of both modules ask for that.
  std::optional<bool> keep_heap = {};
  bool skip_pre_upgrade = false;
};

struct CanisterInfo {
  Principal subnet;
  CanisterStatus status = CanisterStatus::running;
  std::vector<Principal> controllers;
  std::vector<EnvironmentVariable> environment;
  Cycles cycles = 0;
  std::optional<Module> module;
  std::uint64_t heap_bytes = 0;
  std::uint64_t stable_bytes = 0;
  /// When its global timer is due; 0 if it is not set.
  std::uint64_t timer = 0;
  /// The calls and system tasks that it has begun and not ended.
  std::uint64_t call_contexts = 0;
  /// When it was created, and when it got its module. Each is empty once its history no longer has that change.
  std::optional<std::uint64_t> created_at{};
  std::optional<std::uint64_t> installed_at{};
  /// Whether it is one of the stand-ins of `add_system_canisters`.
  bool is_built_in = false;
  /// Whether its balance is below its freezing threshold.
  bool is_frozen = false;
};

/// The totals of one of the subnets, its deleted canisters included.
struct SubnetMetrics {
  std::uint64_t canisters = 0;
  /// The memory usage of all its canisters.
  std::uint64_t state_bytes = 0;
  Cycles burnt = 0;
  /// The executions that were not queries, and their instructions.
  std::uint64_t transactions = 0;
  std::uint64_t instructions = 0;
};

struct LogRecord {
  std::uint64_t index = 0;
  std::uint64_t time = 0;
  std::string content;
};

/// An execution that is about to run, or that has paused at the end of a slice.
struct Progress {
  Principal canister;
  Entry entry = Entry::update;
  std::string_view method;
  /// What counter 0 has reached, and the part of that which was charged for pages.
  std::uint64_t instructions = 0;
  std::uint64_t page_instructions = 0;
};

/// An installation or an upgrade that has ended, whether or not it succeeded.
struct InstallationRecord {
  Principal canister;
  InstallMode mode = InstallMode::install;
  /// The new one.
  Module module;
  /// Its whole fee, of which the records of its hooks have parts. It is zero under Costs::unit.
  Cycles cycles = 0;
  /// As in a MessageRecord.
  std::uint64_t ticket = 0;
};

/// The embedder's functions that a subnet calls as it runs. Any may be left empty. None may call a function of the
/// subnet that runs messages or changes a canister.
struct Hooks {
  /// `on_message`, `on_trap`, `on_print` and `on_http_request` run on the driving thread, in an order that does not
  /// depend on workers or slices. `on_message` sees every execution, those of an installation too; `on_trap` only the
  /// ones that trapped.
  std::function<void(const MessageRecord&)> on_message;
  std::function<void(const MessageRecord&)> on_trap;
  std::function<void(const Principal& canister, std::string_view text)> on_print;
  /// Answers an outcall at once; without an answer it stays among the pending ones.
  std::function<std::optional<HttpAnswer>(const HttpRequest&)> on_http_request;

  /// Runs whenever an execution pauses, on any worker but never on two at once. Returning false makes it trap.
  std::function<bool(const Progress&)> on_slice;
  /// Runs before each execution, on any worker and maybe on several at once. The execution runs against the host that
  /// this returns, which may wrap `real`; null means `real` itself.
  std::function<std::unique_ptr<Host>(Host& real, const Progress&)> choose_host;

  /// A Rust panic prints its message, and then traps with the same text. If this is set, `on_print` does not get such a
  /// last print.
  bool skips_print_of_trap = false;
  /// Hears, in a sentence, where tally is more lenient than the network may be: it installs a module that has
  /// ModuleInfo::warnings, or tops a canister up. It runs on any worker but never on two at once, and must not throw.
  std::function<void(const Principal& canister, std::string_view text)> on_warning;
  /// Runs on the driving thread, right after `on_message` has seen the installation's hooks, if it has any.
  std::function<void(const InstallationRecord&)> on_installation;
  /// Gives records their `replay`. Each canister then has a saved copy of its heap, as it does after a snapshot.
  bool keeps_replays = false;
};

/// Thrown by a function that was running messages when Subnet::cancel was called.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

/// All of a subnet's state at one moment, messages in flight included. Immutable and cheap to copy.
class Snapshot {
 private:
  friend class StateFolder;
  friend class Subnet;
  std::shared_ptr<const runtime::Checkpoint> saved_;
};

/// Messages run only inside the functions that say so, on an attached thread. One thread at a time may use a subnet;
/// only `cancel` and `totals` may be called meanwhile. Functions that are given an unknown canister throw Error, except
/// those that return a Response.
class Subnet {
 public:
  explicit Subnet(SubnetOptions options = {});
  ~Subnet();
  Subnet(Subnet&& other) noexcept;
  Subnet& operator=(Subnet&& other) noexcept;

  [[nodiscard]] const SubnetOptions& options() const;
  Hooks& hooks();

  // Canisters.

  Principal create_canister(const CanisterOptions& options = {});
  /// A reject leaves the canister as it was. A module loaded with other options than the subnet's is compiled again.
  Response install(const Principal& canister, const Module& module, const InstallOptions& options = {});
  /// Creates a canister and installs the module. Throws Error if that is rejected.
  Principal deploy(const Module& module, ByteView arg = {});

  /// Creates built-in stand-ins for the ICP ledger, the cycles ledger and the cycles minting canister, at those of
  /// their ids that are free. The anonymous user starts with all the tokens. An installation replaces a stand-in.
  void add_system_canisters();
  /// In the order of their ids.
  [[nodiscard]] std::vector<Principal> canisters() const;
  [[nodiscard]] std::optional<CanisterInfo> find_canister(const Principal& canister) const;
  [[nodiscard]] std::vector<LogRecord> logs(const Principal& canister) const;
  /// Returns the new balance.
  Cycles add_cycles(const Principal& canister, Cycles cycles);
  void set_environment(const Principal& canister, std::vector<EnvironmentVariable> environment);
  [[nodiscard]] Bytes stable_memory(const Principal& canister) const;
  /// Fills `part` from that offset on. Throws Error if the stable memory ends sooner.
  void read_stable_memory(const Principal& canister, std::uint64_t offset, std::span<std::uint8_t> part) const;
  /// Replaces the whole stable memory with these contents, padded with zeros to whole pages.
  void set_stable_memory(const Principal& canister, ByteView contents);

  /// All that the canisters have paid so far, deleted ones included.
  [[nodiscard]] CyclesBurnt cycles_burnt() const;

  // Subnets.

  /// Adds a subnet. Throws Error if another has its id, or some of its canister ids.
  void add_range(IdRange range);
  /// Deletes the subnet of that id with its canisters, and rejects the calls that they have not answered. Throws Error
  /// if it is unknown, or the only one.
  void remove_range(const Principal& subnet);
  /// The subnet that has this id, and the one that hosts this canister, or would. Each is null if there is none.
  [[nodiscard]] const IdRange* find_range(const Principal& subnet) const;
  [[nodiscard]] const IdRange* range_of(const Principal& canister) const;
  /// Throws Error if there is no subnet of that id. It takes longer the more canisters there are.
  [[nodiscard]] SubnetMetrics metrics(const Principal& subnet) const;

  // One call at a time. No timer or heartbeat runs.

  /// Submits the call and runs until no message is left. A call that then still waits is rejected, saying for what.
  Response update(Call call);
  /// A query call: it keeps no change.
  Response query(const Call& call);
  /// Whether the method is a query, a composite query, or one of the management canister's that users can only query.
  [[nodiscard]] bool is_query(const Call& call) const;
  /// Does as `query` for such a method, and otherwise as `update`.
  Response call(Call call);

  // Many calls at once.

  /// Inspects the call and queues it; one that is refused has its response at once.
  /// While the ingress queue is full, `submit` first runs messages, and `try_submit` returns nothing.
  Ticket submit(Call call);
  std::optional<Ticket> try_submit(const Call& call);
  /// Hands over the response if there is one, after which the ticket is void. Runs nothing.
  std::optional<Response> collect(Ticket ticket);
  /// Voids the ticket. Gives the response, or else a reject that says what the call still waits for.
  Response abandon(Ticket ticket);
  /// Voids the ticket, and leaves the call's status to be asked for by the request's id, as on the network. The subnet
  /// keeps the latest 10,000 such responses, up to 256 MiB. Throws Error if it knows the id already.
  void publish(Ticket ticket, const CallRequest& request);
  /// Empty if the id is unknown.
  [[nodiscard]] std::optional<RequestStatus> request_status(const RequestId& id) const;
  /// Runs messages until `collect` succeeds, or none is left.
  std::optional<Response> await(Ticket ticket);
  /// Runs messages until none is left.
  void run();
  /// How many calls, responses and system tasks wait to run.
  [[nodiscard]] std::uint64_t queued_messages() const;

  // Time, in nanoseconds since 1970.

  [[nodiscard]] std::uint64_t time() const;
  /// Moves the clock, and runs nothing. Throws Error for a time in the past.
  void set_time(std::uint64_t time);
  /// One round: expired deadlines, heartbeats and due timers, then the queued messages and what they cause, up to
  /// 1,000 hops deep, and then rent. With `pocket_ic_version`, a message to or from the management canister, or to a
  /// subnet with a lower id, waits for the next round; and a canister's timer, heartbeat and messages take turns to go
  /// first.
  void tick();
  /// Moves the clock, then runs one round and all that it causes, timers that are due at once included.
  void advance(std::uint64_t nanoseconds);
  /// Runs each timer that is due, once, and then all messages. The clock stands still, and no heartbeat runs.
  void run_due_timers();
  /// The earliest time at which a round has something to run or to time out, which may be in the past. It is empty if
  /// the subnet has nothing to do until it is called.
  [[nodiscard]] std::optional<std::uint64_t> next_due_time() const;

  // HTTPS outcalls.

  [[nodiscard]] std::vector<HttpRequest> pending_http_requests() const;
  /// Runs the transform and queues the response. Throws Error if no such request is pending.
  void answer_http_request(std::uint64_t id, const HttpAnswer& answer);
  /// The same, with an answer for each node that has one; at most HttpRequest::nodes. The caller gets what enough of
  /// them agree on, or a reject. A flexible outcall stays pending if these are too few to decide it.
  void answer_http_request_by_node(std::uint64_t id, const std::vector<HttpAnswer>& answers);

  // The whole state.

  /// Sixteen bytes in hexadecimal that fingerprint every canister's memories and globals.
  [[nodiscard]] std::string state_hash() const;
  [[nodiscard]] Snapshot snapshot() const;
  /// Replaces the state with the snapshot's, which may be of any subnet that has the same ranges and code options. Only
  /// `profile` may differ: a subnet that profiles compiles the modules again.
  void restore(const Snapshot& snapshot);
  /// The same, but canisters whose module has the hash of `code` run that compilation of it from then on.
  void restore(const Snapshot& snapshot, const Module& code);

  struct Totals {
    std::uint64_t messages = 0;
    std::uint64_t instructions = 0;
    /// The part of `instructions` that was charged for pages.
    std::uint64_t page_instructions = 0;
  };
  /// How many executions have ended on this subnet, and their instructions.
  [[nodiscard]] Totals totals() const;

  /// Makes the running executions trap at the end of their slice, which rolls them back. The function that is running
  /// messages then throws Cancelled; if none is, the next such function does. Queued messages stay queued. It is safe
  /// in a signal handler.
  void cancel() noexcept;

 private:
  friend class StateFolder;
  friend class runtime::Stepper;
  std::unique_ptr<runtime::Replica> replica_;
};

}  // namespace tally
