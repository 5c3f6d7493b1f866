#include <fmt/core.h>

#include "runtime/code/program.hpp"
#include "runtime/snapshots/snapshot_transfer.hpp"
#include "tally/canister_snapshot.hpp"

namespace tally {
namespace runtime {
namespace {

using candid::Value;

/// More than it costs to upload a byte and to hold it twice for the freezing threshold, on the dearest subnet.
constexpr Cycles kCyclesPerByte = 20'000;
constexpr std::uint64_t kDefaultMemoryLimit = std::uint64_t{3} << 30;
constexpr std::uint64_t kLargestWasm32Heap = std::uint64_t{4} << 30;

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
  managed.call_about(snapshot, "load_canister_snapshot");
  managed.call_about(snapshot, "delete_canister_snapshot");
}

/// A replica saves its instruction counter as one more i64 after the module's globals. It leaves that out of the
/// metadata, but a snapshot that has it is sound all the same.
bool ends_with_counter(const SnapshotMetadata& metadata, const Module& module) {
  return metadata.globals.size() == Program::of(module)->saved_globals.size() + 1 &&
         metadata.globals.back().find("i64") != nullptr;
}

/// Does what a user would do on a network: as a controller, it uploads the snapshot through the management canister,
/// loads it and deletes it. The subnet thus checks the snapshot as a replica would.
void replace_state(Subnet& subnet, const Principal& canister, const SnapshotFolder& folder) {
  const Module module = Module::from_file(folder.module_file(), subnet.options().code);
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
  if (ends_with_counter(metadata, module)) metadata.globals.pop_back();
  upload_and_load(managed, folder, metadata);
}

}  // namespace
}  // namespace runtime

void load_canister_snapshot(Subnet& subnet, const Principal& canister, const std::filesystem::path& folder) {
  const runtime::SnapshotFolder files(folder);
  const Snapshot before = subnet.snapshot();
  try {
    runtime::replace_state(subnet, canister, files);
  } catch (const runtime::Rejected& rejected) {
    subnet.restore(before);
    throw Error(fmt::format("the snapshot that {} describes cannot be loaded: {}", (folder / "metadata.json").string(),
                            rejected.what()));
  } catch (...) {
    subnet.restore(before);
    throw;
  }
}

}  // namespace tally
