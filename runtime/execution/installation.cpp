// Creating canisters, and installing, upgrading and removing their code.
#include <fmt/core.h>

#include <algorithm>

#include "abi/limits.hpp"
#include "abi/module_rules.hpp"
#include "runtime/limits.hpp"
#include "runtime/replica.hpp"

namespace tally {

Principal canister_id(std::uint64_t number) {
  std::array<u8, 10> bytes{0, 0, 0, 0, 0, 0, 0, 0, 1, 1};
  for (std::size_t i = 0; i < sizeof number; ++i) bytes[i] = static_cast<u8>(number >> (56 - 8 * i));
  return Principal::from_bytes(bytes);
}

namespace runtime {
namespace {

std::optional<std::size_t> range_of(const std::vector<IdRange>& ranges, const std::optional<Principal>& id) {
  for (std::size_t i = 0; id && i < ranges.size(); ++i) {
    if (*id == ranges[i].subnet || (*id >= canister_id(ranges[i].first) && *id <= canister_id(ranges[i].last)))
      return i;
  }
  return std::nullopt;
}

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

}  // namespace

void check_environment(std::vector<EnvironmentVariable>& environment) {
  namespace most = abi::limits;
  if (environment.size() > most::kEnvironmentVariables) {
    throw Error(fmt::format("there are {} environment variables, and the limit is {}", environment.size(),
                            most::kEnvironmentVariables));
  }
  std::ranges::sort(environment, {}, &EnvironmentVariable::name);
  for (std::size_t i = 0; i < environment.size(); ++i) {
    const auto& [name, value] = environment[i];
    if (std::max(name.size(), value.size()) > most::kEnvironmentTextBytes) {
      throw Error(fmt::format("the name or value of the environment variable '{:.200}' has more than {} bytes", name,
                              most::kEnvironmentTextBytes));
    }
    if (i != 0 && name == environment[i - 1].name)
      throw Error(fmt::format("two environment variables are named '{}'", name));
  }
}

Canister& Replica::create(const std::optional<Principal>& id, const std::optional<Principal>& near, Settings settings,
                          Cycles cycles) {
  if (canisters.size() >= limits::kCanisters) {
    throw Refusal{{ErrorCode::max_number_of_canisters_reached,
                   fmt::format("The subnet has reached its limit of {} canisters", limits::kCanisters)}};
  }
  if (id && (id->bytes().empty() || find(*id) != nullptr)) {
    throw Refusal{{ErrorCode::canister_id_already_exists, fmt::format("Canister {} is already installed", id->text())}};
  }
  const std::vector<IdRange>& ranges = world.options.ranges;
  const std::size_t range = range_of(ranges, id).value_or(range_of(ranges, near).value_or(0));
  auto canister = std::make_unique<Canister>();
  for (canister->id = id.value_or(Principal()); canister->id.bytes().empty() || find(canister->id) != nullptr;) {
    if (state.next_ids[range] > ranges[range].last)
      throw Refusal{{ErrorCode::subnet_oversubscribed, "The subnet has no canister id left"}};
    canister->id = canister_id(state.next_ids[range]++);
  }
  canister->subnet = ranges[range].subnet;
  canister->settings = std::move(settings);
  canister->cycles = cycles;
  std::unique_ptr<Canister>& place = canisters[canister->id];
  return *(place = std::move(canister));
}

/// Leaves the changes uncommitted.
void Replica::run_system_entry(Canister& canister, ExecutionState& machine, Entry entry, const InstallOptions& options,
                               const Lineage& lineage, u64& limit) {
  const std::optional<u32> function = machine.program->system_entry(entry);
  if (!function) return;
  CallContext call{.origin = Origin{.caller = options.sender},
                   .method = std::string(abi::export_name(entry)),
                   .lineage = lineage,
                   .answered = true};
  const Answer input{options.arg};
  executor.run_to_end({&canister, &machine, &call, 0, &input},
                      {.entry = entry,
                       .function = *function,
                       .limit = limit,
                       .memory_limit = entry == Entry::pre_upgrade ? ~u64{0} : canister.memory_limit()});
  limit -= executor.run.instructions();
  Report report = executor.report();
  announce(report, *lineage.root);
  if (executor.run.failure()) throw Refusal{canister.blame(*executor.run.failure())};
  executor.host.apply(call);
}

void Replica::install(Canister& canister, std::shared_ptr<const Program> program, const InstallOptions& options,
                      const Lineage& lineage) {
  const bool is_upgrade = options.mode == InstallMode::upgrade;
  if (options.mode == InstallMode::install && canister.machine) {
    throw Refusal{
        {ErrorCode::canister_non_empty, fmt::format("Canister {} cannot be installed because the canister is not "
                                                    "empty. Try installing with mode='reinstall' instead.",
                                                    canister.id.text())}};
  }
  if (is_upgrade && !canister.machine) {
    throw Refusal{canister.blame(
        {ErrorCode::canister_wasm_module_not_found, "Attempted to upgrade a canister that contains no Wasm module."})};
  }
  program = with_options(std::move(program), world.options.code);
  ExecutionState* old = is_upgrade ? canister.machine.get() : nullptr;
  const bool keeps_heap =
      is_upgrade && options.keep_heap.value_or(old->program->persists_heap() && program->persists_heap());

  const auto before = std::tuple(canister.cycles, canister.version, canister.timer, canister.certified_data);
  const u64 logs_before = canister.logs_written;
  u64 limit = world.options.limits.install;
  std::optional<ExecutionState::Patch> before_upgrade;
  try {
    if (old != nullptr && !options.skip_pre_upgrade) {
      run_system_entry(canister, *old, Entry::pre_upgrade, options, lineage, limit);
      before_upgrade = old->commit_reversibly();
    }
    canister.timer = 0;
    ++canister.version;
    if (!is_upgrade) canister.certified_data.clear();
    std::unique_ptr<ExecutionState> next = instantiate(canister, std::move(program), old, keeps_heap);
    for (const Entry entry : {Entry::start, is_upgrade ? Entry::post_upgrade : Entry::init}) {
      run_system_entry(canister, *next, entry, options, lineage, limit);
      next->commit();
    }
    canister.machine = std::move(next);
  } catch (...) {
    std::tie(canister.cycles, canister.version, canister.timer, canister.certified_data) = before;
    if (old != nullptr) before_upgrade ? old->swap(*before_upgrade) : old->roll_back();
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
  react(canister, lineage.root);
}

void Replica::uninstall(Canister& canister) {
  for (const auto& [id, call] : std::exchange(canister.open_calls, {})) {
    if (call.answered) continue;
    enqueue(Message::response(call.origin,
                              Answer::rejected(ErrorCode::canister_rejected_message, "Canister has been uninstalled."),
                              call.lineage.root));
  }
  canister.machine.reset();
  canister.timer = 0;
  canister.certified_data.clear();
  canister.chunks.clear();
  canister.clear_logs();
  ++canister.version;
  react(canister, nullptr);
}

void Replica::react(Canister& canister, const std::shared_ptr<RootTotals>& root) {
  std::vector<Message> sent;
  canister.react(sent, root);
  for (Message& message : sent) enqueue(std::move(message));
}

}  // namespace runtime
}  // namespace tally
