#include "tally/sandbox.hpp"

#include <fmt/core.h>

#include "abi/ic0/module_rules.hpp"
#include "runtime/execution/run.hpp"
#include "tally/subnet.hpp"
#include "vm/exec/thread.hpp"

namespace tally {

struct Sandbox::State {
  explicit State(const Module& module) : execution_state(runtime::Program::of(module)) {}

  runtime::ExecutionState execution_state;
  runtime::Run run;
  bool is_running = false;
};

Sandbox::Sandbox(const Module& module, Host& host) : state_(std::make_unique<State>(module)) {
  for (const Entry entry : {Entry::start, Entry::init}) {
    if (!runtime::Program::of(module)->system_entry(entry)) continue;
    const MessageRecord record = run({.entry = entry, .limit = InstructionLimits{}.install}, host);
    if (record.trap) throw Error(fmt::format("{} trapped: {}", record.method, record.trap->message));
  }
}

Sandbox::~Sandbox() = default;
Sandbox::Sandbox(Sandbox&& other) noexcept = default;
Sandbox& Sandbox::operator=(Sandbox&& other) noexcept = default;

MessageRecord Sandbox::run(const Invocation& invocation, Host& host) {
  // This throws if the thread is not attached. Inside the execution, that would pass for a trap.
  vm::Thread::current();
  if (state_->is_running) throw Error("this sandbox is running already: make another of the same module");
  const runtime::Program& program = *state_->execution_state.program;
  const Entry entry = invocation.entry;
  MessageRecord record;
  record.method = invocation.method.empty() ? abi::export_name(entry) : invocation.method;
  runtime::Launch launch{.entry = entry,
                         .replicated = entry != Entry::query,
                         .callback = invocation.callback,
                         .limit = invocation.limit,
                         .earlier_instructions = invocation.call_context_instructions};
  if (entry == Entry::update || entry == Entry::query || entry == Entry::composite_query || entry == Entry::transform) {
    const runtime::Program::Export* method = program.find_method(invocation.method);
    if (method == nullptr || method->kind != (entry == Entry::transform ? Entry::query : entry)) {
      throw Error(fmt::format("the module has no {} method '{}'", name_of(entry), invocation.method));
    }
    launch.function = method->function;
  } else if (!abi::export_name(entry).empty()) {
    if (!program.system_entry(entry)) throw Error(fmt::format("the module has no {}", abi::export_name(entry)));
    launch.function = *program.system_entry(entry);
  }

  state_->is_running = true;
  state_->run.start(state_->execution_state, host, launch, vm::Meter::kUnlimited);
  state_->is_running = false;
  state_->run.commit_or_roll_back(!state_->run.discards_changes());
  state_->run.fill_in(record);
  return record;
}

MessageRecord Sandbox::call(std::string_view method, Host& host) {
  const runtime::Program::Export* found = state_->execution_state.program->find_method(method);
  if (found == nullptr) throw Error(fmt::format("the module has no method '{}'", method));
  return run({.entry = found->kind, .method = method}, host);
}

}  // namespace tally
