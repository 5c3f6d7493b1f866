// The server's routes, apart from HTTP itself.
#pragma once

#include <atomic>
#include <map>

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
  explicit Service(const CodeOptions& code, std::uint32_t version = kDefaultVersion);

  Reply handle(std::string_view method, std::string_view path, std::string body);
  /// Ends what is running, and refuses what follows.
  void cancel();
  void save_profile(const std::string& path);
  /// How many instances there have been, if none is left; otherwise 0.
  std::uint64_t deletions_if_empty();

 private:
  std::string route(std::string_view method, std::string_view path, std::string body);
  Json create_instance(const Json& request);
  Json list_instances();

  CodeOptions code_;
  std::uint32_t version_;
  BlobStore blobs_;
  std::atomic<bool> is_cancelled_ = false;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Instance>> instances_;
  std::uint64_t instances_made_ = 0;
  std::mutex profile_mutex_;
  Profile profile_;
};

}  // namespace tally::server
