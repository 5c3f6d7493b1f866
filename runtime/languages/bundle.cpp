#include "runtime/languages/bundle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/languages/declarations.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kNpos = std::string_view::npos;
/// How far from where it is said to be a function is looked for, and how much of a line a name is looked for in.
constexpr u32 kNear = 512;
/// A constructor's text is that of its whole class.
constexpr u32 kLongestClass = 1 << 16;
constexpr u32 kMostLinesInScope = 20'000;
constexpr std::array kExtensions{".ts"sv,  ".tsx"sv, ".mts"sv, ".cts"sv, ".js"sv,
                                 ".jsx"sv, ".mjs"sv, ".cjs"sv, ".json"sv};

/// The path, if the line is esbuild's comment before a file.
std::string_view path_in(std::string_view line) {
  if (!line.starts_with("// ") || line.size() > kNear) return "";
  line.remove_prefix(3);
  const bool is_path =
      line == "<stdin>" || std::ranges::any_of(kExtensions, [&](std::string_view end) { return line.ends_with(end); });
  return is_path ? line : "";
}

bool is_librarys(std::string_view path) {
  // A colon sets off a plugin's name, as in "(disabled):fs.js".
  return path == "<stdin>" || path.find(':') != kNpos || path.find("node_modules/") != kNpos ||
         path.find("azle/src/") != kNpos;
}

std::size_t indentation(std::string_view line) { return line.find_first_not_of(' '); }

}  // namespace

Bundle::Bundle(std::string_view text) : text_(text) {
  for (std::size_t end = text.find('\n'); end != kNpos; end = text.find('\n', end + 1)) line_starts_.push_back(end + 1);
  std::string own_text;
  for (u32 line = 0; line < line_starts_.size(); ++line) {
    const std::string_view content = line_text(line);
    // Inside the wrapper of a CommonJS file, its path is a key and no comment.
    const std::string_view path = line == 0 || line_text(line - 1).empty() ? path_in(content) : "";
    if (!path.empty()) add_section(line_starts_[line], path);
    if (sections_.back().original != nullptr) own_text += content;
    own_text += '\n';
  }
  sections_.back().end = text.size();
  own_file_.embedded_text = std::make_shared<const std::string>(valid_utf8(own_text));
  // esbuild may cut a file in two, around a file that it imports. The longer part is evidence enough.
  for (const Section& section : sections_) {
    const auto file = std::ranges::find(originals_, section.original, [](const SourceFile& one) { return &one; });
    if (file != originals_.end() && section.end - section.start > file->compiled_text.size())
      file->compiled_text = text.substr(section.start, section.end - section.start);
  }
}

void Bundle::add_section(u32 start, std::string_view path) {
  constexpr std::size_t kMostOwnFiles = 2000;
  sections_.back().end = start;
  const SourceFile* original = nullptr;
  if (!is_librarys(path)) {
    const std::string label = printable(path);
    const auto known = std::ranges::find(originals_, label, &SourceFile::path);
    if (known != originals_.end()) {
      original = &*known;
    } else if (originals_.size() < kMostOwnFiles) {
      original = &originals_.emplace_back(SourceFile{.path = label, .label = label, .is_own = true});
    }
  }
  sections_.push_back({start, start, original});
}

const Bundle::Section& Bundle::section_of(u32 offset) const {
  return *std::prev(std::ranges::upper_bound(sections_, offset, {}, &Section::start));
}

u32 Bundle::line_of(u32 offset) const {
  return std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin() - 1;
}

std::string_view Bundle::line_text(u32 line) const {
  const std::size_t end = line + 1 < line_starts_.size() ? line_starts_[line + 1] - 1 : text_.size();
  return text_.substr(line_starts_[line], end - line_starts_[line]);
}

std::optional<u32> Bundle::find(std::string_view source, u32 bytes, u32 line, u32 column) const {
  if (source.empty() || line == 0 || line > line_starts_.size()) return std::nullopt;
  const u64 line_start = line_starts_[line - 1];
  const u64 line_end = line_start + line_text(line - 1).size();
  const u64 said = std::min(line_start + std::max(column, 1U) - 1, line_end);
  const u64 reach =
      source.starts_with("class") ? std::min(bytes, kLongestClass) + kNear : std::min<u64>(kNear, said - line_start);
  const u64 first = said - std::min(said, reach);
  const std::string_view window = text_.substr(first, std::min(said + kNear, line_end) - first + source.size());
  // Two functions in a line may have the same text, and the one that starts last before the column is meant.
  std::size_t at = window.rfind(source, said - first);
  if (at == kNpos) at = window.find(source, said - first);
  if (at == kNpos || first + at + bytes > text_.size() || first + at + bytes <= line_start) return std::nullopt;
  return first + at;
}

std::pair<std::string, u32> Bundle::declared_name(u32 offset) const {
  const u32 start = std::max(line_starts_[line_of(offset)], offset - std::min(offset, kNear));
  const Declaration found = declaration_at(text_.substr(start, offset - start + kNear), offset - start);
  return {found.name, start + found.offset};
}

std::pair<std::vector<std::string>, u32> Bundle::scopes_of(u32 line, std::string_view start) const {
  constexpr std::size_t kMostScopes = 3;
  std::vector<std::string> scopes;
  u32 innermost = line;
  const auto add = [&](std::string_view header, u32 number) {
    std::string scope = scope_opened_by(header.substr(0, kNear));
    if (scope.empty()) return;
    if (scopes.empty()) innermost = number;
    scopes.insert(scopes.begin(), std::move(scope));
  };
  add(start, line);
  std::size_t depth = indentation(line_text(line));
  for (u32 above = line; depth != 0 && above != 0 && line - above < kMostLinesInScope && scopes.size() < kMostScopes;) {
    --above;
    if (indentation(line_text(above)) >= depth) continue;
    depth = indentation(line_text(above));
    add(line_text(above), above);
  }
  return {scopes, innermost};
}

std::string Bundle::name_of(u32 offset) const {
  if (offset >= text_.size()) throw Error(fmt::format("the module has no JavaScript at {}", offset));
  const std::string name = declared_name(offset).first;
  const u32 line = line_of(offset);
  const std::string_view start = text_.substr(line_starts_[line], std::min(offset - line_starts_[line], 8 * kNear));
  auto [parts, scope_line] = scopes_of(line, name.empty() ? start : "");
  const u32 earlier = functions_in(start);
  const std::string number = earlier != 0 ? fmt::format("#{}", earlier + 1) : "";
  if (name.empty() && parts.empty()) return fmt::format("(anonymous{}, {}:{})", number, own_file_.label, line + 1);
  parts.push_back(name.empty() ? fmt::format("(anonymous+{}{})", line - scope_line, number) : name);

  // esbuild makes up a name for a default export. That of the last of the user's files is the canister's class, and
  // goes without saying, unless a function has the method's name.
  const auto last_own =
      std::find_if(sections_.rbegin(), sections_.rend(), [](const Section& one) { return one.original != nullptr; });
  if (parts.size() > 1 && parts[0].ends_with("_default") && last_own != sections_.rend() &&
      &*last_own == &section_of(offset)) {
    parts[0] = "default";
    if (parts[1] != "constructor" && text_.find("function " + parts[1] + '(') == kNpos) parts.erase(parts.begin());
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

EvaluatedPlace Bundle::place_of(u32 offset) const {
  const SourceFile* original = section_of(offset).original;
  return {
      {.inlined_function = {}, .file = original != nullptr ? &own_file_ : &library_file_, .line = line_of(offset) + 1},
      original};
}

/// The bundler keeps the order of a file's declarations, and only adds a number to a name that another file has taken.
/// So if both texts declare equally many such names, the function is the one at the same position.
u32 Bundle::line_in_original(u32 offset, std::string_view original) const {
  const Section& section = section_of(offset);
  const std::string_view compiled = text_.substr(section.start, section.end - section.start);
  const u32 declared = declared_name(offset).second;
  const std::string_view name = identifier_at(text_.substr(declared));
  const std::vector<Declaration> ours = declarations_like(name, compiled);
  const auto found = std::ranges::find(ours, declared - section.start, &Declaration::offset);
  if (name.empty() || found == ours.end()) return 0;
  const std::vector<Declaration> theirs = declarations_like(name, original);
  if (theirs.size() != ours.size() || !found->name.starts_with(theirs[found - ours.begin()].name)) return 0;
  return std::ranges::count(original.substr(0, theirs[found - ours.begin()].offset), '\n') + 1;
}

}  // namespace tally::runtime
