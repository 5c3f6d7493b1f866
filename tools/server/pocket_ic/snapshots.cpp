#include "tools/server/pocket_ic/snapshots.hpp"

#include <fmt/core.h>

#include "runtime/snapshots/snapshot_transfer.hpp"

namespace tally::server {
namespace {

/// Runs `transfer(call, canister, folder)`, and gives its errors PocketIC's names. Like PocketIC it calls as one of the
/// canister's controllers, whoever the request's sender is.
template <typename Transfer>
void as_controller(Instance& instance, const Json& request, Transfer transfer) {
  const Principal canister = principal_member(member(request, "canister_id"), "canister_id");
  const std::string folder = text_member(request, "snapshot_dir");
  const IdRange* range = instance.subnet().range_of(canister);
  if (range == nullptr)
    fail_as("CanisterRequestRoutingError", fmt::format("Canister {} does not belong to any subnet.", canister.text()));
  const Principal subnet = range->subnet;
  const std::vector<Principal> controllers =
      instance.subnet().find_canister(canister).value_or(CanisterInfo{}).controllers;
  const Principal sender = controllers.empty() ? Principal::anonymous() : controllers.front();
  const runtime::ManagementCall call = [&](const std::string& method, Bytes arg) {
    const Ticket ticket = instance.subnet().submit({Principal::management(), method, std::move(arg), sender, subnet});
    std::optional<Response> response;
    instance.clock().tick_until([&] { return (response = instance.subnet().collect(ticket)).has_value(); });
    return response ? *response : instance.subnet().abandon(ticket);
  };
  try {
    transfer(call, canister, folder);
  } catch (const Cancelled&) {
    throw;
  } catch (const StorageError&) {
    throw;
  } catch (const runtime::BadSnapshotFolder& error) {
    fail_as("InvalidCanisterSnapshotDirectory", error.what());
  } catch (const Error& error) {
    fail_as("CanisterSnapshotError", error.what());
  }
}

}  // namespace

std::string canister_snapshot_download(Instance& instance, const Json& request) {
  const Bytes snapshot = bytes_member(request, "snapshot_id");
  as_controller(instance, request, [&](const auto& call, const Principal& canister, const std::string& folder) {
    runtime::download_snapshot(call, canister, snapshot, folder);
  });
  return to_text(nullptr);
}

std::string canister_snapshot_upload(Instance& instance, const Json& request) {
  std::optional<Bytes> replaced;
  if (const Json* given = optional_member(request, "replace_snapshot")) replaced = bytes_member(*given, "snapshot_id");
  Bytes snapshot;
  as_controller(instance, request, [&](const auto& call, const Principal& canister, const std::string& folder) {
    snapshot = runtime::upload_snapshot(call, canister, replaced, folder);
  });
  return to_text({{"snapshot_id", base64(snapshot)}});
}

}  // namespace tally::server
