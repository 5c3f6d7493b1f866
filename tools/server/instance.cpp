#include "tools/server/instance.hpp"

#include <fmt/core.h>

#include "tools/server/origin.hpp"

namespace tally::server {
namespace {

/// As often as PocketIC writes a checkpoint.
constexpr std::uint64_t kRoundsBetweenSaves = 500;
/// A message that is cancelled traps, and the saved state would show that. So an operation has this long to end.
constexpr std::chrono::seconds kTimeToFinish{5};

std::unique_ptr<InstanceFolder> open_folder(const Json& request) {
  return optional_member(request, "state_dir") != nullptr ? std::make_unique<InstanceFolder>(request) : nullptr;
}

}  // namespace

Instance::Instance(const Json& request, std::uint32_t version, const CodeOptions& code, BlobStore& blob_store)
    : topology(request, version),
      folder(open_folder(request)),
      subnet(make_subnet(topology, code, folder.get())),
      blobs(blob_store) {
  if (folder) restore_notes();
}

void Instance::restore_notes() try {
  const Json notes = folder->notes();
  if (notes.empty()) return;
  // The command line may have moved the subnet's clock since.
  clock.set_time(std::max<std::uint64_t>(clock.now(), number_member(notes, "next_round_time")));
  calls.restore(list_member(notes, "calls"));
} catch (const Error& error) {
  throw Error(fmt::format("{}: the notes of the state cannot be read: {}", folder->path(), error.what()));
}

void Instance::start() {
  const std::lock_guard lock(mutex_);
  const bool is_resumed = folder && folder->state().has_state();
  // PocketIC runs this round as it saves. Here it comes after the load, so that a save waits for no canister.
  if (is_resumed) clock.tick();
  clock.set_certified_time(std::max(clock.now(), topology.initial_time()));
  // PocketIC runs a round as it makes each subnet.
  for (std::size_t made = 0; made < subnet.options().ranges.size(); ++made) clock.tick();
  if (!folder) return;
  if (!is_resumed) save();
  folder->mark_in_use();
}

std::string Instance::perform(Operation operation, const Json& request) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) throw Cancelled();
  std::string reply;
  try {
    reply = operation(*this, request);
  } catch (const Error&) {
    after_operation();
    throw;
  }
  after_operation();
  return reply;
}

void Instance::after_operation() {
  if (on_cycles_burnt) {
    const CyclesBurnt burnt = subnet.cycles_burnt();
    on_cycles_burnt(burnt - reported_);
    reported_ = burnt;
  }
  if (!folder || clock.rounds() - rounds_at_save_ < kRoundsBetweenSaves) return;
  try {
    save();
  } catch (const Error& error) {
    // The operation itself has succeeded, and a later save may too.
    log("error", error.what());
  }
}

void Instance::save() try {
  rounds_at_save_ = clock.rounds();
  folder->save(subnet, {{"next_round_time", clock.now()}, {"calls", calls.save()}});
} catch (const std::exception& error) {
  throw Error(fmt::format("the instance was not saved to {}: {}", folder->path(), error.what()));
}

void Instance::close() {
  if (!has_folder_) {
    is_closed_ = true;
    subnet.cancel();
    return;
  }
  std::unique_lock lock(mutex_, std::defer_lock);
  // Other operations may be waiting behind the one that is cancelled.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + kTimeToFinish)) subnet.cancel();
  if (is_closed_) return;
  try {
    save();
  } catch (const Error&) {
    std::error_code unknown;
    is_closed_ = !std::filesystem::exists(folder->path(), unknown) && !unknown;
    throw;
  }
  folder->unmark();
  folder.reset();
  is_closed_ = true;
}

}  // namespace tally::server
