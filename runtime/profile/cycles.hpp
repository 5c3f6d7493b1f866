// What an execution costs in cycles, worked out from its record.
#pragma once

#include <optional>

#include "abi/prices.hpp"
#include "tally/record.hpp"

namespace tally::profile {

/// The fees for the execution, and for the messages that it received and sent. Empty under Costs::unit.
std::optional<Cycles> estimate_cycles(const MessageRecord& record, const abi::Tariff& tariff = abi::kApplicationTariff);

}  // namespace tally::profile
