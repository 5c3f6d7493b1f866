// Reads text and YAML files, whatever byte-order mark and line endings an editor gave them.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <functional>
#include <string>

namespace tally::cli {

/// The most that a file may hold which fills a stable memory.
inline constexpr std::size_t kStableFileBytes = std::size_t{4} << 30;

/// Whether something other than a folder is there.
bool is_file(const std::filesystem::path& path);

/// Without a byte-order mark, and with CRLF and CR as LF. Throws Error for UTF-16.
std::string normalised_text(std::string_view text, const std::string& name);
std::string read_text(const std::string& path);
/// Without white space at either end.
std::string_view trimmed(std::string_view text);

/// Has `parse` read `text` as YAML, and turns a fault in that text into an Error with the line and column.
void with_yaml_errors(const std::string& path, const std::string& text,
                      const std::function<void(const std::string&)>& parse);
/// Throws Error with the line and column.
YAML::Node read_yaml(const std::string& path);
/// The value under the key. A missing key, a null, or anything that is not a map gives an undefined node.
YAML::Node child(const YAML::Node& map, const std::string& key);

}  // namespace tally::cli
