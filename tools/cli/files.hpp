// Configuration as people save it.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>

namespace tally::cli {

/// Whether something other than a folder is there.
bool is_file(const std::filesystem::path& path);

/// Without a byte-order mark, and with CRLF as LF. Throws Error for UTF-16.
std::string normalised_text(std::string_view text, const std::string& name);
std::string read_text(const std::string& path);

/// Throws Error with the line and column.
YAML::Node read_yaml(const std::string& path);
/// Of a map. A missing key, or anything that is not a map, gives an undefined node.
YAML::Node child(const YAML::Node& map, const std::string& key);

}  // namespace tally::cli
