// Standard output and the files that a command writes: no failure to write goes unreported.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tally/profile.hpp"

namespace tally::cli {

/// Makes a terminal empty the cursor's line, so that a line of progress can be drawn again.
inline constexpr std::string_view kEraseLine = "\r\x1b[K";

/// A failure is only noted, since the command may still have work to save.
void flush_output();
/// Throws Error, with the cause, if anything could not be written to standard output.
void expect_output_written();

/// Throws the Error that writing the file would, so that a long run does not end in it.
void expect_writable(const std::string& path);

/// Writes each path with its profile, and warns of what that format lacks. Throws Error once it has tried them all.
void save_each(const std::vector<std::string>& paths,
               const std::function<const Profile&(const std::string&)>& profile_for);

}  // namespace tally::cli
