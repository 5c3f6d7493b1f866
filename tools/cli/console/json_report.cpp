#include "tools/cli/console/json_report.hpp"

#include <fmt/core.h>

#include "tools/cli/console/report.hpp"
#include "tools/support/trace.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

json::Value frame_json(const TrapFrame& frame) {
  return {{"name", frame.name},
          {"function", frame.function},
          {"offset", frame.offset},
          {"inlined", frame.inlined},
          {"file", json::text_or_null(frame.file)},
          {"line", frame.line == 0 ? json::Value() : json::Value(frame.line)}};
}

json::Value function_json(const FunctionCost& function) {
  return {{"name", function.name},
          {"self", function.self},
          {"page_instructions", function.page_instructions},
          {"total", function.total},
          {"calls", function.calls},
          {"heap_growth_bytes", function.heap_growth_bytes},
          {"stable_growth_bytes", function.stable_growth_bytes},
          {"inlined", function.inlined},
          {"own", function.own},
          {"file", json::text_or_null(function.file)},
          {"line", function.line == 0 ? json::Value() : json::Value(function.line)},
          {"bundle_line", function.bundle_line == 0 ? json::Value() : json::Value(function.bundle_line)}};
}

json::Value line_json(const LineCost& line) {
  return {{"file", line.file},   {"line", line.line},
          {"self", line.self},   {"page_instructions", line.page_instructions},
          {"total", line.total}, {"function", line.function}};
}

json::Value page_json(const PageCost& pages) {
  return {{"function", pages.function}, {"memory", pages.stable ? "stable" : "heap"}, {"accessed", pages.accessed},
          {"written", pages.written},   {"instructions", pages.instructions},         {"file", pages.file},
          {"line", pages.line}};
}

json::Value mapped_page_json(const MappedPage& page) {
  json::Value row = page_json(page);
  row.update({{"method", page.method}, {"page", page.page}, {"holds", page.holds}});
  return row;
}

json::Value kept_json(const KeptMemory& kept) {
  return {{"file", kept.file},           {"line", kept.line},   {"function", kept.function},
          {"canisters", kept.canisters}, {"bytes", kept.bytes}, {"blocks", kept.blocks}};
}

json::Value allocated_json(const KeptMemory& allocated) {
  json::Value row = kept_json(allocated);
  row.erase("blocks");
  return row;
}

json::Value advice_json(const Advice& advice) {
  return {{"canisters", advice.canisters},
          {"text", advice.text},
          {"flags", advice.flags},
          {"instructions", advice.instructions}};
}

json::Value change_json(const FunctionChange& change) {
  return {{"name", change.name},
          {"self_before", change.self_before},
          {"self", change.self},
          {"total_before", change.total_before},
          {"total", change.total},
          {"page_instructions_before", change.page_instructions_before},
          {"page_instructions", change.page_instructions}};
}

}  // namespace

void print_json(const json::Value& value) { fmt::print("{}\n", json::to_text(value, kJsonLayout)); }

json::Value message_json(const MessageRecord& record) {
  json::Value message = {{"canister", record.canister.text()},
                         {"entry", name_of(record.entry)},
                         {"method", record.method},
                         {"call_context", record.call_context},
                         {"instructions", record.instructions},
                         {"call_context_instructions", record.call_context_instructions},
                         {"page_instructions", record.page_instructions},
                         {"collection_instructions", json::or_null(record.collection_instructions)},
                         {"limit", record.limit},
                         {"trap", nullptr}};
  if (record.trap) {
    message["trap"] = record.trap->message;
    message["backtrace"] = record.trap->backtrace;
    message["frames"] = json::list_of(support::shown_frames(*record.trap), frame_json);
  }
  message["prints"] = record.prints;
  return message;
}

json::Value outcome_json(const Response& response, const std::optional<std::string>& reply) {
  if (const std::optional<Reject>& reject = response.reject) {
    return {{"status", "rejected"},
            {"reject_code", static_cast<int>(reject->code())},
            {"reject_message", reject->message},
            {"error_code", fmt::format("IC{:04}", static_cast<int>(reject->error))}};
  }
  json::Value outcome = {{"status", "replied"}, {"reply", json::or_null(reply)}, {"reply_hex", to_hex(response.reply)}};
  if (const std::optional<std::string_view> text = reply_as_text(response.reply)) outcome["reply_text"] = *text;
  return outcome;
}

json::Value cycles_json(const std::optional<CyclesBurnt>& cycles) {
  if (!cycles) return {{"cycles", nullptr}, {"cycles_by_cause", nullptr}};
  json::Value by_cause;
  for (std::size_t i = 0; i < CyclesBurnt::kCauses; ++i) {
    const auto cause = static_cast<CyclesCause>(i);
    by_cause[std::string(name_of(cause))] = json::wide_number((*cycles)[cause]);
  }
  return {{"cycles", json::wide_number(cycles->total())}, {"cycles_by_cause", std::move(by_cause)}};
}

json::Value profile_json(const Profile& profile) {
  return {{"functions", json::list_of(profile.functions(), function_json)},
          {"lines", json::list_of(profile.lines(), line_json)},
          {"pages", json::list_of(profile.pages(), page_json)},
          {"page_map", json::list_of(profile.page_map(), mapped_page_json)},
          {"retained", json::list_of(profile.retained(), kept_json)},
          {"allocated", json::list_of(profile.allocated(), allocated_json)},
          {"advice", json::list_of(profile.advice(), advice_json)},
          {"notes", profile.notes()},
          {"warnings", profile.warnings()}};
}

json::Value comparison_json(const Profile& profile, std::uint64_t instructions_before) {
  return {{"instructions_before", instructions_before}, {"changes", json::list_of(profile.changes(), change_json)}};
}

}  // namespace tally::cli
