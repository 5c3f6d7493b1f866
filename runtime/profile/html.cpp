// The interactive page: the files in page/, with the profile as JSON inside. page/profile.js describes that JSON.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ostream>
#include <span>

#include "runtime/debug/own_source.hpp"
#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "tally/text.hpp"

namespace tally::profile {
namespace {

/// The HTML, its style, and then its scripts in order.
constexpr auto kPageFiles = std::to_array<std::string_view>({
#include "profile_page.inc"
});

/// The tree that the page draws: the profile's own, with the stacks that only its baseline has.
struct Tree {
  Tree(const Stacks& stacks, const Stacks* baseline);

  std::vector<Frame> frames;
  std::vector<Node> nodes;
  /// For each frame, its total here and in the baseline.
  std::vector<u64> totals;
  std::vector<u64> totals_before;
  /// For each node, its own instructions in the baseline.
  std::vector<u64> before;
  /// The page numbers the nodes depth first, which makes each subtree a range. These are the nodes in that order, and
  /// each node's number.
  std::vector<u32> order;
  std::vector<u32> numbers;

 private:
  void add_baseline(const Stacks& stacks, const Stacks& baseline);
  void number_nodes();
};

Tree::Tree(const Stacks& stacks, const Stacks* baseline) : frames(stacks.frames()), nodes(stacks.nodes()) {
  for (const FrameTotals& sums : stacks.frame_totals()) totals.push_back(sums.total);
  totals_before.resize(frames.size());
  before.resize(nodes.size());
  if (baseline != nullptr) add_baseline(stacks, *baseline);
  number_nodes();
}

void Tree::add_baseline(const Stacks& stacks, const Stacks& baseline) {
  // Where the baseline's nodes and frames are in this tree.
  std::vector<u32> node_here(baseline.nodes().size(), kNone);
  std::vector<u32> frame_here(baseline.frames().size(), kNone);
  const std::vector<u32> matches = matching_nodes(stacks, baseline);
  for (u32 node = 0; node < matches.size(); ++node) {
    if (matches[node] == kNone || node_here[matches[node]] != kNone) continue;
    node_here[matches[node]] = node;
    frame_here[baseline.nodes()[matches[node]].frame] = nodes[node].frame;
  }

  std::map<std::string_view, u32> by_name;
  for (u32 frame = 1; frame < stacks.frames().size(); ++frame) by_name.try_emplace(stacks.frames()[frame].name, frame);
  for (u32 frame = 0; frame < frame_here.size(); ++frame) {
    if (frame_here[frame] == kNone) {
      const Frame& old = baseline.frames()[frame];
      const auto [found, is_new] = by_name.try_emplace(old.name, frames.size());
      if (is_new) frames.push_back({.name = old.name, .kind = old.kind, .program = kNone});
      frame_here[frame] = found->second;
    }
    totals_before.resize(frames.size());
    totals_before[frame_here[frame]] += baseline.frame_totals()[frame].total;
  }
  totals.resize(frames.size());

  for (u32 node = 0; node < node_here.size(); ++node) {
    const Node& old = baseline.nodes()[node];
    if (node_here[node] == kNone) {
      node_here[node] = nodes.size();
      nodes.push_back({.parent = node_here[old.parent], .frame = frame_here[old.frame]});
      before.push_back(0);
    }
    before[node_here[node]] = old.instructions;
  }
}

/// A parent precedes its children, so one pass gives each child the next free range within its parent's.
void Tree::number_nodes() {
  std::vector<u32> sizes(nodes.size(), 1);
  for (std::size_t node = nodes.size() - 1; node > 0; --node) sizes[nodes[node].parent] += sizes[node];
  order.resize(nodes.size());
  numbers.resize(nodes.size());
  std::vector<u32> next_free(nodes.size(), 1);
  for (u32 node = 1; node < nodes.size(); ++node) {
    numbers[node] = next_free[nodes[node].parent];
    order[numbers[node]] = node;
    next_free[nodes[node].parent] += sizes[node];
    next_free[node] = numbers[node] + 1;
  }
}

template <typename Items, typename Format>
std::string list(const Items& items, Format format) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += format(item);
  }
  return text += ']';
}

std::string string_list(const std::vector<std::string>& texts) { return list(texts, json_string); }

std::string position(u32 in_list) { return in_list == kNone ? "-1" : std::to_string(in_list); }

std::string programs_json(const Stacks& stacks) {
  return list(stacks.programs(), [](const Program& program) {
    return fmt::format(R"({{"label":{},"functions":{},"neverRan":{}}})", json_string(program.label()),
                       program.module ? program.module->info().functions : 0, string_list(never_ran(program)));
  });
}

std::string_view kind_name(Frame::Kind kind) {
  switch (kind) {
    case Frame::Kind::root: return "root";
    case Frame::Kind::call: return "call";
    case Frame::Kind::callback: return "callback";
    case Frame::Kind::function:
    case Frame::Kind::inlined: return "function";
    case Frame::Kind::system_api: return "system";
    case Frame::Kind::pages: return "pages";
  }
  return "";
}

std::string frames_json(const Stacks& stacks, const Tree& tree) {
  const auto is_own = [&](const Frame& frame) {
    const u32 file = frame.line == kNone ? kNone : stacks.lines()[frame.line].file;
    return file != kNone && stacks.files()[file].is_own;
  };
  std::vector<bool> has_own_code(stacks.programs().size());
  for (const Frame& frame : stacks.frames()) {
    if (is_own(frame)) has_own_code[frame.program] = true;
  }
  return list(tree.frames, [&](const Frame& frame) {
    const std::size_t index = &frame - tree.frames.data();
    const bool is_library =
        kind_name(frame.kind) == "function" && frame.program != kNone && has_own_code[frame.program] && !is_own(frame);
    return fmt::format(
        R"({{"name":{},"kind":"{}","canister":{},"line":{},"isLibrary":{},"instructions":{},"before":{}}})",
        json_string(frame.name), kind_name(frame.kind), position(frame.canister), position(frame.line), is_library,
        tree.totals[index], tree.totals_before[index]);
  });
}

void write_nodes(std::ostream& out, const Tree& tree) {
  out << R"({"parent":)" << list(tree.order, [&](u32 node) { return position(tree.numbers[tree.nodes[node].parent]); });
  out << R"(,"frame":)" << list(tree.order, [&](u32 node) { return position(tree.nodes[node].frame); });
  const auto write_amounts = [&](std::string_view name, const std::function<u64(u32)>& amount) {
    const bool is_empty = std::ranges::all_of(tree.order, [&](u32 node) { return amount(node) == 0; });
    out << ",\"" << name << "\":";
    out << (is_empty ? "[]" : list(tree.order, [&](u32 node) { return std::to_string(amount(node)); }));
  };
  write_amounts("instructions", [&](u32 node) { return tree.nodes[node].instructions; });
  write_amounts("calls", [&](u32 node) { return tree.nodes[node].calls; });
  write_amounts("heap", [&](u32 node) { return tree.nodes[node].heap_growth; });
  write_amounts("stable", [&](u32 node) { return tree.nodes[node].stable_growth; });
  write_amounts("accessed", [&](u32 node) { return tree.nodes[node].pages_accessed; });
  write_amounts("written", [&](u32 node) { return tree.nodes[node].pages_written; });
  write_amounts("before", [&](u32 node) { return tree.before[node]; });
  out << '}';
}

std::string events_json(const Stacks& stacks, const Tree& tree) {
  std::map<std::pair<u64, u64>, std::size_t> first_events;
  return list(stacks.events(), [&](const Event& event) {
    const std::size_t index = &event - stacks.events().data();
    const std::size_t context = event.call_context == 0
                                    ? index
                                    : first_events.try_emplace({event.source, event.call_context}, index).first->second;
    const std::string own_stacks = list(event.stacks, [&](const Event::Share& share) {
      return fmt::format("{},{},{}", tree.numbers[share.node], share.calls, share.instructions);
    });
    return fmt::format(R"({{"context":{},"node":{},"depth":{},"entry":"{}","instructions":{},"counter0":{},)"
                       R"("counter1":{},"trapped":{},"trap":{},"stacks":{}}})",
                       context, tree.numbers[event.call], stacks.call_depth(event.call), name_of(event.entry),
                       event.instructions, event.counter_0, event.counter_1, event.trapped, position(event.trap),
                       own_stacks);
  });
}

std::string backtrace_json(const TrapReport& report) {
  return list(report.frames, [](const TrapFrame& frame) {
    return fmt::format(R"({{"name":{},"inlined":{},"file":{},"line":{}}})", json_string(printable(frame.name)),
                       frame.inlined, json_string(printable(frame.file)), frame.line);
  });
}

std::string traps_json(const Stacks& stacks, const Tree& tree) {
  return list(stacks.traps(), [&](const Trap& trap) {
    return fmt::format(R"({{"node":{},"message":{},"entry":"{}","times":{},"text":{},"frames":{}}})",
                       tree.numbers[trap.call], trap.message + 1, name_of(trap.entry), trap.times,
                       json_string(printable(trap.report.message, "\n\t")), backtrace_json(trap.report));
  });
}

runtime::OwnSource source_of(const File& file, const ProfileOptions& options) {
  if (!options.embed_source) return {.refusal = "it was left out on request"};
  return runtime::read_own_source({file.path, file.label, file.is_own, file.md5}, options.source_root);
}

std::string files_json(const Stacks& stacks, const ProfileOptions& options) {
  return list(stacks.files(), [&](const File& file) {
    const runtime::OwnSource source = source_of(file, options);
    return fmt::format(R"({{"label":{},"isOwn":{},"text":{},"whyNoText":{}}})", json_string(file.label), file.is_own,
                       source.refusal.empty() ? json_string(source.text) : "null", json_string(source.refusal));
  });
}

std::string_view kind_name(Line::Kind kind) {
  switch (kind) {
    case Line::Kind::source: return "source";
    case Line::Kind::fees: return "fees";
    case Line::Kind::pages: return "pages";
    case Line::Kind::unknown: return "unknown";
  }
  return "";
}

std::string lines_json(const Stacks& stacks, const ProfileOptions& options) {
  return list(stacks.lines(), [&](const Line& line) {
    return fmt::format(R"({{"kind":"{}","file":{},"number":{},"frame":{},"self":{},"total":{}}})", kind_name(line.kind),
                       position(line.file), line.number, position(line.frame),
                       options.innermost_lines ? line.self : line.charged, line.total);
  });
}

void write_node_lines(std::ostream& out, const Stacks& stacks, const Tree& tree, const ProfileOptions& options) {
  const std::vector<NodeLine>& parts = stacks.node_lines();
  const auto line = options.innermost_lines ? &NodeLine::line : &NodeLine::charged_line;
  out << R"({"node":)" << list(parts, [&](const NodeLine& part) { return position(tree.numbers[part.node]); });
  out << R"(,"line":)" << list(parts, [&](const NodeLine& part) { return position(part.*line); });
  out << R"(,"instructions":)" << list(parts, [](const NodeLine& part) { return std::to_string(part.instructions); });
  out << '}';
}

/// Every text goes through json_string, which escapes '<', so none can end the element that holds the JSON.
void write_json(std::ostream& out, const Stacks& stacks, const ProfileOptions& options, const Stacks* baseline) {
  const Tree tree(stacks, baseline);
  out << fmt::format(R"({{"messages":{},"trappedMessages":{},"cycles":{},"isEstimate":{},"chargesOwnLines":{})",
                     stacks.messages(), stacks.trapped_messages(),
                     stacks.cycles() ? fmt::format("{}", *stacks.cycles()) : "null", !stacks.burnt(),
                     !options.innermost_lines);
  out << R"(,"baseline":)" << (baseline != nullptr ? json_string(baseline->title()) : "null");
  out << R"(,"notes":)" << string_list(stacks.notes());
  out << R"(,"warnings":)" << string_list(stacks.warnings());
  out << R"(,"canisters":)" << string_list(stacks.canisters());
  out << R"(,"programs":)" << programs_json(stacks);
  out << R"(,"frames":)" << frames_json(stacks, tree);
  write_nodes(out << R"(,"nodes":)", tree);
  out << R"(,"events":)" << events_json(stacks, tree);
  out << R"(,"traps":)" << traps_json(stacks, tree);
  out << R"(,"files":)" << files_json(stacks, options);
  out << R"(,"lines":)" << lines_json(stacks, options);
  write_node_lines(out << R"(,"nodeLines":)", stacks, tree, options);
  out << '}';
}

}  // namespace

void write_html(std::ostream& out, const Stacks& stacks, const ProfileOptions& options, const Stacks* baseline) {
  std::string_view rest = kPageFiles[0];
  const auto write_up_to = [&](std::string_view mark) {
    const std::size_t place = rest.find(mark);
    out << rest.substr(0, place);
    rest.remove_prefix(place + mark.size());
  };
  write_up_to("/*style*/");
  out << kPageFiles[1];
  write_up_to("/*profile*/");
  write_json(out, stacks, options, baseline);
  write_up_to("/*scripts*/");
  for (const std::string_view script : std::span(kPageFiles).subspan(2)) out << script;
  out << rest;
}

}  // namespace tally::profile
