// Whole files, read and written with errors that name the path and the cause.
#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "tally/basics.hpp"

namespace tally {

/// Throws Error if the file cannot be read, or has more than `max_bytes`.
std::string read_file(const std::string& path, std::size_t max_bytes = std::size_t{256} << 20);

/// Replaces the file in one step, keeping its permissions and any symbolic link to it. A failure leaves the old one.
void write_file(const std::string& path, const std::function<void(std::ostream&)>& write);
void write_file(const std::string& path, std::string_view contents);

}  // namespace tally
