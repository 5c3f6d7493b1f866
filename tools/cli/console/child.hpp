// Another program, run to its end as a shell would run it.
#pragma once

#include <string>
#include <vector>

namespace tally::cli {

/// Where the child's standard output goes. The second keeps a report clean.
enum class ChildOutput : bool { standard_output, standard_error };

/// Looks for the first word on PATH. A signal that would end this process goes to the child instead. Gives the child's
/// status; or 128 and the number of a signal, if that has ended the child or was passed on. Throws Error if it cannot
/// be started.
int run_child(const std::vector<std::string>& words, ChildOutput output);

}  // namespace tally::cli
