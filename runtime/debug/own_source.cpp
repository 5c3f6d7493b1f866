#include "runtime/debug/own_source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
// OpenSSL 3's newer functions may be configured to refuse MD5.
#define OPENSSL_API_COMPAT 10101
#include <openssl/md5.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = 1 << 20;
/// Each folder of a path is one more place to try.
constexpr std::size_t kMostParts = 64;
constexpr std::array kExtensions{".rs",  ".c",   ".h",   ".cc",  ".cpp", ".cxx", ".hh",  ".hpp",
                                 ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".mo",  ".zig", ".ts",
                                 ".tsx", ".mts", ".cts", ".js",  ".jsx", ".mjs", ".cjs"};

bool is_source(const fs::path& path) { return std::ranges::count(kExtensions, path.extension().native()) != 0; }

/// Whether `path` is `folder` or lies below it.
bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

/// Somebody who works in such a folder has not chosen a project.
bool is_home_or_above(const fs::path& folder) {
  std::vector<fs::path> homes{"/"};
  if (const char* home = std::getenv("HOME")) homes.emplace_back(home);
  passwd user{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(getuid(), &user, strings.data(), strings.size(), &found);
  if (found) homes.emplace_back(user.pw_dir);
  return std::ranges::any_of(homes, [&](const fs::path& home) {
    std::error_code ignored;
    return is_within(fs::weakly_canonical(home, ignored), folder);
  });
}

/// Where the file may be now, likeliest first: where it was, and then each end of its path, put under the root.
///
/// Nearly every crate has a src/lib.rs, so an end needs a sign that the project has moved here. That is an MD5 to
/// check, or a root that the user has named, or a root with the name of the folder that was cut off. The last is no
/// sign while the file is still where it was.
std::vector<fs::path> candidates(const SourceFile& file, const fs::path& root, bool is_root_named) {
  const fs::path path = file.path;
  std::error_code ignored;
  const bool is_still_there = fs::exists(root / path, ignored);
  std::vector<fs::path> parts(path.begin(), path.end());
  if (parts.size() > kMostParts) parts.erase(parts.begin(), parts.end() - kMostParts);
  std::vector<fs::path> found;
  fs::path end;
  for (std::size_t index = parts.size(); index-- > 0 && parts[index] != ".." && parts[index] != "/";) {
    end = end.empty() ? parts[index] : parts[index] / end;
    const bool follows_root = index > 0 && parts[index - 1] == root.filename();
    // An end that is shorter than the label may well be another crate's, unless the label is the whole path.
    const bool has_label = end.native().size() >= file.label.size() || file.label == file.path;
    const bool is_likely = is_root_named ? follows_root || has_label : follows_root && !is_still_there;
    if (is_likely || file.md5) found.push_back(root / end);
  }
  found.push_back(root / path);
  std::ranges::reverse(found);
  return found;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int number() const { return number_; }
  /// Moves on to an entry of this folder, which must not be a symbolic link.
  void enter(const fs::path& name, int flags) {
    const Descriptor folder(number_);
    number_ = openat(folder.number_, name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC);
  }

 private:
  int number_;
};

OwnSource refuse(std::string why) { return {.refusal = std::move(why)}; }

/// `path` had no symbolic links when it was checked. Opening it part by part keeps one from being put in since.
OwnSource read_resolved(const fs::path& root, const fs::path& path, const WantedFile& wanted) {
  const fs::path relative = path.lexically_relative(root);
  if (std::ranges::any_of(relative, [](const fs::path& part) { return part.native().starts_with('.'); }))
    return refuse("it is hidden, or in a hidden folder");
  if (wanted.extension.empty() && !is_source(path)) return refuse("it is a link to something other than a source file");
  if (!wanted.extension.empty() && path.extension() != wanted.extension)
    return refuse(fmt::format("its extension is not {}", wanted.extension));
  // Even opening a device can have an effect, so this is asked before as well as after.
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return refuse("it is not a regular file");

  Descriptor file(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  for (const fs::path& folder : relative.parent_path()) file.enter(folder, O_PATH | O_DIRECTORY);
  file.enter(relative.filename(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status {};
  if (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) return refuse("it cannot be opened");
  if (std::cmp_greater(status.st_size, wanted.largest))
    return refuse(fmt::format("it has over {} bytes", wanted.largest));

  std::string text(status.st_size, '\0');
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t count = read(file.number(), &text[done], text.size() - done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return refuse("it cannot be read");
    done += count;
  }
  return {.path = path, .text = std::move(text)};
}

OwnSource read_text(const fs::path& root, const fs::path& path, const std::optional<Md5>& md5) {
  OwnSource file = read_resolved(root, path, {kLargestFile});
  if (!file.refusal.empty()) return file;
  const std::string& text = file.text;
  if (text.find('\0') != std::string::npos) return refuse("it is not text");
  if (md5) {
    Md5 digest{};
    MD5(bytes_of(text).data(), text.size(), digest.data());
    if (digest != *md5) return refuse("it has changed since the module was built");
  }
  return {.path = path, .text = valid_utf8(text)};
}

/// A module that was built here has shown that it knows this machine's paths, and need only agree with the text. Any
/// other must know more of the text than it could guess.
bool is_tied(const SourceFile& file, const OwnSource& source) {
  if (!file.compiled_text.empty()) return shares_words(file.compiled_text, source.text);
  constexpr u32 kUnguessableColumns = 6;
  std::error_code ignored;
  // Below /proc and /dev are links to the working folder, whatever its path is.
  const bool was_built_here = fs::path(file.path).is_absolute() && !file.path.starts_with("/proc/") &&
                              !file.path.starts_with("/dev/") && fs::equivalent(file.path, source.path, ignored);
  const Fit fit = file.landmarks->fit(source.text);
  return fit.is_consistent() && (was_built_here || fit.inner_columns >= kUnguessableColumns);
}

}  // namespace

OwnSource read_below(const fs::path& folder, const fs::path& name, const WantedFile& wanted) {
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  const fs::path path = error ? "" : fs::canonical(root / name, error);
  if (error) return refuse("it cannot be found");
  return is_within(path, root) ? read_resolved(root, path, wanted) : refuse("it is outside the project's folder");
}

OwnSource read_own_source(const SourceFile& file, const std::string& root, Tie tie) {
  if (!file.is_own) return refuse("it is a library's");
  if (file.embedded_text) return {.path = file.path, .text = *file.embedded_text};
  if (!is_source(file.path)) return refuse("its extension is not that of a source file");
  std::error_code error;
  const fs::path folder = fs::canonical(root.empty() ? "." : root, error);
  if (error) return refuse("the project's folder is not there");

  std::optional<OwnSource> first_refusal;
  bool is_outside = false;
  for (const fs::path& candidate : candidates(file, folder, !root.empty())) {
    const fs::path path = fs::canonical(candidate, error);
    if (error) continue;
    if (!is_within(path, folder)) {
      is_outside = true;
      continue;
    }
    OwnSource source = !file.md5 && is_home_or_above(folder)
                           ? refuse("the home folder and those above it are too wide to count as a project's")
                           : read_text(folder, path, file.md5);
    if (source.refusal.empty() && tie == Tie::needed && root.empty() && !file.md5 && !is_tied(file, source)) {
      source = refuse(
          "nothing shows that the module was built from it as it is now; if it was, name the project's folder with "
          "--source-root");
    }
    if (source.refusal.empty()) return source;
    if (!first_refusal) first_refusal = std::move(source);
  }
  if (first_refusal) return *first_refusal;
  const std::string_view advice = root.empty() ? ", which --source-root names" : "";
  return refuse(fmt::format("it is {} the project's folder{}", is_outside ? "outside" : "not in", advice));
}

}  // namespace tally::runtime
