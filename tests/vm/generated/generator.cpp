// The module and its functions.
#include "tests/vm/generated/generator.hpp"

#include "tests/vm/generated/programs.hpp"
#include "vm/module/limits.hpp"

namespace tally::test::generation {

Generator::Generator(u64 seed, bool suits_meter) : random_(seed), suits_meter_(suits_meter) {
  address_ = chance(3) ? kI64 : kI32;
  palette_ = {kI32, kI32, kI64};
  if (chance(2)) palette_.insert(palette_.end(), {f32, f64});
  if (chance(3)) palette_.insert(palette_.end(), {v128, v128});
  for (u32 code = static_cast<u32>(Op::i32_load); code < vm::kOpCount; ++code) {
    const auto op = static_cast<Op>(code);
    if (!is_plain(op)) continue;
    by_result_[letter_type(info(op).result)].push_back(op);
    if (info(op).access_bytes() != 0) accesses_.push_back(op);
  }
}

Bytes Generator::module() {
  for (const FuncType& type : {FuncType{{kI32}, {kI64}}, {{address_, address_}, {}}, {}, {}, {{kI32}, {}}, {}}) {
    functions_.push_back({type_index(type)});
  }
  for (u32 count = 1 + below(3); count != 0; --count) declare(chance(5) ? 24 : 4, chance(6) ? 14 : 3);
  first_small_ = functions_.size();
  const Types whole_palette = palette_;
  const auto choose_palette = [&] { palette_ = chance(2) ? whole_palette : Types{kI32, kI32, kI64}; };
  for (u32 count = below(10); count != 0; --count) {
    choose_palette();
    declare(chance(10) ? 10 : 4, chance(6) ? 5 : 2);
  }
  palette_ = whole_palette;

  Writer code;
  code.unsigned_number(functions_.size() - kImports);
  for (function_ = kImports; function_ < functions_.size(); ++function_) {
    if (is_small()) choose_palette();
    code.sized(body());
  }
  return assemble(code);
}

Types Generator::some_types(u32 bound) {
  Types types(below(bound));
  for (ValType& type : types) type = some_type();
  return types;
}

u32 Generator::type_index(const FuncType& type) {
  types_.push_back(type);
  return types_.size() - 1;
}

void Generator::declare(u32 params_bound, u32 results_bound) {
  const bool shares_results = functions_.size() > kFirstRandom && chance(3);
  FuncType type{some_types(params_bound),
                shares_results ? type_of(functions_.size() - 1).results : some_types(results_bound)};
  const bool takes_pointer = chance(3);
  if (takes_pointer) type.params.insert(type.params.begin(), address_);
  functions_.push_back({type_index(type), takes_pointer});
}

ValType Generator::letter_type(char letter) const {
  return letter == 'a' ? address_ : letter == 0 ? unknown : kTypes.at(std::string_view("ilfdv").find(letter));
}

bool Generator::is_plain(Op op) const {
  const vm::OpInfo& row = info(op);
  if (row.text == nullptr || row.operand_count == 0 ||
      (row.immediate != vm::Immediate::none && row.immediate < vm::Immediate::access1))
    return false;
  const std::string_view text = row.text;
  const bool shows_bits = text.find("reinterpret_f") != text.npos || text.ends_with("copysign") ||
                          text.starts_with("f32x4") || text.starts_with("f64x2") || op == Op::f32_store ||
                          op == Op::f64_store;
  return !suits_meter_ || !shows_bits;
}

/// One program in ten first uses up nearly all of the stack, so that it overflows in some call or just fits. The
/// reference meter has another stack, so its programs do not.
void Generator::write_run() {
  if (!suits_meter_ && chance(10)) {
    const u32 room = 100 + below(chance(2) ? 600 : 3000);
    locals_.resize((kDescentBytes - room) / 8, kI64);
    descends_ = true;
    out_.constant(kI32, {vm::limits::kStackBytes / kDescentBytes - 2}).op(Op::call, kDescend);
  } else {
    out_.op(Op::call, kCallAll);
  }
  out_.constant(address_, {}).op(Op::global_get, kChecksum).op(Op::i64_store, 0).byte(0);
  out_.constant(address_, {}).constant(address_, {8}).op(Op::call, kAppend).op(Op::call, kReply);
}

void Generator::write_descend() {
  if (!descends_) return;
  // A frame has two words of its own, and this one has two operands.
  locals_.resize(kDescentBytes / 8 - 4, kI64);
  out_.op(Op::local_get, 0).op(Op::if_, Writer::kEmptyBlock);
  out_.op(Op::local_get, 0).constant(kI32, {1}).op(Op::i32_sub).op(Op::call, kDescend);
  out_.op(Op::else_).op(Op::call, kCallAll).op(Op::end);
}

/// The last functions come first, since they need the least of the stack.
void Generator::write_call_all() {
  for (u32 callee = functions_.size() - 1; callee >= kFirstRandom; --callee) {
    if (callee >= first_small_ && chance(2)) continue;
    call(callee, false, 0);
    const Types results = type_of(callee).results;
    for (std::size_t i = results.size(); i != 0; --i) fold(results[i - 1]);
  }
}

void Generator::write_large() {
  for (const ValType type : some_types(chance(8) ? 120 : chance(2) ? 30 : 6)) {
    const u32 local = add_local(type);
    variables_[type].push_back(local);
    if (chance(2)) out_.constant(type, some_value(type)).op(Op::local_set, local);
  }
  budget_ = 20 + static_cast<int>(below(200));
  while (budget_ > 0) statement(2 + static_cast<int>(below(5)));
  for (u32 local = 0, one_in = 1 + below(3); local < locals_.size(); ++local) {
    if (!chance(one_in)) continue;
    out_.op(Op::local_get, local);
    fold(locals_[local]);
  }
  values(labels_[0].types, 1);
}

void Generator::write_small() {
  budget_ = 3 + static_cast<int>(below(12));
  for (u32 count = below(3); count != 0; --count) {
    switch (below(5)) {
      case 0: call_statement(0); break;
      case 1: fallback(1); break;
      case 2: idiom(1); break;
      default: statement(2);
    }
  }
  values(labels_[0].types, static_cast<int>(below(3)));
}

Bytes Generator::body() {
  const FuncType type = type_of(function_);
  const bool takes_pointer = functions_[function_].takes_pointer;
  out_ = {};
  locals_ = type.params;
  variables_.clear();
  for (u32 local = takes_pointer ? 1 : 0; local < locals_.size(); ++local) variables_[locals_[local]].push_back(local);
  pointers_ = {};
  if (takes_pointer) pointers_[0] = 0;
  run_pointer_.reset();
  rounds_ = {};
  labels_ = {{type.results}};
  if (function_ == kRun) {
    write_run();
  } else if (function_ == kDescend) {
    write_descend();
  } else if (function_ == kCallAll) {
    write_call_all();
  } else if (is_small()) {
    write_small();
  } else {
    write_large();
  }

  Writer whole;
  whole.unsigned_number(locals_.size() - type.params.size());
  for (u32 local = type.params.size(); local < locals_.size(); ++local) whole.byte(1).type(locals_[local]);
  return whole.raw(out_.bytes).op(Op::end).bytes;
}

Bytes Generator::assemble(const Writer& code) {
  using vm::SectionId;
  Writer file;
  const auto section = [&](SectionId id, std::size_t count, auto item) {
    Writer items;
    items.unsigned_number(count);
    for (u32 i = 0; i < count; ++i) item(items, i);
    file.section(id, items.bytes);
  };
  file.preamble();
  section(SectionId::type, types_.size(), [&](Writer& w, u32 i) { w.type(types_[i]); });
  constexpr std::array kNames{"performance_counter", "msg_reply_data_append", "msg_reply"};
  section(SectionId::import, kImports,
          [&](Writer& w, u32 i) { w.name("ic0").name(kNames[i]).byte(0).unsigned_number(functions_[i].type); });
  section(SectionId::function, functions_.size() - kImports,
          [&](Writer& w, u32 i) { w.unsigned_number(functions_[kImports + i].type); });
  section(SectionId::table, 1, [&](Writer& w, u32) { w.type(funcref).byte(0).byte(kTableEntries); });
  section(SectionId::memory, 1,
          [&](Writer& w, u32) { w.byte(address_ == kI64 ? 5 : 1).byte(kPages).byte(kMostPages); });
  section(SectionId::global, kRecursions + 1, [&](Writer& w, u32 i) {
    const ValType type = i == kRecursions ? kI32 : i == kChecksum ? kI64 : kTypes[i];
    w.type(type).byte(1).constant(type, i == kRecursions ? vm::Value{below(6)} : some_value(type)).op(Op::end);
  });
  section(SectionId::exports, 1, [&](Writer& w, u32) { w.name("canister_update run").byte(0).byte(kRun); });
  section(SectionId::element, 1, [&](Writer& w, u32) {
    w.byte(0).constant(kI32, {kFirstRandom}).op(Op::end).unsigned_number(functions_.size() - kFirstRandom);
    for (u32 function = kFirstRandom; function < functions_.size(); ++function) w.unsigned_number(function);
  });
  file.section(SectionId::code, code.bytes);
  Bytes noise(2 * kReach);
  for (u8& byte : noise) byte = random_();
  section(SectionId::data, kPages + 1, [&](Writer& w, u32 edge) {
    const u64 first = edge == 0 ? 0 : edge * kPageBytes - kReach;
    const u64 bytes = edge == 0 || edge == kPages ? kReach : 2 * kReach;
    w.byte(0).constant(address_, {first}).op(Op::end).sized(ByteView(noise).first(bytes));
  });
  return file.bytes;
}

}  // namespace tally::test::generation

namespace tally::test {

Bytes generate_program(u64 seed, bool suits_meter) { return generation::Generator(seed, suits_meter).module(); }

}  // namespace tally::test
