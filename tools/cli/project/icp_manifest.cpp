#include "tools/cli/project/icp_manifest.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "tools/cli/project/files.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

bool is_pattern(const std::string& text) { return text.find_first_of("*?[{") != std::string::npos; }

void add_matches(const fs::path& folder, const std::string& pattern, std::set<fs::path>& matches) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable) && fnmatch(pattern.c_str(), entry.path().filename().c_str(), FNM_NOESCAPE) == 0)
      matches.insert(entry.path());
  }
}

void add_tree(const fs::path& folder, std::set<fs::path>& matches) {
  matches.insert(folder);
  std::error_code unreadable;
  const auto options = fs::directory_options::skip_permission_denied;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, options, unreadable)) {
    if (entry.is_directory(unreadable)) matches.insert(entry.path());
  }
}

/// Matches one part of the path at a time, since glob(3) lacks `**`, which stands for any depth of folders.
std::set<fs::path> matching_folders(const fs::path& start, const fs::path& pattern) {
  std::set<fs::path> folders{start};
  for (const fs::path& part : pattern) {
    std::set<fs::path> matches;
    for (const fs::path& folder : folders) {
      if (part == "**") {
        add_tree(folder, matches);
      } else if (is_pattern(part)) {
        add_matches(folder, part, matches);
      } else {
        matches.insert(part == "." ? folder : folder / part);
      }
    }
    folders = std::move(matches);
  }
  return folders;
}

IcpCanister declared(const Element& keys, const fs::path& folder) {
  if (!keys["name"]) keys.fail("this canister has no name");
  return {keys["name"].text(), keys, folder};
}

/// As for icp, a project above that cannot be read is taken to be no concern of the one below.
bool depends_on(const fs::path& project, const fs::path& member) try {
  const std::vector<fs::path> members = IcpManifest(project).members();
  return std::ranges::find(members, member) != members.end();
} catch (const Error&) {
  return false;
}

}  // namespace

IcpManifest::IcpManifest(const fs::path& project_folder)
    : folder(project_folder), keys(Element::from_yaml(project_folder / "icp.yaml")) {}

std::vector<IcpCanister> IcpManifest::canisters() const {
  std::vector<IcpCanister> all;
  std::set<std::string> names;
  const auto add = [&](IcpCanister canister) {
    if (!names.insert(canister.name).second)
      canister.keys["name"].fail(fmt::format("the project has two canisters named {}", canister.name));
    all.push_back(std::move(canister));
  };
  for (const Element& item : keys["canisters"].items()) {
    if (item.is_map()) {
      add(declared(item, folder));
      continue;
    }
    for (const fs::path& match : matching_folders(folder, item.text())) {
      if (is_file(match / "canister.yaml")) {
        add(declared(Element::from_yaml(match / "canister.yaml"), match));
      } else if (!is_pattern(item.text())) {
        item.fail(fmt::format("there is no file {}", (match / "canister.yaml").string()));
      }
    }
  }
  return all;
}

Element IcpManifest::named(std::string_view list, std::string_view name) const {
  Element found;
  for (Element item : keys[list].items()) {
    if (!item.is_map()) {
      const fs::path file = folder / item.text();
      if (!is_file(file)) item.fail(fmt::format("there is no file {}", file.string()));
      item = Element::from_yaml(file);
    }
    if (item["name"].text() != name) continue;
    if (found) item["name"].fail(fmt::format("the project has two {} named {}", list, name));
    found = item;
  }
  return found;
}

fs::path IcpManifest::folder_of(const Element& dependency) const {
  if (!dependency["name"] || !dependency["path"]) dependency.fail("a dependency needs a name and a path");
  const fs::path file = folder / dependency["path"].text() / "icp.yaml";
  if (!is_file(file)) dependency["path"].fail(fmt::format("there is no file {}", file.string()));
  return fs::canonical(file.parent_path());
}

std::vector<fs::path> IcpManifest::members() const {
  std::vector<fs::path> found{folder};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const IcpManifest project = i == 0 ? *this : IcpManifest(found[i]);
    for (const Element& dependency : project.keys["dependencies"].items()) {
      const fs::path member = project.folder_of(dependency);
      if (std::ranges::find(found, member) == found.end()) found.push_back(member);
    }
  }
  return {found.begin() + 1, found.end()};
}

fs::path workspace_of(const fs::path& folder) {
  fs::path workspace = folder;
  for (fs::path above = folder; above != above.parent_path();) {
    above = above.parent_path();
    if (!is_file(above / "icp.yaml")) continue;
    if (!depends_on(above, folder)) break;
    workspace = above;
  }
  return workspace;
}

}  // namespace tally::cli
