#include "tools/cli/project/snapshot.hpp"

#include <fmt/core.h>

#include "runtime/snapshots/snapshot_folder.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/project/files.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;
using candid::Value;
using runtime::SnapshotFolder;
using runtime::SnapshotMetadata;

std::optional<Principal> canister_id_in(const std::string& name) try {
  constexpr std::size_t kCanisterIdBytes = 10;
  const Principal id = Principal::from_text(name);
  return id.bytes().size() == kCanisterIdBytes ? std::optional(id) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::uint64_t timer_of(const SnapshotMetadata& metadata) {
  const Value* timer = metadata.timer.as_opt();
  const Value* due = timer != nullptr ? timer->find("active") : nullptr;
  return due != nullptr ? due->as_nat64() : 0;
}

}  // namespace

std::optional<Located> locate_snapshot(const fs::path& path) {
  if (!SnapshotFolder::is_at(path)) return std::nullopt;
  const fs::path whole = (fs::absolute(path) / "").lexically_normal().parent_path();
  Located place{SnapshotFolder(path).module_file(), whole.filename()};
  place.snapshot = path;
  place.id = canister_id_in(place.name);
  if (const std::string beside = whole.string() + ".did"; is_file(beside)) place.candid_path = beside;
  return place;
}

void refuse_init_argument_if_snapshot(const Located& place) {
  if (place.snapshot.empty()) return;
  throw Error(
      fmt::format("{} is a snapshot, so canister_init does not run and takes no argument", place.snapshot.string()));
}

void check_snapshot_mode(const Subnet& subnet, const Principal& canister, InstallMode mode) {
  if (mode == InstallMode::upgrade)
    throw Error(
        "an upgrade takes a module, such as the snapshot's wasm_module.bin; 'reinstall' loads the snapshot itself");
  if (mode == InstallMode::install && subnet.find_canister(canister).value_or(CanisterInfo{}).module)
    throw Error("the canister has a module; 'reinstall' loads a snapshot in its place");
}

std::string snapshot_text(const fs::path& folder) {
  const SnapshotMetadata metadata = SnapshotFolder(folder).metadata();
  return fmt::format(
      "\nsnapshot\n  taken at {}\n  {} bytes of heap, {} of stable memory and {} of certified data\n"
      "  globals: {}; chunks: {}; timer: {}\n",
      utc_text(metadata.taken_at), with_separators(metadata.heap_bytes), with_separators(metadata.stable_bytes),
      metadata.certified_data.size(), metadata.globals.size(), metadata.chunk_hashes.size(),
      timer_of(metadata) != 0 ? utc_text(timer_of(metadata)) : "not set");
}

json::Value snapshot_json(const fs::path& folder) {
  const SnapshotMetadata metadata = SnapshotFolder(folder).metadata();
  return {{"taken_at", metadata.taken_at},
          {"heap_bytes", metadata.heap_bytes},
          {"stable_bytes", metadata.stable_bytes},
          {"certified_data_hex", to_hex(metadata.certified_data)},
          {"globals", metadata.globals.size()},
          {"chunks", metadata.chunk_hashes.size()},
          {"timer", timer_of(metadata)}};
}

}  // namespace tally::cli
