// Installing and uninstalling code, whole or from the chunk store.
#include "runtime/management/code.hpp"

#include <algorithm>

#include "runtime/management/replies.hpp"
#include "runtime/state/limits.hpp"
#include "vm/module/source.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime::management {
namespace {

[[noreturn]] void refuse_chunk(std::string_view cause) {
  refuse(ErrorCode::canister_contract_violation, "Error from Wasm chunk store: {}.", cause);
}

/// Reads the mode and the argument of an installation. `keep_heap` stays empty if an upgrade does not say.
InstallOptions read_options(ManagementCall& call) {
  const Argument mode = call.argument()["mode"];
  InstallOptions options{.arg = call.argument()["arg"].bytes(), .sender = call.caller()};
  if (mode.is("install")) return options;
  options.mode = mode.is("reinstall") ? InstallMode::reinstall : InstallMode::upgrade;
  const std::optional<Argument> flags = mode.is("reinstall") ? std::nullopt : mode["upgrade"].content();
  if (!flags) return options;
  options.skip_pre_upgrade = flags->is_set("skip_pre_upgrade");
  if (const auto persistence = flags->optional("wasm_memory_persistence")) options.keep_heap = persistence->is("keep");
  return options;
}

/// Through the management canister, whoever upgrades a module that persists its heap must say what becomes of that.
void check_persistence(const Canister& canister, const InstallOptions& options) {
  if (options.mode == InstallMode::upgrade && !options.keep_heap &&
      canister.execution_state->program->persists_heap()) {
    refuse(ErrorCode::canister_contract_violation,
           "Missing upgrade option: Enhanced orthogonal persistence requires the `wasm_memory_persistence` upgrade "
           "option.");
  }
}

/// `module_of(bill)` gives the module's bytes, and adds what finding them costs.
template <typename ModuleOf>
Payload install_module(ManagementCall& call, Canister& canister, ModuleOf module_of) {
  const InstallOptions options = read_options(call);
  const Author author = call.author();
  InstallationBill bill(canister, call.caller());
  check_mode(canister, options.mode);
  const std::shared_ptr<const Program> program = compile(call, bill, module_of(bill));
  check_persistence(canister, options);
  install(call.driver(), bill, program, options, author, call.request().lineage);
  return empty_reply();
}

const Canister& store_for(ManagementCall& call, const Canister& target) {
  const std::optional<Argument> named = call.argument().optional("store_canister");
  const Canister* store = named ? call.subnet().find(named->principal()) : &target;
  if (store == nullptr || &store->host_subnet != &target.host_subnet) {
    refuse(ErrorCode::canister_not_found,
           "InstallChunkedCode Error: Store canister {} was not found on subnet {} of target canister {}",
           named->principal().text(), target.subnet.text(), target.id.text());
  }
  if (call.caller() != store->id && !store->is_controller(call.caller())) refuse_stranger(*store, call.caller());
  return *store;
}

}  // namespace

std::shared_ptr<const Program> compile(ManagementCall& call, InstallationBill& bill, ByteView source) try {
  if (!vm::is_gzip(source) && !vm::is_binary(source)) throw Error("it is neither WebAssembly nor gzip");
  return load_program(source, call.driver().options().code);
} catch (const Error& error) {
  const Canister& canister = bill.canister();
  bill.add(canister.host_subnet.release.compilation_base + abi::work::kCompiledInstruction * source.size());
  throw Refusal{canister.blame(
      {ErrorCode::canister_invalid_wasm, fmt::format("Canister's Wasm module is not valid: {}", error.what())})};
}

const Bytes& find_chunk(const ChunkStore& store, ByteView hash) {
  Hash key{};
  if (hash.size() != key.size()) refuse_chunk("Chunk hash is invalid. The length is not 32");
  std::ranges::copy(hash, key.begin());
  const auto found = store.find(key);
  if (found == store.end()) refuse_chunk(fmt::format("Chunk hash {} was not found", to_hex(hash)));
  return *found->second;
}

Hash pay_for_chunk(ManagementCall& call, Canister& canister, const ChunkStore& store, ByteView chunk) {
  constexpr std::string_view kWork = "Uploading a chunk";
  call.pay_for_work(canister, abi::work::kChunkUpload, 0, kWork);
  if (chunk.size() > limits::kChunkBytes)
    refuse_chunk(
        fmt::format("Wasm chunk size {} exceeds the maximum chunk size of {}", chunk.size(), limits::kChunkBytes));
  const Hash hash = sha256(chunk);
  if (store.contains(hash)) return hash;
  if (store.size() == limits::kChunks) {
    refuse_chunk(fmt::format(
        "Wasm chunk store has already reached maximum capacity of {} bytes or the maximum number of entries, {}",
        limits::kChunks * limits::kChunkBytes, limits::kChunks));
  }
  call.pay_for_work(canister, 0, limits::kChunkBytes, kWork);
  return hash;
}

Outcome install_code(ManagementCall& call) {
  const ByteView module = call.argument()["wasm_module"].blob();
  return install_module(call, call.canister(), [&](InstallationBill& /*bill*/) { return module; });
}

Outcome install_chunked_code(ManagementCall& call) {
  Canister& target = call.canister("target_canister");
  const Canister& store = store_for(call, target);
  const std::vector<Argument> hashes = call.argument()["chunk_hashes_list"].items();
  const ByteView expected = call.argument()["wasm_module_hash"].blob();
  if (hashes.size() > limits::kChunks) refuse_chunk(fmt::format("A module may have {} chunks", limits::kChunks));
  return install_module(call, target, [&](InstallationBill& bill) {
    bill.add(hashes.size() * limits::kChunkBytes);
    Bytes module;
    for (const Argument& item : hashes) {
      const Bytes& chunk = find_chunk(store.chunks, item["hash"].blob());
      module.insert(module.end(), chunk.begin(), chunk.end());
    }
    const Hash hash = sha256(module);
    if (!std::ranges::equal(hash, expected))
      refuse_chunk(fmt::format("Wasm module hash {} does not match given hash {:.64}", to_hex(hash), to_hex(expected)));
    return module;
  });
}

Outcome uninstall_code(ManagementCall& call) {
  uninstall(call.subnet(), call.canister(), call.author());
  return empty_reply();
}

Outcome upload_chunk(ManagementCall& call) {
  Canister& canister = call.canister();
  const Argument chunk = call.argument()["chunk"];
  const Hash hash = pay_for_chunk(call, canister, canister.chunks, chunk.blob());
  canister.chunks.emplace(hash, std::make_shared<const Bytes>(chunk.bytes()));
  return typed_reply("chunk", chunk_value(hash));
}

Outcome stored_chunks(ManagementCall& call) {
  return typed_reply("vec chunk",
                     vec_of(call.canister().chunks, [](const auto& entry) { return chunk_value(entry.first); }));
}

Outcome clear_chunk_store(ManagementCall& call) {
  call.canister().chunks.clear();
  return empty_reply();
}

}  // namespace tally::runtime::management
