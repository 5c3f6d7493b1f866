// Finding the user's own files on this machine. A module's paths are not trusted.
#pragma once

#include <filesystem>
#include <string>

#include "runtime/debug/source_map.hpp"

namespace tally::runtime {

struct OwnSource {
  /// Empty if the file was read. Otherwise why not, such as "it has changed since the module was built", and the
  /// other two are empty.
  std::string refusal{};
  /// Absolute, and without symbolic links.
  std::string path{};
  /// Valid UTF-8, of at most 1 MiB.
  std::string text{};
};

struct WantedFile {
  std::size_t largest = 0;
  /// If it is empty, that of any source file will do.
  std::string_view extension{};
};
/// The bytes of a regular file that, after links are followed, lies below the folder with nothing hidden on the way.
OwnSource read_below(const std::filesystem::path& folder, const std::filesystem::path& name, const WantedFile& wanted);

/// Whether a file must be shown to be the one that the module was compiled from. Only its text needs that.
enum class Tie : bool { not_needed, needed };

/// Reads one of the user's own files from below `root`, a folder that the user chose and never one that the module
/// names. An empty `root` is the working folder, which may well be another project's.
///
/// It reads only a regular file with the extension of a source file, with nothing hidden between it and the root, and
/// with the module's MD5 if there is one. Without an MD5, the home folder and those above it do not count as roots.
/// Unless the user has named the root, a file without an MD5 is tied to the module by its landmarks, or by the words of
/// its compiled text.
OwnSource read_own_source(const SourceFile& file, const std::string& root, Tie tie = Tie::needed);

}  // namespace tally::runtime
