// The server's routes, apart from HTTP itself.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "tally/profile.hpp"
#include "tools/server/instance.hpp"

namespace tally::server {

struct Reply {
  int status = 200;
  std::string body;

  static Reply error(int status, std::string_view message);
};

/// Safe on any number of threads.
class Service {
 public:
  /// `code.profile` makes it keep one profile of all instances. `version` is PocketIC's major one.
  explicit Service(const CodeOptions& code, std::uint32_t version = kDefaultVersion,
                   const ProfileOptions& profile_options = {});

  Reply handle(std::string_view method, std::string_view path, std::string body);
  /// Deletes every instance, and refuses what follows. Gives false if one could not be saved.
  bool stop();
  /// Also prints what the file lacks, unless that has been said before.
  void save_profile(const std::string& path);
  /// How many instances there have been, if none is left; otherwise 0.
  std::uint64_t deletions_if_empty();

 private:
  std::string route(std::string_view method, std::string_view path, std::string body);
  Json create_instance(const Json& request);
  /// Sets its hooks, and gives its id.
  std::uint64_t add(const std::shared_ptr<Instance>& instance);
  void remove(std::uint64_t id);
  /// Throws HttpError if it could not be saved.
  void delete_instance(std::uint64_t id, Instance& instance);
  Json list_instances();

  CodeOptions code_;
  std::uint32_t version_;
  BlobStore blobs_;
  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Instance>> instances_;
  std::uint64_t instances_made_ = 0;
  std::mutex profile_mutex_;
  Profile profile_;
  std::set<std::string> profile_warnings_;
};

}  // namespace tally::server
