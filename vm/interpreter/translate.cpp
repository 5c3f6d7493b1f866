// From a body to steps. Locals and constants become operands of the steps that use them, comparisons join their
// branches, and a segment's price waits for the next branch that is taken, call or return.
#include <cstring>

#include "vm/bulk.hpp"
#include "vm/interpreter/steps.hpp"
#include "vm/meanings/computation.hpp"

namespace tally::vm::interpreter {
namespace {

constexpr u32 kSlot = sizeof(Value);
constexpr u32 kNoSlot = ~0U;
/// Only this many operands may stand for locals or constants, which bounds every search of the stack.
constexpr u32 kWindow = 16;
constexpr i64 kMostPending = 1 << 28;

constexpr Op opposite(Op test) {
  switch (test) {
#define X(name, other) \
  case Op::name: return Op::other;
    TALLY_BRANCH_TESTS(X)
#undef X
    default: return Op::nop;
  }
}

class Translator {
 public:
  Translator(const Module& module, const CodeOptions& options)
      : module_(module),
        is_metered_(options.metering != Metering::none),
        charges_accesses_(options.costs->charges_accesses()) {}

  void add(const Body& body) {
    body_ = &body;
    stack_.clear();
    settled_ = 0;
    labels_.assign(body.blocks.size(), {});
    reachable_ = true;
    pending_ = 0;
    accumulator_ = kNoSlot;
    program_.starts.push_back(program_.steps.size());
    const u64 price = is_metered_ ? body.code[0].value : 0;
    emit({.a = static_cast<u32>(kSlot * module_.type_of(body.function).params.size()),
          .to = static_cast<i32>(body.frame_bytes()),
          .b = slot_at(0),
          .charge = static_cast<i32>(price <= kMostPending ? price : 0)});
    for (position_ = price <= kMostPending ? 1 : 0; position_ < body.code.size(); ++position_) translate(ahead(0));
  }

  Program finish() {
    for (const u32 at : calls_) {
      Step& call = program_.steps[at];
      call.to = distance(at, program_.starts[call.b - module_.imported_functions]);
    }
    return std::move(program_);
  }

 private:
  struct Operand {
    u32 slot = kNoSlot;
    bool is_vector = false;
    /// Where there is no slot.
    u64 constant = 0;
  };
  struct Test {
    Op op;
    Operand a;
    Operand b;
  };
  struct Label {
    /// Of a loop: the step after its test, and the price that the test debits.
    u32 head = 0;
    i32 price = 0;
    std::vector<u32> branches{};
    u32 to_else = 0;
  };

  static i32 distance(u32 from, u32 to) { return static_cast<i32>((i64{to} - from) * i64{sizeof(Step)}); }
  [[nodiscard]] const Instr& ahead(u32 distance = 1) const { return body_->code[position_ + distance]; }
  [[nodiscard]] u32 slot_at(std::size_t height) const { return kSlot * (body_->locals.size() + height); }

  u32 emit(const Step& step) {
    if (program_.steps.size() >= (1U << 31) / sizeof(Step))
      throw Error("the module's threaded code would take more than 2 GiB");
    program_.steps.push_back(step);
    program_.pending.push_back(pending_);
    return program_.steps.size() - 1;
  }
  template <typename Data>
  void emit_data(const Data& data, const void* handler = nullptr) {
    static_assert(sizeof data == sizeof(Step) - sizeof handler);
    std::memcpy(reinterpret_cast<u8*>(&program_.steps[emit({handler})]) + sizeof handler, &data, sizeof data);
  }
  void emit_wide(Step step, u64 value) {
    step.set_wide(value);
    emit(step);
  }

  // Operands.

  void copy(u32 to, const Operand& from) {
    if (from.slot == to) return;
    const auto* handler = from.slot == kNoSlot ? steps_.constant : from.is_vector ? steps_.copy_vector : steps_.copy;
    emit_wide({handler, from.slot, static_cast<i32>(to)}, from.constant);
    if (accumulator_ == to) accumulator_ = kNoSlot;
  }
  void settle_operand(std::size_t height) {
    copy(slot_at(height), stack_[height]);
    stack_[height].slot = slot_at(height);
  }
  void settle_operands(std::size_t kept = 0) {
    for (; settled_ + kept < stack_.size(); ++settled_) settle_operand(settled_);
  }
  void push(const Operand& operand) {
    stack_.push_back(operand);
    settle_operands(kWindow);
  }
  void push(std::span<const ValType> types) {
    for (const ValType type : types) push({slot_at(stack_.size()), type == ValType::v128});
  }
  void cut_to(std::size_t height) {
    stack_.resize(height);
    settled_ = std::min(settled_, height);
  }
  Operand pop(bool may_be_constant = false) {
    if (!may_be_constant && stack_.back().slot == kNoSlot) settle_operand(stack_.size() - 1);
    const Operand top = stack_.back();
    cut_to(stack_.size() - 1);
    return top;
  }
  /// Pops operands that must lie side by side, and gives the first one's slot.
  u32 pop_row(std::size_t count) {
    const std::size_t height = stack_.size() - count;
    for (std::size_t i = height; i < stack_.size(); ++i) settle_operand(i);
    cut_to(height);
    return slot_at(height);
  }
  void detach(u32 local) {
    for (std::size_t i = settled_; i < stack_.size(); ++i) {
      if (stack_[i].slot == kSlot * local) settle_operand(i);
    }
  }
  /// The slot for a result: the local that it is about to be stored in, if there is one.
  i32 result(ValType type) {
    const Instr& next = ahead();
    u32 slot = slot_at(stack_.size());
    if (next.op == Op::local_set || next.op == Op::local_tee) {
      detach(next.index);
      slot = kSlot * next.index;
    }
    push({slot, type == ValType::v128});
    return static_cast<i32>(slot);
  }
  [[nodiscard]] Form form_of(const Operand& a, const Operand& b) const {
    if (b.slot == kNoSlot) return a.slot == accumulator_ ? acc_imm : slot_imm;
    return a.slot == accumulator_ ? acc_slot : b.slot == accumulator_ ? slot_acc : slot_slot;
  }

  // Control.

  void settle() {
    if (pending_ != 0) emit_wide({steps_.debit}, std::exchange(pending_, 0));
  }
  void charge(const Instr& instr) {
    if (!is_metered_) return;
    i64 owed = pending_ + static_cast<i64>(instr.value);
    if (owed > kMostPending) emit_wide({steps_.debit}, std::exchange(owed, 0));
    pending_ = instr.lane != 0 ? 0 : static_cast<i32>(owed);
    if (instr.lane == 0) return;
    emit({.handler = steps_.test, .charge = static_cast<i32>(owed)});
    accumulator_ = kNoSlot;
  }

  /// Emits the branch with the pending charge, and no distance yet. Without a test it is always taken.
  u32 emit_branch(const Test* test) {
    if (test == nullptr) return emit({.handler = steps_.jump, .charge = pending_});
    return emit({.handler = steps_.branch[static_cast<u16>(test->op)][form_of(test->a, test->b)],
                 .a = test->a.slot,
                 .b = test->b.slot != kNoSlot ? test->b.slot : static_cast<u32>(test->b.constant),
                 .charge = pending_});
  }
  void aim(u32 branch, u32 block) {
    Label& label = labels_[block];
    if (body_->blocks[block].op != Op::loop) return label.branches.push_back(branch);
    program_.steps[branch].to = distance(branch, label.head);
    program_.steps[branch].charge += label.price;
  }
  /// Makes the next step the branch's target. What is pending there, the branch does not debit.
  void land(u32 branch) {
    program_.steps[branch].to = distance(branch, program_.steps.size());
    program_.steps[branch].charge -= pending_;
    accumulator_ = kNoSlot;
  }

  [[nodiscard]] bool moves_nothing(u32 block) const { return block != 0 && body_->blocks[block].label_types().empty(); }
  void move_values(const Block& block, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) copy(slot_at(block.height + i), stack_[stack_.size() - count + i]);
  }
  void leave_to(u32 block) {
    const Block& target = body_->blocks[block];
    const std::size_t count = target.label_types().size();
    if (block == 0 && count == 1 && stack_.back().slot != kNoSlot && !stack_.back().is_vector) {
      emit({.handler = steps_.return_one, .a = stack_.back().slot, .charge = pending_});
      return;
    }
    move_values(target, count);
    if (block != 0) return aim(emit_branch(nullptr), block);
    emit({.handler = steps_.return_many, .a = slot_at(0), .b = static_cast<u32>(count), .charge = pending_});
  }
  void branch_if(u32 block, Test test) {
    if (moves_nothing(block)) return aim(emit_branch(&test), block);
    test.op = opposite(test.op);
    const u32 skip = emit_branch(&test);
    leave_to(block);
    land(skip);
  }
  void branch_table(const Instr& instr) {
    const u32 first = emit({.handler = steps_.table, .a = pop().slot, .b = static_cast<u32>(instr.value - 1)}) + 1;
    for (u32 i = 0; i < instr.value; ++i) emit_branch(nullptr);
    for (u32 i = 0; i < instr.value; ++i) {
      const u32 block = body_->targets[instr.index + i];
      if (moves_nothing(block)) {
        aim(first + i, block);
      } else {
        land(first + i);
        leave_to(block);
      }
    }
  }
  void open_if(u32 block, Test test) {
    settle_operands();
    test.op = opposite(test.op);
    labels_[block].to_else = emit_branch(&test);
  }
  void open_loop(u32 block) {
    settle_operands();
    if (ahead().value > kMostPending) {
      labels_[block] = {.head = static_cast<u32>((settle(), program_.steps.size()))};
    } else {
      labels_[block].price = is_metered_ ? static_cast<i32>(ahead().value) : 0;
      charge(body_->code[++position_]);
      labels_[block].head = program_.steps.size();
    }
    accumulator_ = kNoSlot;
  }
  void else_arm(u32 index) {
    const Block& block = body_->blocks[index];
    if (reachable_) leave_to(index);
    land(std::exchange(labels_[index].to_else, 0));
    cut_to(block.height);
    push(block.type->params);
    reachable_ = true;
  }
  void end(u32 index) {
    const Block& block = body_->blocks[index];
    Label& label = labels_[index];
    if (index == 0) return reachable_ ? leave_to(0) : void();
    if (label.to_else != 0) label.branches.push_back(label.to_else);
    if (label.branches.empty()) return;
    if (reachable_) move_values(block, block.type->results.size());
    for (const u32 branch : label.branches) land(branch);
    cut_to(block.height);
    push(block.type->results);
    reachable_ = true;
  }
  Test pop_condition() { return {Op::i32_ne, pop(), {}}; }

  void call(const Instr& instr) {
    const bool is_indirect = instr.op == Op::call_indirect || instr.op == Op::return_call_indirect;
    const FuncType& type = is_indirect ? module_.types[instr.index] : module_.type_of(instr.index);
    Step step{.b = is_indirect ? pop().slot : instr.index};
    step.a = pop_row(type.params.size());
    step.charge = std::exchange(pending_, 0);
    if (instr.op == Op::call && instr.index >= module_.imported_functions) {
      step.handler = steps_.call;
      calls_.push_back(emit(step));
    } else {
      step.handler = instr.op == Op::call_indirect && instr.value == 0 ? steps_.call_indirect : steps_.call_slowly;
      emit(step);
      emit_data(instr);
    }
    accumulator_ = kNoSlot;
    reachable_ = instr.op == Op::call || instr.op == Op::call_indirect;
    push(type.results);
  }

  // Computing.

  void scalar(const Instr& instr) {
    Op op = instr.op;
    const bool is_binary = info(op).operand_count == 2;
    if (op == Op::i32_eqz || op == Op::i64_eqz || op == Op::ref_is_null)
      op = op == Op::i32_eqz ? Op::i32_eq : Op::i64_eq;
    const bool is_fused = opposite(op) != Op::nop && (ahead().op == Op::br_if || ahead().op == Op::if_);
    const auto constant = static_cast<i64>(stack_.back().constant);
    const bool fits = !is_fused || op < Op::i64_eq || constant == static_cast<i32>(constant);
    const Operand b = is_binary ? pop(fits) : Operand{};
    const Operand a = pop();
    if (is_fused) {
      const Instr& user = body_->code[++position_];
      return user.op == Op::if_ ? open_if(user.index, {op, a, b}) : branch_if(user.index, {op, a, b});
    }
    const i32 to = result(instr.type);
    emit_wide({steps_.scalar[static_cast<u16>(op)][form_of(a, b)], a.slot, to},
              b.slot != kNoSlot ? b.slot : b.constant);
    accumulator_ = to;
  }
  void access(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    const bool is_scalar = static_cast<u16>(instr.op) < kVectorOps;
    const bool is_fast = !charges_accesses_ && (is_scalar || instr.op == Op::v128_load || instr.op == Op::v128_store) &&
                         instr.value < 1U << 30;
    const Operand b = op.operand_count == 2 ? pop(is_fast) : Operand{};
    const Operand a = pop();
    const i32 to = op.result != 0 ? result(instr.type) : 0;
    if (!is_fast) {
      emit({steps_.access, a.slot, to, b.slot != kNoSlot ? b.slot : 0});
      accumulator_ = kNoSlot;
      return emit_data(instr);
    }
    const void* handler = is_scalar        ? steps_.scalar[static_cast<u16>(instr.op)][form_of(a, b)]
                          : op.result != 0 ? steps_.vector_load
                                           : steps_.vector_store;
    const u64 end = instr.value + op.access_bytes();
    if (op.result == 0)
      return emit_wide({handler, a.slot, static_cast<i32>(end)}, b.slot != kNoSlot ? b.slot : b.constant);
    emit_wide({handler, a.slot, to}, end);
    accumulator_ = is_scalar ? to : kNoSlot;
  }
  void vector(const Instr& instr) {
    const u32 count = info(instr.op).operand_count;
    std::array<u32, 3> slots{kNoSlot, kNoSlot, kNoSlot};
    for (u32 i = count; i != 0; --i) slots[i - 1] = pop().slot;
    emit({steps_.compute, slots[0], result(instr.type), slots[1], static_cast<i32>(slots[2])});
    emit_data(instr.op == Op::i8x16_shuffle ? body_->vectors[instr.index] : Value{instr.lane},
              reinterpret_cast<const void*>(computation_of(instr.op)));
    accumulator_ = kNoSlot;
  }
  void select(ValType type) {
    const auto condition = static_cast<i32>(pop().slot);
    const u32 b = pop().slot;
    const u32 a = pop().slot;
    const i32 to = result(type);
    emit({type == ValType::v128 ? steps_.select_vector : steps_.select, a, to, b, condition});
    accumulator_ = type == ValType::v128 ? kNoSlot : to;
  }
  void variable(const Instr& instr) {
    const bool is_vector = instr.type == ValType::v128;
    if (instr.op == Op::global_get) {
      const i32 to = result(instr.type);
      emit({is_vector ? steps_.vector_global_get : steps_.global_get, 0, to, instr.index});
      accumulator_ = is_vector ? kNoSlot : to;
    } else if (instr.op == Op::global_set) {
      emit({is_vector ? steps_.vector_global_set : steps_.global_set, pop().slot, 0, instr.index});
    } else {
      if (instr.op != Op::local_get) {
        const Operand value = pop(true);
        if (value.slot != kSlot * instr.index) detach(instr.index);
        copy(kSlot * instr.index, value);
      }
      if (instr.op != Op::local_set) push({kSlot * instr.index, is_vector});
    }
  }
  void bulk(const Instr& instr) {
    emit({steps_.bulk, pop_row(bulk_operand_count(instr.op)), 0, 0, std::exchange(pending_, 0)});
    program_.pending.back() = 0;
    emit_data(instr);
    accumulator_ = kNoSlot;
    if (bulk_has_result(instr.op)) push({slot_at(stack_.size())});
  }

  void translate(const Instr& instr) {
    // clang-format off
    switch (instr.op) {
      case Op::charge: return charge(instr);
      case Op::unreachable: emit({steps_.unreachable}); reachable_ = false; return;
      case Op::nop: return;
      case Op::block: return body_->blocks[instr.index].is_target ? settle_operands() : void();
      case Op::loop: return open_loop(instr.index);
      case Op::if_: return open_if(instr.index, pop_condition());
      case Op::else_: return else_arm(instr.index);
      case Op::end: return end(instr.index);
      case Op::br: case Op::return_: reachable_ = false; return leave_to(instr.index);
      case Op::br_if: return branch_if(instr.index, pop_condition());
      case Op::br_table: reachable_ = false; return branch_table(instr);
      case Op::call: case Op::call_indirect: case Op::return_call: case Op::return_call_indirect: return call(instr);
      case Op::drop: return cut_to(stack_.size() - 1);
      case Op::select: case Op::select_typed: return select(instr.type);
      case Op::local_get: case Op::local_set: case Op::local_tee: case Op::global_get: case Op::global_set:
        return variable(instr);
      case Op::i32_const: case Op::i64_const: case Op::f32_const: case Op::f64_const: case Op::ref_null:
        return push({.constant = instr.value});
      case Op::v128_const:
        emit({steps_.vector_constant, 0, result(ValType::v128)});
        accumulator_ = kNoSlot;
        return emit_data(body_->vectors[instr.index]);
      TALLY_BULK_OPS(TALLY_CASE) return bulk(instr);
      TALLY_LOAD_OPS(TALLY_CASE) TALLY_STORE_OPS(TALLY_CASE) return access(instr);
      TALLY_SCALAR_OPS(TALLY_CASE) case Op::ref_is_null: return scalar(instr);
      TALLY_VECTOR_OPS(TALLY_CASE) return vector(instr);
    }
    // clang-format on
  }

  const Module& module_;
  const Handlers& steps_ = handlers();
  bool is_metered_;
  bool charges_accesses_;
  Program program_;
  std::vector<u32> calls_;

  const Body* body_ = nullptr;
  u32 position_ = 0;
  bool reachable_ = true;
  i32 pending_ = 0;
  /// The slot whose value the accumulator holds.
  u32 accumulator_ = kNoSlot;
  std::vector<Operand> stack_;
  /// Operands beneath this height are in their own slots.
  std::size_t settled_ = 0;
  std::vector<Label> labels_;
};

}  // namespace

Program translate(const Module& module, const CodeOptions& options) {
  Translator translator(module, options);
  BodyDecoder decoder(module, *options.costs, options.rules);
  for (u32 function = module.imported_functions; function < module.functions.size(); ++function) {
    translator.add(decoder.decode(function));
  }
  return translator.finish();
}

}  // namespace tally::vm::interpreter
