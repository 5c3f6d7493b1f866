// From what a user typed to a module and its interface: a file, or a canister of a dfx or icp-cli project.
#pragma once

#include <filesystem>
#include <optional>

#include "tally/candid.hpp"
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

struct Artifact {
  /// `candid_path` overrides every other source of types.
  Artifact(const Located& place, const CodeOptions& options, const std::string& candid_path = "");

  /// These two throw candid::TextError, or Error.
  [[nodiscard]] Bytes encode_init(std::string_view text) const;
  [[nodiscard]] Bytes encode_call(std::string_view method, std::string_view text) const;
  /// With the method's types where they fit. Throws Error if it is not Candid.
  [[nodiscard]] candid::Values decode_reply(std::string_view method, ByteView reply) const;
  /// Throws Error, listing the methods that there are.
  void expect_method(std::string_view method) const;

  Module module;
  candid::Interface interface;
  std::optional<candid::Types> init_types;
};

}  // namespace tally::cli
