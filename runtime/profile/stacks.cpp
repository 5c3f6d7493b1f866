// Joins the call trees of executions under their call contexts.
#include "runtime/profile/stacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/code/program.hpp"
#include "runtime/profile/cycles.hpp"
#include "tally/text.hpp"

namespace tally::profile {
namespace {

constexpr std::size_t kLabelledCanisters = 3;

bool continues_call(Entry entry) {
  return entry == Entry::reply_callback || entry == Entry::reject_callback || entry == Entry::cleanup;
}

}  // namespace

std::string Program::label() const {
  std::string text;
  for (std::size_t i = 0; i < std::min(canisters.size(), kLabelledCanisters); ++i) {
    text += (i == 0 ? "" : ", ") + canisters[i];
  }
  return canisters.size() > kLabelledCanisters ? text + ", …" : text;
}

Stacks::Stacks(std::string_view title) : frames_{Frame{.name = printable(title)}} {}

void Stacks::name_canister(const Principal& canister, std::string_view name) {
  canister_names_[canister] = printable(name);
}

void Stacks::add(const MessageRecord& record, u64 source) {
  const u32 program = program_of(record);
  const u32 call = call_node(record, program, source);
  u32 base = call;
  if (continues_call(record.entry)) {
    base = child(call, frame(program, Frame::Kind::callback, fmt::format("[{}]", name_of(record.entry))), call);
  }
  ++nodes_[base].calls;
  add_tree(record, program, base);

  ++messages_;
  instructions_ += record.instructions;
  const std::optional<Cycles> cycles = estimate_cycles(record);
  estimate_ = estimate_ && cycles ? std::optional(*estimate_ + *cycles) : std::nullopt;
  if (events_.size() < kMaxEvents) {
    events_.push_back({
        .source = source,
        .call_context = record.call_context,
        .call = call,
        .entry = record.entry,
        .instructions = record.instructions,
        .counter_0 = record.instructions - record.heap_page_instructions,
        .counter_1 = std::max(record.call_context_instructions, record.instructions) - record.heap_page_instructions,
        .late_page_instructions = record.heap_page_instructions,
        .trapped = record.trap.has_value(),
        .trap = record.trap ? static_cast<u32>(traps_.size()) : kNone,
    });
    if (record.trap) traps_.push_back({call, messages_ - 1, record.entry, 1, *record.trap});
  }
  if (record.trap) ++trapped_messages_;
}

u32 Stacks::call_depth(u32 call) const {
  u32 depth = 0;
  while ((call = nodes_[call].parent) != 0) ++depth;
  return depth;
}

u32 Stacks::program_of(const MessageRecord& record) {
  const auto hash = record.module ? record.module->hash() : std::array<u8, 32>{};
  const auto [found, is_new] = programs_by_hash_.try_emplace(hash, programs_.size());
  if (is_new) {
    Program& program = programs_.emplace_back();
    program.module = record.module;
    if (record.module) {
      program.function_frames.resize(record.module->info().imports.size() + record.module->info().functions);
    }
  }
  std::vector<std::string>& canisters = programs_[found->second].canisters;
  const std::string& name = name_of_canister(record.canister);
  if (canisters.size() <= kLabelledCanisters && std::ranges::count(canisters, name) == 0) canisters.push_back(name);
  return found->second;
}

const std::string& Stacks::name_of_canister(const Principal& canister) {
  const auto [found, is_new] = canister_names_.try_emplace(canister);
  if (is_new) found->second = canister.text();
  return found->second;
}

u32 Stacks::frame(u32 program, Frame::Kind kind, std::string name) {
  const auto [found, is_new] = programs_[program].frames.try_emplace({kind, std::move(name)}, frames_.size());
  if (is_new) frames_.push_back({.name = printable(found->first.second), .kind = kind, .program = program});
  return found->second;
}

u32 Stacks::function_frame(u32 program, u32 function) {
  const Module& module = *programs_[program].module;
  if (function == CallNode::kHeapPages || function == CallNode::kStablePages) {
    return frame(program, Frame::Kind::pages, module.function_name(function));
  }
  u32& known = programs_[program].function_frames.at(function);
  if (known == 0) {
    const auto kind = function < module.info().imports.size() ? Frame::Kind::system_api : Frame::Kind::function;
    known = frame(program, kind, module.program()->frame_name(function));
  }
  return known;
}

u32 Stacks::child(u32 parent, u32 frame, u32 parent_when_full) {
  const u64 key = u64{parent} << 32 | frame;
  if (const auto found = children_.find(key); found != children_.end()) return found->second;
  if (nodes_.size() >= kMaxNodes && parent != parent_when_full) return child(parent_when_full, frame, parent_when_full);
  nodes_.push_back({.parent = parent, .frame = frame});
  return children_[key] = nodes_.size() - 1;
}

u32 Stacks::call_node(const MessageRecord& record, u32 program, u64 source) {
  std::vector<u32>& known = call_nodes_[source];
  known.resize(std::max<u64>({known.size(), record.call_context + 1, record.parent_call_context + 1}));
  if (continues_call(record.entry) && known[record.call_context] != 0) return known[record.call_context];

  const u32 call = frame(program, Frame::Kind::call, name_of_canister(record.canister) + '.' + record.method);
  const u32 node = nest_call(known[record.parent_call_context], call);
  if (record.call_context != 0) known[record.call_context] = node;
  return node;
}

u32 Stacks::nest_call(u32 caller, u32 frame) {
  if (call_depth(caller) + 1 < kMaxCallDepth) return child(caller, frame, 0);
  for (u32 node = caller; node != 0; node = nodes_[node].parent) {
    if (nodes_[node].frame == frame) return node;
  }
  return child(0, frame, 0);
}

void Stacks::add_tree(const MessageRecord& record, u32 program, u32 base) {
  std::vector<u32> joined;
  joined.reserve(record.call_tree.size());
  for (const CallNode& stack : record.call_tree) {
    const u32 parent = stack.parent == CallNode::kNoParent ? base : joined.at(stack.parent);
    joined.push_back(child(parent, function_frame(program, stack.function), base));
    Node& node = nodes_[joined.back()];
    node.calls += stack.calls;
    node.instructions += stack.instructions;
    node.heap_growth += stack.heap_growth_bytes;
    node.stable_growth += stack.stable_growth_bytes;
  }
  if (record.call_tree.empty()) {
    nodes_[base].instructions += record.instructions;
    nodes_[base].heap_growth += record.heap_growth_bytes;
    nodes_[base].stable_growth += record.stable_growth_bytes;
  }
}

}  // namespace tally::profile
