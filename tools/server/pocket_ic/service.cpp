#include "tools/server/pocket_ic/service.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <charconv>

#include "tools/server/agent/endpoints.hpp"
#include "tools/server/pocket_ic/blob_store.hpp"
#include "tools/server/pocket_ic/keys.hpp"
#include "tools/server/pocket_ic/operations.hpp"
#include "tools/server/pocket_ic/settings.hpp"
#include "tools/server/pocket_ic/subnets.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr std::string_view kInstances = "/instances";
constexpr std::string_view kGateways = "/http_gateway";

[[noreturn]] void no_route(std::string_view method, std::string_view path) {
  throw HttpError(404, fmt::format("tally-server has no route {} {:.200}", method, valid_utf8(path)));
}

/// A path of the form PREFIX/ID or PREFIX/ID/REST.
struct NumberedPath {
  NumberedPath(std::string_view method, std::string_view path, std::string_view prefix) {
    const std::string_view after = path.substr(prefix.size());
    if (!after.starts_with('/')) no_route(method, path);
    const auto [end, error] = std::from_chars(after.begin() + 1, after.end(), id);
    if (error != std::errc{} || (end != after.end() && *end != '/')) no_route(method, path);
    rest = {end == after.end() ? end : end + 1, after.end()};
  }

  std::uint64_t id = 0;
  std::string_view rest;
};

}  // namespace

Service::Service(const ServerOptions& options) : options_(options) {
  if (!options.suite_folder.empty()) journal_ = std::make_unique<SuiteJournal>(options.suite_folder);
  if (options.profile.path.empty()) return;
  profile_ =
      std::make_unique<SuiteProfile>(fmt::format("Test suite ({})", name_of(options.code().costs)), options.profile);
}

Reply Service::handle(std::string_view method, std::string_view path, std::string body) try {
  return route(method, path, std::move(body));
} catch (const std::exception&) {
  return json_error(current_failure());
}

Reply Service::route(std::string_view method, std::string_view path, std::string body) {
  if (is_stopping_) throw Cancelled();
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path == "/status") return json_reply(to_text(nullptr));
  if (path == "/blobstore" && method == "POST") return json_reply(blob_store().add(std::move(body)));
  if (path == "/verify_signature") return verify_signature(parse_json(body));
  if (path == kInstances)
    return method == "POST" ? answer_creation(parse_json(body)) : json_reply(to_text(list_instances()));
  if (path.starts_with(kInstances)) return route_in_instance(method, path, body);
  if (path.starts_with(kGateways)) return route_to_gateways(method, path, body);
  no_route(method, path);
}

Reply Service::route_in_instance(std::string_view method, std::string_view path, const std::string& body) {
  const NumberedPath parts(method, path, kInstances);
  const std::shared_ptr<Instance> instance = find(parts.id);
  if (parts.rest.empty() && method == "DELETE") {
    delete_instance(parts.id, *instance);
    return json_reply(to_text(nullptr));
  }
  if (parts.rest.starts_with("api/")) return serve_agent(*instance, method, parts.rest, bytes_of(body));
  if (method != "POST" && parts.rest.starts_with("update/")) throw HttpError(405, "an update takes POST");
  return json_reply(operate(*instance, parts.rest, body));
}

Reply Service::route_to_gateways(std::string_view method, std::string_view path, const std::string& body) {
  if (path != kGateways) {
    const NumberedPath parts(method, path, kGateways);
    if (parts.rest != "stop" || method != "POST") no_route(method, path);
    gateways_.stop(parts.id);
    return json_reply(to_text(nullptr));
  }
  if (method != "POST") return json_reply(to_text(gateways_.list()));
  try {
    const Json config = parse_json(body);
    const Json& backend = member(config, "forward_to");
    if (backend.contains("Replica")) refuse_feature("a gateway to a replica");
    const auto id = static_cast<std::uint64_t>(number_member(backend, "PocketIcInstance"));
    return json_reply(to_text({{"Created", gateways_.start(config, id, find(id))}}));
  } catch (const Error& error) {
    return json_reply(to_text({{"Error", {{"message", error.what()}}}}), 400);
  }
}

Reply Service::answer_creation(const Json& request) try {
  return json_reply(to_text({{"Created", create_instance(request, Role::test_instance)}}));
} catch (const Error& error) {
  // The clients read this form, whatever the status.
  return json_reply(to_text({{"Error", {{"message", error.what()}}}}), 400);
}

Json Service::create_instance(const Json& request, Role role) {
  const AttachedThread attached;
  const auto instance = std::make_shared<Instance>(read_settings(request, role), options_, profile(), journal());
  const std::uint64_t id = add(instance);
  Json created{{"instance_id", id}, {"http_gateway_info", nullptr}};
  try {
    // The gateway comes first, so that a port that is taken leaves the state folder as it was.
    if (const Json* config = optional_member(request, "http_gateway_config"))
      created["http_gateway_info"] = gateways_.start(*config, id, instance);
    instance->start(id);
    instance->perform([&] { created["topology"] = describe_topology(*instance); });
  } catch (...) {
    remove(id);
    throw;
  }
  return created;
}

std::uint64_t Service::add(const std::shared_ptr<Instance>& instance) {
  const std::lock_guard lock(mutex_);
  if (is_stopping_) throw Error("the server is stopping");
  const std::uint64_t id = instances_made_;
  ++instances_made_;
  instances_[id] = instance;
  return id;
}

std::shared_ptr<Instance> Service::find(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = instances_.find(id);
  if (found == instances_.end()) throw HttpError(404, fmt::format("there is no instance {}", id));
  return found->second;
}

void Service::remove(std::uint64_t id) {
  gateways_.stop_all_of(id);
  std::unique_lock lock(mutex_);
  instances_.erase(id);
  lock.unlock();
  // Each thread frees into a heap of its own, which would otherwise keep the most that it has ever held.
  constexpr std::uint64_t kInstancesBetweenTrims = 200;
  if ((id + 1) % kInstancesBetweenTrims == 0) malloc_trim(0);
}

void Service::delete_instance(std::uint64_t id, Instance& instance) {
  try {
    instance.close();
  } catch (const Error& error) {
    if (instance.is_closed()) remove(id);
    throw HttpError(500, error.what());
  }
  remove(id);
}

Json Service::list_instances() {
  const std::lock_guard lock(mutex_);
  Json states = Json::array();
  for (std::uint64_t id = 0; id < instances_made_; ++id)
    states.push_back(instances_.contains(id) ? "Available" : "Deleted");
  return states;
}

bool Service::stop() {
  is_stopping_ = true;
  std::unique_lock lock(mutex_);
  const auto remaining = instances_;
  lock.unlock();
  bool is_all_saved = true;
  for (const auto& [id, instance] : remaining) {
    try {
      delete_instance(id, *instance);
    } catch (const HttpError&) {
      is_all_saved = false;
    }
  }
  return is_all_saved;
}

std::uint64_t Service::deletions_if_empty() {
  const std::lock_guard lock(mutex_);
  return instances_.empty() ? instances_made_ : 0;
}

}  // namespace tally::server
