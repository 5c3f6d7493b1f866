#include "runtime/snapshots/snapshot_transfer.hpp"

#include <fmt/core.h>

#include "tally/management.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {

using candid::Field;
using candid::Value;

Value ManagedCanister::call(const std::string& method, std::vector<Field> fields) const {
  const candid::Signature signature = management_interface().method(method).value();
  fields.push_back({"canister_id", Value::principal(canister_)});
  candid::Values arguments;
  arguments.push_back(Value::record(std::move(fields)));
  const Response response = call_(method, candid::encode(arguments, signature.arguments));
  if (response.reject) throw Rejected(response.reject->message);
  candid::Values reply = candid::decode(response.reply, signature.results);
  return reply.empty() ? Value() : std::move(reply.front());
}

Value ManagedCanister::call_about(ByteView snapshot, const std::string& method, std::vector<Field> fields) const {
  fields.push_back({"snapshot_id", Value::blob(snapshot)});
  return call(method, std::move(fields));
}

Bytes ManagedCanister::create_snapshot(const SnapshotMetadata& metadata, const std::optional<Bytes>& replaced) const {
  const Value reply = call("upload_canister_snapshot_metadata",
                           {{"replace_snapshot", replaced ? Value::some(Value::blob(*replaced)) : Value::none()},
                            {"wasm_module_size", Value::nat64(metadata.module_bytes)},
                            {"wasm_memory_size", Value::nat64(metadata.heap_bytes)},
                            {"stable_memory_size", Value::nat64(metadata.stable_bytes)},
                            {"globals", Value::vec(metadata.globals)},
                            {"certified_data", Value::blob(metadata.certified_data)},
                            {"global_timer", metadata.timer},
                            {"on_low_wasm_memory_hook_status", metadata.low_memory_hook}});
  const ByteView id = reply.field("snapshot_id").as_blob();
  return {id.begin(), id.end()};
}

void ManagedCanister::fill_snapshot(ByteView snapshot, const SnapshotFolder& folder,
                                    SnapshotFolder::Zeros zeros) const {
  folder.read(zeros, [&](const Value& kind, ByteView data) {
    // A list in braces would copy the data once more.
    std::vector<Field> fields{{"kind", kind}};
    fields.push_back({"chunk", Value::blob(data)});
    call_about(snapshot, "upload_canister_snapshot_data", std::move(fields));
  });
}

void download_snapshot(const ManagementCall& call, const Principal& canister, ByteView snapshot,
                       const std::filesystem::path& folder) {
  check_free_for_snapshot(folder);
  const ManagedCanister managed(call, canister);
  write_snapshot_folder(
      folder, managed.call_about(snapshot, "read_canister_snapshot_metadata"), [&](const Value& kind) {
        return managed.call_about(snapshot, "read_canister_snapshot_data", {{"kind", kind}}).field("chunk");
      });
}

Bytes upload_snapshot(const ManagementCall& call, const Principal& canister, std::optional<Bytes> replaced,
                      const std::filesystem::path& folder) {
  const SnapshotFolder files(folder);
  const ManagedCanister managed(call, canister);
  Bytes snapshot;
  try {
    snapshot = managed.create_snapshot(files.metadata());
  } catch (const Rejected&) {
    if (!replaced) throw;
    snapshot = managed.create_snapshot(files.metadata(), replaced);
    replaced.reset();
  }
  try {
    if (replaced == snapshot) throw Error("The snapshot to replace does not exist");
    // Zeros too, so that as many rounds run and as many cycles are paid as on PocketIC.
    managed.fill_snapshot(snapshot, files, SnapshotFolder::Zeros::included);
    if (replaced) managed.call_about(*replaced, "delete_canister_snapshot");
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    try {
      managed.call_about(snapshot, "delete_canister_snapshot");
    } catch (const Rejected& second) {
      throw Error(
          fmt::format("{}\nThe unfinished snapshot {} remains: {}", error.what(), to_hex(snapshot), second.what()));
    }
    throw;
  }
  return snapshot;
}

}  // namespace tally::runtime
