#include "runtime/state/canister_snapshot.hpp"

#include <algorithm>

#include "runtime/state/limits.hpp"

namespace tally::runtime {

void CanisterSnapshot::copy_from(ExecutionState& state) {
  program = state.program;
  for (const u32 index : program->saved_globals)
    globals.push_back({program->module().globals[index].type.type, state.instance().global(index)});
  heap = state.instance().memory().save();
  stable = state.stable.save();
}

std::unique_ptr<ExecutionState> CanisterSnapshot::instantiate(std::shared_ptr<const Program> code) const {
  const vm::Module& wasm = code->module();
  const auto type_of = [&](u32 index) { return wasm.globals[index].type.type; };
  if (!std::ranges::equal(code->saved_globals, globals, {}, type_of, &Global::type))
    throw Error("Wasm exported globals of canister module and snapshot metadata do not match.");
  std::map<u32, vm::Value> mutable_globals;
  for (std::size_t i = 0; i < globals.size(); ++i) {
    const u32 index = code->saved_globals[i];
    if (wasm.globals[index].type.is_mutable) mutable_globals[index] = globals[i].value;
  }

  auto state = std::make_unique<ExecutionState>(std::move(code), heap);
  for (const auto& [index, value] : mutable_globals) state->instance().global(index) = value;
  state->stable = abi::StableMemory(stable);
  state->commit();
  return state;
}

u64 CanisterSnapshot::bytes() const {
  // A replica saves its instruction counter among the globals of a snapshot that it takes.
  const u64 saved_globals = globals.size() + (is_uploaded() ? 0 : 1);
  return module().size() + kGlobalBytes * saved_globals + heap.size() + stable.size() + certified_data.size() +
         chunks.size() * limits::kChunkBytes;
}

}  // namespace tally::runtime
