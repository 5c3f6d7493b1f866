#include "tools/server/instance/instance_folder.hpp"

#include <fmt/core.h>

#include "tools/server/base/log.hpp"
#include "tools/server/instance/topology.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr const char* kNotesKey = "server";
constexpr std::uint64_t kNotesVersion = 1;
constexpr std::chrono::seconds kTimeToSave{2};

/// Clients of PocketIC read this to learn the path by which they can take a single subnet. tally never does.
std::string topology_file(const std::vector<IdRange>& ranges) {
  json::Json configs;
  for (const IdRange& range : ranges)
    configs[to_hex(seed_of(range))] = {{"subnet_config", {{"subnet_kind", about(range.kind).name}}}};
  return json::to_text(json::Json{{"subnet_configs", configs}});
}

}  // namespace

InstanceFolder::InstanceFolder(std::string path) : path_(std::move(path)), state_(path_, StateFolder::Access::write) {
  if (state_.has_state()) read_notes();
}

void InstanceFolder::read_notes() try {
  const std::string text = state_.notes();
  if (text.empty()) return;
  notes_ = json::parse_json(text);
  if (!notes_.is_object()) throw Error("they are not a JSON object");
  const json::Json* own = json::optional_member(notes_, kNotesKey);
  if (own == nullptr) return;
  if (json::number_member(*own, "version") > kNotesVersion) throw Error("a newer tally-server wrote them");
  next_round_time_ = json::number_member(*own, "next_round_time");
} catch (const Error& error) {
  throw Error(fmt::format("{}: the notes of the state cannot be read: {}", path_, error.what()));
}

void InstanceFolder::note(Note note) {
  const std::lock_guard lock(mutex_);
  note.number = latest_ ? latest_->number + 1 : 1;
  latest_ = std::make_shared<const Note>(std::move(note));
  if (!std::exchange(is_planned_, true)) alarm_.set(Alarm::Clock::now() + kTimeToSave);
}

std::shared_ptr<const InstanceFolder::Note> InstanceFolder::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void InstanceFolder::write(const Note& note) {
  if (notes_text_.empty() || note.next_round_time != next_round_time_) {
    next_round_time_ = note.next_round_time;
    notes_[kNotesKey].update({{"version", kNotesVersion}, {"next_round_time", next_round_time_}});
    notes_text_ = json::to_text(notes_);
  }
  state_.save(note.snapshot, note.options, notes_text_);
  // It comes after the state, since a folder that has other files and no state is refused.
  if (std::string topology = topology_file(note.options.ranges); topology != topology_text_) {
    write_file(path_ + "/topology.json", topology);
    topology_text_ = std::move(topology);
  }
}

void InstanceFolder::save(std::uint64_t number) {
  std::unique_lock lock(mutex_);
  has_written_.wait(lock, [&] { return saved_ >= number || !is_writing_; });
  if (saved_ >= number) return;
  const std::shared_ptr<const Note> note = latest_;
  is_writing_ = true;
  lock.unlock();
  std::string failure;
  try {
    write(*note);
  } catch (const std::exception& error) {
    failure = fmt::format("the instance was not saved to {}: {}", path_, error.what());
  }
  lock.lock();
  is_writing_ = false;
  if (failure.empty()) saved_ = note->number;
  const bool is_news = std::exchange(failure_, failure) != failure;
  lock.unlock();
  has_written_.notify_all();

  if (failure.empty()) return;
  if (is_news) log("error", failure);
  throw StorageError(failure);
}

void InstanceFolder::expect_to_save() {
  std::unique_lock lock(mutex_);
  const std::uint64_t needed = failure_.empty() ? 0 : latest_->number;
  lock.unlock();
  save(needed);
}

void InstanceFolder::save_unasked() try {
  std::unique_lock lock(mutex_);
  is_planned_ = false;
  const std::uint64_t number = latest_->number;
  lock.unlock();
  save(number);
} catch (const std::exception&) {
  // It has been logged, and the disk may have room later.
  alarm_.set(Alarm::Clock::now() + kTimeToSave);
}

}  // namespace tally::server
