#include "runtime/execution/run.hpp"

#include <fmt/core.h>

#include "abi/ic0/guest.hpp"
#include "runtime/execution/backtrace.hpp"
#include "runtime/execution/memory_detail.hpp"

namespace tally::runtime {
namespace {

u64 collection_in(const vm::ExecutionProfile& stacks, const Language& language) {
  u64 instructions = 0;
  // A subtree is a run of nodes, and ends at the first whose parent comes before it.
  for (std::size_t at = 1; at < stacks.nodes.size();) {
    const std::size_t top = at++;
    if (!language.is_collector(stacks.nodes[top].function)) continue;
    instructions += stacks.nodes[top].self;
    for (; at < stacks.nodes.size() && stacks.nodes[at].parent >= top; ++at) instructions += stacks.nodes[at].self;
  }
  return instructions;
}

std::string_view in_replicas_words(vm::Trap trap) {
  switch (trap) {
    case vm::Trap::memory_out_of_bounds: return "heap out of bounds";
    case vm::Trap::table_out_of_bounds: return "table out of bounds";
    case vm::Trap::divide_by_zero: return "integer division by 0";
    case vm::Trap::stack_overflow: return "stack overflow";
    default: return describe(trap);
  }
}

/// Whether the code trapped on purpose. After a fault or at a limit, even a panic's own frames may be to blame.
bool was_asked_for(const Reject& failure) {
  return failure.error == ErrorCode::canister_called_trap ||
         abi::trap_text(failure) == in_replicas_words(vm::Trap::unreachable);
}

}  // namespace

Reject memory_limit_exceeded(u64 limit, u64 heap_bytes) {
  return {ErrorCode::canister_wasm_memory_limit_exceeded,
          fmt::format(
              "Canister exceeded its current Wasm memory limit of {} bytes. The peak Wasm memory usage was {} bytes.",
              limit, heap_bytes)};
}

std::string host_failure() {
  try {
    throw;
  } catch (const std::exception& error) {
    return fmt::format("The host failed: {}", error.what());
  } catch (...) {
    return "The host failed";
  }
}

void Run::prepare(ExecutionState& state, const Launch& launch) {
  state_ = &state;
  launch_ = launch;
  record_.meter = vm::Meter::with_limit(launch.limit);
  record_.earlier_instructions = launch.earlier_instructions;
  record_.stable = &state.stable;
  record_.mode = abi::mode_of(launch.entry, launch.replicated);
  record_.fees = state.program->fees.data();
  record_.method_name_bytes = state.program->method_limits().name_bytes;
  record_.echoes_prints = launch.echoes_prints;
  record_.responded = launch.responded;
  record_.accepted = false;
  record_.building = false;
  record_.reply.clear();
  record_.log.clear(launch.log_limit);
  record_.tariff = launch.tariff;
  record_.failure.reset();
  cause_ = TrapCause::canister;
  page_charges_ = 0;
  heap_before_ = state.heap_bytes();
  stable_before_ = state.stable.size();
  backtrace_.clear();
  if (!state.program->code->options().profile) {
    tree_.reset();
  } else if (!tree_) {
    tree_ = std::make_unique<vm::CallTree>();
  }
}

std::optional<u32> Run::find_callback() {
  const vm::Instance& instance = state_->instance();
  const vm::Module& module = instance.module();
  const u64 index = launch_.callback.function;
  const vm::Ref ref =
      !module.tables.empty() && index < instance.table(0).size() ? instance.table(0).get(index) : vm::kNullRef;
  if (ref == vm::kNullRef) {
    abort(TrapCause::canister, ErrorCode::canister_function_not_found,
          fmt::format("Canister requested to invoke a non-existent Wasm function {} from table 0", index));
    return std::nullopt;
  }
  const u32 function = vm::Instance::dereference(ref).function;
  const vm::FuncType& type = module.type_of(function);
  if (type.results.empty() && type.params.size() == 1 &&
      type.params[0] == (module.is64() ? vm::ValType::i64 : vm::ValType::i32)) {
    return function;
  }
  abort(TrapCause::canister, ErrorCode::canister_contract_violation,
        fmt::format("Canister violated contract: the callback at table index {} has the type {}", index,
                    to_string(type)));
  return std::nullopt;
}

bool Run::pays_for_writes() const {
  if ((record_.mode & abi::kDiscarding) == 0) return true;
  return launch_.is_query_callee && state_->program->code->costs().query_callee_pays_for_writes;
}

template <typename Step>
bool Run::advance(Step step) {
  try {
    const vm::Status status = step();
    if (status == vm::Status::paused) return false;
    if (status == vm::Status::trapped) explain(execution_->trap());
    finish();
  } catch (const std::bad_alloc&) {
    abort(TrapCause::host, ErrorCode::canister_out_of_memory,
          "Canister cannot grow its memory usage: the host is out of memory");
  } catch (const vm::UnreadablePage&) {
    unreadable_page_ = std::current_exception();
    abort_for_exception();
  } catch (...) {
    abort_for_exception();
  }
  return true;
}

bool Run::start(ExecutionState& state, Host& host, const Launch& launch, u64 slice) {
  prepare(state, launch);
  record_.host = &host;
  record_.meter.start_slice(slice);
  const std::optional<u32> function = continues_call(launch.entry) ? find_callback() : launch.function;
  if (!function) return true;
  argument_ = {state.program->info.wasm64 ? launch.callback.environment
                                          : static_cast<u32>(launch.callback.environment)};
  execution_.emplace(state.instance(), record_.meter,
                     vm::ExecutionOptions{.host = &record_,
                                          .profile = tree_.get(),
                                          .charges_writes = pays_for_writes(),
                                          .memory_limit = launch.memory_limit,
                                          .on_growth = abi::check_heap_growth});
  return advance([&] { return execution_->call(*function, {&argument_, 1}); });
}

void Run::start_without_code(ExecutionState& state, const Launch& launch, const std::function<void()>& native) {
  prepare(state, launch);
  tree_.reset();
  try {
    native();
    finish();
  } catch (...) {
    abort_for_exception();
  }
}

bool Run::resume(u64 slice) {
  return advance([&] { return execution_->resume(slice); });
}

void Run::abort_for_exception() { abort(TrapCause::host, ErrorCode::canister_wasm_engine_error, host_failure()); }

void Run::abort(TrapCause cause, ErrorCode error, std::string message) {
  cause_ = cause;
  record_.failure = Reject{error, std::move(message)};
  finish();
}

void Run::explain(vm::Trap trap) {
  if (trap == vm::Trap::out_of_instructions) {
    record_.failure = Reject{
        ErrorCode::canister_instruction_limit_exceeded,
        fmt::format("Canister exceeded the limit of {} instructions for single message execution.", launch_.limit)};
  } else if (trap == vm::Trap::memory_limit) {
    record_.failure = memory_limit_exceeded(launch_.memory_limit, state_->heap_bytes());
  } else if (!record_.failure) {
    record_.failure = abi::trapped(in_replicas_words(trap));
    if (trap == vm::Trap::stack_overflow) cause_ = TrapCause::stack_overflow;
  }
}

std::optional<std::string> Run::trap_log_record() const {
  const std::optional<std::string_view> cause = failure() ? abi::trap_text(*failure()) : std::nullopt;
  if (!cause) return std::nullopt;
  std::string text = fmt::format("[TRAP]: {}", *cause);
  const Program& program = *state_->program;
  const auto is_named = [&](u32 function) { return !program.module().functions[function].name.empty(); };
  if (std::ranges::none_of(backtrace_, is_named, &vm::BacktraceFrame::function)) return text;
  text += "\nCanister Backtrace:\n";
  for (const auto& [function, offset] : backtrace_) {
    // The log would cut the rest.
    if (text.size() > launch_.log_limit) break;
    if (function < program.module().imported_functions) continue;
    text +=
        is_named(function) ? program.function_name(function) : fmt::format("unknown function at index {}", function);
    text += '\n';
  }
  return text;
}

/// Works out the totals while the changes are still neither kept nor undone. A cost model may charge for the changed
/// pages at this point, but never past the limit.
void Run::finish() {
  if (execution_ && failure()) backtrace_.assign(execution_->backtrace().begin(), execution_->backtrace().end());
  const u64 charged_at_accesses = execution_ ? execution_->page_charges() : 0;
  execution_.reset();
  const vm::CostModel& costs = state_->program->code->costs();
  const u64 per_page = state_->program->info.wasm64 ? costs.changed_small_page64 : costs.changed_small_page32;
  const bool pays = per_page != 0 && pays_for_writes();
  const u64 pages = pays ? per_page * state_->instance().memory().changed_small_pages() : 0;
  total_ = std::min(counter_0() + pages, record_.meter.limit);
  late_page_charges_ = total_ - counter_0();
  page_charges_ = std::min(charged_at_accesses + late_page_charges_, total_);
  heap_growth_ = state_->heap_bytes() - heap_before_;
  stable_growth_ = state_->stable.size() - stable_before_;
  const bool is_at_limit = total_ >= record_.meter.limit;
  if (!tree_) return;
  stacks_ = tree_->take(late_page_charges_, is_at_limit ? std::optional(total_) : std::nullopt);
  if (state_->program->options.profile) findings_ = look_at_memories(*state_, stacks_.memory);
}

void Run::fill_in(MessageRecord& message) {
  const Program& program = *state_->program;
  message.entry = launch_.entry;
  message.module = runtime::Program::as_module(state_->program);
  message.replicated = (record_.mode & abi::kReplicated) != 0;
  message.instructions = total_;
  message.limit = record_.meter.limit;
  message.call_context_instructions = launch_.earlier_instructions + total_;
  message.heap_page_instructions = late_page_charges_;
  message.page_instructions = page_charges_;
  message.heap_growth_bytes = heap_growth_;
  message.heap_bytes = heap_before_ + heap_growth_;
  message.heap_limit = std::min(launch_.memory_limit, state_->instance().memory().max_bytes());
  message.stable_growth_bytes = stable_growth_;
  if (failure()) {
    message.trap = TrapReport{failure()->error, failure()->message, {}, {}, {}, cause_};
    for (const vm::BacktraceFrame& frame : backtrace_) {
      message.trap->backtrace.push_back(program.function_name(frame.function));
    }
    message.trap->frames = trap_frames(program, backtrace_, record_.meter.exhausted());
    if (was_asked_for(*failure())) mark_machinery(message.trap->frames);
  }
  if (tree_ && program.language().has_collector())
    message.collection_instructions = collection_in(stacks_, program.language());
  if (tree_ && program.options.profile && stacks_.nodes.size() > 1) fill_in_stacks(message);
}

void Run::fill_in_stacks(MessageRecord& message) {
  auto detail = std::make_shared<RecordDetail>();
  message.call_tree.reserve(stacks_.nodes.size() - 1);
  detail->nodes.reserve(stacks_.nodes.size() - 1);
  for (const vm::ExecutionProfile::Node& node : std::span(stacks_.nodes).subspan(1)) {
    message.call_tree.push_back(
        {node.parent - 1, node.function, node.calls, node.self, node.heap_growth, node.stable_growth});
    detail->nodes.push_back({node.site, node.pages_accessed, node.pages_written});
  }
  // The root has instructions only if the host had no memory for a node.
  message.call_tree[0].instructions += stacks_.nodes[0].self;
  detail->counts.reserve(stacks_.counts.size());
  for (const auto& [node, probe, count] : stacks_.counts) detail->counts.push_back({node - 1, probe, count});
  detail->has_joined_stacks = stacks_.are_joined;
  detail->hidden_totals = stacks_.hidden_totals;
  detail->memory = std::move(stacks_.memory);
  for (vm::MemoryProfile::Block& block : detail->memory.blocks) --block.node;
  for (vm::MemoryProfile::Page& page : detail->memory.pages) {
    --page.node;
    --page.largest.node;
  }
  detail->findings = std::move(findings_);
  // After `pre_upgrade`, the heap is either dropped or put back.
  detail->is_kept = launch_.replicated && !discards_changes() && launch_.entry != Entry::pre_upgrade;
  message.detail = std::move(detail);
  static_assert(CallNode::kHeapPages == vm::CallTree::kPageCharges);
  static_assert(CallNode::kStablePages == vm::CallTree::kHostPageCharges);
  static_assert(CallNode::kNoParent == 0U - 1, "the root, which is left out, comes first");
}

}  // namespace tally::runtime
