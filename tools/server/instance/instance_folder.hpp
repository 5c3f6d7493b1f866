// The folder that an instance is saved to.
//
// The instance notes its state in its turn, which takes a snapshot. Whoever needs that to be on disk then waits for it
// outside the turn. One of the waiting threads writes the latest note, which serves all who wait for earlier ones.
#pragma once

#include <condition_variable>
#include <mutex>

#include "runtime/json/reader.hpp"
#include "tally/state_folder.hpp"
#include "tools/server/base/alarm.hpp"

namespace tally::server {

/// Holds the folder's lock. Safe on any number of threads, once the instance has been made from it.
class InstanceFolder {
 public:
  struct Note {
    Snapshot snapshot;
    /// Those that describe the subnet.
    SubnetOptions options;
    /// Zero unless it is later than the subnet's time.
    std::uint64_t next_round_time = 0;
    /// Notes are numbered from 1.
    std::uint64_t number = 0;
  };

  /// Throws Error.
  explicit InstanceFolder(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  StateFolder& state() { return state_; }
  /// As it was saved.
  [[nodiscard]] std::uint64_t next_round_time() const { return next_round_time_; }

  /// It is saved within a few seconds, even if nobody waits for it.
  void note(Note note);
  /// Null before the first.
  std::shared_ptr<const Note> latest();

  /// Returns once the note of that number, or a later one, is on disk. Throws StorageError.
  void save(std::uint64_t number);
  /// If the last save has failed, tries it again. Throws StorageError.
  void expect_to_save();
  /// Gives up the lock. The latest note must be saved, and there may be no later one.
  void release() { const StateFolder closed = std::move(state_); }

 private:
  void read_notes();
  void write(const Note& note);
  void save_unasked();

  const std::string path_;

  // Only the thread that is writing uses these.
  StateFolder state_;
  /// The state's whole notes, with those of other programs.
  json::Json notes_ = json::Json::object();
  std::string notes_text_;
  std::string topology_text_;
  std::uint64_t next_round_time_ = 0;

  std::mutex mutex_;
  std::condition_variable has_written_;
  std::shared_ptr<const Note> latest_;
  std::uint64_t saved_ = 0;
  bool is_writing_ = false;
  bool is_planned_ = false;
  /// Why the last save has failed; empty if it has not.
  std::string failure_;
  Alarm alarm_{[this] { save_unasked(); }};
};

}  // namespace tally::server
