// Messages as text for a terminal.
#pragma once

#include <functional>
#include <span>

#include "tally/profile.hpp"
#include "tally/subnet.hpp"

namespace tally::cli {

using Namer = std::function<std::string(const Principal&)>;

/// The executions under their call contexts, and those under the executions that called them.
std::string trace_of(std::span<const MessageRecord> records, Costs costs, const Namer& name_of_canister);
/// The message, the backtrace and the chain of calls; with a call tree, the hottest functions of a limit too.
std::string explain_trap(const MessageRecord& record, const Namer& name_of_canister);
/// The frames of the trap, without the machinery of a panic.
std::span<const TrapFrame> shown_frames(const TrapReport& trap);
/// A line for each frame, but only one round of a recursion.
std::string backtrace_text(std::span<const std::string> frames);

/// Such as "1 call" or "1,200 calls".
std::string counted(std::uint64_t count, std::string_view noun);

/// With one space for each line break and the indentation after it.
std::string on_one_line(std::string_view text);

/// The total, and then each cause that has any.
std::string cycles_text(const CyclesBurnt& cycles);

/// The table of the `top` functions, after an empty line.
std::string profile_text(const Profile& profile, Costs costs, std::size_t top);

}  // namespace tally::cli
