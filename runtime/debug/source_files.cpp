#include "runtime/debug/source_files.hpp"

#include <algorithm>
#include <filesystem>
#include <span>
#include <unordered_map>
#include <utility>

#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

using Parts = std::span<const std::string_view>;

/// Also "C:/work" and "wasisdk://v25".
bool is_absolute(std::string_view path) {
  return path.starts_with('/') || path.substr(0, path.find('/')).ends_with(':');
}

std::string joined_path(std::initializer_list<std::string_view> pieces) {
  std::string path;
  for (const std::string_view given : pieces) {
    std::string piece(given);
    std::ranges::replace(piece, '\\', '/');
    if (is_absolute(piece)) path.clear();
    if (!path.empty() && !piece.empty()) path += '/';
    path += piece;
  }
  path = std::filesystem::path(path).lexically_normal();
  return path == "." ? "" : printable(path);
}

/// An absolute path's first part is empty.
std::vector<std::string_view> parts_of(std::string_view path) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= path.size(); start += parts.back().size() + 1)
    parts.push_back(path.substr(start, path.find('/', start) - start));
  return parts;
}

/// In a pattern, `*` stands for any characters, `9` for a digit and `#` for a hexadecimal digit.
bool matches(std::string_view pattern, std::string_view name) {
  const auto fits = [](char wanted, char given) {
    const bool is_digit = given >= '0' && given <= '9';
    if (wanted == '#') return is_digit || (given >= 'a' && given <= 'f');
    return wanted == '9' ? is_digit : wanted == given;
  };
  // Each piece between stars takes the first place that fits, but the first and last are tied to the ends.
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return std::ranges::equal(pattern, name, fits);
  if (!std::ranges::equal(pattern.substr(0, star), name.substr(0, star), fits)) return false;
  name.remove_prefix(star);
  while (true) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    const std::string_view piece = pattern.substr(0, star);
    if (piece.size() > name.size()) return false;
    if (star == std::string_view::npos) return std::ranges::equal(piece, name.substr(name.size() - piece.size()), fits);
    const auto found = std::ranges::search(name, piece, [&](char given, char wanted) { return fits(wanted, given); });
    if (found.empty()) return false;
    name.remove_prefix(found.end() - name.begin());
  }
}

/// A run of folders that marks a library's files.
struct Mark {
  Mark(std::string_view folders, std::size_t label) : patterns(parts_of(folders)), label(label) {}

  std::vector<std::string_view> patterns;
  /// How many of them the label leaves out.
  std::size_t label;
};

/// Where toolchains and package managers keep sources. The first that fits decides.
std::span<const Mark> marks_anywhere() {
  static const std::vector<Mark> marks{
      {"rustc/########*/library", 3},
      {"rustc/########*", 2},
      {"rustlib/src/rust/library", 4},
      {"/rust/deps", 3},
      {"registry/src/*-################", 3},
      {"cargo/registry/*", 3},
      {"git/checkouts/*-################", 2},
      {"cargo/git/*", 2},
      {"build/*-################/out", 1},
      {"include/c++/*", 3},
      {"lib*/clang/9*/include", 4},
      {"*sysroot*/include", 2},
      {"/usr/include", 3},
      {"/usr/local/include", 4},
      {"/usr/lib", 3},
      {"/nix/store/*", 3},
      {"wasisdk:/*", 2},
      {"emsdk", 1},
      {"wasi-libc", 0},
      {"llvm-project", 1},
      {"libc-top-half", 0},
      {"libc-bottom-half", 0},
      {".mops", 1},
      {".vessel", 1},
      {".node-motoko", 1},
      {"dfinity/versions/*", 3},
      {"<moc-asset>", 0},
  };
  return marks;
}

/// A project may itself lie in such a folder, so these count only below the project's folder, or outside it.
std::span<const Mark> marks_beyond_project() {
  static const std::vector<Mark> marks{
      {"vendor", 1}, {"third_party", 1}, {"third-party", 1}, {"node_modules", 1},
      {"_deps", 1},  {".cargo", 1},      {"*-9*.9*.9*", 0},  {"wasi-sdk*", 1},
  };
  return marks;
}

/// If a mark fits these parts of `path`, the place in `path` where the label starts.
std::optional<std::size_t> find_mark(std::span<const Mark> marks, std::string_view path, Parts parts) {
  if (parts.empty()) return std::nullopt;
  const Parts folders = parts.first(parts.size() - 1);
  for (const Mark& mark : marks) {
    const auto found = std::ranges::search(
        folders, mark.patterns, [](std::string_view name, std::string_view pattern) { return matches(pattern, name); });
    if (!found.empty()) return parts[found.begin() - folders.begin() + mark.label].data() - path.data();
  }
  return std::nullopt;
}

/// The start of the part before the one that starts at `start`.
std::size_t one_part_earlier(std::string_view path, std::size_t start) {
  return start < 2 ? 0 : path.rfind('/', start - 2) + 1;
}

}  // namespace

void SourceFiles::add_unit(std::string_view unit_folder, std::string_view main_file) {
  std::string folder = joined_path({unit_folder});
  if (!folder.empty() && !folder.ends_with('/')) folder += '/';
  budget_.spend(2 * (sizeof(std::string) + folder.size()));
  if (find_mark(marks_anywhere(), folder, parts_of(folder))) return;
  unit_folders_.insert(folder);
  // Cargo names a workspace's members by relative paths. It names any other crate by a path that starts with the
  // folder that it is compiled in, even after both have been remapped.
  const std::string file = joined_path({main_file});
  if (!is_absolute(file) && (folder.empty() || !file.starts_with(folder))) project_folders_.insert(folder);
}

const SourceFile* SourceFiles::add(std::string_view unit_folder, std::string_view folder, std::string_view name,
                                   const std::optional<Md5>& md5) {
  const std::string path = joined_path({unit_folder, folder, name});
  if (name.empty() || path.empty() || path.ends_with('/')) return nullptr;
  const auto [item, is_new] = files_.try_emplace(path);
  SourceFile& file = item->second;
  budget_.spend(is_new ? sizeof *item + 3 * path.size() : 0);
  file.path = path;
  if (!file.md5) file.md5 = md5;
  return &file;
}

SourceFiles::Place SourceFiles::place_of(std::string_view path) const {
  const std::vector<std::string_view> parts = parts_of(path);
  const auto start_of = [&](std::size_t part) -> std::size_t { return parts[part].data() - path.data(); };
  if (const std::optional<std::size_t> label = find_mark(marks_anywhere(), path, parts)) return {*label, false};
  // Such as "<built-in>", and the files that are built into Motoko's compiler.
  if (parts.back().starts_with('<') || path == "internals" || path == "prelude" || path == "prim")
    return {start_of(parts.size() - 1), false};

  // How many of the first parts the path has in common with one of the folders, at most.
  const auto shared_with = [&](const std::set<std::string, std::less<>>& folders) {
    std::size_t count = parts.size() - 1;
    for (; count > 0; --count) {
      const std::string_view prefix = path.substr(0, start_of(count));
      const auto next = folders.lower_bound(prefix);
      if (next != folders.end() && next->starts_with(prefix)) break;
    }
    return count;
  };
  const std::size_t in_project = shared_with(project_folders_);
  const std::size_t not_marks = project_folders_.empty() ? shared_with(unit_folders_) : in_project;
  if (const std::optional<std::size_t> label = find_mark(marks_beyond_project(), path, Parts(parts).subspan(not_marks)))
    return {*label, false};
  // A build folder beside the sources, as CMake has, is no project folder, but shares its start with them.
  const std::size_t root = path.starts_with('/') ? 1 : 0;
  const std::size_t shared = in_project > root || root == 0 ? in_project : shared_with(unit_folders_);
  return {shared > root ? start_of(shared) : 0, true};
}

/// A label is an end of the path. Files whose labels are equal take one more folder each, until none are.
void SourceFiles::finish() {
  std::unordered_map<std::string_view, std::vector<SourceFile*>> by_label;
  std::vector<std::string_view> crowded;
  const auto give_label = [&](SourceFile& file, std::size_t start) {
    budget_.spend(sizeof(decltype(by_label)::value_type));
    const std::string_view label = std::string_view(file.path).substr(start);
    file.label = label;
    std::vector<SourceFile*>& holders = by_label[label];
    holders.push_back(&file);
    if (holders.size() == 2) crowded.push_back(label);
  };
  for (auto& [path, file] : files_) {
    const Place place = place_of(path);
    file.is_own = place.is_own;
    give_label(file, place.label);
  }
  while (!crowded.empty()) {
    const std::string_view label = crowded.back();
    crowded.pop_back();
    // A file whose whole path is the label takes it again. Only one can, since the paths differ.
    for (SourceFile* file : std::exchange(by_label[label], {}))
      give_label(*file, one_part_earlier(file->path, file->path.size() - label.size()));
  }
}

}  // namespace tally::runtime
