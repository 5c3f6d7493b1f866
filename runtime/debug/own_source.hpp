// Finding the user's own files on this machine. A module's paths are not trusted.
#pragma once

#include <span>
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

/// Reads one of the user's own files, from below one of the `roots`: folders that the user chose, such as the project's
/// or the working folder, and never ones that the module names. The project may have been moved since it was built.
///
/// It reads only a regular file with the extension of a source file, with nothing hidden between it and the root, and
/// with the module's MD5 if there is one. Without an MD5, the home folder and those above it do not count as roots.
OwnSource read_own_source(const SourceFile& file, std::span<const std::string> roots);

}  // namespace tally::runtime
