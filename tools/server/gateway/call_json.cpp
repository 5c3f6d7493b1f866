#include "tools/server/gateway/call_json.hpp"

#include "tally/candid.hpp"
#include "tally/management.hpp"
#include "tools/server/agent/state_tree.hpp"
#include "tools/support/trace.hpp"

namespace tally::server {
namespace {

std::string lines_of(std::string_view text) { return printable(text, "\n\t"); }

json::Value summary_json(const CallSummary& call) {
  constexpr std::array kKinds{"update", "query", "task"};
  constexpr std::array kGroups{"calls", "timers", "helpers"};
  constexpr std::array kOutcomes{"waiting", "running", "replied", "rejected", "trapped", "refused", "ran"};
  const auto method_json = [](const CalledMethod& each) {
    return json::Value::array({each.canister.text(), printable(each.canister_name), printable(each.method)});
  };
  return {{"number", call.number},
          {"time", call.time},
          {"kind", kKinds.at(static_cast<std::size_t>(call.kind))},
          {"group", kGroups.at(static_cast<std::size_t>(call.group))},
          {"outcome", kOutcomes.at(static_cast<std::size_t>(call.outcome))},
          {"isPartial", call.is_partial},
          {"hasFailed", call.has_failed()},
          {"caller", call.caller.text()},
          {"methods", json::list_of(call.methods, method_json)},
          {"executions", call.executions},
          {"traps", call.traps},
          {"instructions", call.instructions},
          {"cycles", with_separators(call.cycles)},
          {"cause", lines_of(call.cause)},
          {"hasProfile", call.has_profile && call.instructions != 0}};
}

/// A subnet installs a module whatever its metadata say, so they may not parse.
std::optional<candid::Signature> signature_of(const CallRow& row) try {
  const CalledMethod& called = row.methods[0];
  if (called.canister == Principal::management()) return management_interface().method(called.method);
  return row.interface ? candid::Interface::parse(*row.interface).method(called.method) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

/// The types restore the names of fields. They would also hide what the sender got wrong, so a message that does not
/// fit them is shown as it is, with the reason.
json::Value payload_json(const KeptPayload& payload, const candid::Types* types) {
  constexpr std::size_t kShownBytes = 64 << 10;
  if (!payload.bytes)
    return {{"text", ""}, {"note", fmt::format("Its {} bytes are no longer kept.", with_separators(payload.size))}};
  std::optional<candid::Values> values;
  std::string note;
  try {
    values = candid::decode(*payload.bytes);
    if (types != nullptr) values = candid::decode(*payload.bytes, *types);
  } catch (const Error& error) {
    note = fmt::format("{}: {}. ", values ? "It does not fit the method's type" : "It is not Candid", error.what());
  }
  if (payload.size == 0) note = "It is empty.";
  const std::string text = values ? candid::start_of_text(*values, kShownBytes + 1) : to_hex(*payload.bytes);
  if (text.size() > kShownBytes)
    note += fmt::format("The text is cut. The message has {} bytes.", with_separators(payload.size));
  return {{"text", lines_of(text.substr(0, kShownBytes))}, {"note", printable(note)}};
}

json::Value execution_json(const MessageRecord& record, std::size_t depth, bool shows_data) {
  const std::optional<TrapReport>& trap = record.trap;
  return {{"depth", depth},
          {"canister", record.canister.text()},
          {"method", printable(record.method)},
          {"entry", name_of(record.entry)},
          {"counter0", record.counter_0()},
          {"counter1", record.counter_1()},
          {"pages", record.page_instructions},
          {"cycles", with_separators(record.cycles)},
          {"shareOfLimit", share_of_limit(record.instructions, record.limit).value_or("")},
          {"attached", with_separators(record.attached_cycles)},
          {"refunded", with_separators(record.refunded_cycles)},
          {"givenReject", record.given_reject ? lines_of(record.given_reject->message) : ""},
          {"prints", shows_data ? json::list_of(record.prints, lines_of) : json::Value::array()},
          {"trap", trap ? lines_of(trap->message) : ""},
          {"backtrace", trap && !trap->backtrace.empty() ? lines_of(trap->backtrace[0]) : ""}};
}

json::Value running_json(const LongExecution& running) {
  return {{"canister", running.canister.text()},
          {"entry", name_of(running.entry)},
          {"method", printable(running.method)},
          {"instructions", running.instructions}};
}

}  // namespace

std::string changes_text(const CallChanges& changes, std::uint64_t identity_of_log) {
  json::Writer out(json::Layout::compact);
  out.open_object();
  out.member("log", std::to_string(identity_of_log));
  out.member("version", changes.version);
  out.list_member("changed", changes.changed, summary_json);
  out.member("kept", changes.kept);
  out.member("running", changes.running ? running_json(*changes.running) : json::Value());
  out.close();
  return out.take();
}

json::Value details_json(const CallRow& row, bool shows_data) {
  const auto traced = [&](const support::TraceRow& each) {
    return execution_json(row.records[each.position], each.depth, shows_data);
  };
  json::Value all{{"showsData", shows_data},
                  {"executions", json::list_of(support::trace_rows(row.records), traced)},
                  {"omitted", row.executions - row.records.size()},
                  {"errorCode", row.error_code ? error_code_text({*row.error_code, ""}) : ""},
                  {"error", lines_of(row.error_message)},
                  {"argument", nullptr},
                  {"reply", nullptr}};
  if (!shows_data) return all;
  const std::optional<candid::Signature> types = signature_of(row);
  if (row.argument) all["argument"] = payload_json(*row.argument, types ? &types->arguments : nullptr);
  if (row.reply) all["reply"] = payload_json(*row.reply, types ? &types->results : nullptr);
  return all;
}

}  // namespace tally::server
