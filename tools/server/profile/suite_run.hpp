// What the servers of one run of a test suite share, in a hidden folder beside their profile.
//
// A suite starts its servers side by side, or one after another, and all belong in its profile. But the next run of the
// suite must start afresh. So each server names an owner: the outermost process that was started with this
// TALLY_PROFILE, such as `npm test`, or else the server itself. A run lasts for as long as any of its owners does.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tally/basics.hpp"

namespace tally::server {

/// Its functions throw Error.
class SuiteRun {
 public:
  /// Joins the run that writes this profile, or begins one.
  explicit SuiteRun(const std::filesystem::path& profile);

  /// What the run's servers have kept so far. It is empty at first.
  [[nodiscard]] Bytes record() const;
  /// Replaces the record by what `change` makes of it, while the other servers wait. It does nothing once the next run
  /// has begun.
  void update(const std::function<Bytes(ByteView record)>& change) const;
  /// Removes the folder, unless the run goes on without this server.
  void leave() const;

 private:
  /// The folder must be locked.
  void enrol() const;

  std::filesystem::path folder_;
  /// It goes when the next run begins.
  std::filesystem::path own_file_;
};

}  // namespace tally::server
