// What an execution would cost in cycles, for a profile that no ledger has told.
#pragma once

#include <optional>

#include "tally/record.hpp"

namespace tally::profile {

/// With the messages that it received and sent, on a 13-node application subnet. Empty under Costs::unit.
std::optional<Cycles> estimate_cycles(const MessageRecord& record);

}  // namespace tally::profile
