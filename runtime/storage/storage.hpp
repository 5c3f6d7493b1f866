// A state folder: opening it, and replacing its state all at once. tally::StateFolder is its public face.
#pragma once

#include "runtime/storage/appender.hpp"

namespace tally::runtime {

/// A save adds to the data file, waits for the disk, and then renames a new head over the old one. Until that rename
/// the old head names only bytes that have not been touched, so a process may die at any point.
class Storage {
 public:
  Storage(std::filesystem::path path, bool is_writer);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool has_state() const { return data_ != nullptr; }
  [[nodiscard]] SubnetOptions options() const;
  [[nodiscard]] Bytes notes() const { return read_blob(head().notes); }
  [[nodiscard]] u64 verify() const;

  [[nodiscard]] Checkpoint load(const CodeOptions& code);
  void save(const Checkpoint& checkpoint, const SubnetOptions& options, std::string_view notes);

 private:
  struct Saved {
    const Checkpoint& checkpoint;
    const SubnetOptions& options;
    std::string_view notes;
  };

  void lock();
  void open_state();
  [[nodiscard]] std::optional<Head> read_head() const;
  void expect_no_other_files() const;
  /// Throws Error if there is no state.
  [[nodiscard]] const Head& head() const;
  [[nodiscard]] Bytes read_blob(const Hash& hash) const;

  void add_to_data_file(const Saved& saved);
  void write_new_data_file(const Saved& saved);
  bool try_new_data_file(const Saved& saved);
  [[nodiscard]] bool is_mostly_unused() const;
  void remove_other_data_files() const;
  void replace_head(const Head& head) const;
  void finish_save() const noexcept;

  std::filesystem::path path_;
  bool is_writer_;
  bool has_made_folder_ = false;
  std::optional<File> folder_;
  /// Null if there is no state.
  std::shared_ptr<DataFile> data_;
  Contents contents_;
  /// Whether the blobs have been read or written by this process. Only then may a save rely on them.
  bool are_blobs_sound_ = false;
};

}  // namespace tally::runtime
