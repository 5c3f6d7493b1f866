// Where tests find their inputs, and what they do when one is missing.
#pragma once

#include <string>
#include <string_view>

#include "tally/basics.hpp"

namespace tally::test {

std::string shared_path(std::string_view relative);
std::string source_path(std::string_view relative);
/// The variable TALLY_TESTED_BUILD can name another build than the tests' own.
std::string build_path(std::string_view relative);

Bytes read_bytes(const std::string& path);
std::string read_text(const std::string& path);

/// Says that the running test skipped, and why. In CI (the variable CI is set) a skip is a failure.
void skip(std::string_view reason);

/// Whether the reference material is there; if not, the test has skipped: `if (!have_shared()) return;`
bool have_shared();

}  // namespace tally::test
