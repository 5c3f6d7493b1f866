#include "runtime/storage/storage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "runtime/storage/archive.hpp"

namespace tally::runtime {
namespace {

constexpr const char* kHead = "head";
constexpr const char* kNewHead = "head.new";
constexpr std::string_view kDataPrefix = "data-";
/// Room for a million canisters. A larger file of that name is somebody else's.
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

std::optional<Head> Storage::read_head() const try {
  const std::optional<File> file = folder_->open(kHead, O_RDONLY);
  if (!file) return std::nullopt;
  const struct stat status = file->status();
  Bytes bytes(S_ISREG(status.st_mode) && static_cast<u64>(status.st_size) <= kLargestHead ? status.st_size : 0);
  const std::optional<u32> version = file->read(0, bytes) ? version_of_head(bytes) : std::nullopt;
  if (!version) {
    throw Error(fmt::format("{} is not a state folder of tally's, or is damaged: its file '{}' is of another kind",
                            path_.string(), kHead));
  }
  if (*version > kFormatVersion) {
    throw Error(
        fmt::format("the state folder {} has format version {}, and this tally reads up to {}: use a newer tally",
                    path_.string(), *version, kFormatVersion));
  }
  return decode_head(bytes);
} catch (const BadEncoding& fault) {
  throw Error(fmt::format("{} is damaged: {}", (path_ / kHead).string(), fault.what()));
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

void Storage::open_state() {
  // A writer may replace the data file between a reader's two steps. The head then names a later one.
  for (u64 missing = 0;;) {
    std::optional<Head> head = read_head();
    if (!head) return expect_no_other_files();
    if (head->generation == 0) return;
    const std::string name = data_name(head->generation);
    if (head->generation == missing)
      throw Error(fmt::format("the state folder {} is damaged: its file '{}' is missing", path_.string(), name));
    if (std::optional<File> file = folder_->open(name, is_writer_ ? O_RDWR : O_RDONLY)) {
      data_ = std::make_shared<DataFile>(std::move(*file));
      data_->expect_bytes(head->data_bytes);
      contents_.head = std::move(*head);
      return;
    }
    missing = head->generation;
  }
}

const Head& Storage::head() const {
  if (!has_state()) throw Error(fmt::format("there is no state in {}", path_.string()));
  return contents_.head;
}

Bytes Storage::read_blob(const Hash& hash) const {
  const auto found = head().blobs.find(hash);
  if (found == head().blobs.end()) data_->fail("a record is missing");
  return data_->read_blob(found->second);
}

SubnetOptions Storage::options() const try {
  return options_from_record(read_blob(head().options), head().format);
} catch (const BadEncoding& fault) {
  data_->fail(fault.what());
}

u64 Storage::verify() const {
  const Head& saved = head();
  return data_->verify(saved);
}

Checkpoint Storage::load(const CodeOptions& code) try {
  const CodeOptions saved = options().code;
  if (saved.costs != code.costs) {
    throw Error(fmt::format("the state in {} is counted by the cost model {}, and cannot go on under {}",
                            path_.string(), name_of(saved.costs), name_of(code.costs)));
  }
  if (head().page_bytes() <= kPageBytesCheckedAtOnce) data_->verify_pages(head());
  // The next save relies on every blob being sound, and nothing else here reads the notes.
  static_cast<void>(notes());

  Records records{head().format, read_blob(head().common), {}};
  for (const Head::Canister& canister : head().canisters) {
    records.canisters.push_back({read_blob(canister.record), {}});
    for (const Head::Memory& memory : canister.memories)
      records.canisters.back().memories.push_back(data_->memory(memory));
  }
  Checkpoint checkpoint = from_records(
      records, [this](const Hash& hash) { return read_blob(hash); }, code);
  are_blobs_sound_ = true;
  return checkpoint;
} catch (const BadEncoding& fault) {
  data_->fail(fault.what());
}

/// A save normally adds to the data file. It writes a new file if the old one cannot be relied on, and tries to once
/// most of the old one is unused.
void Storage::save(const Checkpoint& checkpoint, const SubnetOptions& options, std::string_view notes) {
  if (!is_writer_) throw Error(fmt::format("the state folder {} is open for reading only", path_.string()));
  if (data_) data_->expect_no_damage();
  const Saved saved{checkpoint, options, notes};
  remove_other_data_files();
  // A file with a second link may belong to a copy of the folder too.
  if (!are_blobs_sound_ || data_->file().status().st_nlink != 1) return write_new_data_file(saved);
  if (is_mostly_unused()) {
    // The last save could not write the file anew. If the reason was damage, it is time to say so.
    if (try_new_data_file(saved)) return;
    data_->expect_no_damage();
    return add_to_data_file(saved);
  }
  add_to_data_file(saved);
  if (is_mostly_unused()) try_new_data_file(saved);
}

bool Storage::is_mostly_unused() const {
  return head().data_bytes > 2 * (head().page_bytes() + head().blob_bytes()) + kSpareBytes;
}

/// Gives false for a failure, which is no error: the disk may have room for an addition, and none for a second copy.
bool Storage::try_new_data_file(const Saved& saved) try {
  write_new_data_file(saved);
  return true;
} catch (const std::exception&) {
  return false;
}

void Storage::add_to_data_file(const Saved& saved) {
  const File& file = data_->file();
  const u64 old_bytes = head().data_bytes;
  if (static_cast<u64>(file.status().st_size) > old_bytes) file.truncate(old_bytes);
  Contents after;
  try {
    after = append(*data_, contents_, saved.checkpoint, saved.options, saved.notes);
    if (encode(after.head) == encode(head())) return;
    file.sync();
    replace_head(after.head);
  } catch (...) {
    file.truncate(old_bytes);
    throw;
  }
  contents_ = std::move(after);
  finish_save();
}

void Storage::write_new_data_file(const Saved& saved) {
  Contents after;
  after.head.generation = contents_.head.generation + 1;
  const std::string name = data_name(after.head.generation);
  std::shared_ptr<DataFile> data;
  try {
    // A data file without a head would look like damage.
    if (!has_state()) {
      replace_head({});
      folder_->sync();
    }
    data = std::make_shared<DataFile>(folder_->create(name));
    after = append(*data, after, saved.checkpoint, saved.options, saved.notes);
    data->file().sync();
    folder_->sync();
    replace_head(after.head);
  } catch (...) {
    folder_->remove(name);
    if (!has_state()) folder_->remove(kHead);
    throw;
  }
  data_ = std::move(data);
  contents_ = std::move(after);
  are_blobs_sound_ = true;
  finish_save();
}

void Storage::replace_head(const Head& head) const try {
  const File file = folder_->create(kNewHead);
  file.write(0, encode(head));
  file.sync();
  folder_->rename(kNewHead, kHead);
} catch (...) {
  folder_->remove(kNewHead);
  throw;
}

/// Removes the data files of earlier generations, and of killed saves, once the disk is known to have the head.
void Storage::remove_other_data_files() const {
  for (const std::string& name : folder_->names()) {
    if (!is_data_name(name) || name == data_name(contents_.head.generation)) continue;
    folder_->sync();
    folder_->remove(name);
  }
}

void Storage::finish_save() const noexcept try {
  folder_->sync();
  remove_other_data_files();
} catch (const std::exception&) {
  // The save has happened, and the next one tidies up.
  return;
}

}  // namespace tally::runtime
