// The one profile of a test suite: of all of a server's instances, and of all the servers that the suite starts.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tally/profile.hpp"
#include "tools/server/profile/suite_run.hpp"

namespace tally::server {

/// What TALLY_PROFILE and TALLY_PROFILE_FLAGS ask for.
struct WantedProfile {
  /// Empty for no profile.
  std::string path;
  bool by_function = false;
  ProfileOptions options{};
  /// Whether other servers may have the same path.
  bool is_shared = true;
};

/// Safe on any number of threads.
class SuiteProfile {
 public:
  SuiteProfile(std::string title, WantedProfile wanted);

  /// Joins the other servers that write this profile. If its folder is not there yet, the first save does that.
  void join_run();

  /// The canister goes by its id if the name is empty.
  void add(const MessageRecord& record, std::uint64_t instance, std::string_view name);
  void add_cycles(const CyclesBurnt& cycles);
  /// Writes the file, with what the other servers have saved. It also logs what the file lacks, unless that has been
  /// said before. No call may be in flight, since its callbacks would no longer join it. Throws Error.
  void save();
  /// Saves for the last time.
  void finish();
  /// As it stands, in HTML.
  std::string page(bool with_source);
  [[nodiscard]] const ProfileOptions& options() const { return wanted_.options; }

 private:
  [[nodiscard]] Profile joined(ByteView saved, const ProfileOptions& options) const;
  void write(const Profile& profile);

  const std::string title_;
  const WantedProfile wanted_;
  std::mutex mutex_;
  /// What the run's record does not have yet.
  Profile own_;
  std::optional<SuiteRun> run_;
  bool has_saved_ = false;
  std::set<std::string> warnings_;
};

}  // namespace tally::server
