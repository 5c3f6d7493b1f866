// The file in which a client finds the port of the server that it started.
#pragma once

#include <string>

namespace tally::server {

/// The file appears with its contents complete. It stays locked for as long as its server lives, so an unlocked one is
/// known to be left over from a server that was killed.
class PortFile {
 public:
  /// Gives false if a running server has the file. Throws Error.
  bool claim(const std::string& path, int port);
  void remove() const;

 private:
  std::string path_;
};

}  // namespace tally::server
