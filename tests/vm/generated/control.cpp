// Statements, blocks and calls, and the shapes of them that the JIT treats specially.
#include "tests/vm/generated/generator.hpp"

namespace tally::test::generation {

void Generator::arm(const FuncType& type, int depth) {
  if (type.params == type.results && chance(2)) return statements(depth);
  consume(type.params);
  if (chance(is_small() ? 3 : 8)) call_statement(0);
  statements(depth);
  values(type.results, depth);
  if (chance(5)) leave(depth);
}

/// Each loop counts down a local that nothing else writes. The count is shared by all that are at its depth.
u32 Generator::set_rounds() {
  const u32 rounds = reserved_local(rounds_[std::min<u32>(loops_, rounds_.size() - 1)], kI32);
  out_.constant(kI32, {1 + below(4)}).op(Op::local_set, rounds);
  return rounds;
}

void Generator::block(const Types& results, int depth) {
  const FuncType type{chance(6) ? results : chance(5) ? some_types(4) : Types{}, results};
  const Op op = pick(std::array{Op::block, Op::block, Op::if_, Op::if_, Op::loop});
  const u32 rounds = op == Op::loop ? set_rounds() : kNoRounds;
  values(type.params, depth);
  if (op == Op::if_) condition(depth);
  out_.op(op).signed_number(type_index(type));
  labels_.push_back({op == Op::loop ? type.params : type.results, rounds});
  loops_ += op == Op::loop;
  if (op == Op::loop) {
    consume(type.params);
    statements(depth);
    branch(0, depth);
    values(type.results, depth);
  } else {
    arm(type, depth);
  }
  if (op == Op::if_ && (type.params != type.results || chance(3))) {
    out_.op(Op::else_);
    arm(type, depth);
  }
  loops_ -= op == Op::loop;
  labels_.pop_back();
  out_.op(Op::end);
}

void Generator::branch(u32 distance, int depth) {
  const Label label = labels_[labels_.size() - 1 - distance];
  values(label.types, depth);
  if (label.rounds == kNoRounds || chance(300)) {
    condition(depth);
  } else {
    out_.op(Op::local_get, label.rounds)
        .constant(kI32, {1})
        .op(Op::i32_sub)
        .op(Op::local_tee, label.rounds)
        .constant(kI32, {0})
        .op(Op::i32_gt_s);
  }
  out_.op(Op::br_if, distance);
  consume(label.types);
}

/// Ends the arm with a branch, a table, a return or a tail call.
void Generator::leave(int depth) {
  const auto forward = [&](u32 distance) { return labels_[labels_.size() - 1 - distance].rounds == kNoRounds; };
  u32 target = below(labels_.size());
  while (!forward(target)) ++target;
  const Types types = labels_[labels_.size() - 1 - target].types;
  if (const u32 callee = some_callee();
      callee != 0 && type_of(callee).results == labels_[0].types && chance(is_small() ? 6 : 2)) {
    return call(callee, true, depth);
  }
  values(types, depth);
  if (target == labels_.size() - 1 && chance(2)) return void(out_.op(Op::return_));
  if (chance(2)) return void(chance(200) ? out_.op(Op::unreachable) : out_.op(Op::br, target));
  masked(kI32, 7, depth);
  const u32 count = below(9);
  out_.op(Op::br_table, count);
  for (u32 i = 0; i <= count; ++i) {
    const u32 other = below(labels_.size());
    out_.unsigned_number(forward(other) && labels_[labels_.size() - 1 - other].types == types ? other : target);
  }
}

/// Zero for none. It comes later than the caller, so that the program ends.
u32 Generator::some_callee() {
  if (chance(2000)) return function_;
  const u32 first = chance(6) ? function_ + 1 : std::max(function_ + 1, first_small_);
  if (first == functions_.size()) return 0;
  // Neighbours make long chains of calls.
  return is_small() && chance(2) ? first : first + below(functions_.size() - first);
}

void Generator::call(u32 callee, bool is_tail, int depth) {
  Types params = type_of(callee).params;
  if (functions_[callee].takes_pointer) {
    params.erase(params.begin());
    if (chance(3)) {
      edge_address(0, kReach, 0);
    } else {
      out_.op(Op::local_get, some_pointer());
    }
  }
  for (const ValType type : params) argument(type, params.size() > 4 ? std::min(depth, 2) : depth);
  if (!chance(callee >= first_small_ ? 10 : 2)) return void(out_.op(is_tail ? Op::return_call : Op::call, callee));
  number(kI32, chance(100) ? below(kTableEntries + 4) : callee);
  out_.op(is_tail ? Op::return_call_indirect : Op::call_indirect, functions_[callee].type).byte(0);
}

/// Often a constant or a local, and sometimes a local that changes before the call.
void Generator::argument(ValType type, int depth) {
  if (!chance(8)) return expression(type, chance(2) ? 0 : depth);
  const u32 local = local_of(type);
  out_.op(Op::local_get, local);
  expression(type, 0);
  out_.op(Op::local_set, local);
}

/// Makes a value by a call, if it finds a callee whose first result has the type.
bool Generator::call_for(ValType type, int depth) {
  for (int tries = 0; tries < 3; ++tries) {
    const u32 callee = some_callee();
    const Types results = type_of(callee).results;
    if (callee == 0 || results.empty() || results[0] != type) continue;
    call(callee, false, depth);
    consume({results.begin() + 1, results.end()});
    return true;
  }
  return false;
}

void Generator::call_and_consume(u32 callee, int depth) {
  call(callee, false, depth);
  consume(type_of(callee).results);
}

void Generator::call_statement(int depth) {
  const u32 callee = some_callee();
  if (callee == 0 || chance(8)) return read_counter();
  call_and_consume(callee, depth);
}

void Generator::statement(int depth) {
  const ValType type = some_type();
  switch (depth <= 0 || --budget_ < 0 ? 0 : below(30)) {
    case 0 ... 4: expression(type, depth); return void(out_.op(Op::local_set, local_of(type)));
    case 5 ... 7: return plain(fitting(by_result_[unknown]), depth - 1);
    case 8 ... 11: {
      const Types results = chance(3) ? some_types(4) : Types{};
      block(results, depth - 1);
      return consume(results);
    }
    case 12 ... 14: return branch(below(labels_.size() - (labels_.size() > 1 && !chance(8) ? 1 : 0)), depth - 1);
    case 15: expression(type, depth); return fold(type);
    case 16: expression(type, depth); return void(out_.op(Op::global_set, global_of(type)));
    case 17: return read_counter();
    case 18 ... 20: return call_statement(depth - 1);
    case 21: return read_then_write(depth - 1);
    case 22 ... 23: return bulk(depth - 1);
    default: return idiom(depth - 1);
  }
}

void Generator::statements(int depth) {
  for (u32 count = below(is_small() ? 3 : 5); count != 0; --count) statement(depth);
}

void Generator::read_counter() {
  out_.constant(kI32, {below(2)}).op(Op::call, kCounter);
  fold(kI64);
}

void Generator::idiom(int depth) {
  budget_ -= 3;
  switch (below(14)) {
    // The meter does not make NaNs canonical.
    case 10: return suits_meter_ ? division() : sum_of_floats(depth);
    case 11 ... 12: return temporaries(depth);
    case 0 ... 1: return fallback(depth);
    case 2: return assertion();
    case 3: return early_exit(depth);
    case 4: return loop_of_calls();
    case 5: return recursion();
    case 6 ... 7: return run_of_accesses();
    case 8 ... 9: return short_bulk();
    default: return division();
  }
}

void Generator::open(Op op, const Types& results, u32 rounds) {
  out_.op(op).signed_number(type_index({{}, results}));
  labels_.push_back({op == Op::loop ? Types{} : results, rounds});
}

void Generator::close() {
  labels_.pop_back();
  out_.op(Op::end);
}

void Generator::open_loop() {
  open(Op::loop, {}, set_rounds());
  ++loops_;
}

void Generator::close_loop() {
  branch(0, 0);
  --loops_;
  close();
}

/// An `if` that calls in only one arm, which may then branch away.
void Generator::fallback(int depth) {
  const Types results = some_types(3);
  const bool calls_first = chance(2);
  const auto write_arm = [&](bool calls) {
    if (calls) call_statement(0);
    if (chance(3)) branch(below(labels_.size()), 0);
    if (chance(3)) statement(std::min(depth, 2));
    values(results, 0);
    if (chance(5)) leave(0);
  };
  condition(1);
  open(Op::if_, results);
  write_arm(calls_first);
  if (!calls_first || !results.empty() || chance(2)) {
    out_.op(Op::else_);
    write_arm(!calls_first);
  }
  close();
  consume(results);
}

/// A test that seldom fails, and then traps.
void Generator::assertion() {
  const u32 shape = below(3);
  if (shape == 0) open(Op::block);
  masked(kI32, 0xff, 1);
  out_.constant(kI32, {chance(20) ? 0U : 0x5aU}).op(shape == 1 ? Op::i32_eq : Op::i32_ne);
  if (shape == 0) {
    out_.op(Op::br_if, 0);
  } else {
    open(Op::if_);
  }
  if (shape == 2) {
    statement(1);
    out_.op(Op::else_);
  }
  if (const u32 callee = some_callee(); callee != 0 && chance(2)) call(callee, false, 0);
  out_.op(Op::unreachable);
  close();
}

void Generator::early_exit(int depth) {
  condition(1);
  open(Op::if_);
  if (chance(2)) statement(std::min(depth, 2));
  values(labels_[0].types, 1);
  out_.op(Op::return_);
  close();
}

/// Its locals are worth keeping in registers across the calls.
void Generator::loop_of_calls() {
  open_loop();
  for (u32 count = 1 + below(is_small() ? 2 : 10); count != 0; --count) {
    if (chance(3)) call_statement(0);
    const ValType type = chance(2) ? kI32 : kI64;
    const u32 local = local_of(type);
    out_.op(Op::local_get, local);
    expression(type, 0);
    out_.op(type == kI32 ? Op::i32_add : Op::i64_add).op(Op::local_set, local);
  }
  close_loop();
}

/// Its NaNs may stay pending from round to round, unless the sum starts or is also written in another way.
void Generator::sum_of_floats(int depth) {
  constexpr std::array kSums{std::pair(ValType::f32, Op::f32_add), std::pair(ValType::f64, Op::f64_mul),
                             std::pair(ValType::v128, Op::f32x4_sub), std::pair(ValType::v128, Op::f64x2_div)};
  const auto [type, op] = pick(kSums);
  const u32 sum = local_of(type);
  out_.constant(type, chance(5) ? some_value(type) : vm::Value{}).op(Op::local_set, sum);
  open_loop();
  if (chance(4)) statement(std::min(depth, 2));
  out_.op(Op::local_get, sum);
  expression(type, 1);
  out_.op(op).op(Op::local_set, sum);
  if (type != ValType::v128 && chance(2)) {
    address(0, 8, 0);
    out_.op(Op::local_get, sum).op(type == ValType::f32 ? Op::f32_store : Op::f64_store, 0).byte(0);
  }
  close_loop();
  out_.op(Op::local_get, sum);
  fold(type);
}

/// Locals that nothing else uses, so that they can be merged with others. Some are read where they may still be zero,
/// or may hold what the round before has left.
void Generator::temporaries(int depth) {
  const bool repeats = chance(3);
  if (repeats) open_loop();
  for (u32 count = 1 + below(is_small() ? 1 : 8); count != 0; --count) {
    const ValType type = chance(2) ? kI32 : kI64;
    const u32 local = add_local(type);
    const auto write = [&] {
      expression(type, 1);
      out_.op(Op::local_set, local);
    };
    if (chance(2)) {
      condition(1);
      open(Op::if_);
      write();
      out_.op(Op::else_);
      if (!chance(3)) write();
      close();
    } else {
      write();
    }
    const bool is_read_in_loop = chance(4);
    if (is_read_in_loop) open_loop();
    out_.op(Op::local_get, local);
    fold(type);
    if (budget_ > 0 && chance(is_read_in_loop ? 1 : 4)) chance(2) ? statement(std::min(depth, 2)) : idiom(0);
    if (is_read_in_loop) close_loop();
  }
  if (repeats) close_loop();
}

/// Calls this function or an earlier one, as long as the program has such calls left.
void Generator::recursion() {
  out_.op(Op::global_get, kRecursions);
  open(Op::if_);
  out_.op(Op::global_get, kRecursions).constant(kI32, {1}).op(Op::i32_sub).op(Op::global_set, kRecursions);
  call_and_consume(std::max<u32>(function_ - below(3), kFirstRandom), 0);
  close();
}

}  // namespace tally::test::generation
