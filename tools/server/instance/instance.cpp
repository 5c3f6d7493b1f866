#include "tools/server/instance/instance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tools/server/base/log.hpp"
#include "tools/server/instance/routing.hpp"
#include "tools/server/profile/canister_names.hpp"
#include "vm/support/text.hpp"

namespace tally::server {

Instance::Instance(InstanceSettings settings, const ServerOptions& server, SuiteProfile* profile, SuiteJournal* journal)
    : settings_(std::move(settings)),
      real_canisters_(server.real_canisters),
      release_(runtime::release_of(server.version())),
      profile_(profile),
      journal_(journal),
      folder_(settings_.state_folder.empty() ? nullptr : std::make_unique<InstanceFolder>(settings_.state_folder)),
      origin_(make_subnet(settings_, server, topology_, folder_.get())),
      live_(*this, server.reaches_network) {
  // The command line may have moved the subnet's clock since.
  if (folder_) clock_.set_time(std::max(clock_.now(), folder_->next_round_time()));
}

Instance::~Instance() {
  is_closed_ = true;
  subnet().cancel();
  // The operation of live mode's thread may still be running.
  const std::lock_guard turn(turn_);
}

void Instance::start(std::uint64_t id) {
  const auto begin = [&] {
    id_ = id;
    subnet().hooks().on_print = [](const Principal& canister, std::string_view text) {
      write_log(fmt::format("[Canister {}] {}\n", canister.text(), printable(text, "\n\t")));
    };
    subnet().hooks().on_warning = [](const Principal& canister, std::string_view text) {
      log("warning", fmt::format("canister {}: {}", canister.text(), text));
    };
    if (profile_ != nullptr || journal_ != nullptr) listen_to_records();

    // PocketIC runs this round as it saves. Here it comes after the load, so that a save waits for no canister.
    if (origin_.is_resumed) clock_.tick();
    clock_.set_certified_time(std::max(clock_.now(), settings_.time));
    // PocketIC runs a round as it makes each subnet.
    for (std::size_t made = 0; made < subnet().options().ranges.size(); ++made) clock_.tick();
    furnish();
    // Only now, since the system canisters' installations are none of the suite's.
    if (journal_ != nullptr) journal_entries_.emplace(*journal_, subnet(), id, settings_.role == Role::local_network);
    if (settings_.live_delay) live_.start(*settings_.live_delay);
  };
  perform(begin, Effect::changes);
}

/// Adds the system canisters that the settings ask for, and the subnets that hold them.
void Instance::furnish() {
  const WantedSystemCanisters& wanted = settings_.system_canisters;
  const bool is_network = settings_.role == Role::local_network;
  if (wanted.identity && !is_network && std::ranges::count(real_canisters_, identity_backend(), &RealCanister::id) == 0)
    throw Error("icp_features.ii needs the Wasm of Internet Identity, in a folder that TALLY_SYSTEM_CANISTERS names");
  if (wanted.ledgers || wanted.identity) topology_.add_missing(subnet(), {SubnetKind::nns, SubnetKind::ii});
  if (is_network) topology_.add_missing(subnet(), {SubnetKind::test_threshold_keys});
  add_system_canisters(subnet(), wanted, real_canisters_);
}

void Instance::listen_to_records() {
  subnet().hooks().on_message = [this](const MessageRecord& record) {
    if (recent_ && !record.is_built_in) recent_->add(record);
    if (journal_entries_) journal_entries_->add(record);
    // Only `icp` names canisters, so a test's instance is spared the look.
    const bool is_network = settings_.role == Role::local_network;
    const CanisterName known =
        is_network ? name_canister(subnet(), record.canister, &record.module.value(), true) : CanisterName();
    if (profile_ != nullptr && !known.is_helper) profile_->add(record, id_, known.name);
    calls_.add(record, known);
  };
  subnet().hooks().on_installation = [this](const InstallationRecord& done) {
    if (journal_entries_) journal_entries_->add(done);
    calls_.add(done);
  };
}

void Instance::keep_calls() {
  listen_to_records();
  subnet().hooks().keeps_replays = true;
  subnet().hooks().on_slice = [this](const Progress& progress) {
    calls_.note_progress(progress);
    return true;
  };
  calls_.turn_on();
}

const RecentExecutions& Instance::keep_recent_executions() {
  listen_to_records();
  return recent_ ? *recent_ : recent_.emplace();
}

Response Instance::query(const Call& call, CallNumber number) {
  const CallLog::Taken taken(calls_, number, number != 0 ? find_subject(call) : std::nullopt);
  Response response = subnet().query(call);
  calls_.answer(number, response);
  return response;
}

std::variant<RequestId, Reject> Instance::submit(const Call& call, CallNumber number,
                                                 std::optional<CallRequest> request) {
  const CallLog::Taken taken(calls_, number, number != 0 ? find_subject(call) : std::nullopt);
  std::variant<RequestId, Reject> submitted = enqueue(call, number, request);
  if (const Reject* refusal = std::get_if<Reject>(&submitted)) calls_.refuse(number, *refusal);
  return submitted;
}

std::variant<RequestId, Reject> Instance::enqueue(const Call& call, CallNumber number,
                                                  std::optional<CallRequest> request) {
  // A call that could not be saved is better not run.
  if (folder_) folder_->expect_to_save();
  const std::optional<Ticket> ticket = subnet().try_submit(call);
  if (!ticket) {
    return Reject{ErrorCode::canister_queue_full,
                  fmt::format("{} calls are waiting for a round already", subnet().options().ingress_capacity)};
  }
  // Nothing has run it yet, so a response now is a refusal.
  if (const std::optional<Response> refusal = subnet().collect(*ticket)) return refusal->reject.value();
  if (!request) {
    request = {.sender = call.sender, .canister = call.canister};
    std::memcpy(request->id.data(), &*ticket, sizeof *ticket);
  }
  subnet().publish(*ticket, *request);
  calls_.accept(number, *ticket, request->id);
  note_change();
  return request->id;
}

void Instance::note_change() {
  if (!folder_) return;
  origin_.description.ranges = subnet().options().ranges;
  folder_->note({subnet().snapshot(), origin_.description, clock_.now() != subnet().time() ? clock_.now() : 0});
  noted_rounds_ = clock_.rounds();
}

void Instance::perform(const std::function<void()>& operation, Effect effect) {
  const std::uint64_t note = take_turn(operation, effect);
  if (folder_ && effect != Effect::none) folder_->save(note);
}

std::uint64_t Instance::take_turn(const std::function<void()>& operation, Effect effect) {
  const AttachedThread attached;
  const std::lock_guard turn(turn_);
  if (is_closing_ || is_closed_) throw Cancelled();
  if (folder_ && effect == Effect::changes) folder_->expect_to_save();
  live_.follow_wall();
  try {
    operation();
    if (effect == Effect::changes) note_change();
  } catch (const Cancelled&) {
    // The message that was running has trapped, which it would not have. Its call is still queued in the last note.
    if (folder_ && folder_->latest()) subnet().restore(folder_->latest()->snapshot);
    throw;
  } catch (...) {
    after_operation();
    throw;
  }
  after_operation();
  const auto note = folder_ ? folder_->latest() : nullptr;
  return note ? note->number : 0;
}

/// Takes a turn to look at `is_done`, and between turns sleeps until another thread has run a round.
bool Instance::await(const std::function<void()>& begin, const std::function<bool()>& is_done,
                     std::chrono::seconds patience) {
  const auto deadline = Alarm::Clock::now() + patience;
  for (bool has_begun = false;; has_begun = true) {
    bool has_ended = false;
    std::uint64_t rounds_seen = 0;
    const auto look = [&] {
      if (!has_begun) begin();
      live_.hurry(is_done);
      has_ended = is_done();
      rounds_seen = clock_.rounds();
    };
    const std::uint64_t note = take_turn(look, Effect::reveals_response);
    if (has_ended) {
      if (folder_) folder_->save(note);
      return true;
    }
    std::unique_lock lock(progress_mutex_);
    has_progressed_.wait_until(lock, deadline, [&] { return announced_rounds_ > rounds_seen || is_closed_; });
    if (Alarm::Clock::now() >= deadline) return false;
  }
}

/// Passes on what the operation has changed: new rounds to the folder and to the threads that wait for
/// them, and its costs to the profile and the journal. It also plans the next round.
void Instance::after_operation() {
  std::unique_lock lock(progress_mutex_);
  const bool has_progressed = std::exchange(announced_rounds_, clock_.rounds()) != clock_.rounds();
  lock.unlock();
  if (has_progressed) announce_progress();
  live_.plan_next_round();
  if (noted_rounds_ != clock_.rounds()) note_change();
  if (profile_ == nullptr && journal_ == nullptr) return;
  const CyclesBurnt so_far = subnet().cycles_burnt();
  const CyclesBurnt burnt = so_far - std::exchange(reported_, so_far);
  if (profile_ != nullptr) profile_->add_cycles(burnt);
  if (journal_ != nullptr) journal_->flush(burnt);
}

void Instance::announce_progress() {
  const std::lock_guard lock(progress_mutex_);
  has_progressed_.notify_all();
}

/// Without a folder there is nothing to save, so it need not wait for the running operation to end.
void Instance::close() {
  if (!folder_) {
    is_closed_ = true;
    subnet().cancel();
    announce_progress();
    return;
  }

  const AttachedThread attached;
  is_closing_ = true;
  subnet().cancel();
  const std::lock_guard turn(turn_);
  if (is_closed_) return;
  try {
    // If no operation has taken the cancellation, this does, before it runs anything.
    subnet().cancel();
    subnet().run();
  } catch (const Error&) {
    is_closing_ = false;
  }
  try {
    note_change();
    folder_->save(folder_->latest()->number);
  } catch (const Error&) {
    std::error_code unknown;
    is_closed_ = !std::filesystem::exists(folder_->path(), unknown) && !unknown;
    // An alarm that rang meanwhile was refused its turn.
    live_.plan_next_round();
    throw;
  }
  is_closed_ = true;
  folder_->release();
  announce_progress();
}

}  // namespace tally::server
