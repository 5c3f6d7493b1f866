// A playback as the statements of a script, and such statements as a sequence again.
#pragma once

#include "tools/cli/fuzz/player.hpp"

namespace tally::cli {

/// In quotes if it needs them.
std::string script_word(const std::string& word);
/// Candid text with each `$` escaped, so that none begins a variable.
std::string script_values(const candid::Values& values);

/// Statements that pass, since each reject is expected. They name their first caller, whatever came before.
std::string passing_statements(const Subject& subject, std::span<const Move> moves);
/// Statements that follow the subject's preamble, and fail at the symptom.
std::string failing_statements(const Subject& subject, const Playback& playback, const Symptom& symptom);

/// Reads what `passing_statements` wrote. Throws Error if it does not fit the subject.
Sequence read_sequence(const Subject& subject, const std::string& path);

}  // namespace tally::cli
