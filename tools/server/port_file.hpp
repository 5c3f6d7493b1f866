// The file in which a client finds the port of the server that it started.
#pragma once

#include <string>

namespace tally::server {

/// It appears whole, and stays locked for as long as its server lives, so a file that a killed server left can be told.
class PortFile {
 public:
  /// Gives false if a running server has the file. Throws Error.
  bool claim(const std::string& path, int port);
  void remove() const;

 private:
  std::string path_;
};

}  // namespace tally::server
