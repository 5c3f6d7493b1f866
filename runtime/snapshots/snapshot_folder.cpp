#include "runtime/snapshots/snapshot_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cassert>
#include <cstring>
#include <ostream>

#include "runtime/crypto/hashes.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

namespace fs = std::filesystem;
using candid::Value;

/// The most that one call may read.
constexpr std::uint64_t kPieceBytes = 2'000'000;
constexpr std::uint64_t kPageBytes = 1 << 16;
constexpr std::uint64_t kChunkBytes = 1 << 20;
constexpr std::uint64_t kMetadataBytes = 1 << 20;
constexpr const char* kMetadataFile = "metadata.json";
constexpr const char* kChunkFolder = "wasm_chunk_store";
/// icp gives each file its full size at once, so only this file tells that a download has not ended.
constexpr const char* kProgressFile = ".download_progress.json";
constexpr const char* kHowToResume = "; if the download was cut short, repeat it with --resume";

/// One of the three files that move in pieces.
struct Part {
  /// Its case in the management canister's `kind`, and the stem of its file and of its size in the metadata.
  const char* name;
  const char* in_errors;
  std::uint64_t SnapshotMetadata::*size;
  bool has_file_if_empty;

  [[nodiscard]] fs::path file(const fs::path& folder) const { return folder / fmt::format("{}.bin", name); }
};

constexpr Part kModule{"wasm_module", "WASM module file", &SnapshotMetadata::module_bytes, true};
constexpr std::array<Part, 3> kParts{{kModule,
                                      {"wasm_memory", "WASM memory file", &SnapshotMetadata::heap_bytes, true},
                                      {"stable_memory", "stable memory file", &SnapshotMetadata::stable_bytes, false}}};

fs::path chunk_file(const fs::path& folder, ByteView hash) { return folder / kChunkFolder / (to_hex(hash) + ".bin"); }

/// Makes folders and files, and removes them again unless it is told to keep them.
class NewFiles {
 public:
  NewFiles() = default;
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles() {
    std::error_code ignored;
    // The latest goes first, so that each folder is empty by its turn.
    for (auto path = made_.rbegin(); path != made_.rend(); ++path) fs::remove(*path, ignored);
  }

  void make_folder(const fs::path& folder) {
    fs::path partial;
    for (const fs::path& name : folder) {
      partial /= name;
      std::error_code error;
      if (fs::create_directory(partial, error)) made_.push_back(partial);
      if (error) {
        throw BadSnapshotFolder(
            fmt::format("Could not create snapshot directory: {}: {}", partial.string(), error.message()));
      }
    }
  }
  void write(const fs::path& file, const std::function<void(std::ostream&)>& contents) {
    write_file(file, contents);
    made_.push_back(file);
  }
  void keep() { made_.clear(); }

 private:
  std::vector<fs::path> made_;
};

/// The system would cut a path short at a zero byte, and so name another folder.
void check_path(const fs::path& folder) {
  if (folder.empty() || folder.native().find('\0') != std::string::npos)
    throw BadSnapshotFolder("The snapshot directory's path is empty or has a zero byte");
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

[[noreturn]] void cannot(const char* verb, const char* what, const fs::path& file, std::string_view cause) {
  throw Error(fmt::format("Could not {} {}: {}: {}", verb, what, file.string(), cause));
}

/// A link could lead out of the folder, and a pipe could block for ever.
std::uint64_t size_of_plain_file(const fs::path& file, const char* verb, const char* what) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(file, error);
  if (error == std::errc::no_such_file_or_directory) cannot(verb, what, file, error.message() + kHowToResume);
  if (error) cannot(verb, what, file, error.message());
  if (!fs::is_regular_file(status)) cannot(verb, what, file, "it is a link, or no plain file");
  const std::uint64_t size = fs::file_size(file, error);
  if (error) cannot(verb, what, file, error.message());
  return size;
}

std::string read_small_file(const fs::path& file, std::uint64_t most_bytes, const char* what) {
  size_of_plain_file(file, "read", what);
  try {
    return read_file(file, most_bytes);
  } catch (const Error& error) {
    throw Error(fmt::format("Could not read {}: {}", what, error.what()));
  }
}

void check_size(const Part& part, const fs::path& file, std::uint64_t size) {
  if (size == 0 && !is_present(file)) return;
  const std::uint64_t found = size_of_plain_file(file, "open", part.in_errors);
  if (found == size) return;
  cannot(
      "read", part.in_errors, file,
      fmt::format("it has {} bytes, and {} says {}{}", found, kMetadataFile, size, found < size ? kHowToResume : ""));
}

/// A part's file, open for reading.
class PartFile {
 public:
  PartFile(const Part& part, const fs::path& folder)
      : part_(part), path_(part.file(folder)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW)) {
    if (descriptor_ < 0) cannot("open", part.in_errors, path_, std::strerror(errno));
  }
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile() { close(descriptor_); }

  /// Where a sparse file next has data, from `offset` on. Empty if only a hole follows.
  [[nodiscard]] std::optional<std::uint64_t> next_data(std::uint64_t offset) const {
    const off_t found = lseek(descriptor_, static_cast<off_t>(offset), SEEK_DATA);
    if (found >= 0) return found;
    return errno == ENXIO ? std::nullopt : std::optional(offset);
  }

  void read(std::uint64_t offset, std::span<std::uint8_t> out) const {
    for (std::size_t done = 0; done < out.size();) {
      const ssize_t count = pread(descriptor_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) cannot("read", part_.in_errors, path_, count == 0 ? "it ends early" : std::strerror(errno));
      done += count;
    }
  }

 private:
  const Part& part_;
  fs::path path_;
  int descriptor_;
};

bool is_all_zeros(ByteView bytes) {
  assert(bytes.size() <= kPageBytes);
  static const Bytes zeros(kPageBytes);
  return std::memcmp(bytes.data(), zeros.data(), bytes.size()) == 0;
}

/// Calls `visit(offset, bytes)` for each run of pages that hold something other than zeros.
template <typename Visit>
void for_each_used_run(ByteView piece, Visit visit) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < piece.size(); at += kPageBytes) {
    const ByteView page = piece.subspan(at, std::min<std::size_t>(kPageBytes, piece.size() - at));
    if (!is_all_zeros(page)) continue;
    if (at > start) visit(start, piece.subspan(start, at - start));
    start = at + page.size();
  }
  if (start < piece.size()) visit(start, piece.subspan(start));
}

/// Sends the file in pieces. To skip zeros, it jumps over the holes of a sparse file, and leaves out the empty pages of
/// what it does read.
void read_part(const Part& part, const fs::path& folder, std::uint64_t size, SnapshotFolder::Zeros zeros,
               const SnapshotFolder::Sink& sink) {
  if (size == 0) return;
  const PartFile file(part, folder);
  const bool skips_zeros = zeros == SnapshotFolder::Zeros::skipped;
  Bytes buffer(std::min(size, skips_zeros ? kPieceBytes / kPageBytes * kPageBytes : kPieceBytes));
  for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
    if (skips_zeros) {
      const std::optional<std::uint64_t> data = file.next_data(offset);
      if (!data || *data >= size) return;
      offset = *data / kPageBytes * kPageBytes;
    }
    const std::span piece(buffer.data(), std::min<std::uint64_t>(buffer.size(), size - offset));
    file.read(offset, piece);
    const auto send = [&](std::size_t within, ByteView data) {
      sink(Value::variant(part.name, Value::record({{"offset", Value::nat64(offset + within)}})), data);
    };
    if (skips_zeros) {
      for_each_used_run(piece, send);
    } else {
      send(0, piece);
    }
  }
}

}  // namespace

bool SnapshotFolder::is_at(const fs::path& path) {
  if (is_present(kModule.file(path))) return true;
  // A download begins with the metadata, but other folders have a file of that name too.
  try {
    return read_small_file(path / kMetadataFile, kMetadataBytes, "").find("wasm_module_size") != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

SnapshotFolder::SnapshotFolder(fs::path path) : path_(std::move(path)) {
  check_path(path_);
  if (is_present(path_ / kProgressFile)) {
    throw Error(fmt::format("{}: icp has not finished this download; repeat it with --resume",
                            (path_ / kProgressFile).string()));
  }
  const std::string text = read_small_file(path_ / kMetadataFile, kMetadataBytes, "metadata file");
  try {
    metadata_ = metadata_from_json(text);
  } catch (const Error& error) {
    cannot("parse", "metadata file", path_ / kMetadataFile, error.what());
  }
  for (const Part& part : kParts) check_size(part, part.file(path_), metadata_.*part.size);
  for (const Bytes& hash : metadata_.chunk_hashes) {
    if (!std::ranges::equal(sha256(bytes_of(read_chunk(hash))), hash))
      cannot("read", "WASM chunk", chunk_file(path_, hash), "its contents do not have the hash in its name");
  }
}

fs::path SnapshotFolder::module_file() const { return kModule.file(path_); }

void SnapshotFolder::read(Zeros zeros, const Sink& sink) const {
  for (const Part& part : kParts) read_part(part, path_, metadata_.*part.size, zeros, sink);
  for (const Bytes& hash : metadata_.chunk_hashes) sink(Value::variant("wasm_chunk"), bytes_of(read_chunk(hash)));
}

std::string SnapshotFolder::read_chunk(ByteView hash) const {
  std::error_code ignored;
  if (fs::is_symlink(path_ / kChunkFolder, ignored)) cannot("read", "WASM chunk", path_ / kChunkFolder, "it is a link");
  return read_small_file(chunk_file(path_, hash), kChunkBytes, "WASM chunk");
}

void check_free_for_snapshot(const fs::path& folder) {
  check_path(folder);
  std::error_code error;
  if (!fs::is_directory(folder, error)) return;
  const bool is_empty = fs::is_empty(folder, error);
  if (error) throw BadSnapshotFolder(fmt::format("Could not read snapshot directory: {}", error.message()));
  if (!is_empty) throw BadSnapshotFolder("Snapshot directory is not empty");
}

void write_snapshot_folder(const fs::path& folder, const Value& metadata, const SnapshotSource& source) {
  const auto copy = [&](const char* kind, std::vector<candid::Field> place, std::ostream& out) {
    out << text_of(source(Value::variant(kind, Value::record(std::move(place)))).as_blob());
  };

  check_path(folder);
  NewFiles files;
  files.make_folder(folder);
  // A path such as "new/../old" leads to a folder only now.
  check_free_for_snapshot(folder);
  for (const Part& part : kParts) {
    const std::uint64_t size = metadata.field(fmt::format("{}_size", part.name)).as_nat64();
    if (size == 0 && !part.has_file_if_empty) continue;
    files.write(part.file(folder), [&](std::ostream& out) {
      for (std::uint64_t offset = 0; offset < size && out; offset += kPieceBytes)
        copy(part.name,
             {{"offset", Value::nat64(offset)}, {"size", Value::nat64(std::min(kPieceBytes, size - offset))}}, out);
    });
  }
  for (const Value& chunk : metadata.field("wasm_chunk_store").items()) {
    const Value& hash = chunk.field("hash");
    files.make_folder(folder / kChunkFolder);
    files.write(chunk_file(folder, hash.as_blob()), [&](std::ostream& out) {
      copy("wasm_chunk", {{"hash", hash}}, out);
    });
  }
  // Last, so that what a killed process leaves cannot pass for a whole snapshot.
  files.write(folder / kMetadataFile, [&](std::ostream& out) { out << metadata_to_json(metadata); });
  files.keep();
}

}  // namespace tally::runtime
