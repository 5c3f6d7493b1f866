// A copy of a canister's code and state, which its controllers take or upload, and can load later.
#pragma once

#include <map>

#include "runtime/state/execution_state.hpp"

namespace tally::runtime {

using ChunkStore = std::map<Hash, std::shared_ptr<const Bytes>>;

/// The status of `canister_on_low_wasm_memory`, in the specification's words.
enum class LowMemoryHook : u8 { condition_not_satisfied, ready, executed };

/// What a saved global adds to a canister's memory usage.
inline constexpr u64 kGlobalBytes = 32;

struct CanisterSnapshot {
  struct Global {
    vm::ValType type;
    vm::Value value;
  };

  Bytes id{};
  u64 taken_at = 0;
  u64 version = 0;
  /// Null in an uploaded snapshot, whose `uploaded_module` may be anything until it is loaded.
  std::shared_ptr<const Program> program{};
  Bytes uploaded_module{};
  /// In the order of Program::saved_globals.
  std::vector<Global> globals{};
  vm::PageMap heap{};
  vm::PageMap stable{};
  Bytes certified_data{};
  ChunkStore chunks{};
  /// An upload may leave these out.
  std::optional<u64> timer{};
  std::optional<LowMemoryHook> low_memory_hook{};

  /// Fills in the program, the globals and the memories.
  void copy_from(ExecutionState& state);
  /// `code` is the snapshot's module. Throws Error if the globals or the heap do not fit it.
  [[nodiscard]] std::unique_ptr<ExecutionState> instantiate(std::shared_ptr<const Program> code) const;

  [[nodiscard]] bool is_uploaded() const { return program == nullptr; }
  [[nodiscard]] ByteView module() const { return is_uploaded() ? uploaded_module : program->source_bytes(); }
  /// What it adds to its canister's memory usage.
  [[nodiscard]] u64 bytes() const;
};

}  // namespace tally::runtime
