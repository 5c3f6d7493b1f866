#include "tools/cli/console/json_report.hpp"

#include <fmt/core.h>

#include "tools/cli/console/report.hpp"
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
          {"total", function.total},
          {"calls", function.calls},
          {"heap_growth_bytes", function.heap_growth_bytes},
          {"stable_growth_bytes", function.stable_growth_bytes},
          {"inlined", function.inlined}};
}

json::Value line_json(const LineCost& line) {
  return {{"file", line.file},
          {"line", line.line},
          {"self", line.self},
          {"total", line.total},
          {"function", line.function}};
}

json::Value page_json(const PageCost& pages) {
  return {{"function", pages.function},
          {"memory", pages.stable ? "stable" : "heap"},
          {"accessed", pages.accessed},
          {"written", pages.written},
          {"instructions", pages.instructions}};
}

json::Value change_json(const FunctionChange& change) {
  return {{"name", change.name},
          {"self_before", change.self_before},
          {"self", change.self},
          {"total_before", change.total_before},
          {"total", change.total}};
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
                         {"trap", nullptr}};
  if (record.trap) {
    message["trap"] = record.trap->message;
    message["backtrace"] = record.trap->backtrace;
    message["frames"] = json::list_of(shown_frames(*record.trap), frame_json);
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
  return {{"status", "replied"}, {"reply", json::or_null(reply)}, {"reply_hex", to_hex(response.reply)}};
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
          {"notes", profile.notes()},
          {"warnings", profile.warnings()}};
}

json::Value comparison_json(const Profile& profile, std::uint64_t instructions_before) {
  return {{"instructions_before", instructions_before}, {"changes", json::list_of(profile.changes(), change_json)}};
}

}  // namespace tally::cli
