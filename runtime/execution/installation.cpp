#include "runtime/execution/installation.hpp"

#include <fmt/core.h>

#include "abi/module_rules.hpp"

namespace tally::runtime {
namespace {

std::unique_ptr<ExecutionState> instantiate(const Canister& canister, std::shared_ptr<const Program> program,
                                            const ExecutionState* old, bool keeps_heap) try {
  auto machine = std::make_unique<ExecutionState>(std::move(program));
  if (old != nullptr) machine->stable = old->stable;
  if (old != nullptr && keeps_heap) {
    vm::Memory::Image heap = old->instance().memory().save();
    heap.size = std::max(heap.size, machine->heap_bytes());
    machine->instance().memory().restore(heap);
  }
  return machine;
} catch (const Error& error) {
  throw Refusal{canister.blame({ErrorCode::canister_wasm_engine_error, error.what()})};
}

void run_hook(Driver& driver, Canister& canister, ExecutionState& state, Entry entry, const InstallOptions& options,
              const Lineage& lineage, u64& limit, std::optional<ExecutionState::Patch>* undo) {
  const std::optional<u32> function = state.program->system_entry(entry);
  if (!function) return;
  CallContext context{.origin = Origin{.caller = options.sender},
                      .method = std::string(abi::export_name(entry)),
                      .lineage = lineage,
                      .answered = true};
  const Payload input{options.arg};
  const Executor& executor =
      driver.run({&canister, &state, &context, &input},
                 {.entry = entry,
                  .function = *function,
                  .limit = limit,
                  .memory_limit = entry == Entry::pre_upgrade ? ~u64{0} : canister.memory_limit()});
  limit -= driver.finish(*lineage.root, undo);
  if (executor.failure()) throw Refusal{canister.blame(*executor.failure())};
}

}  // namespace

void install(Driver& driver, Canister& canister, std::shared_ptr<const Program> program, const InstallOptions& options,
             const Lineage& lineage) {
  const bool is_upgrade = options.mode == InstallMode::upgrade;
  if (options.mode == InstallMode::install && canister.execution_state) {
    throw Refusal{
        {ErrorCode::canister_non_empty, fmt::format("Canister {} cannot be installed because the canister is not "
                                                    "empty. Try installing with mode='reinstall' instead.",
                                                    canister.id.text())}};
  }
  if (is_upgrade && !canister.execution_state) {
    throw Refusal{canister.blame(
        {ErrorCode::canister_wasm_module_not_found, "Attempted to upgrade a canister that contains no Wasm module."})};
  }
  program = with_options(std::move(program), driver.options().code);
  ExecutionState* old = is_upgrade ? canister.execution_state.get() : nullptr;
  const bool keeps_heap =
      is_upgrade && options.keep_heap.value_or(old->program->persists_heap() && program->persists_heap());

  const auto before = std::tuple(canister.account, canister.version, canister.timer, canister.certified_data);
  const u64 logs_before = canister.logs_written;
  u64 limit = driver.options().limits.install;
  std::optional<ExecutionState::Patch> before_upgrade;
  try {
    if (old != nullptr && !options.skip_pre_upgrade) {
      run_hook(driver, canister, *old, Entry::pre_upgrade, options, lineage, limit, &before_upgrade);
    }
    canister.timer = 0;
    ++canister.version;
    if (!is_upgrade) canister.certified_data.clear();
    std::unique_ptr<ExecutionState> next = instantiate(canister, std::move(program), old, keeps_heap);
    for (const Entry entry : {Entry::start, is_upgrade ? Entry::post_upgrade : Entry::init}) {
      run_hook(driver, canister, *next, entry, options, lineage, limit, nullptr);
    }
    canister.execution_state = std::move(next);
  } catch (...) {
    std::tie(canister.account, canister.version, canister.timer, canister.certified_data) = before;
    if (before_upgrade) old->swap(*before_upgrade);
    throw;
  }
  if (options.mode == InstallMode::reinstall) {
    const std::deque<LogRecord> logs = canister.logs;
    canister.clear_logs();
    canister.logs_written = logs_before;
    for (const LogRecord& record : logs) {
      if (record.index >= logs_before) canister.log(record.content, record.time);
    }
  }
  canister.is_low_on_memory = false;
  driver.subnet().react(canister, lineage.root);
}

void uninstall(SubnetState& subnet, Canister& canister) {
  for (auto& [id, call] : std::exchange(canister.call_contexts, {})) {
    if (call.answered) continue;
    subnet.post(
        call.respond(Payload::rejected(ErrorCode::canister_rejected_message, "Canister has been uninstalled.")));
  }
  canister.execution_state.reset();
  canister.timer = 0;
  canister.certified_data.clear();
  canister.chunks.clear();
  canister.clear_logs();
  ++canister.version;
  subnet.react(canister, nullptr);
}

}  // namespace tally::runtime
