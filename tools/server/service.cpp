#include "tools/server/service.hpp"

#include <fmt/core.h>

#include <charconv>

#include "tally/text.hpp"
#include "tools/server/operations.hpp"

namespace tally::server {

Reply Reply::error(int status, std::string_view message) { return {status, to_text({{"message", message}})}; }

Service::Service(const CodeOptions& code, std::uint32_t version, const ProfileOptions& profile_options)
    : code_(code), version_(version), profile_(fmt::format("Test suite ({})", name_of(code.costs)), profile_options) {}

Json Service::create_instance(const Json& request) try {
  const AttachedThread attached;
  const auto instance = std::make_shared<Instance>(request, version_, code_, blobs_);
  const Json topology = instance->topology.describe(instance->subnet);
  const std::uint64_t id = add(instance);
  try {
    instance->start();
  } catch (...) {
    remove(id);
    throw;
  }
  return {{"Created", {{"instance_id", id}, {"topology", topology}, {"http_gateway_info", nullptr}}}};
} catch (const Error& error) {
  // The clients read this form, whatever the status.
  Json body{{"Error", {{"message", error.what()}}}};
  // Other programs may look for the message where every other error has it. The crate cannot parse an object that has
  // both, and is told by a member that it always sends.
  if (!request.contains("bitcoind_addr")) body["message"] = error.what();
  throw Reply{400, to_text(body)};
}

std::uint64_t Service::add(const std::shared_ptr<Instance>& instance) {
  const std::lock_guard lock(mutex_);
  if (is_stopping_) throw Error("the server is stopping");
  const std::uint64_t id = instances_made_++;
  Hooks& hooks = instance->subnet.hooks();
  hooks.on_print = [](const Principal& canister, std::string_view text) {
    fmt::print(stderr, "[Canister {}] {}\n", canister.text(), printable(text, "\n\t"));
  };
  if (code_.profile) {
    hooks.on_message = [this, id](const MessageRecord& record) {
      const std::lock_guard profiling(profile_mutex_);
      profile_.add(record, id);
    };
    instance->on_cycles_burnt = [this](const CyclesBurnt& cycles) {
      const std::lock_guard profiling(profile_mutex_);
      profile_.add_cycles(cycles);
    };
  }
  instances_[id] = instance;
  return id;
}

void Service::remove(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  instances_.erase(id);
}

void Service::delete_instance(std::uint64_t id, Instance& instance) {
  const AttachedThread attached;
  try {
    instance.close();
  } catch (const Error& error) {
    if (instance.is_closed()) remove(id);
    // The crate does not look at the answer.
    log("error", error.what());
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

std::string Service::route(std::string_view method, std::string_view path, std::string body) {
  constexpr std::string_view kInstances = "/instances/";
  if (is_stopping_) throw Cancelled();
  path.remove_suffix(path.ends_with('/') ? 1 : 0);
  if (path == "/status") return "null";
  if (path == "/blobstore" && method == "POST") return blobs_.add(std::move(body));
  if (path == "/instances") return to_text(method == "POST" ? create_instance(parse_json(body)) : list_instances());
  if (path.starts_with("/http_gateway")) refuse_feature("the HTTP gateway");
  if (path == "/verify_signature") refuse_feature("signed certificates");

  std::uint64_t id = 0;
  const std::string_view rest = path.substr(std::min(kInstances.size(), path.size()));
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), id);
  if (!path.starts_with(kInstances) || error != std::errc{} || (end != rest.end() && *end != '/')) {
    throw HttpError(404, fmt::format("tally-server has no route {} {:.200}", method, valid_utf8(path)));
  }
  std::unique_lock lock(mutex_);
  if (!instances_.contains(id)) throw HttpError(404, fmt::format("there is no instance {}", id));
  const std::shared_ptr<Instance> instance = instances_[id];
  lock.unlock();
  if (end == rest.end() && method == "DELETE") {
    delete_instance(id, *instance);
    return "null";
  }
  const std::string_view name(end == rest.end() ? end : end + 1, rest.end());
  if (method != "POST" && name.starts_with("update/")) throw HttpError(405, "an update takes POST");
  const Operation operation = find_operation(name);
  const AttachedThread attached;
  return instance->perform(operation, parse_json(body));
}

Reply Service::handle(std::string_view method, std::string_view path, std::string body) try {
  return {200, route(method, path, std::move(body))};
} catch (const Reply& reply) {
  return reply;
} catch (const HttpError& error) {
  return Reply::error(error.status, error.what());
} catch (const Cancelled&) {
  return Reply::error(410, "the instance was deleted, or the server is stopping");
} catch (const Error& error) {
  return Reply::error(400, error.what());
} catch (const std::bad_alloc&) {
  return Reply::error(507, "the server is out of memory");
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

void Service::save_profile(const std::string& path) {
  const std::lock_guard lock(profile_mutex_);
  profile_.save(path);
  for (const std::string& warning : profile_.warnings(profile_format(path))) {
    // Nobody may be reading, and that must not end the server.
    if (profile_warnings_.insert(warning).second) std::fprintf(stderr, "warning: %s\n", warning.c_str());
  }
}

}  // namespace tally::server
