// Messages as text for a terminal.
#pragma once

#include <functional>
#include <span>

#include "tally/profile.hpp"
#include "tally/record.hpp"
#include "tools/cli/console/options.hpp"

namespace tally::cli {

using Namer = std::function<std::string(const Principal&)>;

/// The table of --trace: a row for each execution, indented under the execution that called it.
std::string trace_of(std::span<const MessageRecord> records, Costs costs, const Namer& name_of_canister);
/// The trap's message, its backtrace and the chain of calls. For a profiled execution that ran out of instructions, it
/// also names the hottest functions.
std::string explain_trap(const MessageRecord& record, const Namer& name_of_canister);

/// Such as "1 call" or "1,200 calls".
std::string counted(std::uint64_t count, std::string_view noun);

/// Such as "2021-05-06 19:17:10 UTC", for a time in nanoseconds since 1970.
std::string utc_text(std::uint64_t time);

/// With one space for each line break and the indentation after it.
std::string on_one_line(std::string_view text);

/// The total, and then each cause that has any.
std::string cycles_text(const CyclesBurnt& cycles);

/// The summary, or under --full all the tables, after an empty line.
std::string profile_text(const Profile& profile, const Options& options);

/// A reply that is no attempt at Candid, if it is text.
std::optional<std::string_view> reply_as_text(ByteView reply);

}  // namespace tally::cli
