#include "tally/cycles.hpp"

#include <numeric>

namespace tally {

std::string_view name_of(CyclesCause cause) {
  switch (cause) {
    case CyclesCause::ingress: return "ingress";
    case CyclesCause::execution: return "execution";
    case CyclesCause::calls: return "calls";
    case CyclesCause::installation: return "installation";
    case CyclesCause::storage: return "storage";
    case CyclesCause::compute_allocation: return "compute_allocation";
    case CyclesCause::creation: return "creation";
    case CyclesCause::outcalls: return "outcalls";
    case CyclesCause::burn: return "burn";
    case CyclesCause::loss: return "loss";
    case CyclesCause::signatures: return "signatures";
  }
  return "unknown";
}

Cycles CyclesBurnt::total() const { return std::accumulate(by_cause_.begin(), by_cause_.end(), Cycles{0}); }

CyclesBurnt& CyclesBurnt::operator+=(const CyclesBurnt& more) {
  for (std::size_t i = 0; i < kCauses; ++i) by_cause_[i] += more.by_cause_[i];
  return *this;
}

CyclesBurnt CyclesBurnt::operator-(const CyclesBurnt& earlier) const {
  CyclesBurnt since = *this;
  for (std::size_t i = 0; i < kCauses; ++i) since.by_cause_[i] -= earlier.by_cause_[i];
  return since;
}

}  // namespace tally
