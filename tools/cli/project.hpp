// From what a user typed to a module: a file, or a canister of a dfx or icp-cli project.
#pragma once

#include <filesystem>
#include <optional>

#include "tally/module.hpp"

namespace tally::cli {

struct Located {
  std::string path;
  /// For messages and profiles.
  std::string name;
  /// These three come from a project.
  std::string candid_path{};
  std::optional<Principal> id{};
  std::vector<EnvironmentVariable> environment{};
};

/// A file, relative to `folder`, wins over a canister of the project that `folder` is in. Throws Error.
Located locate(const std::string& name, const std::filesystem::path& folder = {});

/// Without .wasm, .wat and .gz.
std::filesystem::path without_extensions(std::filesystem::path path);

}  // namespace tally::cli
