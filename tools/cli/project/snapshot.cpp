#include "tools/cli/project/snapshot.hpp"

#include <fmt/core.h>

#include "tally/text.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/support/snapshot_transfer.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;
using candid::Value;
using support::ManagedCanister;
using support::SnapshotFolder;
using support::SnapshotMetadata;

/// More than it costs to upload a byte and to hold it twice for the freezing threshold, on the dearest subnet.
constexpr Cycles kCyclesPerByte = 20'000;
constexpr std::uint64_t kDefaultMemoryLimit = std::uint64_t{3} << 30;
constexpr std::uint64_t kLargestWasm32Heap = std::uint64_t{4} << 30;

std::optional<Principal> canister_id_in(const std::string& name) try {
  constexpr std::size_t kCanisterIdBytes = 10;
  const Principal id = Principal::from_text(name);
  return id.bytes().size() == kCanisterIdBytes ? std::optional(id) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

/// A snapshot holds no settings, and its heap may have grown under a higher limit than the default.
void lift_default_memory_limit(const ManagedCanister& managed) {
  const Value status = managed.call("canister_status");
  if (status.field("settings").field("wasm_memory_limit").as_nat128() != kDefaultMemoryLimit) return;
  managed.call("update_settings", {{"settings", Value::record({{"wasm_memory_limit", Value::some(Value::nat(0))}})}});
}

/// An upload may be as large as the heap of the module that the canister has now, so that must be a wasm64 one.
void allow_wasm64_heap(Subnet& subnet, const Principal& canister) {
  const Module placeholder("(module (memory i64 0))", subnet.options().code);
  const Response response = subnet.install(canister, placeholder, {.mode = InstallMode::reinstall});
  if (response.reject) throw Error(response.reject->message);
}

void upload_and_load(const ManagedCanister& managed, const SnapshotFolder& folder, const SnapshotMetadata& metadata) {
  const Bytes snapshot = managed.create_snapshot(metadata);
  managed.fill_snapshot(snapshot, folder, SnapshotFolder::Zeros::skipped);
  try {
    managed.call_about(snapshot, "load_canister_snapshot");
  } catch (const support::Rejected&) {
    managed.call_about(snapshot, "delete_canister_snapshot");
    throw;
  }
  managed.call_about(snapshot, "delete_canister_snapshot");
}

/// A replica saves its instruction counter as one more i64 after the module's globals. It leaves that out of the
/// metadata, but a snapshot that has it is sound all the same.
bool may_end_with_counter(const SnapshotMetadata& metadata, const support::Rejected& rejected) {
  return std::string_view(rejected.what()).find("exported globals") != std::string_view::npos &&
         !metadata.globals.empty() && metadata.globals.back().find("i64") != nullptr;
}

/// Does what a user would do on a network: as a controller, it uploads the snapshot through the management canister,
/// loads it and deletes it. The subnet thus checks the snapshot as a replica would.
void replace_state(Subnet& subnet, const Principal& canister, const Module& module, const SnapshotFolder& folder) {
  SnapshotMetadata metadata = folder.metadata();
  // The low-memory hook's status depends on settings that the snapshot lacks, and a load is rejected if the
  // canister's settings do not explain it.
  metadata.low_memory_hook = Value::none();
  // The round comes first, so that the canister pays no rent on the snapshot's memory for the time before it was taken.
  if (metadata.taken_at > subnet.time()) subnet.advance(metadata.taken_at - subnet.time());
  subnet.add_cycles(canister, kCyclesPerByte * (Cycles{metadata.heap_bytes} + metadata.stable_bytes));

  const std::vector<Principal> controllers = subnet.find_canister(canister).value_or(CanisterInfo{}).controllers;
  if (controllers.empty()) throw Error("the canister has no controller");
  const auto call = [&](const std::string& method, Bytes arg) {
    return subnet.update({Principal::management(), method, std::move(arg), controllers.front()});
  };
  const ManagedCanister managed(call, canister);
  lift_default_memory_limit(managed);
  if (module.info().wasm64 && metadata.heap_bytes > kLargestWasm32Heap) allow_wasm64_heap(subnet, canister);
  try {
    upload_and_load(managed, folder, metadata);
  } catch (const support::Rejected& rejected) {
    if (!may_end_with_counter(metadata, rejected)) throw;
    metadata.globals.pop_back();
    upload_and_load(managed, folder, metadata);
  }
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

void load_snapshot(Subnet& subnet, const Principal& canister, const Module& module, const fs::path& folder) {
  const SnapshotFolder files(folder);
  const Snapshot before = subnet.snapshot();
  try {
    replace_state(subnet, canister, module, files);
  } catch (const support::Rejected& rejected) {
    subnet.restore(before);
    throw Error(fmt::format("the snapshot that {} describes cannot be loaded: {}", (folder / "metadata.json").string(),
                            rejected.what()));
  } catch (...) {
    subnet.restore(before);
    throw;
  }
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
