// The sentences that help to read a profile.
#pragma once

#include "runtime/profile/recording.hpp"
#include "runtime/profile/stacks.hpp"

namespace tally::profile {

/// The stacks must be complete but for their notes.
std::vector<std::string> notes_on(const Recording& recording, const Stacks& stacks, bool lacks_inlined_nodes);

}  // namespace tally::profile
