#include "runtime/storage/storage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "runtime/storage/format_1.hpp"

namespace tally::runtime {
namespace {

constexpr const char* kHead = "head";
constexpr const char* kNewHead = "head.new";
constexpr std::string_view kDataPrefix = "data-";
/// In format 1, this is room for a million canisters. A larger file of that name is somebody else's.
constexpr u64 kLargestHead = 256 << 20;
/// Checking this much takes well under a millisecond, so loading does not leave it for later.
constexpr u64 kPageBytesCheckedAtOnce = 1 << 20;
/// The data file is written anew once it is this much larger than twice what the state uses.
constexpr u64 kSpareBytes = 256 << 10;

std::string data_name(u64 generation) { return fmt::format("{}{}", kDataPrefix, generation); }

bool is_data_name(std::string_view name) {
  return name.starts_with(kDataPrefix) && name.size() > kDataPrefix.size() &&
         name.find_first_not_of("0123456789", kDataPrefix.size()) == std::string_view::npos;
}

}  // namespace

Storage::Storage(std::filesystem::path path, bool is_writer) : path_(std::move(path)), is_writer_(is_writer) {
  if (path_.empty()) throw Error("the path of the state folder is empty");
  folder_ = File::open_folder(path_);
  if (is_writer) lock();
  if (folder_) open_state();
}

Storage::~Storage() {
  // It fails, as it should, if anything has been saved.
  if (has_made_folder_) rmdir(path_.c_str());
}

void Storage::lock() {
  if (!folder_) {
    std::error_code error;
    has_made_folder_ = std::filesystem::create_directories(path_, error);
    if (error) throw Error(fmt::format("cannot make the state folder {}: {}", path_.string(), error.message()));
    folder_ = File::open_folder(path_);
  }
  // A writer that made the folder and saved nothing may have removed it meanwhile.
  if (!folder_ || !folder_->try_lock() || folder_->status().st_nlink == 0)
    throw Error(fmt::format("the state folder {} is in use by another writer", path_.string()));
}

std::optional<Bytes> Storage::read_head() {
  head_file_ = folder_->open(kHead, is_writer_ ? O_RDWR : O_RDONLY);
  if (!head_file_) return std::nullopt;
  const struct stat status = head_file_->status();
  Bytes bytes(S_ISREG(status.st_mode) && static_cast<u64>(status.st_size) <= kLargestHead ? status.st_size : 0);
  bool is_whole = false;
  // A reading that overlaps a writer's may get some of both heads, so it takes two that agree.
  for (Bytes earlier; !is_whole || bytes != earlier;) {
    earlier = bytes;
    is_whole = head_file_->read(0, bytes);
    if (!is_whole) break;
  }
  const std::optional<u32> version = is_whole ? version_of_head(bytes) : std::nullopt;
  if (!version) {
    throw Error(fmt::format("{} is not a state folder of tally's, or is damaged: its file '{}' is of another kind",
                            path_.string(), kHead));
  }
  if (*version > kFormatVersion) {
    throw Error(
        fmt::format("the state folder {} has format version {}, and this tally reads up to {}: use a newer tally",
                    path_.string(), *version, kFormatVersion));
  }
  format_ = *version;
  return bytes;
}

void Storage::expect_no_other_files() const {
  const std::vector<std::string> names = folder_->names();
  // A reader may see the first save begin.
  if (std::ranges::count(names, kHead) != 0) return;
  if (std::ranges::any_of(names, is_data_name))
    throw Error(fmt::format("the state folder {} is damaged: its file '{}' is missing", path_.string(), kHead));
  for (const std::string& name : names) {
    if (name == kNewHead || name == "lost+found") continue;
    throw Error(
        fmt::format("{} is not a state folder of tally's: it holds '{}', and no state. Name a new or empty folder",
                    path_.string(), name));
  }
}

void Storage::open_state() try {
  // A writer may replace the data file between a reader's two steps. The head then names a later one.
  for (u64 missing = 0;;) {
    const std::optional<Bytes> bytes = read_head();
    if (!bytes) return expect_no_other_files();
    Head head = format_ == 1 ? Head() : decode_head(*bytes);
    const Commit whole = format_ == 1 ? format_1::decode_head(*bytes, head) : Commit();
    if (head.generation == 0) return;
    const std::string name = data_name(head.generation);
    if (head.generation == missing)
      throw Error(fmt::format("the state folder {} is damaged: its file '{}' is missing", path_.string(), name));
    if (std::optional<File> file = folder_->open(name, is_writer_ ? O_RDWR : O_RDONLY)) {
      data_ = std::make_shared<DataFile>(std::move(*file));
      data_->expect_bytes(head.data_bytes);
      contents_.head = head;
      return format_ == 1 ? contents_.apply(whole) : read_commits();
    }
    missing = head.generation;
  }
} catch (const BadEncoding& fault) {
  throw Error(fmt::format("{} is damaged: {}", (path_ / kHead).string(), fault.what()));
}

void Storage::read_commits() try {
  std::vector<Commit> newest_first;
  for (std::optional<Place> place = contents_.head.last_commit; place; place = newest_first.back().previous) {
    const Commit& commit = newest_first.emplace_back(decode_commit(data_->read_blob(*place)));
    expect_encoded(!commit.previous || commit.previous->offset < place->offset, "the commits are out of order");
  }
  std::for_each(newest_first.rbegin(), newest_first.rend(), [this](const Commit& commit) { contents_.apply(commit); });
} catch (const BadEncoding& fault) {
  data_->fail(fault.what());
}

const Index& Storage::index() const {
  if (!has_state()) throw Error(fmt::format("there is no state in {}", path_.string()));
  return contents_.index();
}

Bytes Storage::read(const RecordKey& key) const {
  const auto found = index().find(key);
  if (found == index().end()) data_->fail("a record is missing");
  return data_->read_blob(found->second.place);
}

SubnetOptions Storage::options() const try {
  return format_ == 1 ? format_1::options_from_record(read(kOptionsKey)) : options_from_record(read(kOptionsKey));
} catch (const BadEncoding& fault) {
  data_->fail(fault.what());
}

Bytes Storage::notes() const {
  return format_ == 1 ? format_1::without_what_has_moved(read(kNotesKey)) : read(kNotesKey);
}

u64 Storage::verify() const {
  u64 bytes = 0;
  for (const auto& [key, entry] : index()) bytes += data_->read_blob(entry.place).size() + data_->verify_pages(entry);
  return bytes;
}

std::shared_ptr<const Checkpoint> Storage::load(const CodeOptions& code) try {
  const CodeOptions saved = options().code;
  if (saved.costs != code.costs) {
    throw Error(fmt::format("the state in {} is counted by the cost model {}, and cannot go on under {}",
                            path_.string(), name_of(saved.costs), name_of(code.costs)));
  }
  Records records;
  u64 page_bytes = 0;
  for (const auto& [key, entry] : index()) {
    if (!is_of_checkpoint(key)) continue;
    Record& record = records.emplace_hint(records.end(), key, Record{data_->read_blob(entry.place)})->second;
    for (const IndexEntry::Memory& memory : entry.memories) record.memories.push_back(data_->memory(memory));
    page_bytes += entry.page_bytes();
  }
  if (page_bytes <= kPageBytesCheckedAtOnce) {
    for (const auto& [key, entry] : index()) data_->verify_pages(entry);
  }

  const BlobReader read_blob = [this](const Hash& hash) { return read(key_of_blob(hash)); };
  if (format_ == 1)
    return std::make_shared<const Checkpoint>(format_1::from_records(records, read_blob, code, read(kNotesKey)));
  contents_.saved = {std::make_shared<const Checkpoint>(from_records(records, read_blob, code)), read(kOptionsKey),
                     notes()};
  return contents_.saved.checkpoint;
} catch (const BadEncoding& fault) {
  data_->fail(fault.what());
}

/// A save normally adds to the data file. It writes a new file if the old one cannot be relied on, or once most of that
/// is unused.
void Storage::save(const Saved& saved) {
  if (!is_writer_) throw Error(fmt::format("the state folder {} is open for reading only", path_.string()));
  if (data_) data_->expect_no_damage();
  if (!can_add()) return write_new_data_file(saved);
  if (!std::exchange(has_tidied_, true)) remove_other_data_files();
  if (add_to_data_file(saved, true)) return;
  try {
    write_new_data_file(saved);
  } catch (const Error&) {
    // The disk may have room for an addition, and none for a second copy.
    data_->expect_no_damage();
    retry_at_bytes_ = contents_.head.data_bytes + contents_.head.data_bytes / 4;
    add_to_data_file(saved, false);
  }
}

/// A file with a second link may belong to a copy of the folder too, and one with none has been deleted.
bool Storage::can_add() const {
  return contents_.saved.checkpoint && data_->file().status().st_nlink == 1 && head_file_->status().st_nlink == 1;
}

bool Storage::add_to_data_file(const Saved& saved, bool may_decline) {
  const File& file = data_->file();
  const Head old = contents_.head;
  if (static_cast<u64>(file.status().st_size) > old.data_bytes) file.truncate(old.data_bytes);

  std::optional<Addition> added;
  Head head = old;
  try {
    added = append(*data_, contents_, saved);
    if (!added) return true;
    head = {old.generation, added->data_bytes, old.counted_bytes, added->commit_place};
    const u64 in_use = std::min(contents_.most_bytes_in_use_after(added->commit), old.counted_bytes);
    if (may_decline && head.data_bytes > std::max(2 * in_use + kSpareBytes, retry_at_bytes_)) {
      // If the file stays, it must grow by a third before the next count.
      head.counted_bytes = count_bytes_in_use(added->commit);
      if (head.data_bytes > head.counted_bytes + head.counted_bytes / 2 + kSpareBytes) {
        file.truncate(old.data_bytes);
        return false;
      }
    }
    file.sync();
    overwrite_head(head);
  } catch (...) {
    if (contents_.saved.checkpoint) file.truncate(old.data_bytes);
    throw;
  }

  // If the memory runs out below, the next save must not rely on the index.
  contents_.saved = {};
  contents_.head = head;
  contents_.apply(added->commit);
  contents_.saved = saved;
  return true;
}

u64 Storage::count_bytes_in_use(const Commit& commit) const {
  constexpr std::size_t kMemoriesWithoutSnapshots = 2;
  u64 bytes = contents_.most_bytes_in_use_after(commit);
  const auto count_once = [&](const IndexEntry& entry) {
    if (entry.memories.size() > kMemoriesWithoutSnapshots)
      bytes -= entry.page_bytes() - data_->distinct_page_bytes(entry);
  };
  for (const auto& [key, entry] : index()) {
    if (!commit.changes.contains(key)) count_once(entry);
  }
  for (const auto& [key, entry] : commit.changes) {
    if (entry) count_once(*entry);
  }
  return bytes;
}

void Storage::overwrite_head(const Head& head) try {
  head_file_->write(0, encode(head));
  head_file_->sync();
} catch (const Error&) {
  // If the old head cannot be put back, either may be on the disk. The data file must then be left as it is.
  Saved saved = std::exchange(contents_.saved, {});
  head_file_->write(0, encode(contents_.head));
  contents_.saved = std::move(saved);
  throw;
}

void Storage::write_new_data_file(const Saved& saved) {
  remove_other_data_files();
  Contents after;
  const u64 generation = contents_.head.generation + 1;
  const std::string name = data_name(generation);
  std::shared_ptr<DataFile> data;
  try {
    // A data file without a head would look like damage.
    if (!has_state()) {
      static_cast<void>(replace_head({}));
      folder_->sync();
    }
    data = std::make_shared<DataFile>(folder_->create(name));
    const Addition added = append(*data, after, saved).value();
    after.apply(added.commit);
    after.saved = saved;
    after.head = {generation, added.data_bytes, added.data_bytes, added.commit_place};
    data->file().sync();
    folder_->sync();
    head_file_ = replace_head(after.head);
  } catch (...) {
    folder_->remove(name);
    if (!has_state()) folder_->remove(kHead);
    throw;
  }
  data_ = std::move(data);
  contents_ = std::move(after);
  format_ = kFormatVersion;
  retry_at_bytes_ = 0;
  remove_other_data_files();
}

File Storage::replace_head(const Head& head) const try {
  File file = folder_->create(kNewHead);
  file.write(0, encode(head));
  file.sync();
  folder_->rename(kNewHead, kHead);
  return file;
} catch (...) {
  folder_->remove(kNewHead);
  throw;
}

/// Removes the data files of earlier generations, and what killed saves have left, once the disk has the head.
void Storage::remove_other_data_files() const noexcept try {
  folder_->sync();
  for (const std::string& name : folder_->names()) {
    if (name == kNewHead || (is_data_name(name) && name != data_name(contents_.head.generation))) folder_->remove(name);
  }
} catch (const std::exception&) {
  // They do no harm, and a later save tries again.
  return;
}

}  // namespace tally::runtime
