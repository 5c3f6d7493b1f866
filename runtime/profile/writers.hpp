// The file formats of a profile.
#pragma once

#include <iosfwd>

#include "runtime/profile/stacks.hpp"
#include "tally/profile.hpp"

namespace tally::profile {

void write_folded(std::ostream& out, const Stacks& stacks);
void write_svg(std::ostream& out, const Stacks& stacks);
void write_pprof(std::ostream& out, const Stacks& stacks);
/// With a baseline, which may be null, the flame graph is differential.
void write_html(std::ostream& out, const Stacks& stacks, const ProfileOptions& options, const Stacks* baseline);

}  // namespace tally::profile
