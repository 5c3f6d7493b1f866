// A module's machine code, which grows as its functions are first called.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "jit/entry/generations.hpp"
#include "jit/lower/compiler.hpp"
#include "vm/exec/execution.hpp"

namespace tally::jit {

/// Any number of threads may use it at once.
class Translation {
 public:
  /// A place in a function.
  struct Place {
    const CompiledFunction* function;
    const Site* site;
  };
  /// All that a listing needs to know of one function.
  struct Annotated {
    CompiledFunction function;
    const Plan* plan;
    const Assembler* code;
    std::vector<ListingNote> notes;
    std::vector<DirectCall> calls;
  };

  /// Validates every function and compiles none. Throws Error. The module and the options must outlive it.
  Translation(const vm::Module& module, const vm::CompileOptions& options);
  ~Translation();

  [[nodiscard]] const CodeSpace& space() const { return space_; }
  [[nodiscard]] const Stubs& stubs() const { return stubs_; }
  [[nodiscard]] const FunctionRecord& record(u32 function) const { return records_[function]; }
  /// Stands for whichever function of another instance an indirect call has found.
  [[nodiscard]] const FunctionRecord& foreign_record() const { return records_[module_.functions.size()]; }

  /// Compiles the function, unless that has been done. Throws Error.
  const u8* code_of(u32 function, Variant variant);
  /// Any other thread that runs the module's code waits meanwhile.
  void compile_all(Variant variant);
  /// For an address that compiled code has left on the stack.
  [[nodiscard]] Place place_of(const u8* address) const;
  /// The address that stands for the same place in code for that tracking that can be entered there. Throws Error.
  const u8* address_under(vm::Tracking tracking, const Place& place);
  /// The same in the present generation's code of the place's own variant.
  const u8* latest_address(const Place& place) { return address_in(place.function->variant, place); }
  /// Of the place's instruction, in the module's bytes.
  u32 offset_of(const Place& place);
  /// Adds the place's frames to the execution's backtrace, those of inlined calls first. Gives whether the backtrace
  /// has room for more.
  bool add_frames(const Place& place, vm::Execution& execution);

  [[nodiscard]] u32 generation() const { return generations_.number(); }
  /// Hears for how many ticks the code has run, and starts the next generation if that is due.
  void add_running(u64 time);
  /// From now on, each function is compiled again when it is next called. Calls that are under way go on in their code.
  void start_generation();

  /// Compiles the function afresh, for no one to run. The plan and the code last until the next compilation.
  Annotated annotate(u32 function, Variant variant);

  [[nodiscard]] std::size_t size_in_bytes() const;
  [[nodiscard]] double compile_seconds() const;
  [[nodiscard]] u64 instructions() const { return instructions_; }

 private:
  struct Planning;
  struct CompilerPasses;
  /// What a backtrace needs of a plan.
  struct BacktraceTables {
    std::vector<Activation> activations;
    std::vector<Provenance> provenances;
  };

  const BacktraceTables& backtrace_tables_of(const CompiledFunction& function);
  const u8* address_in(Variant variant, const Place& place);
  /// For these, the caller holds the mutex.
  void forget_code();
  const CompiledFunction& find_or_compile(u32 function, Variant variant);
  CompiledFunction compile(u32 function, Variant variant, std::vector<ListingNote>* notes);
  void link_calls(const CompiledFunction& function);

  const vm::Module& module_;
  const vm::CompileOptions& options_;
  u64 instructions_ = 0;
  CodeSpace space_;
  FunctionRecord* records_;
  Stubs stubs_;

  mutable std::mutex mutex_;
  std::unique_ptr<CompilerPasses> passes_;
  /// In the order of their addresses. A function never moves or changes once it is here.
  std::deque<CompiledFunction> functions_;
  /// These two go by the function and the variant. The first has only the present generation, and the second has the
  /// ends of the calls that go to a thunk.
  std::unordered_map<u64, const CompiledFunction*> compiled_;
  std::unordered_map<u64, std::vector<Address>> waiting_calls_;
  /// By the function and whether it inlines. Only those that have been in a backtrace are here.
  std::unordered_map<u64, BacktraceTables> backtrace_tables_;
  /// By the function, for its variants that inline.
  std::unordered_map<u32, PathCounts> path_counts_;
  Generations generations_;
  std::size_t table_bytes_ = 0;
  double compile_seconds_ = 0;
};

}  // namespace tally::jit
