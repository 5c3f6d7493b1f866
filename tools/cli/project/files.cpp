#include "tools/cli/project/files.hpp"

#include <fmt/core.h>

#include "vm/support/file.hpp"
#include "vm/support/utf8.hpp"

namespace tally::cli {
namespace {

/// The parser's commonest messages describe its own state, and not the mistake.
std::string explained(const YAML::Exception& error, std::string_view text) {
  namespace said = YAML::ErrorMsg;
  const std::string& message = error.msg;
  if (text.substr(0, error.mark.pos).find(":\u00a0") != std::string_view::npos)
    return "a colon before this place is followed by a no-break space; type an ordinary one";
  if (message == said::UNKNOWN_TOKEN) return "put quotes around a text that begins with this character";
  if (message == said::MAP_VALUE) return "check the indentation, and put quotes around a text that holds ': '";
  if (message == said::END_OF_MAP || message == said::END_OF_SEQ || message == said::BLOCK_ENTRY)
    return "check the indentation and the quotes, here and on the line before";
  if (message == said::END_OF_MAP_FLOW) return "a '{' is not closed";
  if (message == said::END_OF_SEQ_FLOW) return "a '[' is not closed";
  if (message == said::EOF_IN_SCALAR) return "the file ends inside quotes";
  if (message == said::BAD_FILE) return "it nests too deeply";
  return message;
}

}  // namespace

bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
}

std::string normalised_text(std::string_view text, const std::string& name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error(name + " is saved as UTF-16; save it as UTF-8");
  text = vm::without_byte_order_mark(text);
  std::string lines;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) lines += text[i] == '\r' ? '\n' : text[i];
  }
  return lines;
}

std::string read_text(const std::string& path) { return normalised_text(read_file(path), path); }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

void with_yaml_errors(const std::string& path, const std::string& text,
                      const std::function<void(const std::string&)>& parse) {
  // The parser would take some tabs at the start of a line for part of a key, and carry on.
  std::size_t line = 1;
  for (std::size_t start = 0; start < text.size(); ++line) {
    const std::size_t content = text.find_first_not_of(" \t", start);
    if (content == std::string::npos) break;
    if (text[content] != '\n' && text[content] != '#' && text[start] == '\t')
      throw Error(fmt::format("{}:{}:1: YAML is indented with spaces, not tabs", path, line));
    start = std::min(text.find('\n', content), text.size()) + 1;
  }
  try {
    // yaml-cpp lets a quote stay open if the text ends with a line break, and takes the rest of the file for its value.
    parse(text.ends_with('\n') ? text + "#" : text);
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("{}:{}:{}: this is not valid YAML: {}", path, error.mark.line + 1, error.mark.column + 1,
                            explained(error, text)));
  }
}

YAML::Node read_yaml(const std::string& path) {
  const std::string text = read_text(path);
  YAML::Node root;
  with_yaml_errors(path, text, [&](const std::string& yaml) { root = YAML::Load(yaml); });
  return root;
}

YAML::Node child(const YAML::Node& map, const std::string& key) {
  return map.IsMap() && map[key] && !map[key].IsNull() ? map[key] : YAML::Node(YAML::NodeType::Undefined);
}

}  // namespace tally::cli
