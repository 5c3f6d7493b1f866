// The file formats of a profile.
#pragma once

#include <iosfwd>

#include "runtime/profile/stacks.hpp"

namespace tally::profile {

void write_folded(std::ostream& out, const Stacks& stacks);
void write_svg(std::ostream& out, const Stacks& stacks);
void write_pprof(std::ostream& out, const Stacks& stacks);
void write_html(std::ostream& out, const Stacks& stacks);

}  // namespace tally::profile
