#include "vm/cost_model.hpp"

#include <string>

namespace tally {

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
