// Validates a function as the specification's appendix does, and records what can run, cut into priced segments.
#include "vm/body/validator.hpp"

#include <fmt/core.h>

#include <cassert>

#include "vm/module/limits.hpp"

namespace tally::vm {
namespace {

constexpr ValType type_of_letter(char letter, ValType address, const TableType& table = {}) {
  switch (letter) {
    case 'i': return ValType::i32;
    case 'l': return ValType::i64;
    case 'f': return ValType::f32;
    case 'd': return ValType::f64;
    case 'v': return ValType::v128;
    case 'a': return address;
    case 't': return table.limits.index_type();
    case 'r': return table.element;
    default: return ValType::unknown;
  }
}

ValType address_type(const Module& module) { return module.is64() ? ValType::i64 : ValType::i32; }

}  // namespace

Validator::Validator(const Module& module, const CostModel& costs, const BodyRules* rules, bool with_offsets)
    : module_(module),
      costs_(costs),
      rules_(rules),
      with_offsets_(with_offsets),
      moves_left_(move_limit(module)),
      in_(module, {}) {
  const std::array<u16, kOpCount> prices = costs.prices();
  for (u32 code = 0; code < kOpCount; ++code) {
    const OpInfo& op = kOps[code];
    Facts& facts = facts_[code];
    facts.operand_count = op.operand_count;
    for (u32 i = 0; i < op.operand_count; ++i) facts.operands[i] = type_of_letter(op.operands[i], address_type(module));
    facts.result = type_of_letter(op.result, address_type(module));
    facts.price = prices[code];
    if (op.access_bytes() != 0 && module.is64()) facts.price += costs.wide_access;
    if (rules != nullptr) facts.complexity = rules->complexity[code];
    if (op.text == nullptr) facts.complexity = BodyRules::kRefused;
  }
}

u64 Validator::move_limit(const Module& module) {
  return limits::kValueMoves + limits::kValueMovesPerByte * module.bytes.size();
}

inline void Validator::push(ValType type) {
  operands_.push_back(type);
  body_.max_operands = std::max(body_.max_operands, static_cast<u32>(operands_.size()));
}

inline ValType Validator::pop() {
  if (operands_.size() == floor_) [[unlikely]] {
    if (!frames_.back().polymorphic) fail(fmt::format("type mismatch: {} lacks an operand", info(op_).text));
    return ValType::unknown;
  }
  const ValType type = operands_.back();
  operands_.pop_back();
  return type;
}

inline void Validator::pop(ValType expected) {
  const ValType found = pop();
  if (found != expected && found != ValType::unknown) [[unlikely]]
    fail_mismatch(expected, found);
}

inline void Validator::push(std::span<const ValType> types) {
  if (types.empty()) return;
  count_moves(types.size());
  for (const ValType type : types) {
    body_.has_vectors |= type == ValType::v128;
    push(type);
  }
}

inline void Validator::pop(std::span<const ValType> types) {
  if (types.empty()) return;
  count_moves(types.size());
  for (std::size_t i = types.size(); i != 0; --i) pop(types[i - 1]);
}

[[gnu::always_inline]] inline void Validator::emit(const Instr& instr) {
  if (!reachable_) return;
  // Field by field: a copy of the whole would wait for the narrow stores that have just built it.
  Instr& stored = body_.code.emplace_back();
  stored.op = instr.op;
  stored.type = instr.type;
  stored.lane = instr.lane;
  stored.index = instr.index;
  stored.value = instr.value;
  if (with_offsets_) body_.offsets.push_back(module_.offset_of(place_));
}

inline void Validator::start_segment(u64 price, bool tested) {
  if (!reachable_) return;
  charge_ = body_.code.size();
  emit({.op = Op::charge, .lane = static_cast<u8>(tested), .value = price});
}

/// Pops and pushes the types that the instruction's row in the opcode table names, and records it.
inline void Validator::apply_signature(Instr instr) {
  const Facts& facts = facts_[static_cast<u16>(instr.op)];
  for (u32 i = facts.operand_count; i != 0; --i) pop(facts.operands[i - 1]);
  instr.type = facts.result;
  if (facts.result != ValType::unknown) push(facts.result);
  emit(instr);
}

inline Op Validator::opcode() {
  const u32 first = in_.byte();
  if (first != kMiscPrefix && first != kVectorPrefix) [[likely]]
    return static_cast<Op>(first);
  const u32 second = in_.leb<u32>();
  if (second > 0xff) fail(fmt::format("unknown opcode {:#x} {:#x}", first, second));
  body_.has_vectors |= first == kVectorPrefix;
  return static_cast<Op>((first == kMiscPrefix ? kMiscOps : kVectorOps) + second);
}

inline void Validator::variable(Op op) {
  if (op == Op::global_get || op == Op::global_set) {
    const u32 index = in_.index(module_.globals.size(), "global");
    const GlobalType& global = module_.globals[index].type;
    if (op == Op::global_set && !global.is_mutable) fail(fmt::format("global {} is immutable", index));
    body_.has_vectors |= global.type == ValType::v128;
    if (op == Op::global_get) {
      push(global.type);
    } else {
      pop(global.type);
    }
    return emit({.op = op, .type = global.type, .index = index});
  }
  const u32 index = in_.index(body_.locals.size(), "local");
  const ValType type = body_.locals[index];
  if (op != Op::local_get) pop(type);
  if (op != Op::local_set) push(type);
  emit({.op = op, .type = type, .index = index});
}

inline void Validator::access(Op op) {
  require_memory();
  const u32 width = info(op).access_bytes();
  const u32 alignment = in_.leb<u32>();
  if (alignment >= 32 || (1U << alignment) > width) fail("the alignment is larger than the access");
  Instr instr{.op = op, .value = module_.memory->is64 ? in_.leb<u64>() : in_.leb<u32>()};
  if (info(op).accesses_lane()) instr.lane = lane_index(sizeof(Value) / width);
  apply_signature(instr);
}

inline void Validator::instruction(Op op) {
  switch (op) {
    case Op::unreachable: emit({op}); return mark_unreachable();
    case Op::nop: return;
    case Op::block:
    case Op::loop:
    case Op::if_: return open(op);
    case Op::else_: return else_arm();
    case Op::end: return end();
    case Op::br:
    case Op::return_: {
      const Frame& target = op == Op::br ? label() : frames_.front();
      pop(target.label_types());
      emit({.op = op, .index = branch_to(target)});
      return mark_unreachable();
    }
    case Op::br_if: {
      const Frame& target = label();
      pop(ValType::i32);
      pop(target.label_types());
      push(target.label_types());
      emit({.op = op, .index = branch_to(target)});
      return charge_.reset();
    }
    case Op::br_table: return branch_table();
    case Op::call:
    case Op::call_indirect:
    case Op::return_call:
    case Op::return_call_indirect: return call(op);
    case Op::drop: return emit({.op = op, .type = pop()});
    case Op::select:
    case Op::select_typed: return select(op);
    case Op::local_get: return variable(Op::local_get);
    case Op::local_set: return variable(Op::local_set);
    case Op::local_tee: return variable(Op::local_tee);
    case Op::global_get:
    case Op::global_set: return variable(op);
    case Op::i32_const:
      push(ValType::i32);
      return emit({.op = op, .type = ValType::i32, .value = static_cast<u32>(in_.leb<i32>())});
    case Op::i64_const: return apply_signature({.op = op, .value = static_cast<u64>(in_.leb<i64>())});
    case Op::f32_const: return apply_signature({.op = op, .value = in_.fixed<u32>()});
    case Op::f64_const: return apply_signature({.op = op, .value = in_.fixed<u64>()});
    case Op::ref_null: push(in_.reference_type()); return emit({.op = op, .type = operands_.back()});
    case Op::ref_is_null:
      if (const ValType type = pop(); type != ValType::unknown && !is_reference(type))
        fail_mismatch(ValType::funcref, type);
      push(ValType::i32);
      return emit({.op = op, .type = ValType::i32});
      // clang-format off
    TALLY_BULK_OPS(TALLY_CASE) return bulk(op);
    TALLY_LOAD_OPS(TALLY_CASE) TALLY_STORE_OPS(TALLY_CASE) return access(op);
    TALLY_SCALAR_OPS(TALLY_CASE) return apply_signature({op});
    TALLY_VECTOR_OPS(TALLY_CASE) case Op::v128_const: return vector(op);
    case Op::charge: case Op::probe: break;
      // clang-format on
  }
}

/// Checks each instruction's types, and adds its price to the charge of the current segment. A branch, or the end of an
/// arm, ends the segment, and the next instruction that has a price starts another.
///
/// Unreachable code is checked and not recorded. So `check` records nothing by treating the whole function as
/// unreachable.
template <bool kRecords>
inline void Validator::walk(u32 function) {
  in_ = Reader(module_, module_.functions[function].body, function);
  place_ = in_.position();
  body_.function = function;
  body_.code.clear();
  body_.offsets.clear();
  body_.targets.clear();
  body_.vectors.clear();
  body_.max_operands = 0;
  is_decoding_again_ = function < next_function_;
  next_function_ = std::max(next_function_, function + 1);
  locals();

  function_block_.results = module_.type_of(function).results;
  body_.blocks.assign(1, {.type = &function_block_});
  const u32 block = kRecords ? 0 : Frame::kUnreached;
  frames_.assign(1, {.type = &function_block_, .op = Op::block, .polymorphic = false, .height = 0, .block = block});
  operands_.clear();
  floor_ = 0;
  reachable_ = kRecords;
  place_ = in_.position();
  start_segment(costs_.function_entry, true);

  u64 instructions = 0;
  u64 complexity = 0;
  for (; !frames_.empty(); ++instructions) {
    place_ = in_.position();
    const Op op = opcode();
    op_ = op;
    const Facts& facts = facts_[static_cast<u16>(op)];
    if (facts.complexity == BodyRules::kRefused) [[unlikely]] {
      if (info(op).text != nullptr) fail(fmt::format("{} is not allowed", info(op).text));
      fail(*place_ == static_cast<u16>(op) ? fmt::format("unknown opcode {:#x}", *place_)
                                           : fmt::format("unknown opcode {:#x} {:#x}", *place_, static_cast<u8>(op)));
    }
    complexity += facts.complexity;
    if (kRecords && facts.price != 0 && reachable_) {
      if (!charge_) start_segment(0, false);
      body_.code[*charge_].value += facts.price;
    }
    // The commonest instruction stays clear of the switch's ill-predicted jump.
    if (op == Op::local_get) {
      variable(Op::local_get);
    } else {
      instruction(op);
    }
  }
  if (!in_.done()) in_.fail("there are bytes after the function's end");

  place_ = module_.functions[function].body.data();
  const auto limit_to = [&](std::string_view what, u64 value, u64 limit) {
    if (value > limit) fail(fmt::format("{} is {}, and the limit is {}", what, value, limit));
  };
  limit_to("the depth of the operand stack", body_.max_operands, limits::kOperands);
  instructions_ += instructions;
  if (rules_ != nullptr) {
    limit_to("the number of instructions", instructions, rules_->max_instructions);
    limit_to("the complexity", complexity, rules_->max_complexity);
  }
}

[[gnu::flatten]] const Body& Validator::decode(u32 function) {
  walk<true>(function);
  return body_;
}

[[gnu::flatten]] void Validator::check(u32 function) { walk<false>(function); }

void Validator::locals() {
  const FuncType& type = module_.type_of(body_.function);
  body_.locals = type.params;
  for (u32 groups = in_.count("groups of locals"); groups != 0; --groups) {
    const u64 count = in_.leb<u32>();
    if (body_.locals.size() + count > limits::kLocals)
      fail(fmt::format("too many locals: the limit is {}", limits::kLocals));
    body_.locals.insert(body_.locals.end(), count, in_.value_type());
  }
  count_moves(body_.locals.size() + type.results.size());
  body_.has_vectors = false;
  for (const ValType local : body_.locals) body_.has_vectors |= local == ValType::v128;
}

const FuncType& Validator::block_type() {
  const u8 first = in_.peek();
  if (first == kEmptyBlockType) return short_types_[in_.byte()];
  if (first > kEmptyBlockType && first < short_types_.size()) {
    short_types_[first].results.assign(1, in_.value_type());
    return short_types_[first];
  }
  const i64 index = in_.leb<i64, 33>();
  if (static_cast<u64>(index) >= module_.types.size()) fail(fmt::format("unknown type {}", index));
  return module_.types[index];
}

void Validator::open(Op op) {
  const FuncType& type = block_type();
  if (op == Op::if_) pop(ValType::i32);
  pop(type.params);
  floor_ = operands_.size();
  const u32 block = reachable_ ? body_.blocks.size() : Frame::kUnreached;
  frames_.push_back({.type = &type, .op = op, .polymorphic = false, .height = floor_, .block = block});
  push(type.params);
  if (!reachable_) return;
  body_.blocks.push_back({.op = op, .height = floor_, .start = static_cast<u32>(body_.code.size()), .type = &type});
  emit({.op = op, .index = block});
  if (op == Op::if_) charge_.reset();
  if (op == Op::loop) {
    place_ = in_.position();
    start_segment(0, true);
  }
}

/// Checks what the innermost frame leaves, and records its `else` or `end`.
void Validator::close_arm() {
  const Frame& frame = frames_.back();
  pop(frame.type->results);
  if (operands_.size() != floor_) fail("type mismatch: a block leaves more values than its type has");
  charge_.reset();
  if (frame.block == Frame::kUnreached) return;
  Block& block = body_.blocks[frame.block];
  block.continues |= reachable_;
  if (op_ == Op::end) {
    block.end = body_.code.size();
  } else {
    block.else_at = body_.code.size();
  }
  reachable_ = true;
  emit({.op = op_, .index = frame.block});
}

void Validator::else_arm() {
  if (frames_.back().op != Op::if_) fail("else without an if");
  close_arm();
  frames_.back().op = Op::else_;
  frames_.back().polymorphic = false;
  push(frames_.back().type->params);
}

void Validator::end() {
  close_arm();
  const Frame frame = frames_.back();
  if (frame.op == Op::if_ && frame.type->params != frame.type->results) fail("type mismatch: this if needs an else");
  if (frame.block != Frame::kUnreached) {
    Block& block = body_.blocks[frame.block];
    block.continues |= frame.op == Op::if_ || (frame.op != Op::loop && block.is_target);
    reachable_ = block.continues;
  }
  frames_.pop_back();
  floor_ = frames_.empty() ? 0 : frames_.back().height;
  push(frame.type->results);
}

Validator::Frame& Validator::label() { return frames_[frames_.size() - 1 - in_.index(frames_.size(), "label")]; }

u32 Validator::branch_to(const Frame& target) {
  assert(!reachable_ || target.block != Frame::kUnreached);
  if (reachable_) body_.blocks[target.block].is_target = true;
  return target.block;
}

void Validator::branch_table() {
  const u32 count = in_.count("branch targets") + 1;
  const auto first = static_cast<u32>(body_.targets.size());
  pop(ValType::i32);
  std::optional<std::size_t> arity;
  for (u32 i = 0; i < count; ++i) {
    const Frame& target = label();
    const std::span<const ValType> types = target.label_types();
    if (arity.value_or(types.size()) != types.size())
      fail("type mismatch: the targets take different numbers of values");
    arity = types.size();
    // Operands of unknown type stay unknown for the next target.
    scratch_.resize(types.size());
    for (std::size_t k = types.size(); k != 0; --k) {
      scratch_[k - 1] = pop();
      if (scratch_[k - 1] != types[k - 1] && scratch_[k - 1] != ValType::unknown)
        fail_mismatch(types[k - 1], scratch_[k - 1]);
    }
    push(scratch_);
    if (reachable_) body_.targets.push_back(branch_to(target));
  }
  emit({.op = Op::br_table, .index = first, .value = count});
  mark_unreachable();
}

void Validator::call(Op op) {
  Instr instr{op};
  const FuncType* type = nullptr;
  if (info(op).immediate == Immediate::function) {
    instr.index = in_.index(module_.functions.size(), "function");
    type = &module_.type_of(instr.index);
  } else {
    instr.index = module_.canonical_types[in_.index(module_.types.size(), "type")];
    instr.value = in_.index(module_.tables.size(), "table");
    const TableType& table = module_.tables[instr.value];
    if (table.element != ValType::funcref) fail_mismatch(ValType::funcref, table.element);
    pop(table.limits.index_type());
    type = &module_.types[instr.index];
  }
  pop(type->params);
  push(type->results);
  emit(instr);
  if (op == Op::call || op == Op::call_indirect) return;
  if (type->results != function_block_.results) fail("type mismatch: a tail call returns other values than its caller");
  mark_unreachable();
}

/// Follows an instruction that never falls through. The rest of its block is unreachable.
void Validator::mark_unreachable() {
  operands_.resize(floor_);
  frames_.back().polymorphic = true;
  reachable_ = false;
  charge_.reset();
}

void Validator::select(Op op) {
  ValType type = ValType::unknown;
  if (op == Op::select_typed) {
    if (in_.leb<u32>() != 1) fail("a select has one result");
    type = in_.value_type();
  }
  pop(ValType::i32);
  for (int operand = 0; operand < 2; ++operand) {
    if (type == ValType::unknown) {
      type = pop();
    } else {
      pop(type);
    }
  }
  if (op == Op::select && is_reference(type)) fail("type mismatch: a select of references must name their type");
  push(type);
  emit({.op = Op::select, .type = type});
}

void Validator::bulk(Op op) {
  Instr instr{op};
  const TableType* table = nullptr;
  const auto table_index = [&] { return in_.index(module_.tables.size(), "table"); };
  const auto data_index = [&] {
    if (!module_.has_data_count) fail("a data count section is required");
    return in_.index(module_.data.size(), "data segment");
  };
  switch (info(op).immediate) {
    case Immediate::function:
      instr.index = in_.index(module_.functions.size(), "function");
      if (!module_.functions[instr.index].declared)
        fail(fmt::format("undeclared reference to function {}", instr.index));
      instr.type = ValType::funcref;
      push(instr.type);
      return emit(instr);
    case Immediate::two_tables: {
      instr.index = table_index();
      instr.value = table_index();
      const TableType& to = module_.tables[instr.index];
      const TableType& from = module_.tables[instr.value];
      if (to.element != from.element) fail_mismatch(to.element, from.element);
      pop(to.limits.is64 ? from.limits.index_type() : ValType::i32);
      pop(from.limits.index_type());
      pop(to.limits.index_type());
      return emit(instr);
    }
    case Immediate::table:
      instr.index = table_index();
      table = &module_.tables[instr.index];
      break;
    case Immediate::element: instr.value = in_.index(module_.elements.size(), "element segment"); break;
    case Immediate::element_table:
      instr.value = in_.index(module_.elements.size(), "element segment");
      instr.index = table_index();
      table = &module_.tables[instr.index];
      if (table->element != module_.elements[instr.value].type)
        fail_mismatch(table->element, module_.elements[instr.value].type);
      break;
    case Immediate::data: instr.value = data_index(); break;
    case Immediate::data_memory:
      instr.value = data_index();
      memory_index();
      break;
    case Immediate::two_memories: memory_index(); [[fallthrough]];
    default: memory_index();
  }
  if (table == nullptr) return apply_signature(instr);
  for (u32 i = info(op).operand_count; i != 0; --i) pop(type_of_letter(info(op).operands[i - 1], {}, *table));
  instr.type = type_of_letter(info(op).result, {}, *table);
  if (instr.type != ValType::unknown) push(instr.type);
  emit(instr);
}

void Validator::vector(Op op) {
  Instr instr{op};
  const Immediate immediate = info(op).immediate;
  if (immediate == Immediate::v128 || immediate == Immediate::shuffle) {
    const auto bits = in_.fixed<Value>();
    // Each byte of a shuffle's pattern picks one of 32 lanes.
    constexpr u64 kBitsFrom32 = 0xe0e0'e0e0'e0e0'e0e0;
    if (immediate == Immediate::shuffle && ((bits.low | bits.high) & kBitsFrom32) != 0) fail("invalid lane index");
    instr.index = body_.vectors.size();
    body_.vectors.push_back(bits);
  } else if (immediate != Immediate::none) {
    assert(immediate >= Immediate::lane2 && immediate <= Immediate::lane16);
    const u32 lanes = 2U << (static_cast<u32>(immediate) - static_cast<u32>(Immediate::lane2));
    instr.lane = lane_index(lanes);
  }
  apply_signature(instr);
}

void Validator::require_memory() const {
  if (!module_.memory) [[unlikely]]
    fail("unknown memory 0");
}

void Validator::memory_index() {
  require_memory();
  if (in_.byte() != 0) fail("a zero byte is expected: there is only one memory");
}

u8 Validator::lane_index(u32 lanes) {
  if (in_.peek() >= lanes) fail("invalid lane index");
  return in_.byte();
}

void Validator::count_moves(u64 values) {
  if (is_decoding_again_) return;
  if (values > moves_left_) [[unlikely]] {
    fail(fmt::format("the module's locals, calls and branches name more than {} values, plus {} for each of its bytes",
                     limits::kValueMoves, limits::kValueMovesPerByte));
  }
  moves_left_ -= values;
}

[[gnu::noinline]] void Validator::fail(std::string_view cause) const { in_.fail_at(place_, cause); }

[[gnu::noinline]] void Validator::fail_mismatch(ValType expected, ValType found) const {
  fail(fmt::format("type mismatch: {} expects {}, and finds {}", info(op_).text, name_of(expected), name_of(found)));
}

}  // namespace tally::vm
