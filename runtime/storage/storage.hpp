// A state folder: opening it, and replacing its state all at once. tally::StateFolder is its public face.
#pragma once

#include "runtime/storage/appender.hpp"

namespace tally::runtime {

/// A save adds to the data file, waits for the disk, and then overwrites the head. Until then the old head names only
/// bytes that have not been touched, so a process may die at any point. Such a save opens no file.
class Storage {
 public:
  Storage(std::filesystem::path path, bool is_writer);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool has_state() const { return data_ != nullptr; }
  [[nodiscard]] SubnetOptions options() const;
  [[nodiscard]] Bytes notes() const;
  [[nodiscard]] u64 verify() const;

  [[nodiscard]] std::shared_ptr<const Checkpoint> load(const CodeOptions& code);
  void save(const Saved& saved);

 private:
  void lock();
  void open_state();
  /// Empty if there is no head.
  [[nodiscard]] std::optional<Bytes> read_head();
  void expect_no_other_files() const;
  void read_commits();

  /// Throws Error if there is no state.
  [[nodiscard]] const Index& index() const;
  [[nodiscard]] Bytes read(const RecordKey& key) const;

  [[nodiscard]] bool can_add() const;
  /// Gives false, and adds nothing, if the file should rather be written anew.
  bool add_to_data_file(const Saved& saved, bool may_decline);
  [[nodiscard]] u64 count_bytes_in_use(const Commit& commit) const;
  void overwrite_head(const Head& head);
  void write_new_data_file(const Saved& saved);
  [[nodiscard]] File replace_head(const Head& head) const;
  void remove_other_data_files() const noexcept;

  std::filesystem::path path_;
  bool is_writer_;
  bool has_made_folder_ = false;
  bool has_tidied_ = false;
  std::optional<File> folder_;
  std::optional<File> head_file_;
  u32 format_ = kFormatVersion;
  /// Null if there is no state.
  std::shared_ptr<DataFile> data_;
  Contents contents_;
  /// After a failure to write the data file anew, that is not tried again until the file has this size.
  u64 retry_at_bytes_ = 0;
};

}  // namespace tally::runtime
