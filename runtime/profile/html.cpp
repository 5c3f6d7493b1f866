// The interactive page: the files in page/, with the profile as JSON inside. page/profile.js describes that JSON.
#include <fmt/core.h>

#include <map>
#include <ostream>

#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "tally/text.hpp"

namespace tally::profile {
namespace {

constexpr std::string_view kPage{
#include "profile_page.inc"
};
constexpr std::string_view kPlaceOfData = "{/*profile*/}";

template <typename Items, typename Format>
void write_list(std::ostream& out, const Items& items, Format format) {
  out << '[';
  for (std::size_t i = 0; i < items.size(); ++i) out << (i == 0 ? "" : ",") << format(items[i], i);
  out << ']';
}

void write_programs(std::ostream& out, const Stacks& stacks) {
  write_list(out, stacks.programs(), [](const Program& program, std::size_t) {
    std::string names;
    for (const std::string& name : never_ran(program)) names += (names.empty() ? "" : ",") + json_string(name);
    return fmt::format(R"({{"label":{},"functions":{},"neverRan":[{}]}})", json_string(program.label()),
                       program.module ? program.module->info().functions : 0, names);
  });
}

void write_frames(std::ostream& out, const Stacks& stacks) {
  const Totals totals(stacks);
  write_list(out, stacks.frames(), [&](const Frame& frame, std::size_t position) {
    const FrameTotals& sums = totals.frames[position];
    return fmt::format(R"({{"name":{},"kind":{},"program":{},"self":{},"total":{},"calls":{},"heap":{},"stable":{}}})",
                       json_string(frame.name), static_cast<unsigned>(frame.kind), frame.program, sums.self, sums.total,
                       sums.calls, sums.heap_growth, sums.stable_growth);
  });
}

void write_nodes(std::ostream& out, const Stacks& stacks) {
  write_list(out, stacks.nodes(), [](const Node& node, std::size_t) {
    return fmt::format("{},{},{},{},{},{}", node.parent, node.frame, node.calls, node.instructions, node.heap_growth,
                       node.stable_growth);
  });
}

void write_events(std::ostream& out, const Stacks& stacks) {
  std::map<std::pair<u64, u64>, std::size_t> first_events;
  write_list(out, stacks.events(), [&](const Event& event, std::size_t position) {
    const std::size_t context =
        event.call_context == 0 ? position
                                : first_events.try_emplace({event.source, event.call_context}, position).first->second;
    return fmt::format(
        R"({{"context":{},"node":{},"depth":{},"entry":"{}","instructions":{},"counter0":{},"counter1":{},"trap":{}}})",
        context, event.call, stacks.call_depth(event.call), name_of(event.entry), event.instructions, event.counter_0,
        event.counter_1, json_string(event.trap == kNone ? "" : printable(stacks.traps()[event.trap].report.message)));
  });
}

}  // namespace

void write_html(std::ostream& out, const Stacks& stacks, const ProfileOptions& /*options*/,
                const Stacks* /*baseline*/) {
  const std::size_t place = kPage.find(kPlaceOfData);
  out << kPage.substr(0, place)
      << fmt::format(R"({{"messages":{},"cycles":{},"isEstimate":{},"programs":)", stacks.messages(),
                     stacks.cycles() ? fmt::format("{}", *stacks.cycles()) : "null", !stacks.burnt());
  write_programs(out, stacks);
  write_frames(out << R"(,"frames":)", stacks);
  write_nodes(out << R"(,"nodes":)", stacks);
  write_events(out << R"(,"events":)", stacks);
  out << '}' << kPage.substr(place + kPlaceOfData.size());
}

}  // namespace tally::profile
