// Translates a Body to steps, in one pass.
//
// The translator keeps a stack of operands, each of which names a slot or is a constant. `local.get` and constants emit
// nothing: they push the local's own slot, or the constant, and the step that uses the operand reads it from there. An
// operand is *settled* by a copy to the slot of its height, when its local is about to be written or paths are about to
// part. A comparison joins the branch that follows it.
//
// A segment's price stays pending until the next branch that is taken, call or return, whose step debits it.
#include <cassert>
#include <cstring>

#include "vm/exec/bulk.hpp"
#include "vm/interpreter/locals.hpp"
#include "vm/interpreter/selection.hpp"
#include "vm/interpreter/vectors.hpp"

namespace tally::vm::interpreter {
namespace {

/// Only this many operands may stand for locals or constants, which bounds every search of the stack.
constexpr u32 kWindow = 16;
/// A larger pending price gets a step of its own, so that sums of them fit a step's `charge`.
constexpr i64 kMostPending = 1 << 28;

constexpr bool fits_branch(u64 constant) { return static_cast<i64>(constant) == static_cast<i32>(constant); }

class Translator {
 public:
  Translator(const Module& module, const CompileOptions& options)
      : module_(module), is_metered_(options.metering != Metering::none), is_profiled_(options.profile) {
    emit(Kind::finish);
  }

  void add(const Body& body) {
    assert(body.code[0].op == Op::charge);
    body_ = &body;
    stack_.clear();
    settled_ = 0;
    labels_.assign(body.blocks.size(), {});
    reachable_ = true;
    pending_ = 0;
    forget_accumulators();
    threaded_.starts.push_back(threaded_.steps.size());
    if (is_profiled_) threaded_.probes.push_back(body.probes);
    const u64 price = is_metered_ ? body.code[0].value : 0;
    const bool is_carried = price <= kMostPending;
    emit(Kind::data, {.to = static_cast<i32>(body.frame_bytes()), .charge = static_cast<i32>(is_carried ? price : 0)});
    if (!is_carried) charge(body.code[0]);
    clear_locals();
    note_offsets(0);
    for (position_ = 1; position_ < body.code.size(); ++position_) {
      // `translate` may take several instructions. A backtrace can only be at the first, or at the charge after a loop.
      const u32 first = position_;
      translate(ahead(0));
      note_offsets(body.code[first].op == Op::loop ? position_ : first);
    }
  }

  [[nodiscard]] std::size_t steps() const { return threaded_.steps.size(); }
  /// For each step so far, if the bodies had offsets.
  [[nodiscard]] const std::vector<u32>& offsets() const { return offsets_; }

  ThreadedCode finish() {
    for (const u32 at : calls_) {
      Step& call = threaded_.steps[at];
      call.to = distance(at, threaded_.starts[call.b - module_.imported_functions]);
    }
    for (std::size_t at = 0; at < threaded_.steps.size(); ++at) {
      const Kind kind = threaded_.facts[at].kind;
      const Kind next = at + 1 < threaded_.steps.size() ? threaded_.facts[at + 1].kind : Kind::data;
      if (kind != Kind::data) threaded_.steps[at].handler = handler_of(kind, next);
    }
    return std::move(threaded_);
  }

 private:
  struct Operand {
    u32 slot = kNoSlot;
    bool is_vector = false;
    /// The value of an operand that has no slot.
    u64 constant = 0;
  };
  /// An instruction with its operands. One that has a single operand has a constant as `b`.
  struct Operation {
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
  /// Passes on to the next instruction, for one whose steps do its work too.
  const Instr& take_next() {
    ++position_;
    return ahead(0);
  }
  [[nodiscard]] u32 slot_at(std::size_t height) const { return kSlotBytes * (body_->locals.size() + height); }
  [[nodiscard]] u32 slot_of(u32 local) const { return kSlotBytes * locals_.places[local]; }

  u32 emit(Kind kind, const Step& step = {}) {
    if (threaded_.steps.size() >= (1U << 31) / sizeof(Step))
      throw Error("the module's threaded code would take more than 2 GiB");
    threaded_.steps.push_back(step);
    threaded_.facts.push_back({pending_, kind});
    return threaded_.steps.size() - 1;
  }
  template <typename Data>
  void emit_data(const Data& data, const void* handler = nullptr) {
    static_assert(sizeof data == sizeof(Step) - sizeof handler);
    const u32 at = emit(Kind::data, {handler});
    std::memcpy(reinterpret_cast<u8*>(&threaded_.steps[at]) + sizeof handler, &data, sizeof data);
  }
  static Step with_third(Step step, u32 operand) {
    step.set_third(operand);
    return step;
  }
  void emit_wide(Kind kind, Step step, u64 value) {
    step.set_wide(value);
    emit(kind, step);
  }

  /// The latest steps are those of the instruction at this position.
  void note_offsets(u32 position) {
    if (!body_->offsets.empty()) offsets_.resize(threaded_.steps.size(), body_->offsets[position]);
  }

  void clear_locals() {
    const u32 parameters = module_.type_of(body_->function).params.size();
    locals_ = lay_out_locals(*body_, parameters);
    if (locals_.cleared == 1 && !body_->has_vectors) {
      copy(kSlotBytes * parameters, {});
    } else if (locals_.cleared != 0) {
      emit(Kind::clear, {.a = kSlotBytes * parameters, .b = kSlotBytes * (parameters + locals_.cleared)});
    }
  }

  // Accumulators.

  void forget_accumulators() { accumulated_.fill(kNoSlot); }
  /// The slot gets a new value, so no accumulator has that slot's value any more.
  void overwrite(u32 slot) { std::ranges::replace(accumulated_, slot, kNoSlot); }
  void accumulate(Bank bank, u32 slot) {
    overwrite(slot);
    accumulated_[bank] = slot;
  }
  [[nodiscard]] bool is_accumulated(const Operand& operand, Bank bank) const {
    return operand.slot != kNoSlot && operand.slot == accumulated_[bank];
  }
  [[nodiscard]] Form form_of(const Operation& operation) const {
    const auto& [op, a, b] = operation;
    const bool has_first = is_accumulated(a, bank_of(info(op).operands[0]));
    if (b.slot == kNoSlot) return has_first ? acc_imm : slot_imm;
    if (has_first) return acc_slot;
    return is_accumulated(b, bank_of(info(op).operands[1])) ? slot_acc : slot_slot;
  }
  /// Exchanges the operands, if the instruction allows it and that makes the accumulator the first. So fewer kinds of
  /// step are needed.
  [[nodiscard]] Operation normalised(const Operation& operation) const {
    if (form_of(operation) != slot_acc || mirrored(operation.op) == Op::nop) return operation;
    return {mirrored(operation.op), operation.b, operation.a};
  }

  // Operands.

  void copy(u32 to, const Operand& from) {
    if (from.slot == to) return;
    const Kind kind = from.slot == kNoSlot ? Kind::constant : from.is_vector ? Kind::copy_vector : Kind::copy;
    emit_wide(kind, {.a = from.slot, .to = static_cast<i32>(to)}, from.constant);
    overwrite(to);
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
  /// Settles the operands that stand for the local, which is about to be written.
  void detach(u32 local) {
    for (std::size_t i = settled_; i < stack_.size(); ++i) {
      if (stack_[i].slot == slot_of(local)) settle_operand(i);
    }
  }
  /// Passes over the instructions ahead that leave the top operand's bits as they are.
  void skip_conversions() {
    while (changes_no_bit(ahead().op)) {
      const bool is_undone = ahead().op == Op::i64_extend_i32_u && ahead(2).op == Op::i32_wrap_i64;
      position_ += is_undone ? 2 : 1;
    }
  }
  /// The slot for a result: the local that it is about to be stored in, if there is one.
  i32 result(bool is_vector) {
    skip_conversions();
    const Instr& next = ahead();
    u32 slot = slot_at(stack_.size());
    if (next.op == Op::local_set || next.op == Op::local_tee) {
      detach(next.index);
      slot = slot_of(next.index);
    }
    push({slot, is_vector});
    return static_cast<i32>(slot);
  }
  /// Emits a step that leaves its result in this bank's accumulator too.
  void emit_giving(Bank bank, Kind kind, Step step) {
    step.to = result(bank == vectors);
    emit(kind, step);
    accumulate(bank, step.to);
  }

  // Control.

  void debit_pending() {
    const i32 owed = std::exchange(pending_, 0);
    if (owed != 0) emit_wide(Kind::debit, {}, owed);
  }
  void charge(const Instr& instr) {
    if (!is_metered_) return;
    i64 owed = pending_ + static_cast<i64>(instr.value);
    if (owed > kMostPending) {
      emit_wide(Kind::debit, {}, owed);
      owed = 0;
    }
    if (!instr.is_tested()) {
      pending_ = static_cast<i32>(owed);
      return;
    }
    pending_ = 0;
    emit(Kind::test, {.charge = static_cast<i32>(owed)});
    forget_accumulators();
  }

  /// Emits the branch with the pending charge, and no distance yet. Without a test it is always taken.
  u32 emit_branch(const Operation* test) {
    if (test == nullptr) return emit(Kind::jump, {.charge = pending_});
    const auto [op, a, b] = normalised(*test);
    // A branch extends the sign of its immediate, so a large i32 can be compared only as one.
    const Op used = fits_branch(b.constant) || b.slot != kNoSlot ? stand_in(op) : op;
    return emit(in_form(branch_kind_of(used), form_of({op, a, b})),
                {.a = a.slot, .b = b.slot != kNoSlot ? b.slot : static_cast<u32>(b.constant), .charge = pending_});
  }
  /// Points a branch at a block's label, or notes it until the block ends. A branch to a loop goes past the head's
  /// test, and so debits the head's price itself.
  void aim(u32 branch, u32 block) {
    Label& label = labels_[block];
    if (body_->blocks[block].op != Op::loop) return label.branches.push_back(branch);
    threaded_.steps[branch].to = distance(branch, label.head);
    threaded_.steps[branch].charge += label.price;
  }
  /// Makes the next step the branch's target. The code there will debit what is pending here, so the branch debits that
  /// much less.
  void land(u32 branch) {
    threaded_.steps[branch].to = distance(branch, threaded_.steps.size());
    threaded_.steps[branch].charge -= pending_;
    forget_accumulators();
  }

  [[nodiscard]] bool moves_nothing(u32 block) const { return block != 0 && body_->blocks[block].label_types().empty(); }
  void move_values(const Block& block, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) copy(slot_at(block.height + i), stack_[stack_.size() - count + i]);
  }
  void leave_function(std::size_t results) {
    Kind kind = results == 0 ? Kind::return_none : Kind::return_many;
    Step step{.a = slot_at(0), .b = static_cast<u32>(results), .charge = pending_};
    if (results == 1 && !stack_.back().is_vector && stack_.back().slot != kNoSlot) {
      kind = is_accumulated(stack_.back(), integers) ? Kind::return_acc : Kind::return_one;
      step.a = stack_.back().slot;
    } else {
      move_values(body_->blocks[0], results);
      if (results == 1 && !stack_.back().is_vector) kind = Kind::return_one;
    }
    if (is_profiled_) {
      emit(Kind::leave_profile, {.charge = step.charge});
      step.charge = 0;
    }
    emit(kind, step);
  }
  void leave_to(u32 block) {
    const Block& target = body_->blocks[block];
    if (block == 0) return leave_function(target.label_types().size());
    move_values(target, target.label_types().size());
    aim(emit_branch(nullptr), block);
  }
  void branch_if(u32 block, Operation test) {
    if (moves_nothing(block)) return aim(emit_branch(&test), block);
    test.op = opposite(test.op);
    const u32 skip = emit_branch(&test);
    leave_to(block);
    land(skip);
  }
  /// The `table` step picks one of the jumps that follow it. A jump whose label takes values goes to a few steps that
  /// move them.
  void branch_table(const Instr& instr) {
    const u32 first = emit(Kind::table, {.a = pop().slot, .b = static_cast<u32>(instr.value - 1)}) + 1;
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
  void open_if(u32 block, Operation test) {
    settle_operands();
    test.op = opposite(test.op);
    labels_[block].to_else = emit_branch(&test);
  }
  void open_loop(u32 block) {
    assert(ahead().op == Op::charge);
    settle_operands();
    if (ahead().value > kMostPending) {
      debit_pending();
      labels_[block].head = threaded_.steps.size();
    } else {
      labels_[block].price = is_metered_ ? static_cast<i32>(ahead().value) : 0;
      charge(take_next());
      labels_[block].head = threaded_.steps.size();
    }
    forget_accumulators();
  }
  void else_arm(u32 index) {
    const Block& block = body_->blocks[index];
    if (reachable_) leave_to(index);
    land(labels_[index].to_else);
    labels_[index].to_else = 0;
    cut_to(block.height);
    push(block.type->params);
    reachable_ = true;
  }
  void end(u32 index) {
    const Block& block = body_->blocks[index];
    Label& label = labels_[index];
    if (index == 0) {
      if (reachable_) leave_to(0);
      return;
    }
    if (label.to_else != 0) label.branches.push_back(label.to_else);
    if (label.branches.empty()) return;
    if (reachable_) move_values(block, block.type->results.size());
    for (const u32 branch : label.branches) land(branch);
    cut_to(block.height);
    push(block.type->results);
    reachable_ = true;
  }
  Operation pop_condition() { return {Op::i64_ne, pop(), {}}; }

  void call(const Instr& instr) {
    const bool is_indirect = instr.op == Op::call_indirect || instr.op == Op::return_call_indirect;
    const FuncType& type = is_indirect ? module_.types[instr.index] : module_.type_of(instr.index);
    Step step{.b = is_indirect ? pop().slot : instr.index};
    step.a = pop_row(type.params.size());
    step.charge = std::exchange(pending_, 0);
    if (instr.op == Op::call && instr.index >= module_.imported_functions && !is_profiled_) {
      calls_.push_back(emit(Kind::call, step));
    } else {
      const bool is_fast = instr.op == Op::call_indirect && instr.value == 0 && !is_profiled_;
      emit(is_fast ? Kind::call_indirect : Kind::call_slowly, step);
      emit_data(instr);
    }
    forget_accumulators();
    reachable_ = instr.op == Op::call || instr.op == Op::call_indirect;
    if (type.results.size() == 1 && type.results[0] != ValType::v128) accumulate(integers, step.a);
    push(type.results);
  }

  // Computing.

  /// Pops an instruction's operands, and rewrites it as a commoner one where it can. Only the second operand can stay a
  /// constant.
  Operation pop_operation(const Instr& instr) {
    if (tests_for_zero(instr.op)) return {Op::i64_eq, pop(), {}};
    if (instr.op == Op::i32_wrap_i64) return {Op::i64_and, pop(), {.constant = ~u32{0}}};
    if (info(instr.op).operand_count == 1) return {instr.op, pop(), {.constant = instr.lane}};
    const Operand b = pop(true);
    if (stack_.back().slot == kNoSlot && b.slot != kNoSlot && mirrored(instr.op) != Op::nop)
      return {mirrored(instr.op), b, pop(true)};
    const Operand a = pop();
    if (b.slot == kNoSlot && instr.op == Op::i32_sub)
      return {Op::i32_add, a, {.constant = static_cast<u32>(-b.constant)}};
    if (b.slot == kNoSlot && instr.op == Op::i64_sub) return {Op::i64_add, a, {.constant = -b.constant}};
    return {instr.op, a, b};
  }
  /// Takes in the negations that follow a test, and then the branch if there is one. Gives whether there was.
  bool join_branch(Operation& test) {
    for (skip_conversions(); tests_for_zero(ahead().op); skip_conversions()) {
      test.op = opposite(test.op);
      ++position_;
    }
    if (ahead().op != Op::br_if && ahead().op != Op::if_) return false;
    if (test.b.slot == kNoSlot && info(test.op).operands[0] == 'l' && !fits_branch(test.b.constant)) return false;
    const Instr& user = take_next();
    if (user.op == Op::if_) {
      open_if(user.index, test);
    } else {
      branch_if(user.index, test);
    }
    return true;
  }
  void emit_operation(const Operation& given, i32 to) {
    const Operation operation = normalised(given);
    const auto& [op, a, b] = operation;
    assert(has_form(stand_in(op), form_of(operation)));
    emit_wide(in_form(kind_of(stand_in(op)), form_of(operation)), {.a = a.slot, .to = to},
              b.slot != kNoSlot ? b.slot : b.constant);
    threaded_.facts.back().access_bytes = info(op).access_bytes();
    if (info(op).result != 0) accumulate(bank_of(info(op).result), to);
  }
  void compute(const Instr& instr) {
    if (changes_no_bit(instr.op)) {
      --position_;
      return skip_conversions();
    }
    if (instr.op == Op::v128_bitselect) return choose(Kind::bitselect, vectors);
    if (!has_steps(instr.op)) return compute_otherwise(instr);
    Operation operation = pop_operation(instr);
    if (opposite(operation.op) != Op::nop && join_branch(operation)) return;
    emit_operation(operation, result(info(operation.op).result == 'v'));
  }
  /// For an instruction that has no steps of its own: it replaces a lane, or else calls its Computation.
  void compute_otherwise(const Instr& instr) {
    const OpInfo& facts = info(instr.op);
    const u32 b = facts.operand_count == 2 ? pop().slot : kNoSlot;
    const u32 a = pop().slot;
    if (facts.immediate != Immediate::none && facts.immediate != Immediate::shuffle)
      return emit_giving(vectors, lane_steps_of(instr.op).replace, with_third({.a = a, .b = b}, instr.lane));
    const bool is_vector = facts.result == 'v';
    const i32 to = result(is_vector);
    emit(is_vector ? Kind::compute_vector : Kind::compute_scalar, {.a = a, .to = to, .b = b});
    emit_data(instr.op == Op::i8x16_shuffle ? body_->vectors[instr.index] : Value{},
              reinterpret_cast<const void*>(fastest_computation_of(instr.op)));
    forget_accumulators();
    accumulate(is_vector ? vectors : integers, to);
  }
  /// Emits a `select` or a `bitselect`, which have three operands.
  void choose(Kind kind, Bank bank) {
    const Operand condition = pop();
    const u32 b = pop().slot;
    const u32 a = pop().slot;
    const i32 to = result(bank == vectors);
    const bool has_condition = kind == Kind::select && is_accumulated(condition, integers);
    emit(has_condition ? Kind::select_acc : kind, with_third({.a = a, .to = to, .b = b}, condition.slot));
    accumulate(bank, to);
  }

  // Memory and variables.

  /// Pops an index. An offset that is too large for a load or store gets a step that adds it, and `offset` is then
  /// zero.
  Operand pop_address(u64& offset) {
    const Operand index = pop();
    if (offset <= kMostOffset) return index;
    const u32 sum = slot_at(stack_.size());
    emit_wide(Kind::add_offset, {.a = index.slot, .to = static_cast<i32>(sum)}, offset);
    offset = 0;
    accumulate(integers, sum);
    return {sum};
  }
  void load(const Instr& instr) {
    const bool has_lane = info(instr.op).accesses_lane();
    const Operand vector = has_lane ? pop() : Operand{};
    Operand offset{.constant = instr.value};
    const Operand address = pop_address(offset.constant);
    if (!has_lane) return emit_operation({instr.op, address, offset}, result(instr.type == ValType::v128));
    const LaneSteps& steps = lane_steps_of(instr.op);
    const u32 lane = slot_at(stack_.size());
    emit_operation({steps.load, address, offset}, static_cast<i32>(lane));
    emit_giving(vectors, steps.replace, with_third({.a = vector.slot, .b = lane}, instr.lane));
  }
  void store(const Instr& instr) {
    Op op = instr.op;
    Operand value = pop(true);
    if (info(op).accesses_lane()) {
      const u32 lane = slot_at(stack_.size());
      emit_operation({lane_steps_of(op).extract, value, {.constant = instr.lane}}, static_cast<i32>(lane));
      op = lane_steps_of(op).store;
      value = {lane};
    }
    u64 offset = instr.value;
    const Operand address = pop_address(offset);
    emit_operation({op, address, value}, static_cast<i32>(offset));
  }
  void variable(const Instr& instr) {
    const bool is_vector = instr.type == ValType::v128;
    if (instr.op == Op::global_get) {
      emit_giving(is_vector ? vectors : integers, is_vector ? Kind::vector_global_get : Kind::global_get,
                  {.b = instr.index});
    } else if (instr.op == Op::global_set) {
      emit(is_vector ? Kind::vector_global_set : Kind::global_set, {.a = pop().slot, .b = instr.index});
    } else {
      if (instr.op != Op::local_get) {
        const Operand value = pop(true);
        if (value.slot != slot_of(instr.index)) detach(instr.index);
        copy(slot_of(instr.index), value);
      }
      if (instr.op != Op::local_set) push({slot_of(instr.index), is_vector});
    }
  }
  void vector_constant(const Instr& instr) {
    const i32 to = result(true);
    emit(Kind::vector_constant, {.to = to});
    emit_data(body_->vectors[instr.index]);
    overwrite(to);
  }
  void probe(const Instr& instr) {
    switch (instr.probe_kind()) {
      case ProbeKind::segment: emit(Kind::count_segment, {.b = instr.index}); break;
      case ProbeKind::call_site: emit(Kind::note_call_site, {.b = instr.index}); break;
      case ProbeKind::visit: emit(Kind::count_visit, {.b = instr.index}); break;
      case ProbeKind::comparison:
      case ProbeKind::strings: throw Error("only the reference engine reports comparisons");
      case ProbeKind::reported_call: emit(Kind::note_reported_call, {.b = instr.index}); break;
      case ProbeKind::reported_value: probe_top(Kind::note_reported_value, instr.index); break;
      case ProbeKind::length: probe_top(Kind::count_length, instr.index); break;
      case ProbeKind::deduction: probe_top(Kind::count_deduction, instr.index); break;
    }
  }
  void probe_top(Kind kind, u32 number) {
    const Operand value = pop();
    emit(kind, {.a = value.slot, .b = number});
    push(value);
  }
  void bulk(const Instr& instr) {
    const u32 operands = pop_row(bulk_operand_count(instr.op));
    const i32 owed = std::exchange(pending_, 0);
    emit(Kind::bulk, {.a = operands, .charge = owed});
    emit_data(instr);
    forget_accumulators();
    if (bulk_has_result(instr.op)) push({slot_at(stack_.size())});
  }

  void translate(const Instr& instr) {
    // clang-format off
    switch (instr.op) {
      case Op::charge: return charge(instr);
      case Op::probe: return probe(instr);
      case Op::unreachable: emit(Kind::unreachable); reachable_ = false; return;
      case Op::nop: return;
      case Op::block:
        if (body_->blocks[instr.index].is_target) settle_operands();
        return;
      case Op::loop: return open_loop(instr.index);
      case Op::if_: return open_if(instr.index, pop_condition());
      case Op::else_: return else_arm(instr.index);
      case Op::end: return end(instr.index);
      case Op::br: case Op::return_: reachable_ = false; return leave_to(instr.index);
      case Op::br_if: return branch_if(instr.index, pop_condition());
      case Op::br_table: reachable_ = false; return branch_table(instr);
      case Op::call: case Op::call_indirect: case Op::return_call: case Op::return_call_indirect: return call(instr);
      case Op::drop: return cut_to(stack_.size() - 1);
      case Op::select: case Op::select_typed:
        if (instr.type == ValType::v128) return choose(Kind::select_vector, vectors);
        return choose(Kind::select, integers);
      case Op::local_get: case Op::local_set: case Op::local_tee: case Op::global_get: case Op::global_set:
        return variable(instr);
      case Op::i32_const: case Op::i64_const: case Op::f32_const: case Op::f64_const: case Op::ref_null:
        return push({.constant = instr.value});
      case Op::v128_const: return vector_constant(instr);
      TALLY_BULK_OPS(TALLY_CASE) return bulk(instr);
      TALLY_LOAD_OPS(TALLY_CASE) return load(instr);
      TALLY_STORE_OPS(TALLY_CASE) return store(instr);
      TALLY_SCALAR_OPS(TALLY_CASE) TALLY_VECTOR_OPS(TALLY_CASE) case Op::ref_is_null: return compute(instr);
    }
    // clang-format on
  }

  const Module& module_;
  bool is_metered_;
  bool is_profiled_;
  ThreadedCode threaded_;
  std::vector<u32> calls_;
  std::vector<u32> offsets_;

  const Body* body_ = nullptr;
  u32 position_ = 0;
  bool reachable_ = true;
  i32 pending_ = 0;
  LocalLayout locals_;
  /// For each bank, the slot whose value its accumulator holds.
  std::array<u32, kBanks> accumulated_{};
  std::vector<Operand> stack_;
  /// Operands beneath this height are in their own slots.
  std::size_t settled_ = 0;
  std::vector<Label> labels_;
};

}  // namespace

u32 StepOffsets::find(const Module& module, const CompileOptions& options, u32 function, u32 step) {
  const std::lock_guard lock(mutex_);
  std::vector<u32>& offsets = by_function_[function];
  if (offsets.empty()) {
    Translator translator(module, options);
    const auto head = static_cast<std::ptrdiff_t>(translator.steps());
    BodyDecoder decoder = options.decoder(module, nullptr, true);
    translator.add(decoder.decode(function));
    offsets.assign(translator.offsets().begin() + head, translator.offsets().end());
  }
  assert(step < offsets.size());
  return offsets[step];
}

ThreadedCode translate(const Module& module, const CompileOptions& options) {
  Translator translator(module, options);
  BodyDecoder decoder = options.decoder(module, options.rules, false);
  for (u32 function = module.imported_functions; function < module.functions.size(); ++function) {
    translator.add(decoder.decode(function));
  }
  return translator.finish();
}

}  // namespace tally::vm::interpreter
