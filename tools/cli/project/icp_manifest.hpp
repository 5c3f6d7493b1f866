// The structure of an icp.yaml: its canisters, its local environment, and the projects that it depends on.
#pragma once

#include "tools/cli/project/document.hpp"

namespace tally::cli {

struct IcpCanister {
  std::string name;
  /// An item of `canisters`, or a whole canister.yaml.
  Element keys;
  /// Its paths are relative to this, even those that an environment gives it.
  std::filesystem::path folder;
};

/// Everything here throws Error.
struct IcpManifest {
  /// `project_folder` is canonical, and holds an icp.yaml.
  explicit IcpManifest(const std::filesystem::path& project_folder);

  /// Those that it lists inline, by path or by a pattern.
  [[nodiscard]] std::vector<IcpCanister> canisters() const;
  /// The item of `environments` or `networks` with that name, which may be in a file of its own.
  [[nodiscard]] Element named(std::string_view list, std::string_view name) const;
  /// The canonical folder of an item of `dependencies`.
  [[nodiscard]] std::filesystem::path folder_of(const Element& dependency) const;
  /// The folders of the projects that it depends on, directly or not.
  [[nodiscard]] std::vector<std::filesystem::path> members() const;

  std::filesystem::path folder;
  Element keys;
};

/// The folder of the outermost project that depends on the one in `folder`, or else `folder`. It has the modules and
/// the ids of them all.
std::filesystem::path workspace_of(const std::filesystem::path& folder);

}  // namespace tally::cli
