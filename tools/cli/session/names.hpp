// What the command line knows about a subnet, and the subnet itself does not.
#pragma once

#include <map>
#include <memory>

#include "tally/subnet.hpp"
#include "tools/cli/project/artifact.hpp"

namespace tally::cli {

/// Where a module came from.
struct ModuleSource {
  /// MODULE as the user wrote it, and the folder that it is relative to.
  std::string word;
  std::filesystem::path folder;
  /// What those two led to.
  std::string file;
};

struct NamedCanister {
  Principal id;
  /// Null before the first installation.
  std::shared_ptr<const Artifact> artifact{};
  ModuleSource source{};
};

/// A call that `start` has submitted and no `await` has collected.
struct StartedCall {
  Ticket ticket{};
  Principal canister;
  std::string method;
};

constexpr std::uint32_t kMostStartedCalls = 100'000;

struct Names {
  /// Null if the canister has no name.
  [[nodiscard]] const std::string* name_of(const Principal& canister) const {
    for (const auto& [name, named] : canisters) {
      if (named.id == canister) return &name;
    }
    return nullptr;
  }

  /// A canister and a user never share a name.
  std::map<std::string, NamedCanister> canisters;
  std::map<std::string, Principal> users;
  /// By label.
  std::map<std::string, StartedCall> started;
};

}  // namespace tally::cli
