// A canister's history: who created it, and who changed its code or its controllers.
#pragma once

#include <variant>

#include "runtime/code/program.hpp"
#include "tally/subnet.hpp"

namespace tally::runtime {

/// Who made a change.
struct Author {
  Principal id;
  bool is_canister = false;
  /// The `sender_canister_version` that a canister gave.
  std::optional<u64> version{};
};

struct Change {
  struct Creation {
    std::vector<Principal> controllers;
    std::optional<Hash> environment_hash;
  };
  struct CodeDeployment {
    InstallMode mode;
    Hash module_hash;
  };
  struct CodeUninstall {};
  struct ControllersChange {
    std::vector<Principal> controllers;
  };
  struct LoadSnapshot {
    Bytes id;
    u64 version;
    u64 taken_at;
    bool is_uploaded;
    /// The canister that has the snapshot, if that is another one.
    std::optional<Principal> owner;
  };
  using Details = std::variant<Creation, CodeDeployment, CodeUninstall, ControllersChange, LoadSnapshot>;

  u64 time;
  /// The canister's version after the change.
  u64 version;
  Author author;
  Details details;
};

class History {
 public:
  /// The latest limits::kRecentChanges changes, oldest first.
  [[nodiscard]] std::span<const Change> recent() const { return recent_; }
  [[nodiscard]] u64 total() const { return total_; }
  /// What the recent changes add to the canister's memory usage.
  [[nodiscard]] u64 bytes() const { return bytes_; }
  /// When the canister was created, and when it last got a module, if that is among the recent changes.
  [[nodiscard]] std::optional<u64> creation_time() const;
  [[nodiscard]] std::optional<u64> installation_time() const;

  void add(Change change);
  void forget_recent();

 private:
  friend struct Stored;

  std::vector<Change> recent_;
  u64 total_ = 0;
  u64 bytes_ = 0;
};

}  // namespace tally::runtime
