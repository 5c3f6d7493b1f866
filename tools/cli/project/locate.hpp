// From what a user typed to a module: a file, or a canister of a dfx or icp-cli project.
#pragma once

#include <filesystem>
#include <optional>

#include "tally/candid.hpp"
#include "tally/module.hpp"

namespace tally::cli {

/// An init argument as a project gives it. It is read and encoded only if no flag or script overrides it.
struct InitArgument {
  enum class Format : std::uint8_t { candid, hex, binary };

  /// "FILE:LINE:COLUMN: KEY", for messages.
  std::string source;
  Format format = Format::candid;
  /// It is in the file if there is a path, and otherwise in the text.
  std::string text{};
  std::filesystem::path path{};
  /// Whether the project's own tool encodes Candid text without the interface's types.
  bool is_untyped = false;
};

/// A field of the management canister's settings.
struct Setting {
  std::string name;
  candid::Value value;
  /// "FILE:LINE:COLUMN"
  std::string place;
};

/// Where a module is, with all that its project or snapshot says about the canister.
struct Located {
  std::string path;
  /// For messages and profiles.
  std::string name;
  /// The fields from here to `settings` come from a project.
  std::string candid_path{};
  std::optional<Principal> id{};
  std::vector<EnvironmentVariable> environment{};
  std::optional<InitArgument> init{};
  /// An upgrade takes this in place of `init`.
  std::optional<InitArgument> upgrade{};
  /// Where the project would give `init`, such as "the key init_arg at dfx.json:3:5".
  std::string place_for_init{};
  std::vector<Setting> settings{};
  /// About the project's keys that have no effect in tally.
  std::vector<std::string> warnings{};
  /// More of them, which are shown only if the subnet has no other canister.
  std::vector<std::string> warnings_if_alone{};
  /// Set if the name is neither a file nor a canister, though there is a project: what to say if the module is needed.
  std::string why_missing{};
  /// Set if `path` is the module in a canister snapshot's folder.
  std::filesystem::path snapshot{};
};

/// A file or a snapshot's folder, relative to `folder`, wins over a canister of the project that `folder` is in. Throws
/// Error.
Located locate(const std::string& name, const std::filesystem::path& folder = {});

/// Without .wasm, .wat and .gz.
std::filesystem::path without_extensions(std::filesystem::path path);

}  // namespace tally::cli
