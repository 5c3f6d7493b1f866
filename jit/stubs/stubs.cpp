#include "jit/stubs/stubs.hpp"

#include <fmt/core.h>

#include "jit/stubs/short_copies.hpp"

namespace tally::jit {
namespace {

constexpr std::array kCalleeSaved{rbx, rbp, r12, r13, r14, r15};
constexpr i64 kSavedBytes = offsetof(SavedRegisters, return_address);
constexpr RegSet kAllRegs = kGeneralRegs | bit(kScratch) | kVectorRegs | bit(kVectorScratch);

constexpr std::array<std::string_view, kServiceCount> kServiceNames{"fault",       "end of slice",
                                                                    "memory.copy", "memory.fill",
                                                                    "resolve",     "call another instance",
                                                                    "compile",     "compile without inlining",
                                                                    "compute",     "profile",
                                                                    "report"};

class StubWriter {
 public:
  StubWriter(Assembler& code, const vm::CompileOptions& options)
      : code_(code),
        options_(options),
        counter_in_memory_(options.metering != Metering::in_register && options.metering != Metering::none) {}

  Stubs write(CodeSpace& space) {
    code_.reset();
    write_leave();
    write_enter();
    write_traps();
    write_call_host();
    write_services();
    write_barrier(false);
    write_barrier(true);
    write_compile(stubs_.compile, Service::compile);
    write_compile(stubs_.compile_without_inlining, Service::compile_without_inlining);
    start(stubs_.memory_copy, "memory.copy");
    emit_short_copy(code_, options_, service(Service::memory_copy));
    start(stubs_.memory_fill, "memory.fill");
    emit_short_fill(code_, options_, service(Service::memory_fill));
    write_debit();

    stubs_.placement = code_.link(space);
    for (const Started& stub : started_) {
      *stub.address = code_.address_of(stub.position);
      stubs_.names.emplace_back(*stub.address, stub.name);
    }
    return stubs_;
  }

 private:
  struct Started {
    Address* address;
    Position position;
    std::string name;
  };

  Label start(Address& address, std::string name) {
    code_.align();
    started_.push_back({&address, code_.position(), std::move(name)});
    return code_.here();
  }
  [[nodiscard]] Label service(Service which) const { return services_[static_cast<u8>(which)]; }

  static Arg place_of(Reg which) {
    if (!is_vector(which)) return mem(rsp, 8 * which);
    return mem(rsp, offsetof(SavedRegisters, vector) + 16 * (which - xmm0), 16);
  }
  void save(RegSet registers) {
    code_.emit(Inst::sub, reg(rsp), imm(kSavedBytes));
    for_each_reg(registers, [&](Reg which) { code_.move(place_of(which), reg(which, place_of(which).size)); });
  }
  void restore_and_return(RegSet registers = kAllRegs) {
    for_each_reg(registers, [&](Reg which) { code_.move(reg(which, place_of(which).size), place_of(which)); });
    code_.emit(Inst::add, reg(rsp), imm(kSavedBytes));
    code_.emit(Inst::ret);
  }

  /// These two change rdi.
  void spill_counter() {
    if (counter_in_memory_) code_.move(reg(kCounter), TALLY_CONTEXT(counter));
    code_.move(reg(rdi), TALLY_CONTEXT(meter_left));
    code_.move(mem(rdi, 0), reg(kCounter));
  }
  void reload_counter() {
    code_.move(reg(rdi), TALLY_CONTEXT(meter_left));
    code_.move(reg(kCounter), mem(rdi, 0));
    if (counter_in_memory_) code_.move(TALLY_CONTEXT(counter), reg(kCounter));
  }

  /// Calls rax on the native stack, and leaves the flags equal if it gave no trap.
  void call_natively() {
    spill_counter();
    code_.move(TALLY_CONTEXT(suspended_stack), reg(rsp));
    code_.move(reg(rsp), TALLY_CONTEXT(native_stack));
    code_.move(reg(rdi), TALLY_CONTEXT(execution));
    code_.emit(Inst::call, reg(rax));
    code_.move(reg(rsp), TALLY_CONTEXT(suspended_stack));
    reload_counter();
    code_.emit(Inst::test, reg(rax, 1), reg(rax, 1));
  }

  /// Returns from `enter`, with the trap that is in eax.
  void write_leave() {
    leave_ = code_.here();
    code_.move(reg(rdx), reg(rsp));
    code_.move(reg(rsp), TALLY_CONTEXT(native_stack));
    code_.emit(Inst::pop, reg(rcx));
    for (auto saved = kCalleeSaved.rbegin(); saved != kCalleeSaved.rend(); ++saved) code_.emit(Inst::pop, reg(*saved));
    code_.emit(Inst::ret);
  }

  void write_enter() {
    start(stubs_.enter, "enter");
    for (const Reg saved : kCalleeSaved) code_.emit(Inst::push, reg(saved));
    // Aligns the stack for calls to the host.
    code_.emit(Inst::push, reg(rcx));
    code_.move(reg(kMemoryBase), reg(rsi));
    code_.emit(Inst::lea, reg(kStates), mem(rsi, vm::layout::kChunkStates));
    code_.move(TALLY_CONTEXT(native_stack), reg(rsp));
    code_.move(reg(rsp), reg(rdi));
    reload_counter();
    restore_ = code_.here();
    restore_and_return();

    start(stubs_.finish, "finish");
    code_.emit(Inst::push, reg(rax));
    save(kAllRegs);
    spill_counter();
    code_.move(reg(rax, 4), imm(static_cast<u8>(vm::Trap::none)));
    code_.jump(leave_);
  }

  void write_traps() {
    const Label common = code_.here();
    spill_counter();
    code_.jump(leave_);
    for (u32 trap = 1; trap < vm::kTrapCount; ++trap) {
      start(stubs_.traps[trap], fmt::format("trap: {}", describe(static_cast<vm::Trap>(trap))));
      code_.move(reg(rax, 4), imm(trap));
      code_.jump(common);
    }
  }

  void write_call_host() {
    start(stubs_.call_host, "call the host");
    code_.move(TALLY_CONTEXT(return_address), reg(rsp));
    call_natively();
    code_.jump(leave_, Cond::not_equal);
    code_.emit(Inst::ret);
  }

  /// Calls the service that is in rax. What rax held is in the context.
  void call_service(RegSet saved) {
    code_.move(TALLY_CONTEXT(return_address), reg(rsp));
    save(saved & ~bit(kScratch));
    code_.move(reg(rsi), TALLY_CONTEXT(scratch));
    code_.move(place_of(kScratch), reg(rsi));
    code_.move(reg(rsi), reg(rsp));
    call_natively();
  }

  /// Each service's stub names its function and jumps to a common part, which saves all registers and calls it. A pause
  /// leaves the saved registers on the stack, for `enter` to restore. A trap drops them.
  void write_services() {
    const Label common = start(service_, "service");
    call_service(kAllRegs);
    code_.jump(restore_, Cond::equal);
    code_.emit(Inst::cmp, reg(rax, 1), imm(static_cast<u8>(kPause)));
    code_.jump(leave_, Cond::equal);
    trapped_ = code_.here();
    code_.emit(Inst::add, reg(rsp), imm(kSavedBytes));
    code_.jump(leave_);

    for (u32 which = 0; which < kServiceCount; ++which) {
      services_[which] = start(stubs_.services[which], std::string(kServiceNames[which]));
      code_.move(TALLY_CONTEXT(scratch), reg(kScratch));
      code_.move(reg(kScratch), imm(reinterpret_cast<i64>(function_of(static_cast<Service>(which)))));
      code_.jump(common);
    }
  }

  /// Two chunks' states cover a barrier's range. Near the edge of a page the one that it has tested may never pass, so
  /// both are tried before the memory is called. A store has done that already.
  void write_barrier(bool is_write) {
    const std::string name = is_write ? "store barrier" : "load barrier";
    const auto distance = [](i64 field) { return TALLY_CONTEXT(reach).shifted(field).sized(1); };
    for (const bool keeps_vectors : {false, true}) {
      const Label allowed = code_.label();
      const auto try_chunk = [&](i64 before) {
        code_.emit(Inst::add, reg(kScratch), TALLY_CONTEXT(scratch));
        code_.emit(Inst::sar, reg(kScratch), imm(vm::layout::kChunkShift));
        code_.emit(Inst::cmp, chunk_state(kScratch).shifted(-before), kWritableByte);
        code_.jump(allowed, state_allows(is_write));
      };
      start(stubs_.barriers[is_write][keeps_vectors], name);
      code_.move(TALLY_CONTEXT(scratch), reg(kScratch));
      if (!is_write) {
        code_.emit(Inst::movzx, reg(kScratch, 4), distance(offsetof(Reach, to_last)));
        try_chunk(1);
        code_.emit(Inst::movzx, reg(kScratch, 4), distance(offsetof(Reach, to_first)));
        code_.emit(Inst::neg, reg(kScratch));
        try_chunk(0);
      }
      // The service neither pauses nor reads a register, so those that the native convention keeps can stay.
      const RegSet saved = (keeps_vectors ? kAllRegs : kGeneralRegs) & ~(bit(rbx) | bit(rbp) | bit(r13));
      code_.move(reg(kScratch), imm(reinterpret_cast<i64>(barrier_function(is_write))));
      call_service(saved);
      code_.jump(trapped_, Cond::not_equal);
      restore_and_return(saved);
      code_.bind(allowed);
      code_.emit(Inst::ret);
    }
  }

  /// If compiling fails, this stub's own return address is on top of the caller's. Unwinding passes over it.
  void write_compile(Address& address, Service which) {
    start(address, std::string(kServiceNames[static_cast<u8>(which)]));
    code_.call(service(which));
    code_.emit(Inst::jmp, reg(kScratch));
  }

  void write_debit() {
    start(stubs_.debit, "debit");
    // The callee may change the registers that the native convention lets it, which are those of the arguments.
    for (const Reg saved : kGeneralArguments) code_.emit(Inst::push, reg(saved));
    code_.emit(Inst::movsxd, reg(rsi), reg(rax, 4));
    if (options_.metering == Metering::interface) {
      code_.move(reg(rdi), TALLY_CONTEXT(counter_interface));
      code_.move(reg(rax), mem(rdi, 0));
      code_.move(reg(rax), mem(rax, 0));
    } else {
      code_.emit(Inst::lea, reg(rdi), TALLY_CONTEXT(counter));
      code_.move(reg(rax), imm(reinterpret_cast<i64>(&debit)));
    }
    code_.emit(Inst::call, reg(rax));
    for (auto saved = kGeneralArguments.rbegin(); saved != kGeneralArguments.rend(); ++saved) {
      code_.emit(Inst::pop, reg(*saved));
    }
    code_.emit(Inst::test, reg(rax), reg(rax));
    code_.emit(Inst::ret);
  }

  Assembler& code_;
  const vm::CompileOptions& options_;
  bool counter_in_memory_;
  Stubs stubs_{};
  std::vector<Started> started_;
  std::array<Label, kServiceCount> services_{};
  Address service_{};
  Label leave_{};
  Label restore_{};
  Label trapped_{};
};

}  // namespace

Stubs make_stubs(Assembler& code, CodeSpace& space, const vm::CompileOptions& options) {
  return StubWriter(code, options).write(space);
}

u32 import_frame_bytes(const vm::FuncType& type) {
  return kReturnAddressBytes + sizeof(vm::Value) * std::max(type.params.size(), type.results.size());
}

Position emit_import_stub(Assembler& code, const Stubs& stubs, const vm::Module& module, u32 function) {
  const vm::FuncType& type = module.type_of(function);
  const bool is_table_fixed =
      module.tables.empty() || module.tables[0].limits.maximum == module.tables[0].limits.minimum;
  const Arg frame = imm(import_frame_bytes(type) - kReturnAddressBytes);
  code.emit(Inst::sub, reg(rsp), frame);
  Passing arguments;
  for (std::size_t i = 0; i < type.params.size(); ++i) {
    const Arg from = arguments.next(type.params[i]);
    const Arg cell = mem(rsp, i * sizeof(vm::Value), from.size);
    if (from.is_reg() && !is_vector(from.reg)) {
      code.move(cell.sized(8), from.sized(8));
      continue;
    }
    // The host expects a value of four bytes to be zero-extended.
    if (from.size == 4) code.move(cell.sized(8), imm(0));
    code.move(cell, from);
  }
  code.move(reg(rsi, 4), imm(function));
  code.move(reg(rdx), reg(rsp));
  code.move(reg(rax), imm(reinterpret_cast<i64>(is_table_fixed ? &call_import_with_fixed_table : &call_import)));
  code.call(code.label_of(stubs.call_host));
  const Position returned = code.position();
  Passing results;
  for (std::size_t i = 0; i < type.results.size(); ++i) {
    const Arg to = results.next(type.results[i]);
    code.move(to, mem(rsp, i * sizeof(vm::Value), to.size));
  }
  code.emit(Inst::add, reg(rsp), frame);
  code.emit(Inst::ret);
  return returned;
}

}  // namespace tally::jit
