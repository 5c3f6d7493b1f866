#include "runtime/management/settings.hpp"

#include <algorithm>

#include "runtime/management/replies.hpp"
#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

using candid::Value;

struct Amount {
  const char* name;
  Cycles Settings::*field;
  Cycles most;
  /// How the replica's error begins.
  const char* label;
};
constexpr std::array<Amount, 8> kAmounts{{
    {"compute_allocation", &Settings::compute_allocation, 100, "ComputeAllocation"},
    {"memory_allocation", &Settings::memory_allocation, ~u64{0}, "MemoryAllocation"},
    {"freezing_threshold", &Settings::freezing_threshold, ~u64{0}, "Freezing threshold"},
    {"reserved_cycles_limit", &Settings::reserved_cycles_limit, ~Cycles{0}, "Reserved cycles limit"},
    {"minimum_incoming_canister_call_cycles", &Settings::minimum_incoming_canister_call_cycles, ~Cycles{0},
     "Minimum incoming canister call cycles"},
    {"log_memory_limit", &Settings::log_memory_limit, ~u64{0}, "Log memory limit"},
    {"wasm_memory_limit", &Settings::wasm_memory_limit, u64{1} << 48, "Wasm memory limit"},
    {"wasm_memory_threshold", &Settings::wasm_memory_threshold, u64{1} << 48, "Wasm memory threshold"},
}};
constexpr std::array<std::pair<const char*, Visibility Settings::*>, 3> kVisibilities{{
    {"log_visibility", &Settings::log_visibility},
    {"snapshot_visibility", &Settings::snapshot_visibility},
    {"status_visibility", &Settings::status_visibility},
}};

std::vector<Principal> principals(const Argument& list, std::string_view name) {
  std::vector<Principal> ids;
  for (const Argument& item : list.items()) ids.push_back(item.principal());
  if (ids.size() > limits::kControllers) {
    refuse(ErrorCode::invalid_management_payload, "Invalid settings: '{}' length exceeds maximum size allowed of {}.",
           name, limits::kControllers);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Cycles read_amount(const Amount& amount, const Argument& given) {
  try {
    if (given.value().as_nat128() <= amount.most) return given.value().as_nat128();
  } catch (const Error& error) {
    const candid::Kind kind = given.value().kind();
    if (kind != candid::Kind::nat && kind != candid::Kind::integer) given.fail(error.what());
  }
  refuse(ErrorCode::canister_contract_violation, "{} expected to be in the range [0..{}], got {:.100}", amount.label,
         amount.most, candid::to_text(given.value()));
}

Settings read_settings(Settings settings, const Argument& changes) {
  if (const auto controllers = changes.optional("controllers"))
    settings.controllers = principals(*controllers, "controllers");
  for (const Amount& amount : kAmounts) {
    if (const auto given = changes.optional(amount.name)) settings.*amount.field = read_amount(amount, *given);
  }
  for (const auto& [name, field] : kVisibilities) {
    const std::optional<Argument> given = changes.optional(name);
    if (!given) continue;
    settings.*field = {.is_public = given->is("public")};
    if (given->is("allowed_viewers")) {
      (settings.*field).viewers = principals((*given)["allowed_viewers"], "allowed_viewers");
    } else if (!given->is("public") && !given->is("controllers")) {
      given->fail("it must be controllers, public or allowed_viewers");
    }
  }
  if (const auto variables = changes.optional("environment_variables")) {
    std::vector<EnvironmentVariable> environment;
    for (const Argument& item : variables->items()) environment.push_back({item["name"].text(), item["value"].text()});
    settings.environment = checked_environment(std::move(environment));
  }
  return settings;
}

void check_log_limit(Cycles limit) {
  if (limit > abi::limits::kLargestLogBytes) {
    refuse(ErrorCode::canister_rejected_message, "The canister log memory limit {} is too high. It must be at most {}.",
           limit, abi::limits::kLargestLogBytes);
  }
  if (limit != 0 && limit < abi::limits::kLogBytes) {
    refuse(ErrorCode::canister_rejected_message, "The canister log memory limit {} is too low. It must be at least {}.",
           limit, abi::limits::kLogBytes);
  }
}

/// What the other canisters of a canister's subnet take.
struct Taken {
  Cycles compute = 0;
  Cycles bytes = 0;
};

Taken taken_by_others(const SubnetState& subnet, const Canister& canister) {
  Taken taken;
  for (const auto& [id, other] : subnet.roster().all()) {
    if (other.get() == &canister || &other->host_subnet != &canister.host_subnet) continue;
    taken.compute += other->settings.compute_allocation;
    taken.bytes += std::max<Cycles>(other->settings.memory_allocation, footprint(*other).usage);
  }
  return taken;
}

/// The cycles that are reserved in filling a subnet up to so many bytes. Each byte reserves its rent for longer than
/// the one before, so this is the area of a triangle.
Cycles total_reservation(const abi::Tariff& tariff, u64 bytes) {
  const u64 above = bytes - std::min(bytes, limits::kUnreservedBytes);
  const Cycles seconds =
      Cycles{limits::kLongestReservationSeconds} * above / (limits::kSubnetBytes - limits::kUnreservedBytes);
  return tariff.storage(above, static_cast<u64>(seconds)) / 2;
}

/// Throws Refusal unless the subnet has room for the allocations that have grown, and the canister can afford them.
/// Gives the cycles that it has to reserve. The canister has its new settings already.
Cycles check_allocations(const SubnetState& subnet, Canister& canister, const Settings& before) {
  const Settings& settings = canister.settings;
  const bool has_more_compute = settings.compute_allocation > before.compute_allocation;
  if (!has_more_compute && settings.memory_allocation <= before.memory_allocation) return 0;
  const Taken others = taken_by_others(subnet, canister);
  const Cycles usage = footprint(canister).usage;
  const Cycles free_bytes = limits::kSubnetBytes - std::min<Cycles>(others.bytes, limits::kSubnetBytes);
  if (settings.memory_allocation > std::max(free_bytes, before.memory_allocation)) {
    refuse(ErrorCode::subnet_oversubscribed,
           "Canister requested {} bytes of memory but only {} are available in the subnet.", settings.memory_allocation,
           free_bytes);
  }
  if (others.compute + settings.compute_allocation > limits::kSubnetComputePercent) {
    refuse(ErrorCode::subnet_oversubscribed,
           "Canister requested a compute allocation of {}% which cannot be satisfied because the Subnet's remaining "
           "compute capacity is {}%.",
           settings.compute_allocation, limits::kSubnetComputePercent - others.compute);
  }
  const auto reservation_with = [&](Cycles allocation) {
    const Cycles bytes = std::min<Cycles>(others.bytes + std::max(allocation, usage), limits::kSubnetBytes);
    return total_reservation(canister.host_subnet.tariff, static_cast<u64>(bytes));
  };
  const Cycles reservation = reservation_with(std::max(settings.memory_allocation, before.memory_allocation)) -
                             reservation_with(before.memory_allocation);

  Cycles missing = shortfall(canister, 0);
  if (missing != 0 && has_more_compute) {
    refuse(ErrorCode::insufficient_cycles_in_compute_allocation,
           "Cannot increase compute allocation to {}% due to insufficient cycles. At least {} additional cycles are "
           "required.",
           settings.compute_allocation, cycles_text(missing));
  }
  const Cycles reserved = canister.account.reserved() + reservation;
  if (missing == 0 && reservation != 0 && reserved > settings.reserved_cycles_limit) {
    refuse(ErrorCode::reserved_cycles_limit_exceeded_in_memory_allocation,
           "Cannot increase memory allocation to {} due to its reserved cycles limit. The current limit ({}) would be "
           "exceeded by {}.",
           settings.memory_allocation, cycles_text(settings.reserved_cycles_limit),
           cycles_text(reserved - settings.reserved_cycles_limit));
  }
  if (missing == 0) missing = reservation - std::min(reservation, canister.account.balance());
  if (missing != 0) {
    refuse(ErrorCode::insufficient_cycles_in_memory_allocation,
           "Cannot increase memory allocation to {} due to insufficient cycles. At least {} additional cycles are "
           "required.",
           settings.memory_allocation, cycles_text(missing));
  }
  return reservation;
}

}  // namespace

std::vector<EnvironmentVariable> checked_environment(std::vector<EnvironmentVariable> environment) {
  namespace most = abi::limits;
  constexpr ErrorCode kInvalid = ErrorCode::invalid_management_payload;
  if (environment.size() > most::kEnvironmentVariables)
    refuse(kInvalid, "Too many environment variables: {} (max: {})", environment.size(), most::kEnvironmentVariables);
  std::ranges::sort(environment, {}, &EnvironmentVariable::name);
  for (std::size_t i = 0; i < environment.size(); ++i) {
    const auto& [name, value] = environment[i];
    if (std::max(name.size(), value.size()) > most::kEnvironmentTextBytes) {
      refuse(kInvalid, "Environment variable {} \"{:.200}\" exceeds the maximum allowed length of {}.",
             name.size() > most::kEnvironmentTextBytes ? "name" : "value of", name, most::kEnvironmentTextBytes);
    }
    if (i != 0 && name == environment[i - 1].name)
      refuse(kInvalid, "Duplicate environment variables are not allowed: '{}'", name);
  }
  return environment;
}

Hash hash_of(std::span<const EnvironmentVariable> environment) {
  std::vector<std::array<Hash, 2>> pairs;
  for (const auto& [name, value] : environment) pairs.push_back({sha256(bytes_of(name)), sha256(bytes_of(value))});
  std::ranges::sort(pairs);
  Bytes joined;
  for (const auto& pair : pairs) {
    for (const Hash& hash : pair) joined.insert(joined.end(), hash.begin(), hash.end());
  }
  return sha256(joined);
}

void change_settings(management::ManagementCall& call, Canister& canister, const Argument& changes) {
  Settings next = read_settings(canister.settings, changes);
  check_log_limit(next.log_memory_limit);
  if (next.reserved_cycles_limit < canister.account.reserved()) {
    refuse(ErrorCode::reserved_cycles_limit_is_too_low,
           "Cannot set the reserved cycles limit {} below the reserved cycles balance of the canister {}.",
           cycles_text(next.reserved_cycles_limit), cycles_text(canister.account.reserved()));
  }
  const u64 usage_before = footprint(canister).usage;
  Settings before = std::exchange(canister.settings, std::move(next));
  try {
    const Cycles reservation = check_allocations(call.subnet(), canister, before);
    if (canister.settings.log_memory_limit != before.log_memory_limit && canister.host_subnet.release.has_log_store) {
      const u64 growth = growth_beyond_allocation(canister, usage_before, footprint(canister).usage);
      if (const Cycles missing = growth != 0 ? shortfall(canister, 0) : 0; missing != 0)
        throw Refusal{cannot_grow(growth, missing)};
      call.pay_for_work(canister, abi::work::kResizedLogByte * canister.log.bytes(), 0, "Resizing the log");
    }
    canister.account.reserve(reservation);
  } catch (...) {
    canister.settings = std::move(before);
    throw;
  }
  canister.log.trim(static_cast<u64>(canister.settings.log_memory_limit));
}

Value to_value(const Settings& settings) {
  std::vector<candid::Field> fields{
      {"controllers", vec_of(settings.controllers, Value::principal)},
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

}  // namespace tally::runtime
