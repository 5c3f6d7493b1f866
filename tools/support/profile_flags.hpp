// The flags that shape a profile, which the command line and the server share.
#pragma once

#include <CLI/CLI.hpp>

#include "tally/profile.hpp"

namespace tally::support {

inline void add_profile_flags(CLI::App& app, bool& by_function, ProfileOptions& options) {
  CLI::Option* functions = app.add_flag("--by-function", by_function, "Profile without lines or inlined functions");
  app.add_flag("--innermost-lines", options.innermost_lines, "Leave library code with its own lines, not with yours")
      ->excludes(functions);
  CLI::Option* no_source = app.add_flag_callback(
      "--no-source", [&options] { options.embed_source = false; }, "Put no source in the page");
  app.add_option("--source-root", options.source_root,
                 "The project's folder, where its source is; by default the working folder")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR")
      ->excludes(functions, no_source);
}

/// Throws Error for flags that `path` cannot be written with.
inline void check_profile_flags(const std::string& path, bool by_function) {
  if (profile_format(path) == ProfileFormat::lcov && by_function)
    throw Error(path + ": coverage needs lines, so leave out --by-function");
}

}  // namespace tally::support
