// The management canister, aaaaa-aa.
#include <fmt/core.h>

#include <algorithm>

#include "abi/prices.hpp"
#include "runtime/execution/installation.hpp"
#include "runtime/limits.hpp"
#include "runtime/management/management.hpp"
#include "runtime/management/replies.hpp"
#include "runtime/management/settings.hpp"
#include "vm/module/source.hpp"

namespace tally::runtime {
namespace {

using candid::Value;
using Outcome = std::optional<Payload>;

template <typename... Args>
[[noreturn]] void refuse(ErrorCode error, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{{error, fmt::format(format, std::forward<Args>(args)...)}};
}

Value chunk_value(const Hash& hash) { return Value::record({{"hash", Value::blob(hash)}}); }

Value snapshot_value(const std::shared_ptr<const CanisterSnapshot>& snapshot) {
  return Value::record({{"id", Value::blob(snapshot->id)},
                        {"taken_at_timestamp", Value::nat64(snapshot->taken_at)},
                        {"total_size", Value::nat64(size_of(*snapshot))}});
}

bool is_set(const Value& record, std::string_view flag) {
  const Value* value = record.optional_field(flag);
  return value != nullptr && value->as_bool();
}

/// One call. A method throws Refusal, or Error for an argument of the wrong shape.
class Management {
 public:
  Management(Driver& driver, Message& request)
      : driver_(driver), subnet_(driver.subnet()), request_(request), caller_(request.origin.caller) {}

  Outcome create_canister() {
    if (request_.cycles.amount() < abi::prices::kCreateCanister) {
      refuse(ErrorCode::insufficient_cycles_for_create_canister,
             "Creating a canister requires a fee of {} that is deducted from the canister's initial balance but only "
             "{} cycles were received with the create_canister request.",
             abi::prices::kCreateCanister, request_.cycles.amount());
    }
    Canister& canister = create(std::nullopt);
    canister.account.charge(request_.cycles, abi::prices::kCreateCanister, CyclesCause::creation);
    canister.account.deposit(request_.cycles);
    return created(canister);
  }
  Outcome provisional_create_canister_with_cycles() {
    const Value* amount = arg().optional_field("amount");
    const Value* id = arg().optional_field("specified_id");
    const Cycles cycles = amount != nullptr ? amount->as_nat128() : CanisterOptions{}.cycles;
    Canister& canister = create(id != nullptr ? std::optional(id->as_principal()) : std::nullopt);
    canister.account.mint(cycles);
    return created(canister);
  }
  Outcome provisional_top_up_canister() {
    named().account.mint(arg().field("amount").as_nat128());
    return empty_reply();
  }
  Outcome deposit_cycles() {
    Canister& canister = named();
    canister.account.deposit(request_.cycles);
    return empty_reply();
  }
  Outcome update_settings() {
    Canister& canister = controlled();
    canister.settings = changed_settings(canister.settings, &arg().field("settings"));
    return changed(canister);
  }
  Outcome canister_status() {
    const Canister& canister = named();
    if (caller_ != canister.id) expect_allowed(canister, canister.settings.status_visibility);
    return typed_reply("status", status_of(canister));
  }
  Outcome canister_metadata() {
    const Canister& canister = named();
    const std::string& name = arg().field("name").as_text();
    const Metadata* section =
        canister.execution_state ? Module(canister.execution_state->program).find_metadata(name) : nullptr;
    if (section == nullptr || (!section->is_public && !canister.is_controller(caller_))) {
      refuse(ErrorCode::canister_rejected_message, "The canister {} has no metadata section with the name {}.",
             canister.id.text(), name);
    }
    return typed_reply("metadata", Value::record({{"value", Value::blob(section->content)}}));
  }
  Outcome fetch_canister_logs() {
    const Canister& canister = named();
    expect_allowed(canister, canister.settings.log_visibility);
    return typed_reply("logs",
                       Value::record({{"canister_log_records", vec_of(canister.logs, [](const LogRecord& record) {
                                         return Value::record({{"idx", Value::nat64(record.index)},
                                                               {"timestamp_nanos", Value::nat64(record.time)},
                                                               {"content", Value::blob(bytes_of(record.content))}});
                                       })}}));
  }

  Outcome start_canister() {
    Canister& canister = controlled();
    canister.status = CanisterStatus::running;
    for (Message& stop : std::exchange(canister.stop_requests, {})) {
      subnet_.post(stop.respond(
          Payload::rejected(ErrorCode::canister_stopping_cancelled,
                            fmt::format("Canister {}'s stop request was cancelled.", canister.id.text()))));
    }
    return changed(canister);
  }
  Outcome stop_canister() {
    Canister& canister = controlled();
    if (canister.status == CanisterStatus::stopped) return changed(canister);
    canister.status = CanisterStatus::stopping;
    canister.stop_requests.push_back(std::move(request_));
    ++canister.version;
    subnet_.react(canister, canister.stop_requests.back().lineage.root);
    return std::nullopt;
  }
  Outcome delete_canister() {
    Canister& canister = controlled();
    if (canister.status != CanisterStatus::stopped)
      refuse(ErrorCode::canister_not_stopped, "Canister {} must be stopped before it is deleted.", canister.id.text());
    subnet_.remove(canister);
    return empty_reply();
  }

  Outcome install_code() { return install(controlled(), arg().field("wasm_module").as_blob()); }
  Outcome install_chunked_code() {
    Canister& target = controlled("target_canister");
    const Value* other = arg().optional_field("store_canister");
    const Canister& store = other != nullptr ? find(other->as_principal()) : target;
    if (caller_ != store.id) expect_allowed(store, {});
    const std::span<const Value> hashes = arg().field("chunk_hashes_list").items();
    if (hashes.size() > limits::kChunks) throw Error(fmt::format("a module may have {} chunks", limits::kChunks));
    Bytes module;
    for (const Value& item : hashes) {
      const auto chunk = std::ranges::find_if(store.chunks, [&](const auto& entry) {
        return std::ranges::equal(entry.first, item.field("hash").as_blob());
      });
      if (chunk == store.chunks.end())
        refuse(ErrorCode::canister_contract_violation, "Error from Wasm chunk store: a chunk's hash was not found");
      module.insert(module.end(), chunk->second->begin(), chunk->second->end());
    }
    if (!std::ranges::equal(sha256(module), arg().field("wasm_module_hash").as_blob())) {
      refuse(ErrorCode::canister_contract_violation,
             "Error from Wasm chunk store: the module's hash does not match the given hash");
    }
    return install(target, module);
  }
  Outcome uninstall_code() {
    uninstall(subnet_, controlled());
    return empty_reply();
  }
  Outcome upload_chunk() {
    Canister& canister = own_or_controlled();
    const ByteView chunk = arg().field("chunk").as_blob();
    const Hash hash = sha256(chunk);
    if (chunk.size() > limits::kChunkBytes ||
        (canister.chunks.size() == limits::kChunks && !canister.chunks.contains(hash))) {
      refuse(ErrorCode::canister_contract_violation,
             "Error from Wasm chunk store: it holds at most {} chunks of {} bytes", limits::kChunks,
             limits::kChunkBytes);
    }
    canister.chunks[hash] = std::make_shared<const Bytes>(chunk.begin(), chunk.end());
    return typed_reply("chunk", chunk_value(hash));
  }
  Outcome stored_chunks() {
    return typed_reply("vec chunk",
                       vec_of(own_or_controlled().chunks, [](const auto& entry) { return chunk_value(entry.first); }));
  }
  Outcome clear_chunk_store() {
    own_or_controlled().chunks.clear();
    return empty_reply();
  }

  Outcome take_canister_snapshot() {
    Canister& canister = controlled();
    const Value* replaced = arg().optional_field("replace_snapshot");
    const bool uninstalls = is_set(arg(), "uninstall_code");
    if (!canister.execution_state)
      refuse(ErrorCode::canister_rejected_message, "Failed to create snapshot for empty canister {}",
             canister.id.text());
    if (replaced != nullptr) {
      canister.snapshots.erase(find_snapshot(canister, *replaced));
    } else if (canister.snapshots.size() == limits::kSnapshots) {
      refuse(ErrorCode::canister_rejected_message,
             "Canister {} has reached the maximum number of snapshots allowed: {}.", canister.id.text(),
             limits::kSnapshots);
    }
    const Principal number = canister_id(canister.snapshots_taken++);
    Bytes id(number.bytes().begin(), number.bytes().begin() + sizeof(u64));
    id.insert(id.end(), canister.id.bytes().begin(), canister.id.bytes().end());
    canister.snapshots.push_back(std::make_shared<const CanisterSnapshot>(CanisterSnapshot{
        id, subnet_.time(), canister.execution_state->save(), canister.certified_data, canister.chunks}));
    if (uninstalls) uninstall(subnet_, canister);
    return typed_reply("snapshot", snapshot_value(canister.snapshots.back()));
  }
  Outcome load_canister_snapshot() {
    Canister& canister = controlled();
    const CanisterSnapshot& snapshot = **find_snapshot(canister, arg().field("snapshot_id"));
    canister.execution_state = std::make_unique<ExecutionState>(snapshot.image);
    canister.certified_data = snapshot.certified_data;
    canister.chunks = snapshot.chunks;
    return changed(canister);
  }
  Outcome list_canister_snapshots() {
    const Canister& canister = named();
    expect_allowed(canister, canister.settings.snapshot_visibility);
    return typed_reply("vec snapshot", vec_of(canister.snapshots, snapshot_value));
  }
  Outcome delete_canister_snapshot() {
    Canister& canister = controlled();
    canister.snapshots.erase(find_snapshot(canister, arg().field("snapshot_id")));
    return empty_reply();
  }

  Outcome raw_rand() {
    return typed_reply(
        "blob",
        Value::blob(sha256(bytes_of(fmt::format("{} {}", driver_.options().seed, subnet_.counters().random_draws++)))));
  }
  Outcome http_request() {
    begin_outcall(driver_, request_);
    return std::nullopt;
  }

 private:
  const Value& arg() {
    if (arguments_.empty()) arguments_ = candid::decode(request_.payload.bytes);
    if (arguments_.empty()) throw Error("it takes one argument");
    return arguments_[0];
  }
  Canister& find(const Principal& id) {
    Canister* canister = subnet_.find(id);
    if (canister == nullptr) throw Refusal{canister_not_found(id)};
    return *canister;
  }
  Canister& named(std::string_view field = "canister_id") { return find(arg().field(field).as_principal()); }
  Canister& controlled(std::string_view field = "canister_id") {
    expect_allowed(named(field), {});
    return named(field);
  }
  Canister& own_or_controlled() { return named().id == caller_ ? named() : controlled(); }
  void expect_allowed(const Canister& canister, const Visibility& visibility) const {
    if (canister.allows(visibility, caller_)) return;
    refuse(ErrorCode::canister_invalid_controller, "Only controllers of canister {} can call ic00 method {}",
           canister.id.text(), request_.method);
  }
  static std::vector<std::shared_ptr<const CanisterSnapshot>>::iterator find_snapshot(Canister& canister,
                                                                                      const Value& id) {
    const auto found = std::ranges::find_if(
        canister.snapshots, [&](const auto& snapshot) { return std::ranges::equal(snapshot->id, id.as_blob()); });
    if (found == canister.snapshots.end())
      refuse(ErrorCode::canister_snapshot_not_found, "Could not find the snapshot ID for canister {}",
             canister.id.text());
    return found;
  }
  Payload changed(Canister& canister) {
    ++canister.version;
    subnet_.react(canister, request_.lineage.root);
    return empty_reply();
  }

  Canister& create(const std::optional<Principal>& id) {
    Settings defaults;
    defaults.controllers = {caller_};
    const std::optional<Principal> near = request_.origin.details ? request_.origin.details->effective_id : caller_;
    return subnet_.create(id, near, changed_settings(defaults, arg().optional_field("settings")));
  }
  static Payload created(const Canister& canister) {
    return typed_reply("created", Value::record({{"canister_id", Value::principal(canister.id)}}));
  }

  std::shared_ptr<const Program> load(const Canister& canister, ByteView source) const try {
    if (!vm::is_gzip(source) && !text_of(source).starts_with(std::string_view("\0asm", 4)))
      throw Error("it is neither WebAssembly nor gzip");
    return load_program(source, driver_.options().code);
  } catch (const Error& error) {
    throw Refusal{canister.blame(
        {ErrorCode::canister_invalid_wasm, fmt::format("Canister's Wasm module is not valid: {}", error.what())})};
  }

  Outcome install(Canister& canister, ByteView source) {
    const ByteView argument = arg().field("arg").as_blob();
    const Value& mode = arg().field("mode");
    InstallOptions options{.arg = {argument.begin(), argument.end()}, .sender = caller_};
    const std::shared_ptr<const Program> program = load(canister, source);
    if (mode.find("reinstall") != nullptr) {
      options.mode = InstallMode::reinstall;
    } else if (mode.find("install") == nullptr) {
      options.mode = InstallMode::upgrade;
      const Value* flags = mode.field("upgrade").as_opt();
      const Value* persistence = flags != nullptr ? flags->optional_field("wasm_memory_persistence") : nullptr;
      options.skip_pre_upgrade = flags != nullptr && is_set(*flags, "skip_pre_upgrade");
      options.keep_heap = persistence != nullptr && persistence->find("keep") != nullptr;
      if (persistence == nullptr && canister.execution_state && canister.execution_state->program->persists_heap()) {
        refuse(ErrorCode::canister_contract_violation,
               "Missing upgrade option: Enhanced orthogonal persistence requires the `wasm_memory_persistence` upgrade "
               "option.");
      }
      if (*options.keep_heap && !program->persists_heap()) {
        refuse(ErrorCode::canister_contract_violation,
               "Invalid upgrade option: The `wasm_memory_persistence: opt Keep` upgrade option requires that the new "
               "canister module supports enhanced orthogonal persistence.");
      }
    }
    runtime::install(driver_, canister, program, options, request_.lineage);
    return empty_reply();
  }

  Driver& driver_;
  SubnetState& subnet_;
  Message& request_;
  Principal caller_;
  candid::Values arguments_;
};

enum Access : u8 { kFromCanister = 1, kFromUser = 2, kAsQuery = 4, kUpdate = kFromCanister | kFromUser };

struct Row {
  std::string_view name;
  Outcome (Management::*run)();
  u8 access;
};

#define ROW(name, access) \
  Row { #name, &Management::name, access }
constexpr std::array kMethods{
    ROW(create_canister, kFromCanister),
    ROW(provisional_create_canister_with_cycles, kUpdate),
    ROW(provisional_top_up_canister, kUpdate),
    ROW(deposit_cycles, kFromCanister),
    ROW(update_settings, kUpdate),
    ROW(canister_status, kUpdate | kAsQuery),
    ROW(canister_metadata, kFromCanister),
    ROW(fetch_canister_logs, kAsQuery),
    ROW(start_canister, kUpdate),
    ROW(stop_canister, kUpdate),
    ROW(delete_canister, kUpdate),
    ROW(install_code, kUpdate),
    ROW(install_chunked_code, kUpdate),
    ROW(uninstall_code, kUpdate),
    ROW(upload_chunk, kUpdate),
    ROW(stored_chunks, kUpdate),
    ROW(clear_chunk_store, kUpdate),
    ROW(take_canister_snapshot, kUpdate),
    ROW(load_canister_snapshot, kUpdate),
    ROW(list_canister_snapshots, kUpdate),
    ROW(delete_canister_snapshot, kUpdate),
    ROW(raw_rand, kFromCanister),
    ROW(http_request, kFromCanister),
};
#undef ROW

}  // namespace

std::optional<Payload> manage(Driver& driver, Message& request, bool replicated) try {
  const auto* row = std::ranges::find(kMethods, request.method, &Row::name);
  if (row == kMethods.end())
    refuse(ErrorCode::canister_method_not_found, "Management canister has no method '{}' in tally", request.method);
  const Access access = !replicated ? kAsQuery : request.origin.kind == Origin::Kind::user ? kFromUser : kFromCanister;
  if ((row->access & access) == 0) {
    refuse(ErrorCode::canister_rejected_message, "ic00 method {} can not be called {}", request.method,
           !replicated               ? "as a query"
           : row->access == kAsQuery ? "in replicated mode"
                                     : "via ingress messages");
  }
  return (Management(driver, request).*row->run)();
} catch (const Refusal& refusal) {
  return Payload{.reject = refusal.reject};
} catch (const Error& error) {
  return Payload::rejected(ErrorCode::invalid_management_payload,
                           fmt::format("Error decoding the argument of {}: {}", request.method, error.what()));
}

}  // namespace tally::runtime
