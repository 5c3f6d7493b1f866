#include "tools/cli/project/locate.hpp"

#include <fmt/format.h>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/project/dfx.hpp"
#include "tools/cli/project/document.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/cli/project/icp.hpp"
#include "tools/cli/project/snapshot.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

/// Looks in `folder` and in each folder above it. Adds the canisters that it passes over to `others`.
std::optional<Located> in_project(const std::string& name, const fs::path& folder, std::vector<std::string>& others) {
  for (fs::path root = fs::weakly_canonical(fs::absolute(folder / "."));; root = root.parent_path()) {
    if (!root.has_filename()) root = root.parent_path();
    if (std::optional<Located> place = in_dfx_project(name, root, others)) return place;
    if (std::optional<Located> place = in_icp_project(name, root, others)) return place;
    if (root == root.parent_path()) return std::nullopt;
  }
}

}  // namespace

fs::path without_extensions(fs::path path) {
  if (path.extension() == ".gz") path.replace_extension();
  return path.extension() == ".wasm" || path.extension() == ".wat" ? path.replace_extension() : path;
}

Located locate(const std::string& name, const fs::path& folder) {
  const fs::path file = folder / name;
  Located plain{file, without_extensions(file).filename()};
  if (is_file(file)) return plain;
  if (std::optional<Located> place = locate_snapshot(file)) return *place;
  std::vector<std::string> others;
  // icp calls a canister of another project PATH:NAME.
  if (name.find('/') == std::string::npos || name.find(':') != std::string::npos) {
    if (std::optional<Located> place = in_project(name, folder, others)) return *place;
  }
  if (const fs::path manifest = file / "canister.yaml"; is_file(manifest)) {
    const std::string declared = Element::from_yaml(manifest)["name"].text();
    if (std::optional<Located> place = in_project(declared, file, others)) return *place;
    plain.why_missing =
        fmt::format("no icp.yaml lists {}: add its folder to one, and run 'icp build {}'", manifest.string(), declared);
  } else if (!others.empty() && without_extensions(name) == name) {
    plain.why_missing = fmt::format("'{}' is neither a file nor a canister of the project; {}", name,
                                    choices(name, {others.begin(), others.end()}));
  }
  return plain;
}

}  // namespace tally::cli
