// What a server reports to the `tally profile` or `tally bench` that runs its suite. tools/support/suite_folder.hpp has
// the format.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "tally/profile.hpp"
#include "tally/subnet.hpp"

namespace tally::server {

/// A canister, as far as it is the same in every instance: by the name that `icp` has given it, or else by its module.
struct Identity {
  Module module;
  /// Empty unless `icp` has given it one.
  std::string name;
  std::string label;
  /// Whether it belongs to the network, and not to the user.
  bool is_helper = false;
};

/// Safe on any number of threads. Its functions throw Error.
class SuiteJournal {
 public:
  explicit SuiteJournal(const std::filesystem::path& folder);

  /// The record's method is the row's.
  void add(const MessageRecord& record, const Identity& canister, std::uint64_t instance);
  /// The hooks' records have the row's method too.
  void add(const InstallationRecord& installation, const std::string& method, const std::vector<MessageRecord>& hooks,
           const Identity& canister, std::uint64_t instance);
  /// Writes what has been added, and takes what was burnt meanwhile.
  void flush(const CyclesBurnt& burnt);
  /// Leaves the profile.
  void finish();

 private:
  std::int64_t row_of(const Identity& canister, const std::string& method);
  void add_line(std::int64_t row, std::uint64_t instance, std::uint64_t call_context, const MessageRecord& amounts);
  void add_to_profile(const MessageRecord& record, const Identity& canister, std::uint64_t instance);
  void write_out();

  std::string path_;
  /// It stays open, and so locked, until the process ends.
  int descriptor_ = -1;
  std::mutex mutex_;
  std::string unwritten_;
  /// The first failure to write. The journal has a gap from then on, so every request fails with it.
  int error_ = 0;
  std::set<std::string> labels_;
  std::map<std::tuple<std::string, std::string, Costs>, std::int64_t, std::less<>> rows_;
  Profile profile_;
};

/// Passes one instance's executions on to the journal, each under the row that it belongs to.
class InstanceJournal {
 public:
  InstanceJournal(SuiteJournal& journal, const Subnet& subnet, std::uint64_t instance, bool is_network)
      : journal_(journal), subnet_(subnet), instance_(instance), is_network_(is_network) {}

  void add(const MessageRecord& record);
  void add(const InstallationRecord& installation);

 private:
  const Identity& identity_of(const Principal& canister, const Module& module);

  SuiteJournal& journal_;
  const Subnet& subnet_;
  std::uint64_t instance_;
  bool is_network_;
  std::unordered_map<Principal, Identity> identities_;
  /// Of the installation that is running. Only its end tells whether it is an upgrade, and to which module.
  std::vector<MessageRecord> hooks_;
};

}  // namespace tally::server
