#include "tools/server/gateway/page.hpp"

#include <fmt/core.h>

#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tally's local network</title>
<style>
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
  body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
  h1 { font-size: 1.4rem; }
  h2 { font-size: 1.1rem; margin-top: 2rem; }
  section { overflow-x: auto; }
  table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
  th, td { padding: .25rem 1rem .25rem 0; border-bottom: 1px solid #8884; text-align: left; white-space: nowrap;
           vertical-align: top; }
  .number { text-align: right; }
  .text { white-space: normal; overflow-wrap: anywhere; min-width: 16rem; }
  .trap { color: #e0484d; }
</style>
<h1>tally's local network</h1>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char character : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(character) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", int{character}) : std::string(1, character);
  }
  return html;
}

std::string number_cell(Cycles number) { return fmt::format(R"(<td class="number">{})", with_separators(number)); }

/// In UTC, to the millisecond.
std::string time_of_day(std::uint64_t time) {
  const std::uint64_t milliseconds = time / 1'000'000;
  const std::uint64_t seconds = milliseconds / 1000;
  return fmt::format("{:02}:{:02}:{:02}.{:03}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
                     milliseconds % 1000);
}

/// The id's first five characters, with the whole id as a tooltip.
std::string shortened(const Principal& id) {
  const std::string text = id.text();
  return fmt::format(R"(<span title="{}">{:.5}…</span>)", text, text);
}

const char* status_of(const CanisterInfo& info) {
  if (!info.module) return "empty";
  if (info.status == CanisterStatus::running) return "running";
  return info.status == CanisterStatus::stopping ? "stopping" : "stopped";
}

class Page {
 public:
  Page(Instance& instance, const HostNames& hosts, std::string_view authority)
      : instance_(instance), authority_(authority) {
    // `icp` names a host NAME.ENVIRONMENT.DOMAIN.
    for (const auto& [host, canister] : hosts.custom_domains())
      names_.emplace(canister, host.substr(0, host.find('.')));
  }

  [[nodiscard]] std::string html() const { return std::string(kHead) + introduction() + canisters() + executions(); }

 private:
  [[nodiscard]] std::string introduction() const {
    const std::string profile = instance_.profile()
                                    ? fmt::format(R"(See <a href="{}">the profile so far</a>.)", kProfilePath)
                                    : "For a profile, start the network with <code>TALLY_PROFILE=FILE</code>.";
    return fmt::format(R"(<p>It counts by {}. {} <a href="/">Reload</a> for what has run since.)",
                       name_of(instance_.subnet().options().code.costs), profile);
  }

  [[nodiscard]] std::string name_for(const Principal& id) const {
    return names_.contains(id) ? escaped(names_.at(id)) : shortened(id);
  }

  [[nodiscard]] std::string canisters() const {
    std::string rows;
    for (const Principal& id : instance_.subnet().canisters()) {
      const CanisterInfo info = instance_.subnet().find_canister(id).value();
      if (info.is_built_in) continue;
      const bool has_site = info.module && info.module->find_method("http_request") != nullptr;
      const std::string link =
          has_site ? fmt::format(R"(<a href="//{0}.{1}/">{0}</a>)", id.text(), escaped(authority_)) : id.text();
      rows +=
          fmt::format("<tr><td>{}<td>{}<td>{}{}{}{}\n", link, names_.contains(id) ? name_for(id) : "", status_of(info),
                      number_cell(info.heap_bytes), number_cell(info.stable_bytes), number_cell(info.cycles));
    }
    if (rows.empty()) return "<h2>Canisters</h2><p>None has been created yet.";
    return R"(<h2>Canisters</h2><section><table id="canisters"><tr><th>Id<th>Name<th>Status<th class="number">Heap bytes)"
           R"(<th class="number">Stable bytes<th class="number">Balance in cycles)" +
           rows + "</table></section>";
  }

  [[nodiscard]] std::string executions() const {
    constexpr std::size_t kShown = 200;
    const std::deque<Execution>& latest = instance_.recent_executions().latest();
    std::string rows;
    for (std::size_t position = 0; position < std::min(kShown, latest.size()); ++position) {
      const Execution& each = latest[position];
      const std::string trap =
          each.trap.empty() ? "" : fmt::format(R"(<div class="trap">{}</div>)", escaped(each.trap));
      rows +=
          fmt::format(R"(<tr><td>{}<td>{}<td class="text">{}{}<td>{}<td>{}<td class="number">{}{}{}{})"
                      "\n",
                      time_of_day(each.time), name_for(each.canister), escaped(each.method), trap, name_of(each.entry),
                      name_for(each.caller), each.call_context != 0 ? std::to_string(each.call_context) : "",
                      number_cell(each.counter_0), number_cell(each.counter_1), number_cell(each.cycles));
    }
    if (rows.empty()) return "<h2>Recent calls</h2><p>Nothing has run yet.";
    return fmt::format(
        "<h2>Recent calls</h2><p>These are the latest {} executions at most, newest first. Counter 0 restarts at every "
        "await, and counter 1 sums a call context's executions. The cycles are the fees for the execution and its "
        "messages; a query pays none."
        R"(<section><table id="calls"><tr><th>UTC<th>Canister<th>Method<th>Entry<th>Caller<th class="number">Call context)"
        R"(<th class="number">Counter 0<th class="number">Counter 1<th class="number">Cycles{}</table></section>)",
        kShown, rows);
  }

  Instance& instance_;
  std::string_view authority_;
  std::map<Principal, std::string> names_;
};

}  // namespace

std::string network_page(Instance& instance, const HostNames& names, std::string_view authority) {
  const Page page(instance, names, authority);
  std::string html;
  instance.perform([&] { html = page.html(); });
  return html;
}

}  // namespace tally::server
