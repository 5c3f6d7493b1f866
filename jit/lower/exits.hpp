// The places where a function's code may be left: calls, traps and accesses that can fault. Each gets a Site.
#pragma once

#include "jit/regalloc/frame.hpp"
#include "jit/stubs/compiled_function.hpp"
#include "jit/stubs/stubs.hpp"

namespace tally::jit {

class Counter;

class Exits {
 public:
  Exits(Assembler& code, const Stubs& stubs, const Frame& frame, const Counter& counter)
      : code_(code), stubs_(stubs), frame_(frame), counter_(counter) {}

  void start_function();
  /// The sites from here on are those of the plan's instruction at this position.
  void start_instruction(u32 position) { instruction_ = position; }
  /// Fills in the sites and the points.
  void finish_function(CompiledFunction& function) const;

  void trap(vm::Trap trap);
  /// Each test has a call of its own, whose address tells a backtrace which instruction it was.
  void trap_if(Cond cond, vm::Trap trap);
  void call_stub(Address stub);
  void call_service(Service service) { call_stub(stubs_.of(service)); }
  /// Makes a Site of the return address of the call that has just been emitted, with rsp raised by that much.
  void mark_return(i64 raised_bytes = 0);
  void mark_return_at(Position position, u32 frame_bytes);
  /// Makes a Site of the load or store that is emitted next.
  void mark_access();
  /// What holds here, but for the address. Its point is the one that is marked next.
  [[nodiscard]] Site site() const;
  /// Calls a barrier's slow path, with the site from just before its access. Other variants may have no such call, so
  /// an execution that moves there goes on at the access.
  void call_barrier(Address stub, const Site& site);

 private:
  struct Mark {
    Position position;
    Site site;
  };

  void mark(Position position, u32 frame_bytes, bool is_access);

  Assembler& code_;
  const Stubs& stubs_;
  const Frame& frame_;
  const Counter& counter_;
  std::vector<Mark> marks_;
  std::vector<Position> points_;
  u32 instruction_ = 0;
};

}  // namespace tally::jit
