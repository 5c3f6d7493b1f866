// Profiling an execution after it has ended, by running it again.
//
//   subnet.hooks().keeps_replays = true;
//   subnet.hooks().on_message = [&](const MessageRecord& record) { if (is_dear(record)) kept.push_back(record); };
//   ...
//   for (const MessageRecord& record : kept) profile.add(profiled(record));
#pragma once

#include <functional>

#include "tally/record.hpp"

namespace tally {

/// The record as a subnet that profiles by line would have given it. It runs the execution again on a copy of what
/// that began with, and so changes nothing. Any attached thread may call it, at any time. A record without a `replay`
/// is returned as it is. Throws Cancelled if `may_go_on` gives false after a slice, and Error if the host fails.
MessageRecord profiled(const MessageRecord& record, const std::function<bool()>& may_go_on = {});

/// About how much memory a replay holds that another of the same canister does not. That one may be null. The
/// execution's argument is not counted.
std::uint64_t bytes_of_replay(const Replay& replay, const Replay* other);

}  // namespace tally
