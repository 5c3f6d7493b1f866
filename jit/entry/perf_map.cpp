#include "jit/entry/perf_map.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace tally::jit {

bool wants_perf_map() {
  static const bool kIsWanted = std::getenv("TALLY_PERF_MAP") != nullptr;
  return kIsWanted;
}

void add_to_perf_map(const u8* start, const u8* end, std::string name) {
  const auto is_control = [](char letter) { return static_cast<u8>(letter) < ' '; };
  std::ranges::replace_if(name, is_control, '?');
  std::ofstream map(fmt::format("/tmp/perf-{}.map", getpid()), std::ios::app);
  map << fmt::format("{:x} {:x} {}\n", reinterpret_cast<std::uintptr_t>(start), end - start, name);
}

}  // namespace tally::jit
