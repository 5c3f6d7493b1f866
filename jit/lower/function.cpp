// A function's frame, the walk over its instructions, its variables and its traps.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

Compiler::Compiler(const vm::Module& module, const vm::CodeOptions& options, Assembler& code, const Stubs& stubs,
                   const std::vector<Label>& entries)
    : module_(module),
      options_(options),
      exact_barriers_(options.costs->charges_accesses()),
      code_(code),
      stubs_(stubs),
      entries_(entries),
      values_(code, liveness_) {
  for (std::vector<Site>& list : sites) list.reserve(module.bytes.size() / 8);
}

void Compiler::compile_import(u32 function) {
  function_ = function;
  code_.align(16);
  code_.bind(entries_[function]);
  mark_site();
  emit_import_stub(code_, stubs_, function, module_.type_of(function));
}

inline void Compiler::variable(const Instr& instr) {
  const u8 size = size_of(instr.type);
  const bool is_get = instr.op == Op::global_get;
  Arg value = is_get ? values_.result(instr.type) : values_.pop();
  Arg cell = mem(kMemoryBase, vm::layout::global(instr.index), size);
  if (!vm::Instance::is_inline_global(module_, instr.index)) {
    value = values_.in_reg(value, instr.type);
    code_.move(reg(kScratch), TALLY_CONTEXT(globals));
    code_.move(reg(kScratch), mem(kScratch, i64{8} * instr.index));
    cell = mem(kScratch, 0, size);
  }
  is_get ? code_.move(value, cell) : code_.move(cell, value);
}

[[gnu::always_inline]] inline void Compiler::lower(const Instr& instr) {
  switch (instr.op) {
    case Op::charge: return charge(instr);
    case Op::unreachable: reachable_ = false; return trap(vm::Trap::unreachable);
    case Op::nop: return;
    case Op::block:
      if (body_->blocks[instr.index].is_target) open(instr.index);
      return;
    case Op::loop:
      if (body_->blocks[instr.index].is_target) open_loop(instr.index);
      return;
    case Op::if_: return open_if(instr.index, pop_condition());
    case Op::else_: return else_arm();
    case Op::end: return end(instr.index);
    case Op::br:
    case Op::return_: return branch(instr.index);
    case Op::br_if: return branch_if(instr.index, pop_condition());
    case Op::br_table: return branch_table(instr);
    case Op::call:
    case Op::call_indirect:
    case Op::return_call:
    case Op::return_call_indirect: return call(instr);

    case Op::drop: return values_.drop(1);
    case Op::select:
    case Op::select_typed: return select(instr.type, pop_condition());
    case Op::local_get: return values_.get_local(instr.index);
    case Op::local_set: return values_.set_local(instr.index);
    case Op::local_tee: return values_.tee_local(instr.index);
    case Op::global_get:
    case Op::global_set: return variable(instr);
    case Op::i32_const: return values_.push(ValType::i32, imm(instr.value, 4));
    case Op::i64_const: return values_.push(ValType::i64, imm(instr.value));
    case Op::f32_const:
    case Op::f64_const: return values_.push(instr.type, code_.constant({instr.value}, size_of(instr.type)));
    case Op::v128_const: return values_.push(instr.type, code_.constant(body_->vectors[instr.index]));
    case Op::ref_null: return values_.push(instr.type, imm(vm::kNullRef));
    case Op::ref_is_null:
      return scalar({.op = Op::i64_eqz});
      // clang-format off
    TALLY_BULK_OPS(TALLY_CASE) return bulk(instr);
    TALLY_LOAD_OPS(TALLY_CASE) return load(instr);
    TALLY_STORE_OPS(TALLY_CASE) return store(instr);
    TALLY_SCALAR_OPS(TALLY_CASE) return scalar(instr);
    TALLY_VECTOR_OPS(TALLY_CASE) return vector(instr);
      // clang-format on
  }
}

void Compiler::compile(const vm::Body& body, std::vector<Note>* notes) {
  body_ = &body;
  function_ = body.function;
  reachable_ = true;
  pending_ = 0;
  loop_ = 0;
  joins_.assign(1, {});
  join_of_.assign(body.blocks.size(), 0);
  trap_stubs_.fill({Label::none, 0});
  liveness_.run(body);

  prologue();
  const u32 count = body.code.size();
  for (position_ = 0; position_ < count; ++position_) {
    if (notes != nullptr) [[unlikely]]
      notes->push_back({code_.position(), position_});
    values_.start_instruction(position_);
    // Half of all instructions are these two, which so stay clear of the switch's ill-predicted jump.
    const Instr& instr = body.code[position_];
    if (instr.op == Op::local_get) {
      values_.get_local(instr.index);
    } else if (instr.op == Op::i32_const) {
      values_.push(ValType::i32, imm(instr.value, 4));
    } else {
      lower(instr);
    }
  }
}

void Compiler::prologue() {
  // A signal may arrive at any moment, so rsp must stay within the slack beneath the limit.
  constexpr i64 kLargestBlindFrame = 64 << 10;
  const i64 frame = body_->frame_bytes() - 8;
  code_.align(16);
  code_.bind(entries_[function_]);
  mark_site();
  // With the caller's return address on top, the trap looks like the caller's own.
  if (frame > kLargestBlindFrame) {
    code_.emit(kIdLea, reg(kScratch), mem(rsp, -frame));
    code_.emit(kIdCmp, reg(kScratch), TALLY_CONTEXT(stack_limit));
    code_.jump(stubs_.of(vm::Trap::stack_overflow), Cond::below);
    code_.move(reg(rsp), reg(kScratch));
  } else {
    const Label overflow = code_.label();
    code_.emit(kIdSub, reg(rsp), imm(frame));
    code_.emit(kIdCmp, reg(rsp), TALLY_CONTEXT(stack_limit));
    code_.jump(overflow, Cond::below);
    const Assembler::Cold cold(code_);
    code_.bind(overflow);
    mark_site();
    code_.emit(kIdAdd, reg(rsp), imm(frame));
    code_.jump(stubs_.of(vm::Trap::stack_overflow));
  }
  if (options_.profile) enter_profile();
  values_.start_function(*body_, module_.type_of(function_).params.size());
}

void Compiler::leave_frame() {
  if (options_.profile) leave_profile();
  code_.emit(kIdAdd, reg(rsp), imm(body_->frame_bytes() - 8));
}

const vm::Instr& Compiler::take_next() {
  values_.skip_to(++position_);
  return ahead(0);
}

void Compiler::mark_site() {
  std::vector<Site>& list = sites[static_cast<u8>(code_.section())];
  if (!list.empty() && list.back().pending == pending_ && list.back().function == function_) return;
  Site& site = list.emplace_back();
  site.position = code_.position();
  site.function = function_;
  site.pending = pending_;
}

void Compiler::trap(vm::Trap trap) {
  mark_site();
  code_.call(stubs_.of(trap));
}

void Compiler::trap_if(Cond cond, vm::Trap kind) {
  auto& [stub, pending] = trap_stubs_[static_cast<u8>(kind)];
  if (stub == Label::none || pending != pending_) {
    const Assembler::Cold cold(code_);
    stub = code_.here();
    pending = pending_;
    trap(kind);
  }
  code_.jump(stub, cond);
}

void Compiler::call_service(Service service) {
  mark_site();
  code_.call(stubs_.of(service));
}

}  // namespace tally::jit
