// What is known of one execution of a canister once it has ended.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tally/host.hpp"
#include "tally/module.hpp"

namespace tally {

namespace runtime {
struct RecordDetail;
}
struct Replay;

/// One call on the way from a user, or a timer, to an execution.
struct CallStep {
  Principal canister;
  std::string method;
};

/// One function that was running at a trap, and where.
struct TrapFrame {
  /// The function's demangled name.
  std::string name;
  /// The module's function, and the offset in the module's bytes of the instruction that trapped or made the call.
  std::uint32_t function = 0;
  std::uint32_t offset = 0;
  /// Whether the canister's compiler inlined it into the next frame, whose `function` and `offset` it then shares.
  bool inlined = false;
  /// The file, such as "src/lib.rs", and the line, from the module's DWARF. They are empty and 0 if unknown.
  std::string file;
  std::uint32_t line = 0;
  /// Whether it only carries out a panic or a call to trap, so that a reader can do without it. Never the last frame.
  bool machinery = false;
};

/// What a trap's error code does not tell apart.
enum class TrapCause : std::uint8_t {
  /// Anything that the canister did, other than to overflow its stack; or a HostTrap.
  canister,
  stack_overflow,
  /// The execution never began, since its call had caused SubnetOptions::messages_per_call already.
  too_many_messages,
  /// Subnet::cancel, or the hook `on_slice`, ended it.
  cancelled,
  /// tally or the embedder's host failed, as when the machine ran out of memory. It says nothing about the canister.
  host,
};

struct TrapReport {
  ErrorCode error = ErrorCode::canister_trapped;
  /// In the replica's words, such as "Canister trapped: unreachable".
  std::string message;
  /// Demangled function names, innermost first.
  std::vector<std::string> backtrace;
  /// The calls that led here, outermost first, and last the one that trapped. A very long chain keeps only its end.
  std::vector<CallStep> call_chain;
  /// The stack with offsets and lines, innermost first. The frames that are not `inlined` are those of `backtrace`.
  std::vector<TrapFrame> frames{};
  TrapCause cause = TrapCause::canister;
};

/// One distinct stack of an execution. Parents come before their children.
struct CallNode {
  static constexpr std::uint32_t kNoParent = 0xffff'ffff;
  /// Values of `function` for the frames that hold page charges.
  static constexpr std::uint32_t kHeapPages = 0xffff'fffe;
  static constexpr std::uint32_t kStablePages = 0xffff'fffd;

  /// The caller's position in MessageRecord::call_tree.
  std::uint32_t parent = kNoParent;
  /// An index for Module::function_name, which names the page charges and the functions of JavaScript too. An import's
  /// frame holds its System API fees.
  std::uint32_t function = 0;
  std::uint64_t calls = 0;
  /// The instructions and the growth leave out those of the node's children. Over all nodes they sum to the record's.
  std::uint64_t instructions = 0;
  std::uint64_t heap_growth_bytes = 0;
  std::uint64_t stable_growth_bytes = 0;
};

struct MessageRecord {
  /// Executions are numbered from 1, in the order in which one thread would run them.
  std::uint64_t id = 0;
  /// Calls and system tasks are numbered from 1. Installation, inspection and transforms have 0.
  std::uint64_t call_context = 0;
  /// The execution that made the call which opened this call context, and that execution's own call context.
  /// Both are 0 where a user or the system began it.
  std::uint64_t parent = 0;
  std::uint64_t parent_call_context = 0;

  Principal canister;
  Principal caller;
  Entry entry = Entry::update;
  /// The method of the call context, in callbacks too; for a system entry point its export, such as "canister_init".
  std::string method;
  std::optional<Module> module;
  /// Whether the canister is a stand-in of tally's, which counts no instruction.
  bool is_built_in = false;

  /// The execution's total: counter 0 at its end, plus `heap_page_instructions`.
  std::uint64_t instructions = 0;
  /// The call context's sum with that total added: what counter 1 starts from in the next callback.
  std::uint64_t call_context_instructions = 0;
  /// The part of `instructions` that was charged for heap pages after the code had ended. Only ic-2025 charges then.
  std::uint64_t heap_page_instructions = 0;

  /// Whether it ran as an update does, which costs cycles, rather than as a query call.
  bool replicated = true;
  /// The size of the argument or reply that it was given.
  std::uint64_t arg_bytes = 0;
  /// The calls that it sent, and the size of their method names and arguments.
  std::uint64_t calls = 0;
  std::uint64_t call_bytes = 0;
  /// How much each memory grew, even if that was then undone.
  std::uint64_t heap_growth_bytes = 0;
  std::uint64_t stable_growth_bytes = 0;

  std::optional<TrapReport> trap;
  /// What it passed to `ic0.debug_print`, unchanged: not necessarily UTF-8, nor safe for a terminal.
  std::vector<std::string> prints;
  /// The stacks that its instructions were spent in. Empty unless CodeOptions::profile is set.
  std::vector<CallNode> call_tree;

  /// The part of `instructions` that was charged for pages of either memory, at an access or after the end.
  std::uint64_t page_instructions = 0;
  /// For Profile's own use. Null if `call_tree` is empty.
  std::shared_ptr<const runtime::RecordDetail> detail{};
  /// The fees that the canister paid for this execution, and for the messages that it received and sent. An
  /// installation's fixed fees are in the record of the hook that follows them. It is zero under Costs::unit.
  Cycles cycles = 0;
  /// The most instructions that it could have used. The hooks of an installation share one limit.
  std::uint64_t limit = 0;
  /// The heap's size at its end, and the most that it could have had.
  std::uint64_t heap_bytes = 0;
  std::uint64_t heap_limit = 0;
  /// The part of `instructions` that went to garbage collection. Empty unless the module has a collector that is
  /// recognised, and CodeOptions::profile or `measures_collection` is set.
  std::optional<std::uint64_t> collection_instructions{};

  /// The Ticket of the submitted call that led to it. It is 0 for a query, an inspection, and all that the system
  /// began.
  std::uint64_t ticket = 0;
  /// The cycles that it attached to its calls, and those that came back with the response that it was given.
  Cycles attached_cycles = 0;
  Cycles refunded_cycles = 0;
  /// What a reject callback, or its cleanup, was given.
  std::optional<Reject> given_reject{};
  /// For `profiled`. Null without Hooks::keeps_replays, and where tally or the embedder had a say in the execution.
  std::shared_ptr<const Replay> replay{};

  /// The two counters as they stood at its end.
  [[nodiscard]] std::uint64_t counter_0() const { return instructions - heap_page_instructions; }
  [[nodiscard]] std::uint64_t counter_1() const {
    return std::max(call_context_instructions, instructions) - heap_page_instructions;
  }
};

}  // namespace tally
