// PocketIC's routes, apart from HTTP itself.
#pragma once

#include <atomic>
#include <map>

#include "tools/server/instance/instance.hpp"
#include "tools/server/pocket_ic/gateways.hpp"

namespace tally::server {

/// Safe on any number of threads.
class Service {
 public:
  explicit Service(const ServerOptions& options = {});

  Reply handle(std::string_view method, std::string_view path, std::string body);
  /// Takes the request of PocketIC's clients, and gives what they get under "Created". Throws Error.
  Json create_instance(const Json& request, Role role);

  /// Deletes every instance, and refuses what follows. Gives false if one could not be saved.
  bool stop();
  /// Each is null unless the options ask for it.
  [[nodiscard]] SuiteProfile* profile() const { return profile_.get(); }
  [[nodiscard]] SuiteJournal* journal() const { return journal_.get(); }
  /// How many instances there have been, if none is left; otherwise 0.
  std::uint64_t deletions_if_empty();
  /// The activity on all its ports.
  Activity& activity() { return activity_; }

 private:
  Reply route(std::string_view method, std::string_view path, std::string body);
  Reply route_in_instance(std::string_view method, std::string_view path, const std::string& body);
  Reply route_to_gateways(std::string_view method, std::string_view path, const std::string& body);
  Reply answer_creation(const Json& request);
  /// Gives the instance's id.
  std::uint64_t add(const std::shared_ptr<Instance>& instance);
  /// Throws HttpError if there is none.
  std::shared_ptr<Instance> find(std::uint64_t id);
  void remove(std::uint64_t id);
  /// Throws HttpError if it could not be saved.
  void delete_instance(std::uint64_t id, Instance& instance);
  Json list_instances();

  const ServerOptions options_;
  std::unique_ptr<SuiteProfile> profile_;
  std::unique_ptr<SuiteJournal> journal_;
  Activity activity_;
  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Instance>> instances_;
  std::uint64_t instances_made_ = 0;
  Gateways gateways_{activity_};
};

}  // namespace tally::server
