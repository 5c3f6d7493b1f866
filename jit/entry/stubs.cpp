#include "jit/entry/stubs.hpp"

namespace tally::jit {
namespace {

constexpr std::array kCalleeSaved{rbx, rbp, r12, r13, r14, r15};
constexpr i64 kSavedBytes = offsetof(SavedRegisters, return_address);
/// Holds the execution's stack while the host runs, which keeps it.
constexpr Reg kOtherStack = rbx;

class StubWriter {
 public:
  StubWriter(Assembler& code, Metering metering)
      : code_(code),
        metering_(metering),
        counter_in_memory_(metering != Metering::in_register && metering != Metering::none) {}

  Stubs write() {
    leave_ = start("leave");
    code_.move(reg(rdx), reg(kOtherStack));
    code_.move(reg(rsp), TALLY_CONTEXT(native_stack));
    code_.emit(kIdPop, reg(rcx));
    for (auto saved = kCalleeSaved.rbegin(); saved != kCalleeSaved.rend(); ++saved) code_.emit(kIdPop, reg(*saved));
    code_.emit(kIdRet);

    write_enter();
    write_traps();
    write_call_host();
    write_services();
    write_debit();
    return stubs_;
  }

 private:
  Label start(std::string_view name) {
    code_.align(16);
    return stubs_.names.emplace_back(code_.here(), name).first;
  }

  template <typename Move>
  static void for_each_saved(Move move) {
    for_each_reg(kGeneralRegs | bit(kScratch) | kVectorRegs | bit(kVectorScratch), [&](Reg which) {
      if (!is_vector(which)) return move(reg(which), mem(rsp, 8 * which));
      move(reg(which, 16), mem(rsp, offsetof(SavedRegisters, vector) + 16 * (which - xmm0), 16));
    });
  }
  void save_registers() {
    code_.emit(kIdSub, reg(rsp), imm(kSavedBytes));
    for_each_saved([&](const Arg& which, const Arg& place) { code_.move(place, which); });
  }

  void spill_counter() {
    if (counter_in_memory_) code_.move(reg(kCounter), TALLY_CONTEXT(counter));
    code_.move(reg(rbp), TALLY_CONTEXT(meter_left));
    code_.move(mem(rbp, 0), reg(kCounter));
    code_.move(reg(kOtherStack), reg(rsp));
  }
  void reload_counter() {
    code_.move(reg(kCounter), mem(rbp, 0));
    if (counter_in_memory_) code_.move(TALLY_CONTEXT(counter), reg(kCounter));
  }

  /// Calls rax on the native stack, and leaves the flags equal if it gave no trap.
  void call_natively() {
    spill_counter();
    code_.move(reg(rsp), TALLY_CONTEXT(native_stack));
    code_.move(reg(rdi), TALLY_CONTEXT(execution));
    code_.emit(kIdCall, reg(rax));
    code_.move(reg(rsp), reg(kOtherStack));
    reload_counter();
    code_.emit(kIdTest, reg(rax, 1), reg(rax, 1));
  }

  void write_enter() {
    stubs_.enter = start("enter");
    for (const Reg saved : kCalleeSaved) code_.emit(kIdPush, reg(saved));
    // Aligns the stack for calls to the host.
    code_.emit(kIdPush, reg(rcx));
    code_.move(reg(kMemoryBase), reg(rsi));
    code_.move(TALLY_CONTEXT(native_stack), reg(rsp));
    code_.move(reg(rsp), reg(rdi));
    code_.move(reg(rbp), TALLY_CONTEXT(meter_left));
    reload_counter();
    restore_ = code_.here();
    for_each_saved([&](const Arg& which, const Arg& place) { code_.move(which, place); });
    code_.emit(kIdAdd, reg(rsp), imm(kSavedBytes));
    code_.emit(kIdRet);

    stubs_.finish = start("finish");
    code_.emit(kIdPush, reg(rax));
    save_registers();
    spill_counter();
    code_.move(reg(rax, 4), imm(static_cast<u8>(vm::Trap::none)));
    code_.jump(leave_);
  }

  void write_traps() {
    const Label common = start("trap");
    spill_counter();
    code_.jump(leave_);
    for (u32 trap = 1; trap < vm::kTrapCount; ++trap) {
      stubs_.traps[trap] = start("trap: " + std::string(describe(static_cast<vm::Trap>(trap))));
      code_.move(reg(rax, 4), imm(trap));
      code_.jump(common);
    }
  }

  void write_call_host() {
    stubs_.call_host = start("call the host");
    call_natively();
    code_.jump(leave_, Cond::not_equal);
    code_.emit(kIdRet);
  }

  void write_services() {
    const Label common = start("service");
    code_.move(reg(rsi), reg(rsp));
    call_natively();
    code_.jump(restore_, Cond::equal);
    code_.emit(kIdCmp, reg(rax, 1), imm(static_cast<u8>(kPause)));
    code_.jump(leave_, Cond::equal);
    code_.emit(kIdAdd, reg(kOtherStack), imm(kSavedBytes));
    code_.jump(leave_);

    constexpr std::array<std::string_view, kServiceCount> kNames{
        "store barrier", "load barrier", "end of slice", "resolve", "call another instance", "compute", "profile"};
    for (u32 service = 0; service < kServiceCount; ++service) {
      stubs_.services[service] = start(kNames[service]);
      save_registers();
      code_.move(reg(rax), imm(reinterpret_cast<i64>(function_of(static_cast<Service>(service)))));
      code_.jump(common);
    }
  }

  void write_debit() {
    stubs_.debit = start("debit");
    // The callee may change the registers that the native convention lets it, which are those of the arguments.
    for (const Reg saved : kGeneralArguments) code_.emit(kIdPush, reg(saved));
    code_.emit(kIdMovsxd, reg(rsi), reg(rax, 4));
    if (metering_ == Metering::interface) {
      code_.move(reg(rdi), TALLY_CONTEXT(counter_interface));
      code_.move(reg(rax), mem(rdi, 0));
      code_.move(reg(rax), mem(rax, 0));
    } else {
      code_.emit(kIdLea, reg(rdi), TALLY_CONTEXT(counter));
      code_.move(reg(rax), imm(reinterpret_cast<i64>(&debit)));
    }
    code_.emit(kIdCall, reg(rax));
    for (auto saved = kGeneralArguments.rbegin(); saved != kGeneralArguments.rend(); ++saved) {
      code_.emit(kIdPop, reg(*saved));
    }
    code_.emit(kIdTest, reg(rax), reg(rax));
    code_.emit(kIdRet);
  }

  Assembler& code_;
  Metering metering_;
  bool counter_in_memory_;
  Stubs stubs_{};
  Label leave_{};
  Label restore_{};
};

}  // namespace

Stubs emit_stubs(Assembler& code, Metering metering) { return StubWriter(code, metering).write(); }

u32 import_frame_bytes(const vm::FuncType& type) {
  return 8 + sizeof(vm::Value) * std::max(type.params.size(), type.results.size());
}

void emit_import_stub(Assembler& code, const Stubs& stubs, u32 function, const vm::FuncType& type) {
  const Arg frame = imm(import_frame_bytes(type) - 8);
  code.emit(kIdSub, reg(rsp), frame);
  Passing arguments;
  for (std::size_t i = 0; i < type.params.size(); ++i) {
    const Arg from = arguments.next(type.params[i]);
    const Arg cell = mem(rsp, i * sizeof(vm::Value), from.size);
    const bool is_zero_extended = from.is_reg() && !is_vector(from.reg);
    if (from.size == 4 && !is_zero_extended) code.move(cell.sized(8), imm(0));
    is_zero_extended ? code.move(cell.sized(8), from.sized(8)) : code.move(cell, from);
  }
  code.move(reg(rsi, 4), imm(function));
  code.move(reg(rdx), reg(rsp));
  code.move(reg(rax), imm(reinterpret_cast<i64>(&call_import)));
  code.call(stubs.call_host);
  Passing results;
  for (std::size_t i = 0; i < type.results.size(); ++i) {
    const Arg to = results.next(type.results[i]);
    code.move(to, mem(rsp, i * sizeof(vm::Value), to.size));
  }
  code.emit(kIdAdd, reg(rsp), frame);
  code.emit(kIdRet);
}

}  // namespace tally::jit
