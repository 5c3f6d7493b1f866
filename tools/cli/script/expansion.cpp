#include "tools/cli/script/expansion.hpp"

#include <algorithm>

namespace tally::cli {
namespace {

bool is_name_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || (c & 0x80) != 0;
}

}  // namespace

Expansion::Expansion(const Word& value, const std::function<std::optional<std::string>(const std::string&)>& id_of)
    : marks_{{0, value.offset}} {
  const std::string& source = value.text;
  bool is_in_string = false;
  for (std::size_t at = 0; at < source.size();) {
    std::size_t end = at + 1;
    while (source[at] == '$' && end < source.size() && is_name_letter(source[end])) ++end;
    if (const std::optional<std::string> id =
            end > at + 1 ? id_of(source.substr(at + 1, end - at - 1)) : std::nullopt) {
      text += is_in_string ? *id : "principal \"" + *id + "\"";
      marks_.emplace_back(text.size(), value.offset + end);
    } else {
      is_in_string ^= source[at] == '"';
      end += source[at] == '\\' ? 1 : 0;
      text.append(source, at, end - at);
    }
    at = end;
  }
}

std::size_t Expansion::script_offset(std::size_t offset) const {
  const auto mark =
      std::prev(std::ranges::upper_bound(marks_, offset, {}, &std::pair<std::size_t, std::size_t>::first));
  return mark->second + offset - mark->first;
}

}  // namespace tally::cli
