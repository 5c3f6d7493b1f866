// Taking, loading, reading and uploading a canister's snapshots.
#include <algorithm>
#include <bit>

#include "runtime/management/code.hpp"
#include "runtime/management/replies.hpp"
#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime::management {
namespace {

using candid::Value;
using Snapshots = std::vector<std::shared_ptr<CanisterSnapshot>>;

constexpr std::string_view kWork = "Canister snapshotting";
constexpr std::array kHookStatuses{"condition_not_satisfied", "ready", "executed"};
/// A snapshot's id is its number in this many bytes, and then its canister's id.
constexpr std::size_t kNumberBytes = 8;

Snapshots::iterator find_snapshot(Canister& canister, ByteView id) {
  const auto found =
      std::ranges::find_if(canister.snapshots, [&](const auto& each) { return std::ranges::equal(each->id, id); });
  if (found != canister.snapshots.end()) return found;
  refuse(ErrorCode::canister_snapshot_not_found, "Could not find the snapshot ID {:.80} for canister {}.", to_hex(id),
         canister.id.text());
}

Snapshots::iterator named_snapshot(ManagementCall& call) {
  return find_snapshot(call.canister(), call.argument()["snapshot_id"].blob());
}

/// The canister that a snapshot is loaded from: another one of the subnet, if the caller controls that too.
Canister& owner_of(ManagementCall& call, Canister& target, ByteView id) {
  if (id.size() <= kNumberBytes || id.size() > kNumberBytes + Principal::kMaxBytes) return target;
  Canister* owner = call.subnet().find(Principal::from_bytes(id.subspan(kNumberBytes)));
  if (owner == nullptr || &owner->host_subnet != &target.host_subnet) return target;
  if (owner->is_controller(call.caller())) return *owner;
  refuse(ErrorCode::canister_rejected_message,
         "Only a controller of the canister that snapshot {} belongs to can load it on canister {}. Sender: {}.",
         to_hex(id), target.id.text(), call.caller().text());
}

/// Pays for a new snapshot, gives it its id, and puts it in the place of the one that the call replaces.
const CanisterSnapshot& keep(ManagementCall& call, Canister& canister, CanisterSnapshot snapshot) {
  const std::optional<Argument> replace = call.argument().optional("replace_snapshot");
  const auto replaced = replace ? find_snapshot(canister, replace->blob()) : canister.snapshots.end();
  if (!replace && canister.snapshots.size() == limits::kSnapshots) {
    refuse(ErrorCode::canister_rejected_message, "Canister {} has reached the maximum number of snapshots allowed: {}.",
           canister.id.text(), limits::kSnapshots);
  }
  const u64 bytes = snapshot.bytes();
  const u64 freed = replace ? (*replaced)->bytes() : 0;
  call.pay_for_work(canister, abi::work::kSnapshot + bytes, bytes - std::min(bytes, freed), kWork);

  // A canister id begins with its number in the same form.
  const Principal number = canister_id(canister.snapshots_made);
  ++canister.snapshots_made;
  snapshot.id.assign(number.bytes().begin(), number.bytes().begin() + kNumberBytes);
  snapshot.id.insert(snapshot.id.end(), canister.id.bytes().begin(), canister.id.bytes().end());
  snapshot.taken_at = call.subnet().time();
  snapshot.version = canister.version;
  auto kept = std::make_shared<CanisterSnapshot>(std::move(snapshot));
  if (replace) canister.snapshots.erase(replaced);
  return *canister.snapshots.emplace_back(std::move(kept));
}

Value summary(const CanisterSnapshot& snapshot) {
  return Value::record({{"id", Value::blob(snapshot.id)},
                        {"taken_at_timestamp", Value::nat64(snapshot.taken_at)},
                        {"total_size", Value::nat64(snapshot.bytes())}});
}

Value global_value(const CanisterSnapshot::Global& global) {
  const u64 bits = global.value.low;
  switch (global.type) {
    case vm::ValType::i32: return Value::variant("i32", Value::int32(static_cast<i32>(bits)));
    case vm::ValType::i64: return Value::variant("i64", Value::int64(static_cast<i64>(bits)));
    case vm::ValType::f32: return Value::variant("f32", Value::float32(std::bit_cast<float>(static_cast<u32>(bits))));
    case vm::ValType::f64: return Value::variant("f64", Value::float64(std::bit_cast<double>(bits)));
    default: return Value::variant("v128", Value::nat(Cycles{global.value.high} << 64 | bits));
  }
}

CanisterSnapshot::Global read_global(const Argument& global) {
  if (global.is("i32")) return {vm::ValType::i32, {static_cast<u32>(global["i32"].int64())}};
  if (global.is("i64")) return {vm::ValType::i64, {static_cast<u64>(global["i64"].int64())}};
  if (global.is("f32")) return {vm::ValType::f32, {std::bit_cast<u32>(static_cast<float>(global["f32"].real()))}};
  if (global.is("f64")) return {vm::ValType::f64, {std::bit_cast<u64>(global["f64"].real())}};
  const Cycles bits = global["v128"].nat128();
  return {vm::ValType::v128, {static_cast<u64>(bits), static_cast<u64>(bits >> 64)}};
}

LowMemoryHook read_hook_status(const Argument& status) {
  const auto* name = std::ranges::find_if(kHookStatuses, [&](const char* each) { return status.is(each); });
  if (name == kHookStatuses.end()) status.fail("there is no such status");
  return static_cast<LowMemoryHook>(name - kHookStatuses.begin());
}

void expect_valid(bool holds, std::string_view fault) {
  if (!holds) refuse(ErrorCode::invalid_management_payload, "Snapshot Metadata contains invalid data: {}", fault);
}

/// One of the three parts of a snapshot that are read and written in slices.
struct Slice {
  enum class Part : u8 { module, heap, stable };

  explicit Slice(const Argument& kind)
      : part(kind.is("wasm_module")   ? Part::module
             : kind.is("wasm_memory") ? Part::heap
                                      : Part::stable),
        range(kind[std::array{"wasm_module", "wasm_memory", "stable_memory"}.at(static_cast<u8>(part))]),
        offset(range["offset"].nat64()) {}

  void expect_within(const CanisterSnapshot& snapshot, u64 size) const {
    const u64 whole = std::array<u64, 3>{snapshot.module().size(), snapshot.heap.size(), snapshot.stable.size()}.at(
        static_cast<u8>(part));
    if (size <= whole && offset <= whole - size) return;
    refuse(ErrorCode::invalid_management_payload,
           "Invalid subslice into wasm module / main memory / stable memory: offset: {}, size: {}", offset, size);
  }

  Part part;
  Argument range;
  u64 offset;
};

std::unique_ptr<ExecutionState> instantiate(const Canister& canister, const CanisterSnapshot& snapshot,
                                            std::shared_ptr<const Program> program) try {
  std::unique_ptr<ExecutionState> state = snapshot.instantiate(std::move(program));
  const std::optional<LowMemoryHook>& hook = snapshot.low_memory_hook;
  if (snapshot.is_uploaded() && hook &&
      (*hook != LowMemoryHook::condition_not_satisfied) != canister.is_low_on_memory(*state)) {
    throw Error(
        fmt::format("Hook status ({}) of uploaded snapshot is inconsistent with the canister's state (hook condition "
                    "satisfied: {}).",
                    kHookStatuses.at(static_cast<u8>(*hook)), canister.is_low_on_memory(*state)));
  }
  return state;
} catch (const vm::UnreadablePage&) {
  throw;
} catch (const Error& error) {
  throw Refusal{{ErrorCode::invalid_management_payload, error.what()}};
}

}  // namespace

Outcome take_canister_snapshot(ManagementCall& call) {
  Canister& canister = call.canister();
  const Author author = call.author();
  const bool uninstalls = call.argument().is_set("uninstall_code");
  if (!canister.execution_state)
    refuse(ErrorCode::canister_rejected_message, "Failed to create snapshot for empty canister {}", canister.id.text());
  // Its module has no code, and what it remembers is in neither memory.
  if (canister.is_built_in)
    refuse(ErrorCode::canister_rejected_message, "Canister {} is built into tally, and has no snapshots",
           canister.id.text());
  CanisterSnapshot snapshot{.certified_data = canister.certified_data,
                            .chunks = canister.chunks,
                            .timer = canister.timer,
                            .low_memory_hook = canister.low_memory_hook};
  snapshot.copy_from(*canister.execution_state);
  Payload reply = typed_reply("snapshot", summary(keep(call, canister, std::move(snapshot))));
  if (uninstalls) uninstall(call.subnet(), canister, author);
  return reply;
}

Outcome load_canister_snapshot(ManagementCall& call) {
  Canister& canister = call.canister();
  const Author author = call.author();
  const ByteView id = call.argument()["snapshot_id"].blob();
  Canister& owner = owner_of(call, canister, id);
  const CanisterSnapshot& snapshot = **find_snapshot(owner, id);

  InstallationBill bill(canister, call.caller(), abi::kPrepaidForUpdate);
  const std::shared_ptr<const Program> program = snapshot.is_uploaded()
                                                     ? compile(call, bill, snapshot.module())
                                                     : with_profiling(snapshot.program, call.driver().options().code);
  bill.add_compilation(call.driver(), *program);
  bill.add(abi::work::kSnapshot + snapshot.bytes());
  std::unique_ptr<ExecutionState> state = instantiate(canister, snapshot, program);
  bill.check_growth(footprint(canister).usage, *state);

  canister.set_execution_state(std::move(state));
  canister.certified_data = snapshot.certified_data;
  canister.chunks = snapshot.chunks;
  // A snapshot that was taken leaves these two as they are.
  if (snapshot.is_uploaded()) {
    canister.timer = snapshot.timer.value_or(canister.timer);
    canister.low_memory_hook = snapshot.low_memory_hook.value_or(canister.low_memory_hook);
  }
  call.changed(canister);
  call.subnet().record_change(
      canister, author,
      Change::LoadSnapshot{snapshot.id, snapshot.version, snapshot.taken_at, snapshot.is_uploaded(),
                           &owner != &canister ? std::optional(owner.id) : std::nullopt});
  return empty_reply();
}

Outcome list_canister_snapshots(ManagementCall& call) {
  return typed_reply("vec snapshot",
                     vec_of(call.canister().snapshots, [](const auto& each) { return summary(*each); }));
}

Outcome delete_canister_snapshot(ManagementCall& call) {
  call.canister().snapshots.erase(named_snapshot(call));
  return empty_reply();
}

Outcome read_canister_snapshot_metadata(ManagementCall& call) {
  const CanisterSnapshot& snapshot = **named_snapshot(call);
  const auto timer_value = [](u64 time) {
    return time != 0 ? Value::variant("active", Value::nat64(time)) : Value::variant("inactive");
  };
  const auto hook_value = [](LowMemoryHook hook) { return Value::variant(kHookStatuses.at(static_cast<u8>(hook))); };
  return typed_reply(
      "snapshot_metadata",
      Value::record(
          {{"source", snapshot_source(snapshot.is_uploaded())},
           {"taken_at_timestamp", Value::nat64(snapshot.taken_at)},
           {"canister_version", Value::nat64(snapshot.version)},
           {"wasm_module_size", Value::nat64(snapshot.module().size())},
           {"wasm_memory_size", Value::nat64(snapshot.heap.size())},
           {"stable_memory_size", Value::nat64(snapshot.stable.size())},
           {"globals", vec_of(snapshot.globals, global_value)},
           {"wasm_chunk_store", vec_of(snapshot.chunks, [](const auto& entry) { return chunk_value(entry.first); })},
           {"certified_data", Value::blob(snapshot.certified_data)},
           {"global_timer", opt_of(snapshot.timer, timer_value)},
           {"on_low_wasm_memory_hook_status", opt_of(snapshot.low_memory_hook, hook_value)}}));
}

Outcome read_canister_snapshot_data(ManagementCall& call) {
  const CanisterSnapshot& snapshot = **named_snapshot(call);
  const Argument kind = call.argument()["kind"];
  const auto reply = [](ByteView chunk) {
    return typed_reply("snapshot_data", Value::record({{"chunk", Value::blob(chunk)}}));
  };
  if (kind.is("wasm_chunk")) {
    call.pay_for_work(call.canister(), abi::work::kSnapshotRead + limits::kChunkBytes, 0, kWork);
    return reply(find_chunk(snapshot.chunks, kind["wasm_chunk"]["hash"].blob()));
  }
  const Slice slice(kind);
  const u64 size = slice.range["size"].nat64();
  if (size > limits::kSnapshotSliceBytes)
    refuse(ErrorCode::invalid_management_payload, "Requested slice too large: {} > {}", size,
           limits::kSnapshotSliceBytes);
  call.pay_for_work(call.canister(), abi::work::kSnapshotRead + size, 0, kWork);
  slice.expect_within(snapshot, size);
  if (slice.part == Slice::Part::module) return reply(snapshot.module().subspan(slice.offset, size));
  Bytes chunk(size);
  const vm::PageMap& memory = slice.part == Slice::Part::heap ? snapshot.heap : snapshot.stable;
  memory.read(slice.offset, chunk);
  return reply(chunk);
}

Outcome upload_canister_snapshot_metadata(ManagementCall& call) {
  Canister& canister = call.canister();
  const Argument given = call.argument();
  const u64 module_bytes = given["wasm_module_size"].nat64();
  const u64 heap_bytes = given["wasm_memory_size"].nat64();
  const u64 stable_bytes = given["stable_memory_size"].nat64();
  CanisterSnapshot snapshot{.certified_data = given["certified_data"].bytes()};
  for (const Argument& global : given["globals"].items()) snapshot.globals.push_back(read_global(global));
  if (const auto timer = given.optional("global_timer"))
    snapshot.timer = timer->is("inactive") ? 0 : (*timer)["active"].nat64();
  if (const auto status = given.optional("on_low_wasm_memory_hook_status"))
    snapshot.low_memory_hook = read_hook_status(*status);

  expect_valid(module_bytes != 0, "WasmModuleEmpty");
  expect_valid(module_bytes <= vm::limits::kModuleBytes, "WasmModuleTooLarge");
  expect_valid(heap_bytes % vm::kPageBytes == 0, "WasmMemoryNotPageAligned");
  expect_valid(heap_bytes <= (canister.is_wasm64() ? vm::limits::kMemoryBytes64 : vm::limits::kMemoryBytes32),
               "WasmMemoryTooLarge");
  expect_valid(stable_bytes % vm::kPageBytes == 0, "StableMemoryNotPageAligned");
  expect_valid(stable_bytes <= abi::limits::kStableBytes, "StableMemoryTooLarge");
  expect_valid(snapshot.globals.size() <= abi::limits::kGlobals, "ExportedGlobalsTooLarge");
  expect_valid(snapshot.certified_data.size() <= abi::limits::kCertifiedDataBytes, "CertifiedDataTooLarge");
  snapshot.uploaded_module.resize(module_bytes);
  snapshot.heap.resize(heap_bytes);
  snapshot.stable.resize(stable_bytes);
  return typed_reply("uploaded",
                     Value::record({{"snapshot_id", Value::blob(keep(call, canister, std::move(snapshot)).id)}}));
}

Outcome upload_canister_snapshot_data(ManagementCall& call) {
  std::shared_ptr<CanisterSnapshot>& place = *named_snapshot(call);
  const Argument kind = call.argument()["kind"];
  const ByteView chunk = call.argument()["chunk"].blob();
  if (!place->is_uploaded())
    refuse(ErrorCode::canister_snapshot_immutable,
           "Only canister snapshots created by metadata upload can be mutated.");
  if (place.use_count() > 1) place = std::make_shared<CanisterSnapshot>(*place);
  CanisterSnapshot& snapshot = *place;
  if (kind.is("wasm_chunk")) {
    const Hash hash = pay_for_chunk(call, call.canister(), snapshot.chunks, chunk);
    snapshot.chunks.emplace(hash, std::make_shared<const Bytes>(chunk.begin(), chunk.end()));
    return empty_reply();
  }
  const Slice slice(kind);
  call.pay_for_work(call.canister(), chunk.size(), 0, kWork);
  slice.expect_within(snapshot, chunk.size());
  if (chunk.empty()) return empty_reply();
  switch (slice.part) {
    case Slice::Part::module: std::ranges::copy(chunk, &snapshot.uploaded_module[slice.offset]); break;
    case Slice::Part::heap: snapshot.heap.write(slice.offset, chunk); break;
    case Slice::Part::stable: snapshot.stable.write(slice.offset, chunk); break;
  }
  return empty_reply();
}

}  // namespace tally::runtime::management
