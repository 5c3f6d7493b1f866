// Copies a body instruction by instruction. A call that is worth inlining becomes a block with the callee's
// instructions in it, whose locals and blocks get new numbers and whose returns become branches.
#include "jit/analysis/plan.hpp"

#include <algorithm>
#include <cassert>
#include <map>

#include "jit/analysis/merged_locals.hpp"
#include "jit/x64/operand.hpp"
#include "vm/exec/bulk.hpp"

namespace tally::jit {
namespace {

using vm::Instr;
using vm::Op;
using vm::ValType;
using Arm = BlockPlan::Arm;

/// Callees' sizes, in instructions. One that always makes a call of its own saves little by being inlined.
constexpr u32 kLargestCallingCallee = 30;
constexpr u32 kLargestCalleeOutsideLoops = 120;
/// A function this small takes no more room than a call of it.
constexpr u32 kLargestFreeLeaf = 12;
/// Other inlining adds at most this much to a function, in proportion to its size and in all.
constexpr u64 kGrowthPerInstruction = 6;
constexpr u64 kLeastGrowth = 300;
constexpr u64 kMostGrowth = 8000;
/// In a function's own code, an arm that calls is moved aside only if it does little else.
constexpr u32 kLongestRareCall = 12;

/// A function with fewer locals leaves liveness enough bits for those of its inlined calls.
constexpr u32 kLeastMergedLocals = 24;

constexpr u32 kUnknown = ~0U;

constexpr u32 rounded_up(u32 bytes, u32 unit) { return (bytes + unit - 1) / unit * unit; }

/// Gives the start of a slot after the `bytes` that are taken, and adds it to them.
u32 take_slot(u32& bytes, ValType type) {
  bytes = rounded_up(bytes, std::min<u32>(size_of(type), 8)) + size_of(type);
  return bytes - size_of(type);
}

Instr zero_of(ValType type, vm::Body& body) {
  switch (type) {
    case ValType::i32: return {.op = Op::i32_const, .type = type};
    case ValType::i64: return {.op = Op::i64_const, .type = type};
    case ValType::f32: return {.op = Op::f32_const, .type = type};
    case ValType::f64: return {.op = Op::f64_const, .type = type};
    case ValType::v128:
      body.vectors.emplace_back();
      return {.op = Op::v128_const, .type = type, .index = static_cast<u32>(body.vectors.size() - 1)};
    default: return {.op = Op::ref_null, .type = type};
  }
}

/// The room that a copy of the body takes, in ordinary instructions. A copy of memory makes the code of several, and
/// so does whatever moves more values than fit in registers.
u64 growth_of(const vm::Module& module, const vm::Body& body) {
  constexpr u64 kCopy = 8;
  constexpr u64 kFreeValues = 8;
  const auto moving = [](u64 values) { return values > kFreeValues ? values - kFreeValues : 0; };
  const auto passing = [&](const vm::FuncType& type) { return moving(type.params.size() + type.results.size()); };
  const auto branching = [&](u32 block) { return moving(body.blocks[block].label_types().size()); };
  u64 growth = body.code.size() + 2 * body.locals.size();
  for (const vm::Block& block : body.blocks) growth += passing(*block.type);
  for (const u32 block : body.targets) growth += 1 + branching(block);
  for (const Instr& instr : body.code) {
    if (instr.op == Op::memory_copy || instr.op == Op::memory_fill) growth += kCopy;
    if (instr.op == Op::call) growth += passing(module.type_of(instr.index));
    if (instr.op == Op::call_indirect) growth += passing(module.types[instr.index]);
    if (instr.op == Op::br || instr.op == Op::br_if || instr.op == Op::return_) growth += branching(instr.index);
  }
  return growth;
}

class Planner {
 public:
  Planner(const vm::Module& module, Summaries& summaries, Optimisations optimisations, bool has_probes, Plan& plan)
      : module_(module),
        summaries_(summaries),
        optimisations_(optimisations),
        has_probes_(has_probes),
        plan_(plan),
        out_(plan.body) {}

  void run(const vm::Body& body) {
    out_.function = body.function;
    const bool merges = optimisations_.has(Optimisation::merged_locals) && body.locals.size() >= kLeastMergedLocals;
    MergedLocals locals = merges ? merge_locals(body, module_.type_of(body.function).params.size()) : keep_locals(body);
    out_.locals = std::move(locals.types);
    plan_.initialised_locals = locals.initialised;
    out_.probes = body.probes;
    out_.code.clear();
    out_.blocks.assign(1, body.blocks[0]);
    out_.targets.clear();
    out_.vectors.clear();
    out_.max_operands = body.max_operands;
    plan_.blocks.assign(1, {});
    plan_.local_offsets.clear();
    plan_.provenances.clear();
    has_offsets_ = !body.offsets.empty();
    plan_.frame_bytes = body.frame_bytes();
    plan_.inlined_bytes = 0;
    growth_left_ = std::min(kGrowthPerInstruction * body.code.size() + kLeastGrowth, kMostGrowth + body.code.size());
    last_write_.assign(out_.locals.size(), 0);

    Source source{.body = body};
    for (u32 local = 0; local < body.locals.size(); ++local) {
      source.reads.push_back({.op = Op::local_get, .type = body.locals[local], .index = locals.numbers[local]});
    }
    u32 bytes = 0;
    for (const ValType type : out_.locals) plan_.local_offsets.push_back(static_cast<i32>(take_slot(bytes, type)));
    plan_.slot_bytes = body.slot_bytes();
    bytes = rounded_up(bytes, 8) + body.max_operands * body.slot_bytes();
    plan_.activations.assign(1, {.function = body.function, .bytes = bytes, .end_operand = body.max_operands});
    copy(source);
    drop_removed_instructions();
  }

 private:
  /// A body that is being copied.
  struct Source {
    const vm::Body& body;
    u32 activation = 0;
    u32 depth = 0;
    /// The operands beneath its own.
    u32 base = 0;
    /// By block: its new number.
    std::vector<u32> blocks{0};
    /// By local: the instruction that reads it.
    std::vector<Instr> reads{};
  };

  // The copy, and which instruction made each operand.

  [[gnu::always_inline]] void emit(const Instr& instr) {
    if (instr.op == Op::local_set || instr.op == Op::local_tee) last_write_[instr.index] = out_.code.size();
    out_.code.push_back(instr);
    if (has_offsets_) plan_.provenances.push_back(provenance_);
  }
  void replace_operands(std::size_t popped, std::size_t pushed) {
    assert(popped <= operands_.size());
    operands_.erase(operands_.end() - static_cast<std::ptrdiff_t>(popped), operands_.end());
    for (; pushed != 0; --pushed) operands_.push_back(kUnknown);
  }
  void set_operands(std::size_t height, std::size_t pushed) {
    operands_.resize(height, kUnknown);
    replace_operands(0, pushed);
  }
  void emit_simple_operand(const Instr& instr) {
    const auto position = static_cast<u32>(out_.code.size());
    operands_.push_back(position);
    emit(instr);
  }

  /// `bind_locals` leaves a `nop` where it takes an argument's instruction away. This closes the gaps, and notes where
  /// each block now starts and ends.
  void drop_removed_instructions() {
    u32 kept = 0;
    for (u32 at = 0; at < out_.code.size(); ++at) {
      const Instr instr = out_.code[at];
      if (instr.op == Op::nop) continue;
      if (instr.op == Op::block || instr.op == Op::loop || instr.op == Op::if_) out_.blocks[instr.index].start = kept;
      if (instr.op == Op::else_) out_.blocks[instr.index].else_at = kept;
      if (instr.op == Op::end) out_.blocks[instr.index].end = kept;
      out_.code[kept] = instr;
      if (has_offsets_) plan_.provenances[kept] = plan_.provenances[at];
      ++kept;
    }
    out_.code.resize(kept);
    if (has_offsets_) plan_.provenances.resize(kept);
  }

  // Blocks.

  u32 add_block(const vm::Block& block, BlockPlan plan) {
    out_.blocks.push_back(block);
    plan_.blocks.push_back(plan);
    return out_.blocks.size() - 1;
  }

  /// An arm is rare if it always traps, or if it is a fallback that calls where the other arm does not. Rare arms do
  /// not nest.
  Arm rare_arm_of(const Source& source, const vm::Block& block) {
    if (!optimisations_.has(Optimisation::rare_arms) || rare_block_ != 0) return Arm::neither;
    const bool has_else = block.else_at != 0;
    const u32 middle = has_else ? block.else_at : block.end;
    const CertainEffect first = summaries_.certain_effect_of(source.body, block.start + 1, middle);
    const CertainEffect second = summaries_.certain_effect_of(source.body, middle, block.end);
    if (first == second) return Arm::neither;
    // A small function that calls in only one arm is, as a rule, a fast path with a fallback.
    const u32 length = first > second ? middle - block.start : block.end - middle;
    const bool is_fallback = source.depth != 0 || (has_else && length <= kLongestRareCall);
    if (std::max(first, second) != CertainEffect::traps && !is_fallback) return Arm::neither;
    return first > second ? Arm::first : Arm::second;
  }

  void open_block(Source& source, const Instr& instr) {
    const vm::Block& block = source.body.blocks[instr.index];
    const Arm rare = instr.op == Op::if_ ? rare_arm_of(source, block) : Arm::neither;
    assert(source.blocks.size() == instr.index);
    const u32 index = add_block(block, {.rare = rare});
    source.blocks.push_back(index);
    if (rare == Arm::first) rare_block_ = index;
    if (instr.op == Op::loop) ++loops_;
    set_operands(source.base + block.height, block.type->params.size());
    emit({.op = instr.op, .index = index});
  }

  void close_arm(const Source& source, const Instr& instr) {
    const vm::Block& block = source.body.blocks[instr.index];
    const u32 index = source.blocks[instr.index];
    const bool is_else = instr.op == Op::else_;
    if (rare_block_ == index) rare_block_ = 0;
    if (is_else && plan_.blocks[index].rare == Arm::second) rare_block_ = index;
    if (block.op == Op::loop) --loops_;
    set_operands(source.base + block.height, is_else ? block.type->params.size() : block.type->results.size());
    emit({.op = instr.op, .index = index});
  }

  void copy_branch(const Source& source, Instr instr) {
    if (instr.op == Op::br_table) {
      const u32 first = std::exchange(instr.index, out_.targets.size());
      for (u32 i = 0; i < instr.value; ++i) out_.targets.push_back(source.blocks[source.body.targets[first + i]]);
      return emit(instr);
    }
    const std::size_t carried = source.body.blocks[instr.index].label_types().size();
    if (instr.op == Op::br_if) replace_operands(carried + 1, carried);
    instr.index = source.blocks[instr.index];
    if (instr.op == Op::return_ && instr.index != 0) instr.op = Op::br;
    emit(instr);
  }

  // Calls.

  [[nodiscard]] bool is_active(u32 function, u32 activation) const {
    for (; activation != 0; activation = plan_.activations[activation].caller) {
      if (plan_.activations[activation].function == function) return true;
    }
    return function == out_.function;
  }

  /// Gives the callee if the call is to be inlined, and otherwise null. A tiny leaf costs nothing to inline. Any other
  /// callee must fit the function's budget, and may be larger in a loop.
  const Summaries::Small* choose_callee(const Source& source, u32 position) {
    const u32 function = source.body.code[position].index;
    const bool is_futile = rare_block_ != 0 || source.body.code[position + 1].op == Op::unreachable;
    if (!optimisations_.has(Optimisation::inlining) || has_probes_ || is_futile) return nullptr;
    if (source.depth == Summaries::kDepth || is_active(function, source.activation)) return nullptr;
    Summaries::Small* callee = summaries_.find(function);
    if (callee == nullptr || !callee->is_inlinable) return nullptr;

    const vm::Body& body = callee->body;
    u32 largest = loops_ == 0 ? kLargestCalleeOutsideLoops : Summaries::kLargestInlined;
    if (summaries_.certain_effect_of(*callee) != CertainEffect::none) largest = kLargestCallingCallee;
    const Activation& caller = plan_.activations[source.activation];
    // Operands' slots have one size throughout, and a callee's slots must fit in its nominal size.
    const u32 bytes = plan_.slot_bytes * body.max_operands + body.slot_bytes() * body.locals.size();
    const bool fits_frame = body.slot_bytes() == plan_.slot_bytes ||
                            (!body.has_vectors && (callee->is_leaf || bytes <= body.frame_bytes()));
    const bool fits = fits_frame && caller.depth_bytes + body.frame_bytes() <= kMostInlinedBytes;
    if (!fits || body.code.size() > std::min<u64>(largest, std::max<u64>(growth_left_, kLargestFreeLeaf))) {
      return nullptr;
    }
    const u64 growth = growth_of(module_, body);
    if (callee->is_leaf && growth <= kLargestFreeLeaf) return callee;
    if (growth > growth_left_) return nullptr;
    growth_left_ -= growth;
    return callee;
  }

  /// Inlined calls that are not active at once share a local where they would share a slot.
  u32 local_at(i32 offset, ValType type) {
    const auto [entry, is_new] = inlined_locals_.try_emplace({offset, type}, out_.locals.size());
    if (is_new) {
      out_.locals.push_back(type);
      plan_.local_offsets.push_back(offset);
      last_write_.push_back(0);
    }
    return entry->second;
  }

  /// Whether the operand is a constant, or a local that has not been written since it was read.
  [[nodiscard]] bool can_be_repeated(u32 maker) const {
    return maker != kUnknown && (out_.code[maker].op != Op::local_get || last_write_[out_.code[maker].index] <= maker);
  }

  /// Takes the arguments off the stack. A parameter that the callee never writes needs no local, if its argument is
  /// simple: the callee reads the argument's own source.
  std::vector<Instr> bind_locals(const Summaries::Small& callee, Activation& activation) {
    const vm::Body& body = callee.body;
    const std::size_t params = module_.type_of(body.function).params.size();
    std::vector<Instr> reads(body.locals.size());
    for (u32 local = body.locals.size(); local-- != 0;) {
      const LocalSet bit = LocalSet{1} << local;
      const ValType type = body.locals[local];
      if (local < params) {
        const u32 maker = operands_.back();
        operands_.pop_back();
        if ((callee.written & bit) == 0 && can_be_repeated(maker)) {
          reads[local] = std::exchange(out_.code[maker], {Op::nop});
          continue;
        }
      }
      take_slot(activation.bytes, type);
      const u32 index = local_at(activation.offset - static_cast<i32>(activation.bytes), type);
      reads[local] = {.op = Op::local_get, .type = type, .index = index};
      if (local >= params && (callee.read_first & bit) == 0) continue;
      if (local >= params) emit(zero_of(type, out_));
      emit({.op = Op::local_set, .type = type, .index = index});
    }
    return reads;
  }

  void inline_call(const Source& caller, const Summaries::Small& callee) {
    const vm::Body& body = callee.body;
    const Activation outer = plan_.activations[caller.activation];
    const u32 base = operands_.size() - module_.type_of(body.function).params.size();
    Activation activation{.function = body.function,
                          .caller = caller.activation,
                          .depth_bytes = outer.depth_bytes + body.frame_bytes(),
                          .offset = outer.offset,
                          .first_operand = outer.end_operand,
                          .end_operand = std::max(outer.end_operand, base + body.max_operands),
                          .call_offset = provenance_.offset};
    // Its slots are taken downwards.
    activation.bytes = (activation.end_operand - activation.first_operand) * plan_.slot_bytes;
    Source source{.body = body,
                  .activation = static_cast<u32>(plan_.activations.size()),
                  .depth = caller.depth + 1,
                  .base = base};
    source.reads = bind_locals(callee, activation);
    activation.bytes = rounded_up(activation.bytes, 8);
    activation.offset -= static_cast<i32>(activation.bytes);
    plan_.inlined_bytes = std::max<u32>(plan_.inlined_bytes, -activation.offset);
    plan_.activations.push_back(activation);
    out_.max_operands = std::max(out_.max_operands, source.base + body.max_operands + 1);
    source.blocks[0] = add_block(body.blocks[0], {.activation = source.activation});
    emit({.op = Op::block, .index = source.blocks[0]});
    copy(source);
  }

  void copy_call(const Source& source, u32 position) {
    const Instr& instr = source.body.code[position];
    if (const Summaries::Small* callee = instr.op == Op::call ? choose_callee(source, position) : nullptr) {
      return inline_call(source, *callee);
    }
    const bool is_indirect = instr.op == Op::call_indirect || instr.op == Op::return_call_indirect;
    const vm::FuncType& type = is_indirect ? module_.types[instr.index] : module_.type_of(instr.index);
    replace_operands(type.params.size() + (is_indirect ? 1 : 0), type.results.size());
    emit(instr);
  }

  // Everything else.

  void copy_local(const Source& source, Instr instr) {
    const Instr& read = source.reads[instr.index];
    if (instr.op == Op::local_get) return emit_simple_operand(read);
    assert(read.op == Op::local_get);
    instr.index = read.index;
    replace_operands(1, instr.op == Op::local_tee ? 1 : 0);
    emit(instr);
  }

  void copy_computation(const Source& source, Instr instr) {
    if (instr.op == Op::v128_const || instr.op == Op::i8x16_shuffle) {
      out_.vectors.push_back(source.body.vectors[instr.index]);
      instr.index = out_.vectors.size() - 1;
    }
    replace_operands(info(instr.op).operand_count, info(instr.op).result != 0 ? 1 : 0);
    emit(instr);
  }

  void copy(Source& source) {
    for (u32 position = 0; position < source.body.code.size(); ++position) {
      const Instr& instr = source.body.code[position];
      if (has_offsets_) provenance_ = {source.activation, source.body.offsets[position]};
      // clang-format off
      switch (instr.op) {
        case Op::charge: case Op::probe: case Op::unreachable: emit(instr); break;
        case Op::block: case Op::loop: case Op::if_: open_block(source, instr); break;
        case Op::else_: case Op::end: close_arm(source, instr); break;
        case Op::br: case Op::br_if: case Op::br_table: case Op::return_: copy_branch(source, instr); break;
        case Op::call: case Op::call_indirect: case Op::return_call: case Op::return_call_indirect:
          copy_call(source, position);
          break;
        case Op::local_get: case Op::local_set: case Op::local_tee: copy_local(source, instr); break;
        case Op::i32_const: case Op::i64_const: case Op::f32_const: case Op::f64_const:
          emit_simple_operand(instr);
          break;
        case Op::drop: case Op::global_set: replace_operands(1, 0); emit(instr); break;
        case Op::global_get: case Op::ref_null: replace_operands(0, 1); emit(instr); break;
        case Op::ref_is_null: replace_operands(1, 1); emit(instr); break;
        case Op::select: replace_operands(3, 1); emit(instr); break;
        TALLY_BULK_OPS(TALLY_CASE)
          replace_operands(vm::bulk_operand_count(instr.op), vm::bulk_has_result(instr.op) ? 1 : 0);
          emit(instr);
          break;
        default: copy_computation(source, instr);
      }
      // clang-format on
    }
  }

  const vm::Module& module_;
  Summaries& summaries_;
  Optimisations optimisations_;
  bool has_probes_;
  Plan& plan_;
  vm::Body& out_;

  bool has_offsets_ = false;
  /// Where the instruction that is being copied comes from.
  Provenance provenance_;
  u64 growth_left_ = 0;
  /// By height: the position of the constant or `local.get` that made the operand, or kUnknown.
  std::vector<u32> operands_;
  /// By local: the position of its latest write.
  std::vector<u32> last_write_;
  std::map<std::pair<i32, ValType>, u32> inlined_locals_;
  /// The `if` whose rare arm is being copied, or 0; and how many loops are open.
  u32 rare_block_ = 0;
  u32 loops_ = 0;
};

}  // namespace

void make_plan(const vm::Module& module, const vm::Body& body, Summaries& summaries, Optimisations optimisations,
               bool has_probes, Plan& plan) {
  Planner(module, summaries, optimisations, has_probes, plan).run(body);
}

}  // namespace tally::jit
