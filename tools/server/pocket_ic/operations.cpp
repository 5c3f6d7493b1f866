#include "tools/server/pocket_ic/operations.hpp"

#include <fmt/core.h>

#include "runtime/json/writer.hpp"
#include "tools/server/instance/routing.hpp"
#include "tools/server/pocket_ic/blob_store.hpp"
#include "tools/server/pocket_ic/executions.hpp"
#include "tools/server/pocket_ic/keys.hpp"
#include "tools/server/pocket_ic/outcalls.hpp"
#include "tools/server/pocket_ic/settings.hpp"
#include "tools/server/pocket_ic/snapshots.hpp"
#include "tools/server/pocket_ic/subnets.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

// Calls.

/// Empty if the request leaves it to the server.
std::optional<EffectiveId> effective_id_in(const Json& request) {
  const Json* effective = optional_member(request, "effective_principal");
  if (effective == nullptr || *effective == "None") return std::nullopt;
  if (effective->contains("SubnetId")) return EffectiveId{principal_member(*effective, "SubnetId"), true};
  if (!effective->contains("CanisterId")) mistyped("effective_principal", "None, a SubnetId or a CanisterId");
  return EffectiveId{principal_member(*effective, "CanisterId")};
}

RoutedCall route(Instance& instance, const Json& request) try {
  Call call = read_call(request);
  return route(instance, std::move(call), effective_id_in(request));
} catch (const Unroutable& error) {
  fail_as("BadIngressMessage", error.what());
}

/// PocketIC logs a refusal too, and suites that record its output expect the line.
std::string refuse_submission(const Reject& reject) {
  write_log(fmt::format("Failed to submit ingress message: UserError {{ code: {}, description: {} }}\n",
                        name_of(reject.error), rust_quoted(reject.message)));
  return to_text(to_json(reject, false));
}

std::string submit_ingress_message(Instance& instance, const Json& request) {
  const RoutedCall routed = route(instance, request);
  const std::variant<RequestId, Reject> submitted = instance.calls().watch(
      routed.call, CallKind::update, [&](CallNumber number) { return submit(instance, routed, number); });
  if (const Reject* refusal = std::get_if<Reject>(&submitted)) return refuse_submission(*refusal);
  return to_text({{"Ok",
                   {{"effective_principal", wrapped("SubnetId", routed.subnet)},
                    {"message_id", base64(std::get<RequestId>(submitted))}}}});
}

/// Empty if the call is unknown or done.
std::optional<RequestStatus> status_of(Instance& instance, ByteView message_id) {
  if (message_id.size() != sizeof(RequestId)) return std::nullopt;
  const std::optional<RequestStatus> status = instance.subnet().request_status(runtime::hash_in(message_id));
  return status && status->request ? status : std::nullopt;
}

std::string await_ingress_message(Instance& instance, const Json& request) {
  const Bytes id = bytes_member(request, "message_id");
  std::optional<RequestStatus> status;
  const bool is_answered = instance.clock().tick_until([&] {
    status = status_of(instance, id);
    if (!status) fail_as("BadIngressMessage", "This instance knows no call with that message_id.");
    return status->response != nullptr;
  });
  if (is_answered) return to_text(to_json(*status->response, true));
  fail_as("BadIngressMessage",
          fmt::format("Failed to answer to ingress 0x{} after {} rounds.", to_hex(id), RoundClock::kRoundsPerAwait));
}

std::string ingress_status(Instance& instance, const Json& request) {
  const auto status = status_of(instance, bytes_member(member(request, "raw_message_id"), "message_id"));
  if (!status) return to_text(nullptr);
  const Json* caller = optional_member(request, "raw_caller");
  if (caller != nullptr && !status->is_from(principal_member(*caller, "principal_id")))
    throw HttpError(403, "The user tries to access Request ID not signed by the caller.");
  return status->response ? to_text(to_json(*status->response, true)) : to_text(nullptr);
}

std::string query_call(Instance& instance, const Json& request) {
  const RoutedCall routed = route(instance, request);
  const auto ask = [&](CallNumber number) { return query(instance, routed, number); };
  return to_text(to_json(instance.calls().watch(routed.call, CallKind::query, ask), false));
}

// Time.

std::string tick(Instance& instance, const Json& request) {
  warn_of_other_settings(request, {}, "tick's ");
  instance.clock().tick();
  return to_text(nullptr);
}

std::string get_time(Instance& instance, const Json& /*request*/) {
  return to_text({{"nanos_since_epoch", instance.clock().now()}});
}

std::uint64_t later_time(Instance& instance, const Json& request) {
  const std::uint64_t time = number_member(request, "nanos_since_epoch");
  const std::uint64_t now = instance.clock().now();
  if (time < now) throw Error(fmt::format("SettingTimeIntoPast(({}, {})): the time cannot go back", now, time));
  return time;
}

std::string set_time(Instance& instance, const Json& request) {
  instance.clock().set_time(later_time(instance, request));
  return to_text(nullptr);
}

std::string set_certified_time(Instance& instance, const Json& request) {
  instance.clock().set_certified_time(later_time(instance, request));
  return to_text(nullptr);
}

std::string auto_progress(Instance& instance, const Json& request) {
  // Without a body, it asks whether the mode is on.
  if (request.is_null()) return to_text(instance.live().is_on());
  instance.live().start(artificial_delay(request));
  return to_text(nullptr);
}

std::string stop_progress(Instance& instance, const Json& /*request*/) {
  instance.live().stop();
  return to_text(nullptr);
}

// Canisters.

struct FoundCanister {
  Principal id;
  CanisterInfo info;
};

FoundCanister find_canister_in(Instance& instance, const Json& request) {
  const Principal id = principal_member(request, "canister_id");
  std::optional<CanisterInfo> info = instance.subnet().find_canister(id);
  if (!info) throw Error(fmt::format("CanisterNotFound(CanisterId({0})): canister {0} not found", id.text()));
  return {id, std::move(*info)};
}

Principal installed_canister(Instance& instance, const Json& request) {
  const FoundCanister canister = find_canister_in(instance, request);
  if (!canister.info.module) throw Error(fmt::format("CanisterIsEmpty(CanisterId({}))", canister.id.text()));
  return canister.id;
}

std::string balance(Cycles cycles) {
  return json::to_text(json::Value{{"cycles", json::wide_number(cycles)}}, json::Layout::compact);
}

std::string get_cycles(Instance& instance, const Json& request) {
  return balance(find_canister_in(instance, request).info.cycles);
}

std::string add_cycles(Instance& instance, const Json& request) {
  const Principal canister = find_canister_in(instance, request).id;
  return balance(instance.subnet().add_cycles(canister, number_member(request, "amount", ~Cycles{0})));
}

std::string get_controllers(Instance& instance, const Json& request) {
  const FoundCanister canister = find_canister_in(instance, request);
  Json list = Json::array();
  for (const Principal& controller : canister.info.controllers) list.push_back(wrapped("principal_id", controller));
  return to_text(list);
}

/// This JSON does not go through the writer, which would copy a text that may be gigabytes. The memory is encoded piece
/// by piece into a text of the right size, and base64 needs no escapes.
std::string get_stable_memory(Instance& instance, const Json& request) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30;
  // Base64 pads no piece whose size is a multiple of three.
  constexpr std::uint64_t kPieceBytes = 3 << 16;
  constexpr std::string_view kOpening = R"({"blob":")";
  constexpr std::string_view kClosing = R"("})";
  const Principal canister = installed_canister(instance, request);
  const std::uint64_t size = instance.subnet().find_canister(canister)->stable_bytes;
  if (size > kMostBytes)
    throw Error(fmt::format("the stable memory has {} bytes, and at most 4 GiB are copied out", size));
  std::string text(kOpening);
  text.reserve(kOpening.size() + (size + 2) / 3 * 4 + kClosing.size());
  Bytes piece;
  for (std::uint64_t offset = 0; offset < size; offset += kPieceBytes) {
    piece.resize(std::min(kPieceBytes, size - offset));
    instance.subnet().read_stable_memory(canister, offset, piece);
    text += base64(piece);
  }
  text += kClosing;
  return text;
}

std::string set_stable_memory(Instance& instance, const Json& request) {
  const Principal canister = installed_canister(instance, request);
  instance.subnet().set_stable_memory(canister, bytes_of(*blob_store().find(bytes_member(request, "blob_id"))));
  return to_text(nullptr);
}

// Subnets.

std::string topology(Instance& instance, const Json& /*request*/) { return to_text(describe_topology(instance)); }

std::string get_subnet(Instance& instance, const Json& request) {
  const std::optional<CanisterInfo> info = instance.subnet().find_canister(principal_member(request, "canister_id"));
  return info ? to_text(wrapped("subnet_id", info->subnet)) : to_text(nullptr);
}

using Operation = std::string (*)(Instance& instance, const Json& request);

constexpr std::pair<std::string_view, Operation> kOperations[] = {
    {"update/submit_ingress_message", submit_ingress_message},
    {"update/await_ingress_message", await_ingress_message},
    {"read/ingress_status", ingress_status},
    {"read/query", query_call},
    {"update/tick", tick},
    {"read/get_time", get_time},
    {"update/set_time", set_time},
    {"update/set_certified_time", set_certified_time},
    {"auto_progress", auto_progress},
    {"stop_progress", stop_progress},
    {"read/get_cycles", get_cycles},
    {"update/add_cycles", add_cycles},
    {"read/get_controllers", get_controllers},
    {"read/get_stable_memory", get_stable_memory},
    {"update/set_stable_memory", set_stable_memory},
    {"update/canister_snapshot_download", canister_snapshot_download},
    {"update/canister_snapshot_upload", canister_snapshot_upload},
    {"read/topology", topology},
    {"_/topology", topology},
    {"read/get_subnet", get_subnet},
    {"read/pub_key", pub_key},
    {"update/delete_subnet", delete_subnet},
    {"read/get_canister_http", get_canister_http},
    {"update/mock_canister_http", mock_canister_http},
    {"update/mock_flexible_canister_http", mock_flexible_canister_http},
    {"tally/executions", list_executions},
};

}  // namespace

std::string operate(Instance& instance, std::string_view name, std::string_view body) {
  const auto* found = std::ranges::find(kOperations, name, &std::pair<std::string_view, Operation>::first);
  if (found == std::end(kOperations))
    throw HttpError(404, fmt::format("tally-server has no operation '{:.200}'", valid_utf8(name)));
  const Operation operation = found->second;
  const Json request = parse_json(body);
  // A submission is no answer, and is saved together with the one that it leads to.
  Instance::Effect effect = name.starts_with("update/") ? Instance::Effect::changes : Instance::Effect::none;
  if (operation == submit_ingress_message) effect = Instance::Effect::none;
  if (operation == ingress_status) effect = Instance::Effect::reveals_response;
  std::string reply;
  instance.perform([&] { reply = operation(instance, request); }, effect);
  return reply;
}

}  // namespace tally::server
