// The interactive page: the files in page/, with the profile as JSON inside. page/profile.js describes that JSON.
#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ostream>
#include <span>

#include "runtime/debug/names.hpp"
#include "runtime/debug/own_source.hpp"
#include "runtime/json/writer.hpp"
#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

/// The HTML, two sheets of style, and then its scripts in order.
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
  /// For each frame, as `changed_lines`.
  std::vector<u32> changed;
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
  changed.resize(frames.size());
  number_nodes();
}

void Tree::add_baseline(const Stacks& stacks, const Stacks& baseline) {
  changed = changed_lines(stacks, baseline);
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
      if (is_new) frames.push_back({.name = old.name, .kind = old.kind, .program = kNone, .is_own = old.is_own});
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

/// The page takes -1 for none.
json::Value position(u32 in_list) { return in_list == kNone ? json::Value(-1) : json::Value(in_list); }

json::Value program_json(const Stacks& stacks, const Program& program) {
  const auto with_short_name = [](const std::string& name) {
    return json::Value::array({name, runtime::short_name(name)});
  };
  const u32 index = &program - stacks.programs().data();
  return {{"label", program.label()},
          {"functions", program.module && program.has_run() ? program.module->info().functions : 0},
          {"knowsKept", program.has_run() && stacks.knows_kept(index)},
          {"neverRan", json::list_of(never_ran(stacks, index), with_short_name)}};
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

void write_frames(json::Writer& out, const Tree& tree) {
  out.list_member("frames", tree.frames, [&](const Frame& frame) {
    const std::size_t index = &frame - tree.frames.data();
    return json::Value{{"name", frame.name},
                       {"short", runtime::short_name(frame.name)},
                       {"program", position(frame.program)},
                       {"kind", kind_name(frame.kind)},
                       {"canister", position(frame.canister)},
                       {"line", position(frame.own_line != kNone ? frame.own_line : frame.line)},
                       {"isEvaluated", frame.embedded_line != 0},
                       {"changedLine", tree.changed[index]},
                       {"isLibrary", kind_name(frame.kind) == "function" && !frame.is_own},
                       {"instructions", tree.totals[index]},
                       {"before", tree.totals_before[index]}};
  });
}

void write_nodes(json::Writer& out, const Tree& tree) {
  out.key("nodes");
  out.open_object();
  out.list_member("parent", tree.order, [&](u32 node) { return position(tree.numbers[tree.nodes[node].parent]); });
  out.list_member("frame", tree.order, [&](u32 node) { return position(tree.nodes[node].frame); });
  // The page reads an empty list as all zeros.
  const auto write_amounts = [&](std::string_view name, const std::function<u64(u32)>& amount) {
    const bool is_all_zero = std::ranges::all_of(tree.order, [&](u32 node) { return amount(node) == 0; });
    out.list_member(name, is_all_zero ? std::span<const u32>() : tree.order, amount);
  };
  write_amounts("instructions", [&](u32 node) { return tree.nodes[node].instructions; });
  write_amounts("calls", [&](u32 node) { return tree.nodes[node].calls; });
  write_amounts("heap", [&](u32 node) { return tree.nodes[node].heap_growth; });
  write_amounts("stable", [&](u32 node) { return tree.nodes[node].stable_growth; });
  write_amounts("accessed", [&](u32 node) { return tree.nodes[node].pages_accessed; });
  write_amounts("written", [&](u32 node) { return tree.nodes[node].pages_written; });
  write_amounts("before", [&](u32 node) { return tree.before[node]; });
  out.close();
}

/// As the page's `unpackCharges` reads them.
std::vector<u64> packed(const std::vector<PageCharges>& all, const Tree& tree) {
  std::vector<u64> numbers;
  for (const PageCharges& paid : all) {
    numbers.insert(numbers.end(),
                   {tree.numbers[paid.node], paid.line, paid.is_stable ? 1U : 0U, paid.page,
                    paid.holdings != kNone ? paid.holdings : 0, paid.accessed, paid.written, paid.instructions});
  }
  return numbers;
}

void write_memory(json::Writer& out, const Stacks& stacks, const Tree& tree) {
  const auto itself = [](u64 number) { return number; };
  out.list_member("pageCharges", packed(stacks.page_charges(), tree), itself);
  out.list_member("pageMap", packed(stacks.page_map(), tree), itself);
  out.member("holdings", stacks.holdings());
  const auto kept_json = [](const Kept& kept) {
    return json::Value{{"line", kept.line}, {"program", kept.program}, {"bytes", kept.bytes}, {"blocks", kept.blocks}};
  };
  out.list_member("kept", stacks.kept(), kept_json);
  out.list_member("allocated", stacks.allocated(), kept_json);
  out.list_member("advice", stacks.advice(), [&](const Advice& advice) {
    return stacks.has_several_programs() ? "in " + advice.canisters + ", " + advice.text : advice.text;
  });
  out.member("nearestLimit", json::or_null(stacks.nearest_limit()));
}

void write_events(json::Writer& out, const Stacks& stacks, const Tree& tree) {
  std::map<std::pair<u64, u64>, std::size_t> first_events;
  out.list_member("events", stacks.events(), [&](const Event& event) {
    const std::size_t index = &event - stacks.events().data();
    const std::size_t context = event.call_context == 0
                                    ? index
                                    : first_events.try_emplace({event.source, event.call_context}, index).first->second;
    std::vector<u64> own_stacks;
    for (const Event::Share& share : event.stacks)
      own_stacks.insert(own_stacks.end(), {tree.numbers[share.node], share.line, share.calls, share.instructions});
    return json::Value{{"context", context},
                       {"node", tree.numbers[event.call]},
                       {"depth", stacks.call_depth(event.call)},
                       {"entry", name_of(event.entry)},
                       {"instructions", event.instructions},
                       {"counter0", event.counter_0},
                       {"counter1", event.counter_1},
                       {"trapped", event.trapped},
                       {"trap", position(event.trap)},
                       {"stacks", own_stacks},
                       {"pageMap", packed(event.pages, tree)}};
  });
}

json::Value trap_frame_json(const TrapFrame& frame) {
  return {{"name", printable(frame.name)},
          {"inlined", frame.inlined},
          {"file", printable(frame.file)},
          {"line", frame.line}};
}

json::Value trap_json(const Trap& trap, const Tree& tree) {
  return {{"node", tree.numbers[trap.call]},
          {"message", trap.message + 1},
          {"entry", name_of(trap.entry)},
          {"times", trap.times},
          {"text", printable(trap.report.message, "\n\t")},
          {"frames", json::list_of(trap.report.frames, trap_frame_json)}};
}

runtime::OwnSource source_of(const File& file, const ProfileOptions& options) {
  if (!options.embed_source) return {.refusal = "it was left out on request"};
  runtime::OwnSource source;
  for (const runtime::SourceFile& version : file.versions) {
    source = runtime::read_own_source(version, options.source_root);
    if (source.refusal.empty()) break;
  }
  return source;
}

json::Value file_json(const File& file, const ProfileOptions& options) {
  const runtime::OwnSource source = source_of(file, options);
  return {{"label", file.label},
          {"isOwn", file.is_own},
          {"text", source.refusal.empty() ? json::Value(source.text) : json::Value()},
          {"whyNoText", source.refusal}};
}

/// A module can have a million lines, so their members are written directly, with no Value for each line.
void write_lines(json::Writer& out, const Stacks& stacks) {
  out.key("lines");
  out.open_list();
  for (const Line& line : stacks.lines()) {
    out.open_object();
    if (line.kind != Line::Kind::source) out.member("label", label_of(line, stacks.files(), stacks.frames()));
    out.member("file", position(line.file));
    out.member("number", line.number);
    out.member("frame", position(line.frame));
    out.member("self", line.self);
    out.member("total", line.total);
    out.close();
  }
  out.close();
}

void write_node_lines(json::Writer& out, const Stacks& stacks, const Tree& tree) {
  const std::vector<NodeLine>& parts = stacks.node_lines();
  out.key("nodeLines");
  out.open_object();
  out.list_member("node", parts, [&](const NodeLine& part) { return position(tree.numbers[part.node]); });
  out.list_member("line", parts, [&](const NodeLine& part) { return position(part.line); });
  out.list_member("instructions", parts, [](const NodeLine& part) { return part.instructions; });
  out.close();
}

/// The writer escapes '<', so no text can end the element that holds the JSON.
void write_profile(std::ostream& page, const Stacks& stacks, const ProfileOptions& options, const Stacks* baseline) {
  const Tree tree(stacks, baseline);
  json::Writer out(json::Layout::compact);
  out.open_object();
  out.member("messages", stacks.messages());
  out.member("trappedMessages", stacks.trapped_messages());
  out.member("cycles", stacks.cycles() ? json::wide_number(*stacks.cycles()) : json::Value());
  out.member("chargesOwnLines", !options.innermost_lines);
  out.member("baseline", baseline != nullptr ? json::Value(baseline->title()) : json::Value());
  out.member("notes", stacks.notes());
  out.member("warnings", stacks.warnings());
  out.member("canisters", stacks.canisters());
  out.list_member("programs", stacks.programs(), [&](const Program& program) { return program_json(stacks, program); });
  // The text goes to the page after each long part, so that it is never all held at once.
  write_frames(out, tree);
  page << out.take();
  write_nodes(out, tree);
  page << out.take();
  write_memory(out, stacks, tree);
  page << out.take();
  write_events(out, stacks, tree);
  out.list_member("traps", stacks.traps(), [&](const Trap& trap) { return trap_json(trap, tree); });
  out.list_member("files", stacks.files(), [&](const File& file) { return file_json(file, options); });
  page << out.take();
  write_lines(out, stacks);
  page << out.take();
  write_node_lines(out, stacks, tree);
  out.close();
  page << out.take();
}

}  // namespace

void write_html(std::ostream& out, const Stacks& stacks, const ProfileOptions& options, const Stacks* baseline) {
  std::string_view rest = kPageFiles[0];
  const auto write_up_to = [&](std::string_view mark) {
    const std::size_t place = rest.find(mark);
    out << rest.substr(0, place);
    rest = rest.substr(place).substr(mark.size());
  };
  write_up_to("/*style*/");
  out << kPageFiles[1] << kPageFiles[2];
  write_up_to("/*profile*/");
  write_profile(out, stacks, options, baseline);
  write_up_to("/*scripts*/");
  for (const std::string_view script : std::span(kPageFiles).subspan(3)) out << script;
  out << rest;
}

}  // namespace tally::profile
