#include "tools/server/agent/state_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "tools/server/http/message.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

using runtime::Cbor;
using runtime::Certifier;
using runtime::Label;
using runtime::Path;
using runtime::RangesAt;

constexpr std::size_t kMostPaths = 1000;
constexpr std::size_t kMostLabels = 127;

/// A label that is "*" in a form stands for any.
bool has_form(const Path& path, std::initializer_list<std::string_view> form) {
  return std::ranges::equal(
      path, form, [](const Label& label, std::string_view wanted) { return wanted == "*" || label.bytes == wanted; });
}

/// Whether the path has that many labels, or one more that is among `fields`.
bool ends_at(const Path& path, std::size_t length, std::initializer_list<std::string_view> fields) {
  return path.size() == length || (path.size() == length + 1 && std::ranges::count(fields, path.back().bytes) != 0);
}

[[noreturn]] void no_such_path(const Path& path) {
  std::string text;
  for (const Label& label : path) text += "/" + printable(label.bytes);
  throw HttpError(404, fmt::format("Invalid path requested: {:.200} cannot be read at this endpoint", text));
}

Principal principal_in(const Label& label) { return Principal::from_bytes(bytes_of(label.bytes)); }

/// Agents take the principal of the root key for the id of the root subnet. It has that id here too, beside its own.
const Principal& root_alias() {
  static const Principal kAlias = runtime::self_authenticating(runtime::SubnetKey::root().public_key());
  return kAlias;
}

/// Checks one request's paths, and gathers the values below them.
class StateReader {
 public:
  StateReader(Instance& instance, const Endpoint& endpoint, const Envelope& request)
      : instance_(instance),
        endpoint_(endpoint),
        request_(request),
        certifier_(instance.subnet().options().ranges),
        host_subnet_(subnet_at(instance, endpoint.effective)) {}

  void read(const Path& path) {
    const std::string_view first = path.empty() ? std::string_view() : path[0].bytes;
    if (first == "time" && path.size() == 1) return;
    // This network has no boundary nodes, so the certificate proves their absence.
    if (first == "api_boundary_nodes" &&
        (path.size() == 1 || ends_at(path, 2, {"domain", "ipv4_address", "ipv6_address"})))
      return;
    if (first == "subnet") return read_subnets(path);
    if (has_form(path, {"canister_ranges", "*"}) && endpoint_.effective.is_subnet) return read_ranges(path[1]);
    if (first == "request_status" &&
        ends_at(path, 2, {"status", "reply", "reject_code", "reject_message", "error_code"}))
      return read_request_status(path[1]);
    if (first == "canister" && path.size() > 2 && !endpoint_.effective.is_subnet) return read_canister(path);
    no_such_path(path);
  }

  UnsignedCertificate finish(std::vector<Path> paths) && {
    return {instance_.subnet().options().ranges, host_subnet_.subnet, std::move(state_), std::move(paths),
            instance_.subnet().time(),           endpoint_.ranges};
  }

 private:
  /// Calls `visit` with each subnet and each id that it has.
  template <typename Visit>
  void for_each_subnet(Visit visit) const {
    for (const IdRange& subnet : instance_.subnet().options().ranges) visit(subnet, subnet.subnet);
    if (certifier_.is_root(host_subnet_)) visit(host_subnet_, root_alias());
  }

  /// Any allowed path under /subnet adds all the subnets. The certificate later prunes what was not asked for.
  void read_subnets(const Path& path) {
    if (has_form(path, {"subnet", "*", "metrics"})) return read_metrics(path);
    if (has_form(path, {"subnet", "*", "canister_ranges"})) {
      if (endpoint_.ranges != RangesAt::subnet && !is_root(path[1])) no_such_path(path);
    } else if (path.size() != 1 && !ends_at(path, 2, {"public_key", "type", "node"}) &&
               !(ends_at(path, 4, {"public_key"}) && path[2].bytes == "node")) {
      no_such_path(path);
    }
    if (has_subnets_) return;
    has_subnets_ = true;
    const runtime::NodeKey key(host_subnet_.subnet);
    for_each_subnet([&](const IdRange& subnet, const Principal& id) {
      certifier_.describe(subnet, id, state_);
      if (endpoint_.ranges == RangesAt::subnet || certifier_.is_root(subnet))
        Certifier::describe_ranges(subnet, id, RangesAt::subnet, state_);
      if (subnet.subnet == host_subnet_.subnet)
        state_.set({"subnet", id, "node", key.node(), "public_key"}, key.public_key());
    });
  }

  [[nodiscard]] bool is_root(const Label& id) const { return id == root_alias() || id == certifier_.root().subnet; }

  void read_ranges(const Label& wanted) {
    if (ranges_of_.value_or(wanted) != wanted)
      throw Error("Only the canister ranges of one subnet can be requested at once.");
    ranges_of_ = wanted;
    for_each_subnet([&](const IdRange& subnet, const Principal& id) {
      if (wanted == id) Certifier::describe_ranges(subnet, id, RangesAt::shards, state_);
    });
  }

  void read_metrics(const Path& path) {
    if (!endpoint_.effective.is_subnet || path[1] != endpoint_.effective.id) no_such_path(path);
    if (has_metrics_) return;
    has_metrics_ = true;
    const SubnetMetrics metrics = instance_.subnet().metrics(host_subnet_.subnet);
    const Cycles burnt = metrics.burnt;
    const Cbor consumed = Cbor::map({{"low", Cbor::number(static_cast<std::uint64_t>(burnt))},
                                     {"high", Cbor::number(static_cast<std::uint64_t>(burnt >> 64))}});
    state_.set(path, Cbor::map({{"num_canisters", Cbor::number(metrics.canisters)},
                                {"canister_state_bytes", Cbor::number(metrics.state_bytes)},
                                {"consumed_cycles_total", consumed},
                                {"update_transactions_total", Cbor::number(metrics.transactions)}})
                         .encode());
  }

  void read_request_status(const Label& label) {
    if (label.bytes.size() != sizeof(runtime::Hash)) throw Error("A request id must have 32 bytes.");
    const runtime::Hash id = runtime::hash_in(bytes_of(label.bytes));
    if (request_id_ == id) return;
    if (request_id_) throw Error("Only the status of one request can be requested at once.");
    request_id_ = id;
    const auto set = [&](const char* field, ByteView value) { state_.set({"request_status", id, field}, value); };
    const std::optional<RequestStatus> status = instance_.subnet().request_status(id);
    if (!status) return;
    if (!status->is_from(request_.sender()))
      throw HttpError(403, "The user tries to access Request ID not signed by the caller.");
    if (!status->request) return set("status", bytes_of("done"));
    request_.check_target(status->request->canister);
    const Principal& effective_id = status->request->effective_id;
    if (effective_id != endpoint_.effective.id)
      throw HttpError(403, fmt::format("That request was sent to the effective id {}.", effective_id.text()));

    if (!status->response) {
      set("status", bytes_of(status->is_processing ? "processing" : "received"));
    } else if (const std::optional<Reject>& reject = status->response->reject) {
      set("status", bytes_of("rejected"));
      set("reject_code", runtime::leb128(static_cast<std::uint64_t>(reject->code())));
      set("reject_message", bytes_of(valid_utf8(reject->message)));
      set("error_code", bytes_of(error_code_text(*reject)));
    } else {
      set("status", bytes_of("replied"));
      set("reply", status->response->reply);
    }
  }

  void read_canister(const Path& path) {
    const bool is_metadata = has_form(path, {"canister", "*", "metadata", "*"});
    if (!is_metadata &&
        !ends_at(path, 2, {"module_hash", "controllers", "canister_creation_timestamp", "last_install_timestamp"}))
      no_such_path(path);
    const Principal id = principal_in(path[1]);
    if (id != endpoint_.effective.id) {
      throw Error(fmt::format("Effective principal id in URL {} does not match requested principal id: {}.",
                              endpoint_.effective.id.text(), id.text()));
    }
    const std::optional<CanisterInfo> info = instance_.subnet().find_canister(id);
    if (!info) return;
    if (is_metadata) return read_metadata(path, *info);
    Cbor::Items controllers;
    for (const Principal& controller : info->controllers) controllers.push_back(Cbor::bytes(controller.bytes()));
    const auto set = [&](const char* field, ByteView value) { state_.set({"canister", id, field}, value); };
    set("controllers", Cbor::array(std::move(controllers)).encode());
    if (info->module) set("module_hash", info->module->hash());
    if (info->created_at) set("canister_creation_timestamp", runtime::leb128(*info->created_at));
    if (info->installed_at) set("last_install_timestamp", runtime::leb128(*info->installed_at));
  }

  void read_metadata(const Path& path, const CanisterInfo& info) {
    const std::string& name = path.back().bytes;
    if (valid_utf8(name) != name) throw Error("The name of a custom section must be UTF-8.");
    if (!metadata_.insert(name).second) return;
    const Metadata* section = info.module ? info.module->find_metadata(name) : nullptr;
    if (section == nullptr) return;
    if (!section->is_public && std::ranges::count(info.controllers, request_.sender()) == 0) {
      throw HttpError(
          403, fmt::format("Custom section {:.200} can only be requested by the controllers of the canister.", name));
    }
    state_.set(path, section->content);
  }

  Instance& instance_;
  const Endpoint& endpoint_;
  const Envelope& request_;
  const Certifier certifier_;
  const IdRange& host_subnet_;
  runtime::LabelledTree state_;

  // What has been read already.
  bool has_subnets_ = false;
  bool has_metrics_ = false;
  std::optional<Label> ranges_of_;
  std::optional<runtime::Hash> request_id_;
  std::set<std::string> metadata_;
};

}  // namespace

Bytes UnsignedCertificate::sign() && {
  const auto subnet = std::ranges::find(subnets, signer, &IdRange::subnet);
  assert(subnet != subnets.end());
  return Certifier(subnets).certify(*subnet, std::move(state), std::move(paths), time, ranges);
}

const IdRange& subnet_at(Instance& instance, const EffectiveId& effective) {
  const Subnet& subnet = instance.subnet();
  if (effective.is_subnet) {
    if (effective.id == root_alias()) return Certifier(subnet.options().ranges).root();
    if (const IdRange* range = subnet.find_range(effective.id)) return *range;
    throw Error(fmt::format("Subnet with ID {} not found", effective.id.text()));
  }
  const bool is_any = effective.id == Principal::management();
  const IdRange* range = subnet.range_of(is_any ? instance.topology().default_effective_id() : effective.id);
  if (range == nullptr) throw Error(fmt::format("Canister {} does not belong to any subnet.", effective.id.text()));
  return *range;
}

std::vector<Path> requested_paths(const Envelope& request) {
  const Cbor::Items& list = request.content()["paths"].items();
  if (list.size() > kMostPaths) throw Error(fmt::format("'paths' has more than {} paths", kMostPaths));
  std::vector<Path> paths;
  for (const Cbor& labels : list) {
    if (labels.items().size() > kMostLabels) throw Error(fmt::format("a path has more than {} labels", kMostLabels));
    Path& path = paths.emplace_back();
    for (const Cbor& label : labels.items()) path.emplace_back(label.as_bytes());
  }
  return paths;
}

UnsignedCertificate read_state(Instance& instance, const Endpoint& endpoint, const Envelope& request,
                               std::vector<Path> paths) {
  StateReader reader(instance, endpoint, request);
  for (const Path& path : paths) reader.read(path);
  return std::move(reader).finish(std::move(paths));
}

std::string error_code_text(const Reject& reject) {
  return fmt::format("IC{:04}", static_cast<unsigned>(reject.error));
}

}  // namespace tally::server
