#include "tools/support/snapshot_folder.hpp"

#include <fmt/core.h>

#include <fstream>

#include "tally/file.hpp"
#include "tally/text.hpp"
#include "tools/support/snapshot_metadata.hpp"

namespace tally::support {
namespace {

namespace fs = std::filesystem;
using candid::Field;
using candid::Value;

/// The most that one call may read.
constexpr std::uint64_t kPieceBytes = 2'000'000;
constexpr std::uint64_t kChunkBytes = 1 << 20;
constexpr std::uint64_t kMetadataBytes = 1 << 20;
constexpr const char* kMetadataFile = "metadata.json";
constexpr const char* kChunkFolder = "wasm_chunk_store";

constexpr std::string_view kInterface = R"(
  type Global = variant { i32 : int32; i64 : int64; f32 : float32; f64 : float64; v128 : nat };
  type Timer = variant { inactive; active : nat64 };
  type Hook = variant { condition_not_satisfied; ready; executed };
  type Snapshot = record { canister_id : principal; snapshot_id : blob };
  type Slice = record { offset : nat64; size : nat64 };
  type Place = record { offset : nat64 };
  service : {
    read_canister_snapshot_metadata : (Snapshot) -> (record {
      source : opt variant { taken_from_canister : reserved; metadata_upload : reserved };
      taken_at_timestamp : nat64; canister_version : nat64; globals : vec opt Global; certified_data : blob;
      wasm_module_size : nat64; wasm_memory_size : nat64; stable_memory_size : nat64;
      wasm_chunk_store : vec record { hash : blob }; global_timer : opt Timer; on_low_wasm_memory_hook_status : opt Hook;
    });
    read_canister_snapshot_data : (record {
      canister_id : principal; snapshot_id : blob;
      kind : variant { wasm_module : Slice; wasm_memory : Slice; stable_memory : Slice; wasm_chunk : record { hash : blob } };
    }) -> (record { chunk : blob });
    upload_canister_snapshot_metadata : (record {
      canister_id : principal; replace_snapshot : opt blob; globals : vec Global; certified_data : blob;
      wasm_module_size : nat64; wasm_memory_size : nat64; stable_memory_size : nat64;
      global_timer : opt Timer; on_low_wasm_memory_hook_status : opt Hook;
    }) -> (record { snapshot_id : blob });
    upload_canister_snapshot_data : (record {
      canister_id : principal; snapshot_id : blob; chunk : blob;
      kind : variant { wasm_module : Place; wasm_memory : Place; stable_memory : Place; wasm_chunk };
    }) -> ();
    delete_canister_snapshot : (Snapshot) -> ();
  })";

/// One of the three files that move in pieces.
struct Part {
  /// Its case in the management canister's `kind`, and the stem of its file and of its size in the metadata.
  const char* name;
  const char* in_errors;
  bool has_file_if_empty;

  [[nodiscard]] fs::path file(const fs::path& folder) const { return folder / fmt::format("{}.bin", name); }
  [[nodiscard]] std::uint64_t size(const Value& metadata) const {
    return metadata.field(fmt::format("{}_size", name)).as_nat64();
  }
};

constexpr std::array<Part, 3> kParts{{{"wasm_module", "WASM module file", true},
                                      {"wasm_memory", "WASM memory file", true},
                                      {"stable_memory", "stable memory file", false}}};

fs::path chunk_file(const fs::path& folder, ByteView hash) { return folder / kChunkFolder / (to_hex(hash) + ".bin"); }

class Rejected : public Error {
 public:
  using Error::Error;
};

/// The management canister's methods for the snapshots of one canister.
class Snapshots {
 public:
  Snapshots(const ManagementCall& call, const Principal& canister) : call_(call), canister_(canister) {}

  /// Gives the reply, or null if the method has none. Throws Rejected.
  Value call(const std::string& method, std::vector<Field> fields) const {
    static const candid::Interface interface = candid::Interface::parse(kInterface);
    const candid::Signature signature = interface.method(method).value();
    fields.push_back({"canister_id", Value::principal(canister_)});
    const Response response = call_(method, candid::encode({Value::record(std::move(fields))}, signature.arguments));
    if (response.reject) throw Rejected(response.reject->message);
    candid::Values reply = candid::decode(response.reply, signature.results);
    return reply.empty() ? Value() : std::move(reply.front());
  }
  Value call(const std::string& method, ByteView snapshot, std::vector<Field> fields = {}) const {
    fields.push_back({"snapshot_id", Value::blob(snapshot)});
    return call(method, std::move(fields));
  }

 private:
  const ManagementCall& call_;
  Principal canister_;
};

/// Makes folders and files, and removes them again unless it is told to keep them.
class NewFiles {
 public:
  NewFiles() = default;
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles() {
    std::error_code ignored;
    for (; !made_.empty(); made_.pop_back()) fs::remove(made_.back(), ignored);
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

void check_new_or_empty(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) return;
  const bool is_empty = fs::is_empty(folder, error);
  if (error) throw BadSnapshotFolder(fmt::format("Could not read snapshot directory: {}", error.message()));
  if (!is_empty) throw BadSnapshotFolder("Snapshot directory is not empty");
}

[[noreturn]] void cannot(const char* verb, const char* what, const fs::path& file, std::string_view cause) {
  throw Error(fmt::format("Could not {} {}: {}: {}", verb, what, file.string(), cause));
}

/// A link could lead out of the folder, and a pipe could block for ever.
std::uint64_t size_of_plain_file(const fs::path& file, const char* verb, const char* what) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(file, error);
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

/// A snapshot's folder, open and checked against its metadata.
class Upload {
 public:
  explicit Upload(const fs::path& folder) : folder_(folder) {
    const std::string text = read_small_file(folder / kMetadataFile, kMetadataBytes, "metadata file");
    try {
      metadata_ = metadata_from_json(text);
    } catch (const Error& error) {
      cannot("parse", "metadata file", folder / kMetadataFile, error.what());
    }
    const Value record = Value::record(metadata_.fields);
    for (const Part& part : kParts) open(part, part.size(record));
    for (const Bytes& hash : metadata_.chunk_hashes) read_chunk(hash);
  }

  /// Makes the snapshot, full of zeros, and gives its id.
  [[nodiscard]] Bytes create(const Snapshots& snapshots, const std::optional<Bytes>& replaced) const {
    std::vector<Field> fields = metadata_.fields;
    if (replaced) fields.push_back({"replace_snapshot", Value::some(Value::blob(*replaced))});
    const Value reply = snapshots.call("upload_canister_snapshot_metadata", std::move(fields));
    const ByteView id = reply.field("snapshot_id").as_blob();
    return {id.begin(), id.end()};
  }

  void fill(const Snapshots& snapshots, ByteView snapshot) {
    const auto send = [&](const Value& kind, const std::string& data) {
      snapshots.call("upload_canister_snapshot_data", snapshot,
                     {{"kind", kind}, {"chunk", Value::blob(bytes_of(data))}});
    };
    for (OpenPart& open : parts_) {
      for (std::uint64_t offset = 0; offset < open.size; offset += kPieceBytes) {
        std::string piece(std::min(kPieceBytes, open.size - offset), '\0');
        if (!open.stream.read(piece.data(), static_cast<std::streamsize>(piece.size())))
          cannot("read", open.part.in_errors, open.part.file(folder_), "it ends early");
        send(Value::variant(open.part.name, Value::record({{"offset", Value::nat64(offset)}})), piece);
      }
    }
    for (const Bytes& hash : metadata_.chunk_hashes) send(Value::variant("wasm_chunk"), read_chunk(hash));
  }

 private:
  struct OpenPart {
    Part part;
    std::uint64_t size;
    std::ifstream stream;
  };

  void open(const Part& part, std::uint64_t size) {
    const fs::path file = part.file(folder_);
    std::error_code ignored;
    if (size == 0 && !fs::exists(file, ignored)) return;
    const std::uint64_t found = size_of_plain_file(file, "open", part.in_errors);
    if (found != size)
      cannot("read", part.in_errors, file, fmt::format("it has {} bytes, and {} says {}", found, kMetadataFile, size));
    parts_.push_back({part, size, std::ifstream(file, std::ios::binary)});
    if (!parts_.back().stream) cannot("open", part.in_errors, file, std::strerror(errno));
  }

  std::string read_chunk(ByteView hash) const {
    std::error_code ignored;
    if (fs::is_symlink(folder_ / kChunkFolder, ignored))
      cannot("read", "WASM chunk", folder_ / kChunkFolder, "it is a link");
    return read_small_file(chunk_file(folder_, hash), kChunkBytes, "WASM chunk");
  }

  fs::path folder_;
  SnapshotMetadata metadata_;
  std::vector<OpenPart> parts_;
};

}  // namespace

void download_snapshot(const ManagementCall& call, const Principal& canister, ByteView snapshot,
                       const fs::path& folder) {
  check_path(folder);
  check_new_or_empty(folder);
  const Snapshots snapshots(call, canister);
  const Value metadata = snapshots.call("read_canister_snapshot_metadata", snapshot);
  const auto copy = [&](const char* kind, std::vector<Field> place, std::ostream& out) {
    const Value reply = snapshots.call("read_canister_snapshot_data", snapshot,
                                       {{"kind", Value::variant(kind, Value::record(std::move(place)))}});
    out << text_of(reply.field("chunk").as_blob());
  };

  NewFiles files;
  files.make_folder(folder);
  // A path such as "new/../old" leads to a folder only now.
  check_new_or_empty(folder);
  for (const Part& part : kParts) {
    const std::uint64_t size = part.size(metadata);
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

Bytes upload_snapshot(const ManagementCall& call, const Principal& canister, std::optional<Bytes> replaced,
                      const fs::path& folder) {
  check_path(folder);
  Upload upload(folder);
  const Snapshots snapshots(call, canister);
  Bytes snapshot;
  try {
    snapshot = upload.create(snapshots, std::nullopt);
  } catch (const Rejected&) {
    if (!replaced) throw;
    snapshot = upload.create(snapshots, replaced);
    replaced.reset();
  }
  try {
    if (replaced == snapshot) throw Error("The snapshot to replace does not exist");
    upload.fill(snapshots, snapshot);
    if (replaced) snapshots.call("delete_canister_snapshot", *replaced);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    try {
      snapshots.call("delete_canister_snapshot", snapshot);
    } catch (const Rejected& second) {
      throw Error(
          fmt::format("{}\nThe unfinished snapshot {} remains: {}", error.what(), to_hex(snapshot), second.what()));
    }
    throw;
  }
  return snapshot;
}

}  // namespace tally::support
