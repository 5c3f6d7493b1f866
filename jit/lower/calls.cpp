// Calls, returns, and the instructions that the host carries out.
#include "jit/lower/compiler.hpp"
#include "vm/bulk.hpp"

namespace tally::jit {

/// Plans the moves of the operands that lie beneath the top `above`.
void Compiler::plan_passing(std::span<const ValType> types, u32 above) {
  Passing passing;
  for (std::size_t i = 0; i < types.size(); ++i) {
    moves_.add(passing.next(types[i]), values_.place_of(values_.top(above + types.size() - 1 - i)));
  }
}

/// Puts in memory all that outlives the call.
void Compiler::clear_for_call(u32 operands) {
  values_.canonicalise_all();
  values_.spill_operands(operands);
  values_.store_locals(liveness_.before[position_].live);
  settle();
}

void Compiler::return_values() {
  plan_passing(body_->blocks[0].type->results);
  moves_.emit(code_);
  debit(pending_);
  leave_frame();
  code_.emit(kIdRet);
}

void Compiler::call(const Instr& instr) {
  const bool is_indirect = instr.op == Op::call_indirect || instr.op == Op::return_call_indirect;
  const bool is_tail = instr.op == Op::return_call || instr.op == Op::return_call_indirect;
  const vm::FuncType& type = is_indirect ? module_.types[instr.index] : module_.type_of(instr.index);
  const u32 operands = type.params.size() + (is_indirect ? 1 : 0);
  clear_for_call(operands);
  plan_passing(type.params, is_indirect ? 1 : 0);
  if (is_indirect) moves_.add(reg(kSpareRegs[0]), values_.place_of(values_.top()));
  moves_.emit(code_);
  values_.drop(operands);
  values_.forget_locals();

  if (is_indirect) find_indirect_callee(instr);
  if (is_tail) {
    leave_frame();
    reachable_ = false;
    return is_indirect ? code_.emit(kIdJmp, reg(kScratch)) : code_.jump(entries_[instr.index]);
  }
  mark_site();
  is_indirect ? code_.emit(kIdCall, reg(kScratch)) : code_.call(entries_[instr.index]);

  Passing passing;
  for (const ValType result : type.results) {
    Arg place = passing.next(result);
    if (!place.is_reg()) {
      const Arg slot = values_.operand_slot(values_.height(), result);
      code_.move(slot, std::exchange(place, slot));
    }
    values_.push(result, place);
  }
}

/// Leaves the code's address in the scratch register.
void Compiler::find_indirect_callee(const Instr& instr) {
  using Entry = vm::Table::Entry;
  static_assert(sizeof(Entry) == 16);
  const Arg index = reg(kSpareRegs[0]);
  const Label slow = code_.label();
  if (instr.value == 0) {
    code_.emit(kIdCmp, index, TALLY_CONTEXT(table_size));
    code_.jump(slow, Cond::above_equal);
    code_.emit(kIdRorx, reg(kScratch), index, imm(64 - 4));
    code_.emit(kIdAdd, reg(kScratch), TALLY_CONTEXT(table_entries));
    code_.emit(kIdCmp, mem(kScratch, offsetof(Entry, type), 4), imm(instr.index));
    code_.jump(slow, Cond::not_equal);
    code_.move(reg(kScratch), mem(kScratch, offsetof(Entry, code)));
  } else {
    code_.jump(slow);
  }
  const Label found = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(slow);
  code_.move(reg(kScratch), imm(u64{instr.index} << 32 | instr.value));
  call_service(Service::resolve);
  code_.emit(kIdTest, reg(kScratch), reg(kScratch));
  code_.jump(found, Cond::not_equal);
  code_.load_address(kScratch, stubs_.of(Service::call_foreign));
  code_.jump(found);
}

void Compiler::bulk(const Instr& instr) {
  if (instr.op == Op::memory_size) {
    const Arg pages = values_.result(instr.type).sized(8);
    code_.move(pages, kMemorySize);
    return code_.emit(kIdShr, pages, imm(std::countr_zero(vm::kPageBytes)));
  }
  const u32 operands = vm::bulk_operand_count(instr.op);
  const bool is_hot = instr.op == Op::memory_copy || instr.op == Op::memory_fill;
  clear_for_call(operands);
  for (u32 i = 0; i < operands; ++i) {
    moves_.add(reg(kGeneralArguments[i + 1]), values_.place_of(values_.top(operands - 1 - i)));
  }
  moves_.emit(code_);
  values_.drop(operands);
  values_.forget_locals();

  i64 function = reinterpret_cast<i64>(instr.op == Op::memory_copy ? &vm::memory_copy : &vm::memory_fill);
  if (!is_hot) {
    for (u32 i = 0; i < operands; ++i) code_.move(transfer_cell(i, 8), reg(kGeneralArguments[i + 1]));
    const auto [head, value] = std::bit_cast<std::array<i64, 2>>(instr);
    code_.move(reg(kGeneralArguments[1]), imm(head));
    code_.move(reg(kGeneralArguments[2]), imm(value));
    function = reinterpret_cast<i64>(&call_bulk);
  }
  code_.move(reg(kScratch), imm(function));
  mark_site();
  code_.call(stubs_.call_host);
  if (!vm::bulk_has_result(instr.op)) return;
  const Arg result = values_.result(instr.type);
  code_.move(result, transfer_cell(0, result.size));
}

}  // namespace tally::jit
