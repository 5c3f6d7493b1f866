// Enters compiled code, and makes sense of how it came back.
#include "jit/jit.hpp"

#include <fmt/core.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "jit/entry/translation.hpp"
#include "vm/thread.hpp"

namespace tally::jit {
namespace {

using vm::Execution;
using vm::Status;

/// The format that Linux's `perf` reads.
void write_perf_map(const vm::Module& module, const Translation& translation) {
  std::ofstream map(fmt::format("/tmp/perf-{}.map", getpid()), std::ios::app);
  const auto line = [&](Position start, Position end, std::string name) {
    std::ranges::replace_if(
        name, [](char c) { return static_cast<u8>(c) < ' '; }, '?');
    map << fmt::format("{:x} {:x} {}\n", reinterpret_cast<std::uintptr_t>(translation.code.address_of(start)),
                       end - start, name);
  };
  if (translation.functions.empty()) return;
  line(0, translation.functions.front().entry, "tally's stubs");
  for (u32 index = 0; index < translation.functions.size(); ++index) {
    const Translation::Function& function = translation.functions[index];
    line(function.entry, function.end, module.function_name(index));
    if (function.cold_end != function.cold_start) {
      line(function.cold_start, function.cold_end, module.function_name(index) + " (cold)");
    }
  }
}

class JitCode final : public vm::Code {
 public:
  JitCode(std::shared_ptr<const vm::Module> source, const vm::CodeOptions& options)
      : Code(std::move(source), options), translation_(module(), options) {
    if (std::getenv("TALLY_PERF_MAP") != nullptr) write_perf_map(module(), translation_);
  }

  [[nodiscard]] std::size_t size_in_bytes() const override {
    return translation_.code.mapping.size() + std::span(translation_.sites).size_bytes() +
           std::span(translation_.functions).size_bytes();
  }
  [[nodiscard]] const void* entry(u32 function) const override {
    return translation_.code.address_of(translation_.functions[function].entry);
  }

 private:
  /// Kept at the bottom of the execution's stack, beneath the slack.
  struct Progress {
    SavedRegisters* paused;
    u32 function;
  };

  static Progress& progress_of(const Execution& execution) { return *reinterpret_cast<Progress*>(execution.stack()); }
  static u8* top_of(const Execution& execution) { return execution.stack() + Execution::kStackBytes; }

  /// Starting is resuming, from registers that hold the arguments and "return" to the function.
  Status start(Execution& execution, u32 function) const noexcept override {
    const u8** return_address = reinterpret_cast<const u8**>(top_of(execution)) - 1;
    *return_address = translation_.code.address_of(translation_.finish);
    SavedRegisters* saved = reinterpret_cast<SavedRegisters*>(return_address) - 1;
    saved->return_address = static_cast<const u8*>(entry(function));
    pass_values(module().type_of(function).params, execution.values(), *saved, execution.memory().base());
    progress_of(execution) = {saved, function};
    return resume(execution);
  }

  Status resume(Execution& execution) const noexcept override {
    Progress& progress = progress_of(execution);
    Context& context = Context::of(execution);
    // An execution further out may be using the same memory.
    const Context outer = context;
    ContextCounter counter(context.counter);
    context.execution = &execution;
    context.meter_left = &execution.meter().left;
    context.stack_limit = top_of(execution) - vm::limits::kStackBytes;
    context.globals = execution.instance().globals();
    context.cursor = execution.profile() != nullptr ? &execution.profile()->cursor() : nullptr;
    context.counter_interface = &counter;
    refresh_table(execution);
    vm::Thread::current().innermost()->on_fault = on_fault;

    const Exit exit = enter(progress.paused, execution.memory().base());
    context = outer;
    if (exit.trap != vm::Trap::none && exit.trap != kPause) return unwind(execution, exit);
    progress.paused = reinterpret_cast<SavedRegisters*>(exit.stack);
    if (exit.trap == kPause) return Status::paused;
    take_values(module().type_of(progress.function).results, execution.values(), *progress.paused,
                execution.memory().base());
    return Status::finished;
  }

  /// The sanitizer would look for a C++ function's type in front of the code.
  __attribute__((no_sanitize("undefined"))) Exit enter(SavedRegisters* saved, u8* base) const {
    return reinterpret_cast<Enter>(const_cast<u8*>(translation_.code.address_of(translation_.enter)))(saved, base);
  }

  Status unwind(Execution& execution, const Exit& exit) const {
    execution.set_trap(exit.trap);
    for (const u8* frame = exit.stack;;) {
      const Site* site = translation_.site_before(*reinterpret_cast<const u8* const*>(frame));
      if (site == nullptr) break;
      // Nothing is pending across a call, so this adds only what the innermost function owed.
      execution.meter().left -= site->pending;
      if (site->function >= module().imported_functions && !execution.add_frame(site->function)) break;
      frame += translation_.functions[site->function].frame_bytes;
    }
    return Status::trapped;
  }

  /// Makes a fault in the guard look like a call of the trap's stub.
  static bool on_fault(Execution& execution, const void* address, void* context) {
    const Translation& translation = static_cast<const JitCode&>(execution.instance().code()).translation_;
    auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const u8* after = reinterpret_cast<const u8*>(registers[REG_RIP]) + 1;
    const u64 offset = reinterpret_cast<u64>(address) - reinterpret_cast<u64>(execution.memory().base());
    if (translation.site_before(after) == nullptr || offset > vm::limits::kMemoryBytes64 + vm::layout::kGuardBytes)
      return false;
    registers[REG_RSP] -= sizeof after;
    *reinterpret_cast<const u8**>(registers[REG_RSP]) = after;
    registers[REG_RIP] = reinterpret_cast<greg_t>(translation.code.address_of(translation.memory_fault));
    return true;
  }

  Translation translation_;
};

}  // namespace

bool is_supported() {
  // Every processor with these has the rest of x86-64-v3.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

std::shared_ptr<const vm::Code> compile(std::shared_ptr<const vm::Module> module, const vm::CodeOptions& options) {
  return std::make_shared<JitCode>(std::move(module), options);
}

}  // namespace tally::jit
