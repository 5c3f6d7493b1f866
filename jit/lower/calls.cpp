// Calls, returns, and the instructions that the host carries out.
#include "jit/lower/compiler.hpp"
#include "vm/exec/bulk.hpp"

namespace tally::jit {

/// Plans the moves of the operands that lie beneath the top `above`.
void Compiler::plan_passing(std::span<const ValType> types, u32 above) {
  Passing passing;
  for (std::size_t i = 0; i < types.size(); ++i) {
    moves_.add(passing.next(types[i]), values_.place_of(values_.top(above + types.size() - 1 - i)));
  }
}

/// Saves whatever outlives the call and could be destroyed by it, and settles the counter. Gives the state for after
/// the call.
RegisterState Compiler::prepare_call(u32 operands) {
  values_.canonicalise_all();
  values_.spill_operands(operands);
  counter_.settle();
  values_.store_locals(liveness_.before[position_].live);
  return values_.state_of(0);
}

void Compiler::return_values() {
  plan_passing(body_->blocks[0].type->results);
  moves_.emit(code_);
  counter_.debit(counter_.pending());
  leave_frame();
  code_.emit(Inst::ret);
  code_.end_path();
}

/// A callee that has no code yet is called through a thunk in the cold section, which has it compiled.
/// Translation::link_calls then points the call at the callee itself.
void Compiler::call_directly(u32 callee, bool is_tail) {
  const auto* records = reinterpret_cast<const FunctionRecord*>(space_.base());
  const Address address = space_.address_of(records[callee].code[static_cast<u8>(variant_.tracking)]);
  const bool is_waiting = address == stubs_.compile;
  if (is_waiting && !thunks_.contains(callee)) {
    const Assembler::Cold cold(code_);
    thunks_[callee] = code_.here();
    code_.load_address(kScratch, record_of(callee));
    code_.jump(code_.label_of(stubs_.compile));
  }
  const Label target = is_waiting ? thunks_[callee] : code_.label_of(address);
  if (is_tail) {
    code_.tail_call(target);
  } else {
    code_.call(target);
  }
  direct_calls_.push_back({code_.position(), callee, is_waiting});
}

void Compiler::call(const Instr& instr) {
  const bool is_indirect = instr.op == Op::call_indirect || instr.op == Op::return_call_indirect;
  const bool is_tail = instr.op == Op::return_call || instr.op == Op::return_call_indirect;
  const vm::FuncType& type = is_indirect ? module_.types[instr.index] : module_.type_of(instr.index);
  const u32 operands = type.params.size() + (is_indirect ? 1 : 0);
  const RegisterState after = prepare_call(operands);
  plan_passing(type.params, is_indirect ? 1 : 0);
  if (is_indirect) moves_.add(reg(kTableIndex), values_.place_of(values_.top()));
  moves_.emit(code_);
  values_.drop(operands);
  values_.adopt(after);
  if (is_indirect) find_indirect_callee(instr);

  // An import takes no part of the stack's nominal size, so its depth does not matter.
  const bool is_import = !is_indirect && instr.index < module_.imported_functions;
  const i64 raised = is_tail || is_import ? 0 : i64{frame_.native_bytes()} - frame_.nominal_bytes();
  if (is_tail) leave_frame();
  if (raised != 0) code_.emit(Inst::add, reg(rsp), imm(raised));
  if (is_indirect) {
    const i64 code = offsetof(FunctionRecord, code) + sizeof(u8*) * static_cast<u8>(variant_.tracking);
    code_.emit(is_tail ? Inst::jmp : Inst::call, mem(kScratch, code));
  } else {
    call_directly(instr.index, is_tail);
  }
  if (is_tail) {
    reachable_ = false;
    return code_.end_path();
  }
  exits_.mark_return(raised);
  if (raised != 0) code_.emit(Inst::sub, reg(rsp), imm(raised));

  Passing passing;
  for (const ValType result : type.results) {
    const Arg passed = passing.next(result);
    const Arg place = passed.is_reg() ? passed : frame_.operand_slot(values_.height(), result);
    code_.move(place, passed);
    values_.push(result, place);
  }
}

/// Leaves the callee's FunctionRecord in the scratch register. Only an entry of table 0 with the expected type is found
/// in line. Service::resolve finds any other, or traps.
void Compiler::find_indirect_callee(const Instr& instr) {
  using Entry = vm::Table::Entry;
  static_assert(std::has_single_bit(sizeof(Entry)));
  const Arg index = reg(kTableIndex);
  const Label slow = code_.label();
  if (instr.value == 0) {
    code_.emit(Inst::cmp, index, TALLY_CONTEXT(table_size));
    code_.jump(slow, Cond::above_equal);
    // The index is small by now, so this rotation multiplies it by an entry's size, and needs no move first.
    code_.emit(Inst::rorx, reg(kScratch), index, imm(64 - std::countr_zero(sizeof(Entry))));
    code_.emit(Inst::add, reg(kScratch), TALLY_CONTEXT(table_entries));
    code_.emit(Inst::cmp, mem(kScratch, offsetof(Entry, type), 4), imm(instr.index));
    code_.jump(slow, Cond::not_equal);
    code_.move(reg(kScratch), mem(kScratch, offsetof(Entry, code)));
  } else {
    code_.jump(slow);
  }
  const Label found = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(slow);
  code_.move(reg(kScratch), imm(u64{instr.index} << 32 | instr.value));
  exits_.call_service(Service::resolve);
  code_.jump(found);
}

/// Most of these are left to vm::run_bulk. The operands go to the transfer cells, and the Instr itself travels in two
/// registers.
void Compiler::bulk(const Instr& instr) {
  if (instr.op == Op::memory_copy || instr.op == Op::memory_fill) return copy_or_fill(instr);
  if (instr.op == Op::memory_size) {
    const Arg pages = values_.result(instr.type).sized(8);
    code_.move(pages, kMemorySize);
    return code_.emit(Inst::shr, pages, imm(std::countr_zero(vm::kPageBytes)));
  }
  const u32 operands = vm::bulk_operand_count(instr.op);
  const RegisterState after = prepare_call(operands);
  for (u32 i = 0; i < operands; ++i) {
    moves_.add(reg(kGeneralArguments[i]), values_.place_of(values_.top(operands - 1 - i)));
  }
  moves_.emit(code_);
  values_.drop(operands);
  values_.adopt(after);

  for (u32 i = 0; i < operands; ++i) code_.move(transfer_cell(i, 8), reg(kGeneralArguments[i]));
  const auto [head, value] = std::bit_cast<std::array<i64, 2>>(instr);
  code_.move(reg(rsi), imm(head));
  code_.move(reg(rdx), imm(value));
  code_.move(reg(kScratch), imm(reinterpret_cast<i64>(&call_bulk)));
  exits_.call_stub(stubs_.call_host);
  if (!vm::bulk_has_result(instr.op)) return;
  const Arg result = values_.result(instr.type);
  code_.move(result, transfer_cell(0, result.size));
}

}  // namespace tally::jit
