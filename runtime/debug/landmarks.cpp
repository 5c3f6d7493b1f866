#include "runtime/debug/landmarks.hpp"

#include <algorithm>
#include <cctype>

namespace tally::runtime {
namespace {

constexpr std::size_t kMostPlaces = 256;

bool is_blank(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }
bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Whether a token begins at this offset, or a bracket ends there: rustc puts a return just past the closing brace.
bool is_at_token(std::string_view line, std::size_t offset) {
  if (offset > line.size()) return false;
  const char before = offset != 0 ? line[offset - 1] : ' ';
  if (std::string_view("})];").find(before) != std::string_view::npos) return true;
  return offset < line.size() && !is_blank(line[offset]) && !(is_in_word(before) && is_in_word(line[offset]));
}

/// Without those of lines that are comments.
std::set<std::string_view> words_of(std::string_view text) {
  constexpr std::size_t kShortest = 3;
  std::set<std::string_view> words;
  for (bool starts_line = true; !text.empty();) {
    const bool is_comment = starts_line && (text.starts_with("//") || text.starts_with("/*") || text.starts_with('*'));
    const std::size_t word = std::ranges::find_if_not(text, is_in_word) - text.begin();
    if (word >= kShortest) words.insert(text.substr(0, word));
    starts_line = text[0] == '\n' || (starts_line && is_blank(text[0]));
    text.remove_prefix(is_comment ? std::min(text.find('\n'), text.size()) : std::max<std::size_t>(word, 1));
  }
  return words;
}

}  // namespace

bool shares_words(std::string_view compiled, std::string_view file) {
  constexpr std::size_t kUnguessableWords = 8;
  const std::set<std::string_view> known = words_of(compiled);
  const std::set<std::string_view> words = words_of(file);
  const auto shared = static_cast<std::size_t>(
      std::ranges::count_if(words, [&](std::string_view word) { return known.contains(word); }));
  return shared >= kUnguessableWords && 2 * shared > words.size();
}

void Landmarks::add(u32 line, u32 column) {
  if (line == 0 || column == 0) return;
  const std::lock_guard lock(mutex_);
  if (places_.size() < kMostPlaces) places_.emplace(line, column);
}

Fit Landmarks::fit(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  Fit fit;
  std::set<u32> inner_columns;
  u32 number = 1;
  for (const auto& [wanted, column] : places_) {
    for (; number < wanted && !text.empty(); ++number)
      text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    const std::string_view line = text.substr(0, text.find('\n'));
    const std::string_view before = line.substr(0, column - 1);
    // Compilers disagree on how many columns a character beyond ASCII takes.
    if (std::ranges::any_of(before, [](char c) { return (c & 0x80) != 0; })) continue;
    if (!is_at_token(line, column - 1)) {
      ++fit.misses;
      continue;
    }
    ++fit.hits;
    if (!std::ranges::all_of(before, is_blank)) inner_columns.insert(column);
  }
  fit.inner_columns = inner_columns.size();
  return fit;
}

}  // namespace tally::runtime
