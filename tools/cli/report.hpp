// Messages as text for a terminal, and as JSON.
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
/// A line for each frame, but only one round of a recursion.
std::string backtrace_text(std::span<const std::string> frames);

/// Such as "1 call" or "1,200 calls".
std::string counted(std::uint64_t count, std::string_view noun);

/// With one space for each line break and the indentation after it.
std::string on_one_line(std::string_view text);

/// The total, and then each cause that has any.
std::string cycles_text(const CyclesBurnt& cycles);
/// The members "cycles" and "cycles_by_cause", which are null without a figure.
std::string cycles_json(const std::optional<CyclesBurnt>& cycles);

/// The table of the `top` functions, after an empty line.
std::string profile_text(const Profile& profile, Costs costs, std::size_t top);
/// The members "functions", "lines", "pages", "notes" and "warnings".
std::string profile_json(const Profile& profile);
/// More members, for a profile that has a baseline.
std::string comparison_json(const Profile& profile, std::uint64_t instructions_before);

template <typename Items, typename Format>
std::string json_list(const Items& items, Format format) {
  std::string text = "[";
  for (const auto& item : items) (text += text.size() == 1 ? "" : ", ") += format(item);
  return text += "]";
}

std::string message_json(const MessageRecord& record);
/// The member "status", and those of the reply or the reject. `reply` is the Candid text, if the reply is Candid.
std::string outcome_json(const Response& response, const std::optional<std::string>& reply);

}  // namespace tally::cli
