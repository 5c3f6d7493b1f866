// The server's standard error. Whoever started the server may have closed it, or may never read it.
#pragma once

#include <string_view>

namespace tally::server {

/// It never fails, and waits for a reader only briefly. Lines that find no room are dropped, and a later line says so.
void write_log(std::string_view lines);

/// Writes one line. `level` is "note", "warning" or "error".
void log(std::string_view level, std::string_view message);

}  // namespace tally::server
