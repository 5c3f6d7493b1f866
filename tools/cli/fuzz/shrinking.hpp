// Making a sequence as short and plain as it can be while it still meets a criterion.
#pragma once

#include <functional>
#include <span>

#include "runtime/search/coverage.hpp"
#include "tools/cli/fuzz/player.hpp"

namespace tally::cli {

/// Whether a playback still shows what the sequence is kept for, such as a symptom.
using Criterion = std::function<bool(const Playback&)>;

// Each stops after a fixed amount of work, so that the result does not depend on the machine.

/// Only leaves actions out, in one pass.
Sequence trimmed_sequence(Sequence sequence, Player& player, const Criterion& holds);
/// The same, for a sequence that must still reach the features. The player runs `code`, whose counts
/// must be zero. They are left in any state.
Sequence trimmed_sequence(Sequence sequence, Player& player, runtime::CountingCode& code,
                          std::span<const runtime::Feature> features);
/// Also makes calls plain, and values and times small, until nothing more can be.
Played shrunk_sequence(Played start, const Subject& subject, Player& player, const Criterion& holds);

}  // namespace tally::cli
