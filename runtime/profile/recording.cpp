#include "runtime/profile/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/code/program.hpp"
#include "runtime/profile/record_detail.hpp"
#include "runtime/profile/tree.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

using runtime::RecordDetail;

/// An embedder may have built or changed the call tree, which the detail then no longer describes.
const RecordDetail* detail_of(const MessageRecord& record) {
  return record.detail && record.detail->nodes.size() == record.call_tree.size() ? record.detail.get() : nullptr;
}

/// Compiled code reserves much address space, and a report needs none of it. A copy without it reads the
/// debug information again, which the first few are spared.
Module kept_form(const Module& module, std::size_t earlier_builds) {
  constexpr std::size_t kBuildsKeptAsTheyAre = 8;
  return earlier_builds < kBuildsKeptAsTheyAre ? module : runtime::Program::without_code(module);
}

}  // namespace

Recording::Recording(std::string_view title, u32 most_stacks)
    : frames{Frame{.name = printable(title)}}, most_stacks_(most_stacks) {}

void Recording::name_canister(const Principal& canister, std::string_view name) {
  canisters_by_id_[canister] = canister_named(printable(name));
}

void Recording::add_cycles(const CyclesBurnt& cycles) {
  if (!burnt) burnt.emplace();
  *burnt += cycles;
}

void Recording::follow(const MessageRecord& record, u64 source) {
  const RecordDetail* detail = detail_of(record);
  if (detail == nullptr || !detail->is_kept || (detail->memory.blocks.empty() && detail->memory.freed.empty())) return;
  if (const u32 build = build_or_none(record.module); build != kNone)
    memory.add_blocks({record, *detail, source, build}, false);
}

std::vector<MemoryRecording::PageShare> Recording::add_memory(const MessageRecord& record, u64 source, u32 build,
                                                              const Recording* whole) {
  const RecordDetail* detail = detail_of(record);
  if (detail == nullptr) return {};
  const MemoryRecording::Message message{record, *detail, source, build};
  std::optional<MemoryRecording::Other> earlier;
  if (whole != nullptr)
    earlier.emplace(
        MemoryRecording::Other{whole->memory, [&](u32 theirs) { return build_or_none(whole->builds[theirs].module); }});
  std::vector<MemoryRecording::PageShare> paid =
      memory.add_pages(message, stacks_by_node_, earlier ? &*earlier : nullptr);
  memory.add_blocks(message, true);
  return paid;
}

void Recording::add(const MessageRecord& record, u64 source, const Recording* whole) {
  if (record.is_built_in) return;
  const u32 build = build_of(record.module);
  if (build == later_build) {
    const u32 stack = later_stack();
    ++stacks[stack].calls;
    stacks[stack].instructions += record.instructions;
    paths_[extend_path(0, stacks[stack].frame)].instructions += record.instructions;
    return add_totals(record);
  }
  const u32 program = builds[build].program;
  programs[program].add_canister(canisters[canister_of(record.canister)]);
  const Context context = context_of(record, program, source);
  u32 base = context.stack;
  if (continues_call(record.entry)) {
    base = child({base, frame(program, Frame::Kind::callback, fmt::format("[{}]", name_of(record.entry)))}, base);
  }
  ++stacks[base].calls;
  add_tree(record, build, base);
  std::vector<MemoryRecording::PageShare> paid = add_memory(record, source, build, whole);
  paths_[context.path].instructions += record.instructions;
  if (record.limit != 0 && nearest_limit.is_below(record.instructions, record.limit)) {
    nearest_limit = {fmt::format("{} {}", name_of(record.entry), frames[stacks[context.stack].frame].name),
                     record.instructions, record.limit};
  }

  const u32 trap = record.trap ? add_trap(record, build, context.stack) : kNone;
  add_totals(record);
  if (events.size() == kMaxEvents) return;
  events.push_back({
      .source = source,
      .call_context = record.call_context,
      .call = context.stack,
      .entry = record.entry,
      .instructions = record.instructions,
      .counter_0 = record.counter_0(),
      .counter_1 = record.counter_1(),
      .trapped = record.trap.has_value(),
      .trap = trap,
  });
  shares.push_back(shares_of(record, base));
  if (shares.back().empty()) paid = {};
  page_shares.push_back(std::move(paid));
}

void Recording::add_totals(const MessageRecord& record) {
  ++messages;
  trapped_messages += record.trap ? 1 : 0;
  instructions += record.instructions;
  const bool is_priced = !record.module || record.module->options().costs != Costs::unit;
  fees = fees && is_priced ? std::optional(*fees + record.cycles) : std::nullopt;
}

u32 Recording::build_for_later_modules() {
  if (later_build == kNone) {
    later_build = builds.size();
    builds.push_back({.module = {}, .program = static_cast<u32>(programs.size())});
    programs.push_back({.module = {}, .canisters = {"later modules"}, .function_frames = {}});
  }
  return later_build;
}

u32 Recording::later_stack() {
  const u32 later = frame(builds[later_build].program, Frame::Kind::call, "[later modules]");
  frames[later].canister = canister_named("later modules");
  return stack_with({0, later});
}

u32 Recording::build_of(const std::optional<Module>& module) {
  const auto hash = module ? module->hash() : std::array<u8, 32>{};
  const bool is_full = programs_by_hash_.size() >= kMaxModules || module_bytes_ >= kMaxModuleBytes;
  if (is_full && !programs_by_hash_.contains(hash)) return build_for_later_modules();
  const auto [found, is_new] = programs_by_hash_.try_emplace(hash, programs.size());
  const u32 program = found->second;
  const Costs costs = module ? module->options().costs : kDefaultCosts;
  const auto [build, is_new_build] = builds_by_program_and_costs_.try_emplace({program, costs}, builds.size());
  if (is_new_build) builds.push_back({module ? std::optional(kept_form(*module, builds.size())) : module, program});
  if (is_new) {
    const u64 functions = module ? module->info().imports.size() + module->info().functions : 0;
    programs.push_back(
        {.module = builds.back().module, .canisters = {}, .function_frames = std::vector<u32>(functions)});
    module_bytes_ += module ? module->info().module_bytes : 0;
  }
  return build->second;
}

/// kNone for a module that is past the limits.
u32 Recording::build_or_none(const std::optional<Module>& module) {
  const u32 build = build_of(module);
  return build != later_build ? build : kNone;
}

u32 Recording::canister_of(const Principal& canister) {
  const auto [found, is_new] = canisters_by_id_.try_emplace(canister);
  if (is_new) found->second = canister_named(canister.text());
  return found->second;
}

u32 Recording::canister_named(std::string name) {
  const auto [found, is_new] = canisters_by_name_.try_emplace(std::move(name), canisters.size());
  if (is_new) canisters.push_back(found->first);
  return found->second;
}

u32 Recording::frame(u32 program, Frame::Kind kind, std::string name) {
  const auto [found, is_new] = frames_by_name_.try_emplace({program, kind, std::move(name)}, frames.size());
  if (is_new) frames.push_back({.name = printable(std::get<2>(found->first)), .kind = kind, .program = program});
  return found->second;
}

u32 Recording::function_frame(u32 program, u32 function) {
  const std::vector<u32>& known = programs[program].function_frames;
  return function < known.size() && known[function] != 0 ? known[function] : new_function_frame(program, function);
}

u32 Recording::new_function_frame(u32 program, u32 function) {
  const runtime::Program& code = *runtime::Program::of(programs[program].module.value());
  if (function == CallNode::kHeapPages || function == CallNode::kStablePages) {
    return frame(program, Frame::Kind::pages, code.function_name(function));
  }
  u32& known = vm::Evaluator::is_evaluated(function) ? evaluated_frames_[{program, function}]
                                                     : programs[program].function_frames.at(function);
  if (known != 0) return known;
  const auto kind = function < code.info.imports.size() ? Frame::Kind::system_api : Frame::Kind::function;
  std::string name = code.frame_name(function);
  const runtime::Whose whose = code.language().whose(code, function);
  known = frame(program, kind, std::move(name));
  if (frames[known].whose != runtime::Whose::own) frames[known].whose = whose;
  return known;
}

/// The slot that holds the stack with this key, or else the free one where it belongs.
u32& Recording::slot_of(const Key& key) {
  constexpr u64 kSpread = 0x9e37'79b9'7f4a'7c15;
  const u64 code = u64{key.function} << 32 | (key.call_offset ^ key.frame);
  const u64 hash = (code * kSpread + key.parent) * kSpread >> 32;
  for (u64 position = hash;; ++position) {
    u32& slot = slots_[position & (slots_.size() - 1)];
    if (slot == 0 || key == stacks[slot]) return slot;
  }
}

/// As `stack_with`. But once the recording is full, a new stack goes beneath `parent_when_full` instead.
u32 Recording::child(Key key, u32 parent_when_full) {
  if ((stacks.size() >= most_stacks_ || counts_ >= kMaxCounts) && slot_of(key) == 0) {
    key.parent = parent_when_full;
    key.call_offset = 0;
  }
  return stack_with(key);
}

/// The stack with this key, which is added if it is new.
u32 Recording::stack_with(const Key& key) {
  u32& slot = slot_of(key);
  if (slot != 0) return slot;

  slot = stacks.size();
  stacks.push_back({key});
  if (2 * stacks.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), 0);
    for (u32 stack = 1; stack < stacks.size(); ++stack) slot_of(stacks[stack]) = stack;
  }
  return stacks.size() - 1;
}

/// The root's if it is not known.
Recording::Context Recording::known_context(u64 source, u64 number) {
  for (const auto* known : {&contexts_, &older_contexts_}) {
    if (const auto found = known->find({source, number}); found != known->end()) return found->second;
  }
  return {};
}

Recording::Context Recording::context_of(const MessageRecord& record, u32 program, u64 source) {
  Context context = continues_call(record.entry) ? known_context(source, record.call_context) : Context();
  if (context.stack == 0) context = new_context(record, program, known_context(source, record.parent_call_context));
  if (record.call_context == 0 || record.calls == 0) return context;
  if (contexts_.size() == kRememberedContexts) older_contexts_ = std::exchange(contexts_, {});
  contexts_.insert_or_assign(contexts_.end(), {source, record.call_context}, context);
  return context;
}

Recording::Context Recording::new_context(const MessageRecord& record, u32 program, Context caller) {
  const u32 canister = canister_of(record.canister);
  const u32 call = frame(program, Frame::Kind::call, canisters[canister] + '.' + record.method);
  frames[call].canister = canister;
  const Context context{nest_call(caller.stack, call), extend_path(caller.path, call)};
  has_joined_calls |= stacks[context.stack].parent != caller.stack;
  return context;
}

u32 Recording::nest_call(u32 caller, u32 frame) {
  u32 depth = 0;
  u32 same_method = 0;
  for (u32 stack = caller; stack != 0; stack = stacks[stack].parent) {
    ++depth;
    if (same_method == 0 && stacks[stack].frame == frame) same_method = stack;
  }
  if (depth < kMaxCallDepth) return child({caller, frame}, 0);
  return same_method != 0 ? same_method : child({0, frame}, 0);
}

u32 Recording::extend_path(u32 path, u32 frame) {
  for (u32 link = path; link != kNone; link = paths_[link].parent) {
    if (paths_[link].frame == frame) return path;
  }
  const auto [found, is_new] = paths_by_parent_and_frame_.try_emplace({path, frame}, paths_.size());
  if (is_new) paths_.push_back({path, frame});
  return found->second;
}

void Recording::add_tree(const MessageRecord& record, u32 build, u32 base) {
  if (record.call_tree.empty()) {
    stacks[base].instructions += record.instructions;
    stacks[base].heap_growth += record.heap_growth_bytes;
    stacks[base].stable_growth += record.stable_growth_bytes;
    return;
  }
  const RecordDetail* detail = detail_of(record);
  const u32 program = builds[build].program;
  bool is_joined = detail != nullptr && detail->has_joined_stacks;
  u32 latest = base;
  stacks_by_node_.clear();
  for (const CallNode& node : record.call_tree) {
    const RecordDetail::Node extra = detail != nullptr ? detail->nodes[stacks_by_node_.size()] : RecordDetail::Node();
    const Key key{node.parent == CallNode::kNoParent ? base : stacks_by_node_.at(node.parent),
                  function_frame(program, node.function), build, node.function, extra.call_offset};
    // Messages of one method mostly meet their stacks in the same order, which spares the table.
    const bool is_next = latest + 1 < stacks.size() && key == stacks[latest + 1];
    latest = is_next ? latest + 1 : child(key, base);
    stacks_by_node_.push_back(latest);
    Stack& stack = stacks[latest];
    is_joined |= stack.parent != key.parent;
    stack.calls += node.calls;
    stack.instructions += node.instructions;
    stack.heap_growth += node.heap_growth_bytes;
    stack.stable_growth += node.stable_growth_bytes;
    stack.pages_accessed += extra.pages_accessed;
    stack.pages_written += extra.pages_written;
  }
  if (is_joined) add_hidden_totals(record, program);
  if (detail != nullptr && !detail->counts.empty()) {
    builds[build].has_counts = true;
    add_counts(record);
  }
}

/// Gives the entry after the count's. Counts come in the order of the probes, and a stack mostly has them already, so
/// `next` is tried before a search.
std::vector<Recording::Count>::iterator Recording::add_count(std::vector<Count>& counts,
                                                             std::vector<Count>::iterator next, Count count) {
  if (next == counts.end() || next->probe != count.probe) [[unlikely]] {
    next = std::ranges::lower_bound(counts, count.probe, {}, &Count::probe);
    if (next == counts.end() || next->probe != count.probe) {
      next = counts.insert(next, {count.probe});
      ++counts_;
    }
  }
  next->count += count.count;
  return next + 1;
}

/// Merges the record's counts into those of its stacks. Every message waits for it, so it is compiled as one piece.
[[gnu::flatten]] void Recording::add_counts(const MessageRecord& record) {
  u32 node = kNone;
  std::vector<Count>* counts = nullptr;
  std::vector<Count>::iterator next;
  for (const RecordDetail::Count& each : record.detail->counts) {
    if (each.node != node) {
      node = each.node;
      counts = &stacks[stacks_by_node_[node]].counts;
      next = counts->begin();
    }
    next = add_count(*counts, next, {each.probe, each.count});
  }
}

/// A frame's true total in this message is what the message's own tree shows, plus what the VM says that tree hides.
/// Where `child` had no room, the stacks show the tree with some branches cut off. The difference is hidden.
void Recording::add_hidden_totals(const MessageRecord& record, u32 program) {
  has_joined_stacks = true;
  std::vector<u32> parents;
  std::vector<u32> kept_parents;
  std::vector<u32> keys;
  std::vector<u64> amounts;
  for (const CallNode& node : record.call_tree) {
    const Stack& stack = stacks[stacks_by_node_[parents.size()]];
    const bool is_kept = node.parent != CallNode::kNoParent && stack.parent == stacks_by_node_[node.parent];
    parents.push_back(node.parent == CallNode::kNoParent ? kNone : node.parent);
    kept_parents.push_back(is_kept ? node.parent : kNone);
    keys.push_back(stack.frame);
    amounts.push_back(node.instructions);
  }
  std::vector<u64> hidden_by_vm(frames.size());
  if (const RecordDetail* detail = detail_of(record)) {
    for (const auto [function, amount] : detail->hidden_totals) {
      const u32 hidden = function_frame(program, function);
      hidden_by_vm.resize(frames.size());
      hidden_by_vm[hidden] += amount;
    }
  }
  const OutermostSums in_tree = outermost_sums(parents, keys, amounts);
  const OutermostSums shown = outermost_sums(kept_parents, keys, amounts);
  hidden_totals_.resize(frames.size());
  for (u32 each = 0; each < frames.size(); ++each) {
    // The VM counts by function, so two of one name can both claim an instruction.
    const u64 total = std::min(in_tree[each] + hidden_by_vm[each], std::max(record.instructions, in_tree[each]));
    hidden_totals_[each] += total - shown[each];
  }
}

std::vector<u64> Recording::hidden_totals() const {
  std::vector<u64> hidden = hidden_totals_;
  hidden.resize(frames.size());
  if (!has_joined_calls) return hidden;
  const auto sums_of = [](const auto& tree) {
    std::vector<u32> parents;
    std::vector<u32> keys;
    std::vector<u64> amounts;
    for (const auto& node : tree) {
      parents.push_back(node.parent);
      keys.push_back(node.frame);
      amounts.push_back(node.instructions);
    }
    return outermost_sums(parents, keys, amounts);
  };
  const OutermostSums in_paths = sums_of(paths_);
  const OutermostSums shown = sums_of(stacks);
  for (u32 each = 0; each < frames.size(); ++each) {
    if (frames[each].kind == Frame::Kind::call) hidden[each] = in_paths[each] - shown[each];
  }
  return hidden;
}

u32 Recording::add_trap(const MessageRecord& record, u32 build, u32 call) {
  const TrapReport& report = record.trap.value();
  for (const TrapFrame& running : report.frames) {
    if (!running.inlined && builds[build].has_counts) ++builds[build].interruptions[{running.function, running.offset}];
  }
  return add_trap(call, messages, record.entry, report, 1);
}

/// Gives its position among the traps, or kNone if they have no room.
u32 Recording::add_trap(u32 call, u64 message, Entry entry, const TrapReport& report, u64 times) {
  std::string description = fmt::format("{} {}", stacks[call].frame, name_of(entry));
  for (const TrapFrame& running : report.frames) {
    if (!running.inlined) description += fmt::format(" {}:{}", running.function, running.offset);
  }
  description += '\n' + report.message;

  auto found = traps_by_description_.find(description);
  if (found == traps_by_description_.end()) {
    if (traps.size() == kMaxTraps) return kNone;
    found = traps_by_description_.emplace(std::move(description), traps.size()).first;
    traps.push_back({.call = call, .message = message, .entry = entry, .report = report});
  }
  traps[found->second].times += times;
  return found->second;
}

std::vector<Recording::Share> Recording::shares_of(const MessageRecord& record, u32 base) {
  const RecordDetail* detail = detail_of(record);
  const u64 entries =
      record.call_tree.size() + (detail != nullptr ? detail->counts.size() + detail->memory.pages.size() : 0);
  if (event_entries_ + entries > kMaxEventEntries) return {};
  event_entries_ += entries;

  std::vector<Share> kept;
  kept.reserve(record.call_tree.size() + 1);
  for (const CallNode& node : record.call_tree)
    kept.push_back({stacks_by_node_[kept.size()], node.calls, node.instructions});
  kept.push_back({base, 1, record.call_tree.empty() ? record.instructions : 0});
  if (detail != nullptr) {
    for (const RecordDetail::Count& each : detail->counts) kept[each.node].counts.push_back({each.probe, each.count});
  }
  return kept;
}

}  // namespace tally::profile
