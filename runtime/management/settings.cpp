#include "runtime/management/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "abi/limits.hpp"
#include "runtime/limits.hpp"
#include "runtime/management/management.hpp"
#include "runtime/management/replies.hpp"

namespace tally::runtime {
namespace {

using candid::Value;

struct Amount {
  const char* name;
  Cycles Settings::*field;
  Cycles most;
};
constexpr std::array<Amount, 7> kAmounts{{
    {"compute_allocation", &Settings::compute_allocation, 100},
    {"memory_allocation", &Settings::memory_allocation, ~u64{0}},
    {"freezing_threshold", &Settings::freezing_threshold, ~u64{0}},
    {"reserved_cycles_limit", &Settings::reserved_cycles_limit, ~Cycles{0}},
    {"minimum_incoming_canister_call_cycles", &Settings::minimum_incoming_canister_call_cycles, ~Cycles{0}},
    {"wasm_memory_limit", &Settings::wasm_memory_limit, u64{1} << 48},
    {"wasm_memory_threshold", &Settings::wasm_memory_threshold, u64{1} << 48},
}};
constexpr std::array<std::pair<const char*, Visibility Settings::*>, 3> kVisibilities{{
    {"log_visibility", &Settings::log_visibility},
    {"snapshot_visibility", &Settings::snapshot_visibility},
    {"status_visibility", &Settings::status_visibility},
}};

std::vector<Principal> principals(const Value& list) {
  if (list.items().size() > limits::kControllers)
    throw Error(fmt::format("a list of principals may have {} entries", limits::kControllers));
  std::vector<Principal> ids;
  for (const Value& item : list.items()) ids.push_back(item.as_principal());
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Value to_value(const Settings& settings) {
  std::vector<candid::Field> fields{
      {"controllers", vec_of(settings.controllers, Value::principal)},
      {"log_memory_limit", Value::nat(abi::limits::kLogBytes)},
      {"environment_variables", vec_of(settings.environment, [](const EnvironmentVariable& variable) {
         return Value::record({{"name", Value::text(variable.name)}, {"value", Value::text(variable.value)}});
       })}};
  for (const Amount& amount : kAmounts) fields.push_back({amount.name, Value::nat(settings.*amount.field)});
  for (const auto& [name, field] : kVisibilities) {
    const Visibility& who = settings.*field;
    fields.push_back({name, who.viewers ? Value::variant("allowed_viewers", vec_of(*who.viewers, Value::principal))
                                        : Value::variant(who.is_public ? "public" : "controllers")});
  }
  return Value::record(std::move(fields));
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

Settings changed_settings(Settings settings, const Value* changes) {
  if (changes == nullptr) return settings;
  if (const Value* controllers = changes->optional_field("controllers"))
    settings.controllers = principals(*controllers);
  for (const Amount& amount : kAmounts) {
    const Value* value = changes->optional_field(amount.name);
    if (value != nullptr) settings.*amount.field = value->as_nat128();
    if (settings.*amount.field > amount.most) {
      throw Error(fmt::format("{} may be at most {}", amount.name, amount.most));
    }
  }
  for (const auto& [name, field] : kVisibilities) {
    const Value* value = changes->optional_field(name);
    if (value == nullptr) continue;
    settings.*field = {.is_public = value->find("public") != nullptr};
    if (const Value* viewers = value->find("allowed_viewers")) (settings.*field).viewers = principals(*viewers);
  }
  if (const Value* variables = changes->optional_field("environment_variables")) {
    settings.environment.clear();
    for (const Value& item : variables->items())
      settings.environment.push_back({item.field("name").as_text(), item.field("value").as_text()});
    check_environment(settings.environment);
  }
  return settings;
}

u64 size_of(const CanisterSnapshot& snapshot) {
  const ExecutionState::Image& image = snapshot.image;
  return image.program->source_bytes + image.instance.memory.size + image.stable.size() +
         snapshot.chunks.size() * limits::kChunkBytes;
}

Value status_of(const Canister& canister) {
  const ExecutionState* machine = canister.execution_state.get();
  u64 metadata = 0;
  u64 snapshots = 0;
  if (machine != nullptr) {
    for (const Metadata& section : machine->program->info.metadata)
      metadata += section.name.size() + section.content.size();
  }
  for (const auto& snapshot : canister.snapshots) snapshots += size_of(*snapshot);
  u64 total = 0;
  const auto counted = [&](u64 bytes) {
    total += bytes;
    return Value::nat(bytes);
  };
  const Value zero = Value::nat(0);
  const Value memory = Value::record(
      {{"wasm_memory_size", counted(machine != nullptr ? machine->heap_bytes() : 0)},
       {"stable_memory_size", counted(machine != nullptr ? machine->stable.size() : 0)},
       {"global_memory_size", counted(machine != nullptr ? 8 * machine->program->module().globals.size() : 0)},
       {"wasm_binary_size", counted(machine != nullptr ? machine->program->source_bytes : 0)},
       {"custom_sections_size", counted(metadata)},
       {"wasm_chunk_store_size", counted(canister.chunks.size() * limits::kChunkBytes)},
       {"snapshots_size", counted(snapshots)},
       {"log_memory_store_size", counted(canister.log_bytes)},
       {"canister_history_size", zero}});
  constexpr std::array kStatuses{"running", "stopping", "stopped"};
  return Value::record(
      {{"status", Value::variant(kStatuses.at(static_cast<u8>(canister.status) - 1))},
       {"ready_for_migration", Value::boolean(canister.status == CanisterStatus::stopped)},
       {"version", Value::nat64(canister.version)},
       {"module_hash", machine != nullptr ? Value::some(Value::blob(machine->program->hash)) : Value::none()},
       {"settings", to_value(canister.settings)},
       {"memory_size", Value::nat(total)},
       {"memory_metrics", memory},
       {"cycles", Value::nat(canister.account.balance())},
       {"reserved_cycles", zero},
       {"idle_cycles_burned_per_day", zero},
       {"query_stats", Value::record({{"num_calls_total", zero},
                                      {"num_instructions_total", zero},
                                      {"request_payload_bytes_total", zero},
                                      {"response_payload_bytes_total", zero}})}});
}

}  // namespace tally::runtime
