// The one profile of all of a server's instances.
#pragma once

#include <mutex>
#include <set>

#include "tally/profile.hpp"

namespace tally::server {

/// Safe on any number of threads.
class SuiteProfile {
 public:
  SuiteProfile(std::string_view title, const ProfileOptions& options) : profile_(title, options) {}

  void add(const MessageRecord& record, std::uint64_t instance);
  void add_cycles(const CyclesBurnt& cycles);
  /// Also logs what the file lacks, unless that has been said before. Throws Error.
  void save(const std::string& path);
  /// As it stands, in HTML.
  std::string page();

 private:
  std::mutex mutex_;
  Profile profile_;
  std::set<std::string> warnings_;
};

}  // namespace tally::server
