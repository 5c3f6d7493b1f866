// Helps a user whose input may not be what they meant.
#pragma once

#include <string>
#include <vector>

namespace tally::cli {

/// Prints to standard error, unless the same warning was printed before: a script may repeat a statement many times.
void warn(const std::string& warning);

/// For a word that is none of the names: "it has a, b, c", or "did you mean 'b'? It has b, a, c".
std::string choices(std::string_view word, std::vector<std::string_view> names);

}  // namespace tally::cli
