// The file formats of a profile.
#pragma once

#include <iosfwd>

#include "runtime/profile/stacks.hpp"
#include "tally/profile.hpp"

namespace tally::profile {

void write_folded(std::ostream& out, const Stacks& stacks);
void write_svg(std::ostream& out, const Stacks& stacks);
/// pprof needs the place of each call, and lcov the count of each segment, which only the recording has.
void write_pprof(std::ostream& out, const Recording& recording, const std::string& source_root);

/// Coverage in lcov's format, and sentences about what it lacks.
struct Tracefile {
  std::string text;
  std::vector<std::string> warnings;
};
Tracefile tracefile_of(const Recording& recording, const ProfileOptions& options);

/// With a baseline, which may be null, the flame graph is differential.
void write_html(std::ostream& out, const Stacks& stacks, const ProfileOptions& options, const Stacks* baseline);

struct TableWanted {
  /// As Profile::table, and otherwise as Profile::summary.
  bool is_full = false;
  std::optional<std::size_t> rows{};
  /// These three are set if there is a baseline.
  std::optional<u64> instructions_before{};
  std::vector<FunctionChange> changes{};
  u64 collection_before = 0;
};
std::string tables(const Profile& profile, const Stacks& stacks, const TableWanted& wanted);

}  // namespace tally::profile
