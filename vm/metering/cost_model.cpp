// The named price lists, as data.
#include "vm/metering/cost_model.hpp"

#include <algorithm>
#include <string>

namespace tally {
namespace vm {
namespace {

/// In the order of `Costs`.
constexpr std::array kCostModels{
    CostModel{.name = "ic-2025",
              .function_entry = 1,
              .wide_access = 1,
              .per_length = 1,
              .changed_small_page32 = 1000,
              .changed_small_page64 = 4000,
              .stable_written_small_page = 1000},
    CostModel{.name = "ic-2026",
              .function_entry = 1,
              .wide_access = 1,
              .per_length = 1,
              .first_access = 80'000,
              .first_write = 80'000,
              .query_callee_pays_for_writes = true},
    CostModel{.name = "unit", .table_prices = false, .host_fees = false},
};

}  // namespace

std::array<u16, kOpCount> CostModel::prices() const {
  std::array<u16, kOpCount> prices{};
  for (u32 code = 0; code < kOpCount; ++code) {
    prices[code] = table_prices ? kOps[code].price : std::min<u16>(kOps[code].price, 1);
  }
  for (const PriceOverride& change : price_overrides) prices[static_cast<u16>(change.op)] = change.price;
  return prices;
}

const CostModel& cost_model(Costs costs) { return kCostModels.at(static_cast<std::size_t>(costs)); }

}  // namespace vm

std::string_view name_of(Costs costs) { return vm::cost_model(costs).name; }

Costs costs_named(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < vm::kCostModels.size(); ++i) {
    if (vm::kCostModels[i].name == name) return static_cast<Costs>(i);
    known += (i == 0 ? "" : ", ") + std::string(vm::kCostModels[i].name);
  }
  throw Error("there is no cost model '" + std::string(name) + "'; there are " + known);
}

}  // namespace tally
