// What the command line knows about a subnet, and the subnet itself does not.
#pragma once

#include <memory>

#include "tally/subnet.hpp"
#include "tools/cli/project/artifact.hpp"
#include "vm/support/shared_map.hpp"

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

/// It is cheap to copy, since a script keeps a copy before each statement.
class Names {
 public:
  /// A canister and a user never share a name.
  [[nodiscard]] const SharedMap<std::string, NamedCanister>& canisters() const { return canisters_; }
  /// Null if the canister has no name.
  [[nodiscard]] const std::string* name_of(const Principal& canister) const { return by_id_.find(canister); }
  /// A name that is there already must keep its id.
  void set_canister(const std::string& name, NamedCanister canister) {
    by_id_[canister.id] = name;
    canisters_[name] = std::move(canister);
  }
  /// Whether it is a copy of the other that has not changed since.
  [[nodiscard]] bool is_same(const Names& other) const {
    return canisters_.is_same(other.canisters_) && users.is_same(other.users) && started.is_same(other.started);
  }

  SharedMap<std::string, Principal> users;
  /// By label.
  SharedMap<std::string, StartedCall> started;

 private:
  SharedMap<std::string, NamedCanister> canisters_;
  SharedMap<Principal, std::string> by_id_;
};

}  // namespace tally::cli
