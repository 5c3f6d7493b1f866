// The parts of what --json prints that several commands share.
#pragma once

#include "runtime/json/writer.hpp"
#include "tally/profile.hpp"
#include "tally/subnet.hpp"

namespace tally::cli {

/// What every command's JSON looks like.
inline constexpr json::Layout kJsonLayout = json::Layout::spaced;

/// Prints the value as one line of standard output.
void print_json(const json::Value& value);

json::Value message_json(const MessageRecord& record);

// Each of the rest gives an object whose members go into a larger one.

/// "status", and the members of the reply or the reject. `reply` is the Candid text, if the reply is Candid.
json::Value outcome_json(const Response& response, const std::optional<std::string>& reply);
/// "cycles" and "cycles_by_cause", which are null without a figure.
json::Value cycles_json(const std::optional<CyclesBurnt>& cycles);
/// "functions", "lines", "pages", "page_map", "retained", "allocated", "advice", "notes" and "warnings".
json::Value profile_json(const Profile& profile);
/// "instructions_before" and "changes", for a profile that has a baseline.
json::Value comparison_json(const Profile& profile, std::uint64_t instructions_before);

}  // namespace tally::cli
