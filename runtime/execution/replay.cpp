#include "runtime/execution/replay.hpp"

#include <fmt/core.h>

#include "tally/replay.hpp"

namespace tally {

std::uint64_t bytes_of_replay(const Replay& replay, const Replay* other) {
  // However small a module is, its code takes some of the process's mappings, which are few.
  constexpr u64 kLeastCodeBytes = 1 << 20;
  const runtime::ExecutionState::Image none;
  const runtime::ExecutionState::Image& ours = replay.image;
  const runtime::ExecutionState::Image& theirs = other != nullptr ? other->image : none;
  const u64 code = kLeastCodeBytes + ours.program->info.module_bytes;
  return sizeof(Replay) + replay.options.ranges.size() * sizeof(IdRange) +
         ours.instance.memory.bytes_not_in(theirs.instance.memory) + ours.stable.bytes_not_in(theirs.stable) +
         (ours.program != theirs.program ? code : 0);
}

MessageRecord profiled(const MessageRecord& record, const std::function<bool()>& may_go_on) {
  using namespace runtime;
  if (!record.replay) return record;
  const Replay& replay = *record.replay;
  World world{replay.options};
  world.options.time = replay.time;
  world.options.code.profile = true;
  world.options.code.profile_lines = true;
  // A record is made only if somebody listens.
  world.hooks.on_message = [](const MessageRecord&) {};
  if (may_go_on) world.hooks.on_slice = [&](const Progress&) { return may_go_on(); };
  const SubnetState subnet(world.options);
  const Warn warn = [](const Principal&, std::string_view) {};
  Canister canister(replay.canister, *subnet.topology().find(replay.canister.subnet), warn);
  canister.execution_state =
      std::make_unique<ExecutionState>(with_options(replay.image.program, world.options.code), replay.image);
  canister.execution_state->take_heap_number(replay.heap_number);
  CallContext context = replay.context;

  Executor executor(world, subnet);
  bool has_ended = executor.start({&canister, canister.execution_state.get(), &context, &replay.input, replay.refund},
                                  replay.launch);
  while (!has_ended) has_ended = executor.resume();
  MessageRecord again = std::move(*executor.finish().record);
  world.throw_if_cancelled();
  if (again.trap && again.trap->cause == TrapCause::cancelled) throw Cancelled();
  if (again.trap && again.trap->cause == TrapCause::host) throw Error(again.trap->message);
  if (again.instructions != record.instructions) {
    throw Error(fmt::format("execution {} took {} instructions, and {} when it was run again", record.id,
                            record.instructions, again.instructions));
  }
  // These are known only once an execution has been paid for and numbered.
  again.id = record.id;
  again.cycles = record.cycles;
  again.call_context_instructions = record.call_context_instructions;
  return again;
}

}  // namespace tally
