#include "tally/state_folder.hpp"

#include <fmt/core.h>

#include "runtime/replica.hpp"
#include "runtime/storage/storage.hpp"

namespace tally {

StateFolder::StateFolder(const std::filesystem::path& path, Access access)
    : storage_(std::make_unique<runtime::Storage>(path, access == Access::write)) {}
StateFolder::~StateFolder() = default;
StateFolder::StateFolder(StateFolder&& other) noexcept = default;
StateFolder& StateFolder::operator=(StateFolder&& other) noexcept = default;

bool StateFolder::has_state() const { return storage_->has_state(); }

SubnetOptions StateFolder::options() const { return storage_->options(); }

std::string StateFolder::notes() const {
  const Bytes notes = storage_->notes();
  return {notes.begin(), notes.end()};
}

void StateFolder::load(Subnet& subnet) {
  const runtime::Replica::Driving driving(*subnet.replica_, false);
  const std::shared_ptr<const runtime::Checkpoint> checkpoint = storage_->load(subnet.options().code);
  try {
    subnet.replica_->state().restore(*checkpoint, nullptr);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot load the state in {}: {}", storage_->path().string(), error.what()));
  }
}

std::uint64_t StateFolder::verify() const { return storage_->verify(); }

void StateFolder::save(const Subnet& subnet, std::string_view notes) {
  save(subnet.snapshot(), subnet.options(), notes);
}

void StateFolder::save(const Snapshot& snapshot, const SubnetOptions& options, std::string_view notes) {
  if (!snapshot.saved_) throw Error("the snapshot is empty");
  storage_->save({snapshot.saved_, runtime::to_record(options), Bytes(notes.begin(), notes.end())});
}

}  // namespace tally
