#include "tools/server/pocket_ic/executions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/json/writer.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

/// The running totals at one moment. The client keeps them, so any number of marks take no memory here, and the sums
/// since one are exact however many executions have been dropped.
struct Mark {
  /// Keeps a mark from being taken to another instance, where its differences would mean nothing.
  std::uint64_t instance = 0;
  RecentExecutions::Totals totals;
  Cycles cycles = 0;

  [[nodiscard]] std::string text() const {
    return fmt::format("{}-{}-{}-{}-{}", instance, totals.executions, totals.instructions, totals.page_instructions,
                       cycles);
  }
};

Mark earlier_mark(const std::string& text, const Mark& now) try {
  const std::vector<std::string_view> parts = split(text, '-');
  const auto part = [&](std::size_t position, Cycles most) {
    const Cycles number = parse_whole_number(parts.size() == 5 ? parts[position] : "");
    if (number > most) throw Error("");
    return number;
  };
  const auto count = [&](std::size_t position, std::uint64_t most) {
    return static_cast<std::uint64_t>(part(position, most));
  };
  if (count(0, now.instance) != now.instance) throw Error("");
  return {now.instance,
          {count(1, now.totals.executions), count(2, now.totals.instructions), count(3, now.totals.page_instructions)},
          part(4, now.cycles)};
} catch (const Error&) {
  mistyped("since", "a mark that this instance has given");
}

json::Value execution_json(const Execution& execution) {
  return {{"canister", execution.canister.text()},
          {"caller", execution.caller.text()},
          {"entry", name_of(execution.entry)},
          {"method", execution.method},
          {"call_context", execution.call_context},
          {"parent_call_context", execution.parent_call_context},
          {"instructions", execution.instructions},
          {"page_instructions", execution.page_instructions},
          {"counter_0", execution.counter_0},
          {"counter_1", execution.counter_1},
          {"cycles", json::wide_number(execution.cycles)},
          {"trap", json::text_or_null(execution.trap)}};
}

}  // namespace

std::string list_executions(Instance& instance, const Json& request) {
  if (!request.is_null() && !request.is_object()) mistyped("the request", "an object");
  for (const auto& [name, value] : request.items()) {
    if (name != "since") throw Error(fmt::format("the request has '{:.100}', and takes only 'since'", name));
  }
  const RecentExecutions& recent = instance.keep_recent_executions();
  const Mark now{instance.id(), recent.totals(), instance.subnet().cycles_burnt().total()};
  const Mark since =
      optional_member(request, "since") != nullptr ? earlier_mark(text_member(request, "since"), now) : now;
  const std::uint64_t executions = now.totals.executions - since.totals.executions;
  const std::uint64_t listed = std::min<std::uint64_t>(executions, recent.latest().size());

  json::Writer out(json::Layout::compact);
  out.open_object();
  out.members({{"mark", now.text()},
               {"costs", name_of(instance.subnet().options().code.costs)},
               {"instructions", now.totals.instructions - since.totals.instructions},
               {"page_instructions", now.totals.page_instructions - since.totals.page_instructions},
               {"cycles", json::wide_number(now.cycles - since.cycles)},
               {"omitted", executions - listed}});
  out.key("executions");
  out.open_list();
  for (std::uint64_t left = listed; left != 0; --left) out.value(execution_json(recent.latest()[left - 1]));
  out.close();
  out.close();
  return out.take();
}

}  // namespace tally::server
