// A function's entry and exit, the walk over its instructions, and its globals.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

Compiler::Compiler(const vm::Module& module, const vm::CompileOptions& options, Assembler& code, CodeSpace& space,
                   const Stubs& stubs)
    : module_(module),
      options_(options),
      optimisations_(options.disabled_optimisations),
      code_(code),
      space_(space),
      stubs_(stubs),
      values_(code, liveness_, frame_, optimisations_),
      exits_(code, stubs, frame_, counter_),
      counter_(code, exits_, stubs, options),
      barriers_(code, exits_, values_, stubs, options),
      probes_(code, exits_, frame_, options) {}

CompiledFunction Compiler::compile_import(u32 function, Variant variant) {
  direct_calls_.clear();
  const vm::FuncType& type = module_.type_of(function);
  const Position returned = emit_import_stub(code_, stubs_, module_, function);
  const Placement placement = code_.link(space_);
  const Address address = code_.address_of(returned);
  return {function, variant, placement, {{address, 0, import_frame_bytes(type), 0, 0, false}}, {address}};
}

void Compiler::access_global(const Instr& instr) {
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
  if (is_get) return code_.move(value, cell);
  code_.move(cell, value);
}

void Compiler::push_constant(ValType type, vm::Value value) {
  values_.push(type, code_.constant(value, size_of(type)));
  if (value.low == 0 && value.high == 0) values_.top().pointer = {Pointer::kZero};
}

void Compiler::probe(const Instr& instr) {
  switch (instr.probe_kind()) {
    case vm::ProbeKind::segment: return probes_.count_segment(instr.index);
    case vm::ProbeKind::length:
      return probes_.count_length(instr.index, Inst::add, values_.place_of(values_.top()), instr.type);
    case vm::ProbeKind::deduction:
      return probes_.count_length(instr.index, Inst::sub, values_.place_of(values_.top()), instr.type);
    case vm::ProbeKind::call_site: return probes_.note_call_site(instr.index, instr.value);
    case vm::ProbeKind::reported_value:
      return probes_.note_reported_value(instr.index, values_.place_of(values_.top()), instr.type);
    case vm::ProbeKind::reported_call: return probes_.note_reported_call(instr.index);
    case vm::ProbeKind::visit: return probes_.count_visit(options_.feedback->visits[instr.index]);
    case vm::ProbeKind::comparison:
    case vm::ProbeKind::strings: throw Error("only the reference engine reports comparisons");
  }
}

void Compiler::lower(const Instr& instr) {
  // clang-format off
  switch (instr.op) {
    case Op::charge: return counter_.charge(instr.value, instr.is_tested());
    case Op::probe: return probe(instr);
    case Op::unreachable:
      reachable_ = false;
      return exits_.trap(vm::Trap::unreachable);
    case Op::nop: return;
    case Op::block: return open_block(instr.index);
    case Op::loop: return open_loop(instr.index);
    case Op::if_: return open_if(instr.index, pop_condition());
    case Op::else_: return else_arm();
    case Op::end: return end(instr.index);
    case Op::br: case Op::return_: return branch(instr.index);
    case Op::br_if: return branch_if(instr.index, pop_condition());
    case Op::br_table: return branch_table(instr);
    case Op::call: case Op::call_indirect: case Op::return_call: case Op::return_call_indirect: return call(instr);

    case Op::drop: return values_.drop(1);
    case Op::select: case Op::select_typed: return select(instr.type, pop_condition());
    case Op::local_get: return values_.get_local(instr.index);
    case Op::local_set: return values_.set_local(instr.index);
    case Op::local_tee: return values_.tee_local(instr.index);
    case Op::global_get: case Op::global_set: return access_global(instr);
    case Op::i32_const: return values_.push(ValType::i32, imm(instr.value, 4));
    case Op::i64_const: return values_.push(ValType::i64, imm(instr.value));
    case Op::f32_const: case Op::f64_const: return push_constant(instr.type, {instr.value});
    case Op::v128_const: return push_constant(instr.type, body_->vectors[instr.index]);
    case Op::ref_null: return values_.push(instr.type, imm(vm::kNullRef));
    case Op::ref_is_null: return scalar({.op = Op::i64_eqz, .type = ValType::i32});
    TALLY_BULK_OPS(TALLY_CASE) return bulk(instr);
    TALLY_LOAD_OPS(TALLY_CASE) return load(instr);
    TALLY_STORE_OPS(TALLY_CASE) return store(instr);
    TALLY_SCALAR_OPS(TALLY_CASE) return scalar(instr);
    TALLY_VECTOR_OPS(TALLY_CASE) return vector(instr);
  }
  // clang-format on
}

CompiledFunction Compiler::compile(const Plan& plan, Variant variant, std::vector<ListingNote>* notes) {
  plan_ = &plan;
  body_ = &plan.body;
  variant_ = variant;
  reachable_ = true;
  loop_ = 0;
  rare_join_ = 0;
  joins_.assign(1, {});
  join_of_.assign(body_->blocks.size(), 0);
  direct_calls_.clear();
  thunks_.clear();
  frame_.start(plan);
  exits_.start_function();
  counter_.assume(0);

  liveness_.run(*body_);
  barriers_.start_function(variant);

  code_.count_path();
  prologue();
  for (position_ = 0; position_ < body_->code.size(); ++position_) {
    if (notes != nullptr) notes->push_back({code_.position(), position_});
    values_.start_instruction(position_);
    exits_.start_instruction(position_);
    if (reachable_ && !has(Optimisation::pending_nans)) values_.canonicalise_all();
    lower(body_->code[position_]);
  }
  assert(joins_.size() == 1 && frame_.activation() == 0 && code_.section() == Section::hot);

  barriers_.finish_function();
  CompiledFunction function{
      .function = body_->function, .variant = variant, .placement = code_.link(space_), .sites = {}, .points = {}};
  exits_.finish_function(function);
  return function;
}

Label Compiler::record_of(u32 function) {
  return code_.label_of(static_cast<Address>(function * sizeof(FunctionRecord)));
}

/// Makes room for the frame. If that or an inlined call might overflow the stack, it leaves everything
/// as the caller had it. Then either the function's own frame is too large, and the trap looks like the caller's; or an
/// inlined call might be, and the function runs without inlining, where each call finds out for itself.
void Compiler::prologue() {
  // A signal may arrive at any moment, so rsp must stay within the slack beneath the limit.
  constexpr i64 kLargestBlindFrame = 64 << 10;
  const i64 frame = frame_.native_bytes() - kReturnAddressBytes;
  const bool has_inlined = plan_->activations.size() > 1;
  const Arg limit = has_inlined ? TALLY_CONTEXT(inlining_limit) : TALLY_CONTEXT(stack_limit);
  const Label overflow = code_.label();
  if (frame > kLargestBlindFrame) {
    code_.emit(Inst::lea, reg(kScratch), mem(rsp, -frame));
    code_.emit(Inst::cmp, reg(kScratch), limit);
    code_.jump(overflow, Cond::below);
    code_.move(reg(rsp), reg(kScratch));
  } else {
    code_.emit(Inst::sub, reg(rsp), imm(frame));
    code_.emit(Inst::cmp, reg(rsp), limit);
    code_.jump(overflow, Cond::below);
  }
  {
    const Assembler::Cold cold(code_);
    code_.bind(overflow);
    if (frame <= kLargestBlindFrame) code_.emit(Inst::add, reg(rsp), imm(frame));
    if (!has_inlined) {
      code_.jump(code_.label_of(stubs_.of(vm::Trap::stack_overflow)));
    } else {
      code_.load_address(kScratch, record_of(body_->function));
      code_.jump(code_.label_of(stubs_.compile_without_inlining));
    }
  }
  probes_.enter(*body_);
  values_.start_function(*plan_, module_.type_of(body_->function).params.size());
}

void Compiler::leave_frame() {
  assert(frame_.activation() == 0);
  probes_.leave();
  code_.emit(Inst::add, reg(rsp), imm(frame_.native_bytes() - kReturnAddressBytes));
}

const vm::Instr& Compiler::take_next() {
  ++position_;
  values_.skip_to(position_);
  return ahead(0);
}

}  // namespace tally::jit
