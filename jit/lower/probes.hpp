// The code that tells a profile of each function's entry and exit. It is empty unless the module is compiled to
// profile.
#pragma once

#include "jit/lower/exits.hpp"

namespace tally::jit {

/// Its code changes the scratch register, the flags and kKeptRegs, apart from kTableIndex.
class Probes {
 public:
  Probes(Assembler& code, Exits& exits, const Frame& frame, bool is_profiled)
      : code_(code), exits_(exits), frame_(frame), is_profiled_(is_profiled) {}

  /// These two do what vm::CallTree's `enter` and `leave` do. Nothing may be pending.
  void enter(u32 function);
  void leave();

 private:
  Assembler& code_;
  Exits& exits_;
  const Frame& frame_;
  bool is_profiled_;
};

}  // namespace tally::jit
