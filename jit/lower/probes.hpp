// The code that tells a profile of each function's entry and exit, and of each probe. It is empty unless the module is
// compiled to profile or to be fuzzed.
#pragma once

#include "jit/lower/exits.hpp"

namespace tally::jit {

class Probes {
 public:
  Probes(Assembler& code, Exits& exits, const Frame& frame, const vm::CompileOptions& options)
      : code_(code),
        exits_(exits),
        frame_(frame),
        watched_(options.watched),
        is_profiled_(options.profile),
        counts_segments_(options.counts_segments) {}

  /// These two do what vm::CallTree's `enter` and `leave` do. Nothing may be pending. Their code changes the flags and
  /// rbx, rbp and r13, which carry no argument. Only `enter` changes the scratch register, where a tail call has its
  /// callee.
  void enter(const vm::Body& body);
  void leave();

  /// One for each vm::ProbeKind that the JIT reports. Their code changes only the scratch register and the flags.
  void count_segment(u32 probe);
  void count_length(u32 probe, Inst inst, const Arg& length, vm::ValType type);
  void note_call_site(u32 offset, u32 number);
  void note_reported_value(u32 place, const Arg& value, vm::ValType type);
  void note_reported_call(u32 position);
  void count_visit(u8& visits);

 private:
  void find_callee(u32 function, Label unknown);
  void find_edge(u32 function, Label unknown);
  void pass_control(Reg from, Reg to);
  void write_through(const Arg& pointer, i64 offset, Inst inst, const Arg& value, vm::ValType type);

  Assembler& code_;
  Exits& exits_;
  const Frame& frame_;
  const vm::Watched& watched_;
  bool is_profiled_;
  /// Whether the function in hand may have another node than its caller's when it returns.
  bool has_node_ = false;
  bool counts_segments_;
};

}  // namespace tally::jit
