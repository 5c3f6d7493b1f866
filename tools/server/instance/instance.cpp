#include "tools/server/instance/instance.hpp"

#include <fmt/core.h>

#include "tools/server/instance/origin.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

/// As often as PocketIC writes a checkpoint.
constexpr std::uint64_t kRoundsBetweenSaves = 500;
/// A live instance may idle for days, so it also saves this long after a round.
constexpr std::chrono::seconds kTimeToSave{5};
/// A message that is cancelled traps, and the saved state would show that. So an operation has this long to end.
constexpr std::chrono::seconds kTimeToFinish{5};

std::unique_ptr<InstanceFolder> open_folder(const Json& request) {
  return optional_member(request, "state_dir") != nullptr ? std::make_unique<InstanceFolder>(request) : nullptr;
}

}  // namespace

Instance::Instance(const Json& request, Role role, Commons& shared)
    : commons(shared),
      validates_ingress(!is_true(request, "disable_ingress_validation")),
      topology(request, shared.options.version()),
      folder(open_folder(request)),
      subnet(make_subnet(topology, shared.options, folder.get())),
      role_(role) {
  if (folder) restore_notes();
}

Instance::~Instance() {
  is_closed_ = true;
  subnet.cancel();
  // An alarm's operation may still be running, and may set the other alarm.
  const std::lock_guard turn(turn_);
}

void Instance::restore_notes() try {
  const Json notes = folder->notes();
  if (notes.empty()) return;
  // The command line may have moved the subnet's clock since.
  clock.set_time(std::max<std::uint64_t>(clock.now(), number_member(notes, "next_round_time")));
  calls.restore(list_member(notes, "calls"));
  if (optional_member(notes, "requests") != nullptr) requests.restore(list_member(notes, "requests"));
  if (const Json* ledgers = optional_member(notes, "system_canisters")) system.restore(*ledgers);
} catch (const Error& error) {
  throw Error(fmt::format("{}: the notes of the state cannot be read: {}", folder->path(), error.what()));
}

void Instance::start(std::uint64_t id) {
  perform([&] {
    id_ = id;
    subnet.hooks().on_print = [](const Principal& canister, std::string_view text) {
      write_log(fmt::format("[Canister {}] {}\n", canister.text(), printable(text, "\n\t")));
    };
    subnet.hooks().on_warning = [](const Principal& canister, std::string_view text) {
      log("warning", fmt::format("canister {}: {}", canister.text(), text));
    };
    if (commons.profile || role_ == Role::local_network) keep_recent_executions();
    const bool is_resumed = folder && folder->state().has_state();
    // PocketIC runs this round as it saves. Here it comes after the load, so that a save waits for no canister.
    if (is_resumed) clock.tick();
    clock.set_certified_time(std::max(clock.now(), topology.initial_time()));
    // PocketIC runs a round as it makes each subnet.
    for (std::size_t made = 0; made < subnet.options().ranges.size(); ++made) clock.tick();
    if (role_ == Role::local_network) {
      topology.add_subnets_of_a_network(subnet);
      system.install();
    }
    if (folder && !is_resumed) save();
    if (folder) folder->mark_in_use();
    if (const auto& delay = topology.live_delay()) live.start(*delay);
  });
}

void Instance::keep_recent_executions() {
  subnet.hooks().on_message = [this](const MessageRecord& record) { observe(record); };
}

void Instance::observe(const MessageRecord& record) {
  if (system.has_run(record)) return;
  recent.add(record, subnet.time());
  if (commons.profile) commons.profile->add(record, id_);
}

void Instance::perform(const std::function<void()>& operation) {
  const AttachedThread attached;
  const std::lock_guard turn(turn_);
  if (is_closing_ || is_closed_) throw Cancelled();
  live.follow_wall();
  try {
    system.take_back_ids();
    operation();
  } catch (...) {
    after_operation();
    throw;
  }
  after_operation();
}

/// Takes a turn to look at `is_done`, and between turns sleeps until another thread has run a round.
bool Instance::await(const std::function<void()>& begin, const std::function<bool()>& is_done,
                     std::chrono::seconds patience) {
  const auto deadline = Alarm::Clock::now() + patience;
  for (bool has_begun = false;; has_begun = true) {
    bool has_ended = false;
    std::uint64_t rounds_seen = 0;
    perform([&] {
      if (!has_begun) begin();
      live.hurry(is_done);
      has_ended = is_done();
      rounds_seen = clock.rounds();
    });
    if (has_ended) return true;
    std::unique_lock lock(progress_mutex_);
    has_progressed_.wait_until(lock, deadline, [&] { return announced_rounds_ > rounds_seen || is_closed_; });
    if (Alarm::Clock::now() >= deadline) return false;
  }
}

/// Passes on what the operation has changed: burnt cycles to the profile, and new rounds to the threads that wait for
/// them. It then plans the next round and the next save.
void Instance::after_operation() {
  if (commons.profile) {
    const CyclesBurnt burnt = subnet.cycles_burnt();
    commons.profile->add_cycles(burnt - reported_);
    reported_ = burnt;
  }
  std::unique_lock lock(progress_mutex_);
  const bool has_progressed = announced_rounds_ != clock.rounds();
  announced_rounds_ = clock.rounds();
  lock.unlock();
  if (has_progressed) announce_progress();
  live.plan_next_round();

  const std::uint64_t unsaved_rounds = folder ? clock.rounds() - rounds_at_save_ : 0;
  if (unsaved_rounds >= kRoundsBetweenSaves) {
    try_to_save();
  } else if (unsaved_rounds != 0 && live.is_on() && !is_save_planned_) {
    saver_.set(Alarm::Clock::now() + kTimeToSave);
    is_save_planned_ = true;
  }
}

void Instance::announce_progress() {
  const std::lock_guard lock(progress_mutex_);
  has_progressed_.notify_all();
}

void Instance::save() try {
  rounds_at_save_ = clock.rounds();
  folder->save(subnet, {{"next_round_time", clock.now()},
                        {"calls", calls.save()},
                        {"requests", requests.save()},
                        {"system_canisters", system.save()}});
} catch (const std::exception& error) {
  throw Error(fmt::format("the instance was not saved to {}: {}", folder->path(), error.what()));
}

/// A failure is only logged, since the operations themselves have succeeded, and a later save may too.
void Instance::try_to_save() try { save(); } catch (const Error& error) {
  log("error", error.what());
}

void Instance::save_when_planned() try {
  perform([this] {
    is_save_planned_ = false;
    if (clock.rounds() != rounds_at_save_) try_to_save();
  });
} catch (const Cancelled&) {
  return;
} catch (const std::exception& error) {
  log("error", error.what());
}

/// Without a folder there is nothing to save, so the running operation is simply cancelled. With one, this takes a last
/// turn for the save, and cancels the running operation only if that keeps it waiting.
void Instance::close() {
  if (!has_folder_) {
    is_closed_ = true;
    subnet.cancel();
    announce_progress();
    return;
  }
  const AttachedThread attached;
  is_closing_ = true;
  while (!turn_.try_lock_for(kTimeToFinish)) subnet.cancel();
  const std::lock_guard turn(turn_, std::adopt_lock);
  if (is_closed_) return;
  try {
    save();
  } catch (const Error&) {
    std::error_code unknown;
    is_closed_ = !std::filesystem::exists(folder->path(), unknown) && !unknown;
    is_closing_ = false;
    // An alarm that rang meanwhile was refused its turn.
    is_save_planned_ = false;
    live.plan_next_round();
    throw;
  }
  folder->unmark();
  folder.reset();
  is_closed_ = true;
  announce_progress();
}

}  // namespace tally::server
