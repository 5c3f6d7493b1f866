// tally state: what a state folder holds.
#include <fmt/core.h>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/session/saved_state.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

struct ListedCanister {
  Principal id;
  /// Null if it has none.
  const std::string* name;
  CanisterInfo info;
};

std::vector<ListedCanister> rows_of(const Session& session) {
  std::map<Principal, const std::string*> names;
  for (const auto& [name, canister] : session.names.canisters()) names[canister.id] = &name;
  std::vector<ListedCanister> rows;
  for (const Principal& id : session.subnet.canisters())
    rows.push_back({id, names[id], session.subnet.find_canister(id).value_or(CanisterInfo{})});
  return rows;
}

std::string_view status_name(CanisterStatus status) {
  if (status == CanisterStatus::running) return "running";
  return status == CanisterStatus::stopping ? "stopping" : "stopped";
}

std::string canister_text(const ListedCanister& row, const Names& names) {
  const CanisterInfo& info = row.info;
  std::string text = fmt::format("\ncanister {}{}, {}\n", row.name != nullptr ? printable(*row.name) + " " : "",
                                 row.id.text(), status_name(info.status));
  const auto add = [&](std::string_view key, const std::string& value) {
    text += fmt::format("  {:<8}{}\n", key, value);
  };
  add("module", info.module ? "sha256 " + to_hex(info.module->hash()) : "none");
  if (row.name != nullptr && !names.canisters().at(*row.name).source.file.empty())
    add("from", printable(names.canisters().at(*row.name).source.file));
  add("memory",
      fmt::format("{} bytes of heap, {} stable", with_separators(info.heap_bytes), with_separators(info.stable_bytes)));
  add("cycles", with_separators(info.cycles));
  if (info.timer != 0) add("timer", utc_text(info.timer));
  if (info.call_contexts != 0) add("calls", with_separators(info.call_contexts) + " open");
  return text;
}

std::string state_text(const Session& session) {
  const Subnet& subnet = session.subnet;
  const Names& names = session.names;
  std::string text = fmt::format("costs     {}\ntime      {}\nqueued    {}\noutcalls  {}\n",
                                 name_of(subnet.options().code.costs), utc_text(subnet.time()),
                                 with_separators(subnet.queued_messages()), subnet.pending_http_requests().size());
  for (const ListedCanister& row : rows_of(session)) text += canister_text(row, names);
  if (!names.users.empty() || !names.started.empty()) text += '\n';
  for (const auto& [name, user] : names.users) text += fmt::format("user {} {}\n", printable(name), user.text());
  for (const auto& [label, call] : names.started) {
    const std::string* name = names.name_of(call.canister);
    text +=
        printable(fmt::format("started {}: {}.{}", label, name != nullptr ? *name : call.canister.text(), call.method));
    text += '\n';
  }
  return text;
}

json::Value canister_json(const ListedCanister& row, const Names& names) {
  const CanisterInfo& info = row.info;
  const std::string file = row.name != nullptr ? names.canisters().at(*row.name).source.file : "";
  return {{"name", row.name != nullptr ? json::Value(*row.name) : json::Value()},
          {"id", row.id.text()},
          {"status", status_name(info.status)},
          {"module_hash", info.module ? json::Value(to_hex(info.module->hash())) : json::Value()},
          {"module_path", json::text_or_null(file)},
          {"heap_bytes", info.heap_bytes},
          {"stable_bytes", info.stable_bytes},
          {"cycles", json::wide_number(info.cycles)},
          {"timer", info.timer != 0 ? json::Value(info.timer) : json::Value()},
          {"call_contexts", info.call_contexts}};
}

json::Value state_json(const Session& session, std::optional<std::uint64_t> verified) {
  const Subnet& subnet = session.subnet;
  const auto canister = [&](const ListedCanister& row) { return canister_json(row, session.names); };
  const auto user = [](const auto& entry) {
    const auto& [name, principal] = entry;
    return json::Value{{"name", name}, {"principal", principal.text()}};
  };
  const auto started = [](const auto& entry) {
    const auto& [label, call] = entry;
    return json::Value{{"label", label}, {"canister", call.canister.text()}, {"method", call.method}};
  };
  return {{"costs", name_of(subnet.options().code.costs)},
          {"time", subnet.time()},
          {"queued_messages", subnet.queued_messages()},
          {"pending_outcalls", subnet.pending_http_requests().size()},
          {"canisters", json::list_of(rows_of(session), canister)},
          {"users", json::list_of(session.names.users, user)},
          {"started", json::list_of(session.names.started, started)},
          {"state_hash", subnet.state_hash()},
          {"verified_bytes", json::or_null(verified)}};
}

}  // namespace

int state_command(const Options& options) {
  SavedState state(options, StateFolder::Access::read);
  if (!state.exists()) throw Error(fmt::format("there is no state in {}", options.state));
  const std::optional<std::uint64_t> verified = options.verify ? std::optional(state.verify()) : std::nullopt;
  Session session(state.options(), state.subnet_options(), "");
  state.load(session);
  if (options.json) {
    print_json(state_json(session, verified));
    return kSuccess;
  }
  fmt::print("{}", state_text(session));
  if (verified) fmt::print("\nverified {} bytes: no damage\n", with_separators(*verified));
  return kSuccess;
}

}  // namespace tally::cli
