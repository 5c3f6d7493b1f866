#include "tools/server/calls/call_row.hpp"

#include <chrono>

#include "tally/candid.hpp"
#include "tools/support/trace.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kMostRecords = 2'000;
constexpr std::size_t kRecordsOfLightRow = 20;
constexpr std::size_t kPayloadBytesOfLightRow = 4 << 10;
constexpr std::size_t kMostListedMethods = 64;
constexpr std::size_t kWholeTraps = 4;
/// The longest text that `ic0.trap` passes on fits, with what the subnet puts around it.
constexpr std::size_t kTextBytes = 32 << 10;
constexpr std::size_t kShortTextBytes = 300;

std::string cut(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  return fmt::format("{}… ({} more bytes)", text.substr(0, most), with_separators(text.size() - most));
}

/// A caller that wants no response names a callback that does not exist.
bool is_failure(const MessageRecord& record) {
  return record.trap && !(continues_call(record.entry) && record.trap->error == ErrorCode::canister_function_not_found);
}

std::vector<std::string> prints_within(const std::vector<std::string>& prints, std::size_t& room) {
  std::vector<std::string> kept;
  for (const std::string& text : prints) {
    if (room == 0) {
      kept.push_back(fmt::format("… ({} more prints)", with_separators(prints.size() - kept.size())));
      break;
    }
    kept.push_back(cut(text, room));
    room -= std::min(room, text.size() + sizeof(std::string));
  }
  return kept;
}

}  // namespace

CallRow::CallRow(CallKind call_kind, const Principal& sender, const Principal& canister, std::string_view method) {
  using namespace std::chrono;
  time = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  kind = call_kind;
  caller = sender;
  if (canister == Principal::management()) group = CallGroup::helpers;
  if (kind == CallKind::task) group = CallGroup::timers;
  list_method(canister, "", method);
}

/// `icp deploy` tries `http_request` with no argument, and Candid UI tries the other two.
CallRow::CallRow(CallKind call_kind, const Call& call) : CallRow(call_kind, call.sender, call.canister, call.method) {
  argument = {call.arg.size(), call.arg};
  const bool tries_site = call.method == "http_request" && call.arg == candid::encode({});
  is_probe = kind == CallKind::query &&
             (tries_site || call.method == "__get_cycles" || call.method == "__get_candid_interface_tmp_hack");
  if (is_probe) group = CallGroup::helpers;
}

void CallRow::list_method(const Principal& canister, std::string_view name, std::string_view method) {
  const std::string shown = cut(method, kShortTextBytes);
  const auto listed = std::ranges::find_if(
      methods, [&](const CalledMethod& each) { return each.canister == canister && each.method == shown; });
  if (listed != methods.end()) {
    listed->canister_name = name;
  } else if (methods.size() < kMostListedMethods) {
    methods.push_back({canister, std::string(name), shown});
  }
}

void CallRow::add(const MessageRecord& record, const CanisterName& canister) {
  if (group == CallGroup::helpers && !canister.is_helper && !is_probe) group = CallGroup::calls;
  list_method(record.canister, canister.name, record.method);
  ++executions;
  instructions += record.instructions;
  cycles += record.cycles;
  const bool fails = is_failure(record);
  if (fails && traps++ == 0 && cause.empty()) cause = cut(record.trap->message, kShortTextBytes);
  if (outcome == Outcome::ran) end();
  if (has_profile && (records.size() == kMostRecords || (!record.replay && record.instructions != 0))) lighten();
  const bool is_whole = fails && traps <= kWholeTraps;
  if (!has_profile && records.size() >= kRecordsOfLightRow && !is_whole) return;

  MessageRecord& kept = records.emplace_back(record);
  kept.method = cut(record.method, kShortTextBytes);
  kept.module.reset();
  kept.detail.reset();
  kept.call_tree = std::vector<CallNode>();
  kept.prints = prints_within(record.prints, room_for_prints);
  if (!has_profile) kept.replay.reset();
  if (kept.given_reject) kept.given_reject->message = cut(record.given_reject->message, kShortTextBytes);
  kept.trap.reset();
  if (!fails) return;
  kept.trap = {record.trap->error, cut(record.trap->message, is_whole ? kTextBytes : kShortTextBytes), {}, {}};
  if (is_whole) kept.trap->backtrace = {cut(support::backtrace_text(*record.trap), kTextBytes)};
}

void CallRow::add_installation(Cycles fee, const CanisterName& canister) {
  if (group == CallGroup::helpers && !canister.is_helper) group = CallGroup::calls;
  cycles += fee;
}

void CallRow::end() { outcome = traps != 0 ? Outcome::trapped : Outcome::ran; }

void CallRow::answer(const Response& response) {
  if (!response.reject) {
    outcome = Outcome::replied;
    reply = {response.reply.size(), response.reply};
    if (!has_profile) lighten();
    return;
  }
  refuse(response.reject->error, response.reject->message);
  // A canister that rejects after a callee's trap has not trapped itself.
  outcome = traps != 0 && response.reject->code() != RejectCode::canister_reject ? Outcome::trapped : Outcome::rejected;
}

void CallRow::refuse(std::optional<ErrorCode> code, std::string_view message) {
  outcome = Outcome::refused;
  error_code = code;
  error_message = cut(message, kTextBytes);
  if (cause.empty() || traps == 0) cause = cut(message, kShortTextBytes);
}

void CallRow::lighten() {
  has_profile = false;
  std::vector<MessageRecord> kept;
  for (MessageRecord& record : records) {
    record.replay.reset();
    if (kept.size() < kRecordsOfLightRow || (record.trap && !record.trap->backtrace.empty()))
      kept.push_back(std::move(record));
  }
  records = std::move(kept);
  if (argument && argument->size > kPayloadBytesOfLightRow) argument->bytes.reset();
  if (reply && reply->size > kPayloadBytesOfLightRow) reply->bytes.reset();
}

}  // namespace tally::server
