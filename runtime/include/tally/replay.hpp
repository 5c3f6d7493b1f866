// Profiling an execution after it has ended, by running it again.
//
//   subnet.hooks().keeps_replays = true;
//   subnet.hooks().on_message = [&](const MessageRecord& record) { if (is_dear(record)) kept.push_back(record); };
//   ...
//   for (const MessageRecord& record : kept) profile.add(profiled(record));
#pragma once

#include <stop_token>

#include "tally/record.hpp"

namespace tally {

/// The record as a subnet that profiles by line would have given it. It runs the execution again on a copy of what
/// that began with, and so changes nothing. Any attached thread may call it, at any time. A record without a `replay`
/// is returned as it is. Throws Cancelled if it is asked to stop, and Error if the host fails.
MessageRecord profiled(const MessageRecord& record, const std::stop_token& stop = {});

/// About how much memory a replay holds that another of the same canister does not. That one may be null.
std::uint64_t bytes_of_replay(const Replay& replay, const Replay* other);

}  // namespace tally
