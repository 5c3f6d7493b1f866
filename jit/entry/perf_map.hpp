// Names compiled code for Linux's `perf`, if the variable TALLY_PERF_MAP is set.
#pragma once

#include <string>

#include "vm/support/integers.hpp"

namespace tally::jit {

bool wants_perf_map();
/// Appends a line to /tmp/perf-PID.map.
void add_to_perf_map(const u8* start, const u8* end, std::string name);

}  // namespace tally::jit
