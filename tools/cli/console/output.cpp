#include "tools/cli/console/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/warning.hpp"

namespace tally::cli {
namespace {

/// A stream remembers that it has failed, but not why.
int first_output_error = 0;

}  // namespace

void flush_output() {
  if (std::fflush(stdout) != 0 && first_output_error == 0) first_output_error = errno;
}

void expect_output_written() {
  flush_output();
  if (first_output_error == 0 && std::ferror(stdout) == 0) return;
  const int cause = first_output_error != 0 ? first_output_error : EIO;
  throw Error(fmt::format("cannot write to standard output: {}", std::strerror(cause)));
}

void expect_writable(const std::string& path) {
  namespace fs = std::filesystem;
  const auto refuse = [&](std::string_view cause) { throw Error(fmt::format("cannot write {}: {}", path, cause)); };
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status)) refuse("it is a folder");
  // A pipe or a device is written to. A file is replaced by a new one in the same folder.
  const bool is_device = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path file = fs::is_regular_file(status) ? fs::canonical(path, ignored) : fs::absolute(path);
  const fs::path written = is_device ? file : file.parent_path() / ".";
  if (access(written.c_str(), W_OK) != 0) refuse(std::strerror(errno));
}

void save_each(const std::vector<std::string>& paths,
               const std::function<const Profile&(const std::string&)>& profile_for) {
  std::vector<std::string> failures;
  for (const std::string& path : paths) {
    const Profile& profile = profile_for(path);
    try {
      const HeldSignals held;
      profile.save(path);
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
    std::ranges::for_each(profile.warnings(profile_format(path)), warn);
  }
  if (!failures.empty()) throw Error(fmt::format("{}", fmt::join(failures, "\n")));
}

}  // namespace tally::cli
