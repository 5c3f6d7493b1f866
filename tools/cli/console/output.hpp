// Standard output and the files that a command writes: no failure to write goes unreported.
#pragma once

#include <string>
#include <string_view>

namespace tally::cli {

/// Makes a terminal empty the cursor's line, so that a line of progress can be drawn again.
inline constexpr std::string_view kEraseLine = "\r\x1b[K";

/// A failure is only noted, since the command may still have work to save.
void flush_output();
/// Throws Error, with the cause, if anything could not be written to standard output.
void expect_output_written();

/// Throws the Error that writing the file would, so that a long run does not end in it.
void expect_writable(const std::string& path);

}  // namespace tally::cli
