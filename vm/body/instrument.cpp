// Copies a module, adding a global, its export, one function, and code wherever a decoded body has a charge.
#include "vm/body/instrument.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <limits>
#include <map>
#include <utility>

#include "vm/body/probes.hpp"
#include "vm/module/writer.hpp"

namespace tally::vm {
namespace {

/// What follows the count that a section opens with.
ByteView items_of(ByteView section) {
  std::size_t length = 1;
  while ((section[length - 1] & 0x80) != 0) ++length;
  return section.subspan(length);
}

class Instrumenter {
 public:
  Instrumenter(const Module& module, const CostModel& costs)
      : module_(module), costs_(costs), counter_(module.globals.size()), charge_length_(module.functions.size()) {}

  Bytes run() {
    const std::size_t functions = module_.functions.size() - module_.imported_functions;
    extend(SectionId::type, module_.types.size()).type({{ValType::i64}, {ValType::i64}});
    extend(SectionId::function, functions).unsigned_number(module_.types.size());
    Writer& globals = extend(SectionId::global, module_.globals.size() - module_.imported_globals);
    constexpr u8 kMutable = 1;
    globals.type(ValType::i64).byte(kMutable).constant(ValType::i64, {kInjectedCounterStart}).op(Op::end);
    Writer& exports = extend(SectionId::exports, module_.exports.size());
    exports.name(kInjectedCounter).byte(static_cast<u8>(ExternKind::global)).unsigned_number(counter_);

    Writer& code = changed_[SectionId::code].unsigned_number(functions + 1);
    BodyDecoder decoder(module_, costs_, nullptr, BodyExtras::offsets);
    for (u32 function = module_.imported_functions; function < module_.functions.size(); ++function) {
      code.sized(metered(decoder.decode(function)));
    }
    code.sized(charge_length_body());
    return assemble();
  }

 private:
  /// Starts a copy of a section that has `count` items. The caller appends one more.
  Writer& extend(SectionId id, std::size_t count) {
    Writer& out = changed_[id].unsigned_number(count + 1);
    const Section* old = module_.find_section(id);
    return old != nullptr ? out.raw(items_of(old->contents)) : out;
  }

  /// Writes the sections in order. A changed one takes the place of the old one, or of one that the module lacked.
  Bytes assemble() {
    Writer out;
    out.preamble();
    auto next = changed_.begin();
    const auto write_changed_up_to = [&](SectionId id) {
      for (; next != changed_.end() && next->first <= id; ++next) out.section(next->first, next->second.bytes);
    };
    for (const Section& section : module_.sections) {
      if (section.id == SectionId::custom) continue;
      // The data count section follows the elements, whatever its number says.
      write_changed_up_to(section.id == SectionId::data_count ? SectionId::element : section.id);
      if (!changed_.contains(section.id)) out.section(section.id, section.contents);
    }
    write_changed_up_to(SectionId::code);
    for (const Section& section : module_.sections) {
      if (section.id == SectionId::custom)
        out.section(section.id, Writer().name(section.name).raw(section.contents).bytes);
    }
    return std::move(out.bytes);
  }

  /// Copies the function's bytes, and inserts code at the offset of each charge and of each length that is charged for.
  [[nodiscard]] Bytes metered(const Body& body) const {
    const ByteView source = module_.functions[body.function].body;
    Writer out;
    const u8* copied = source.data();
    for (std::size_t at = 0; at < body.code.size(); ++at) {
      const Instr& instr = body.code[at];
      const ValType length = charged_length_type(module_, costs_, instr);
      if (instr.op != Op::charge && length == ValType::unknown) continue;
      const u8* place = module_.bytes.data() + body.offsets[at];
      out.raw({copied, place});
      copied = place;
      if (instr.op == Op::charge) {
        out.op(Op::global_get, counter_).constant(ValType::i64, {instr.value}).op(Op::i64_sub);
        out.op(Op::global_set, counter_);
        if (instr.is_tested()) write_test(out);
      } else if (length == ValType::i64) {
        out.op(Op::call, charge_length_);
      } else {
        out.op(Op::i64_extend_i32_u).op(Op::call, charge_length_).op(Op::i32_wrap_i64);
      }
    }
    return std::move(out.raw({copied, source.data() + source.size()}).bytes);
  }

  void write_test(Writer& out) const {
    out.op(Op::global_get, counter_).constant(ValType::i64, {}).op(Op::i64_lt_s);
    out.op(Op::if_, Writer::kEmptyBlock).op(Op::unreachable).op(Op::end);
  }

  /// Debits its argument, tests, and returns the argument. A debit that would wrap leaves the lowest value.
  [[nodiscard]] Bytes charge_length_body() const {
    assert(costs_.per_length <= 1);
    constexpr u32 kLength = 0;
    constexpr u32 kDebited = 1;
    Writer out;
    // One group of locals, which has only kDebited.
    out.unsigned_number(1).unsigned_number(1).type(ValType::i64);
    out.op(Op::global_get, counter_).op(Op::local_get, kLength).op(Op::i64_sub).op(Op::local_tee, kDebited);
    out.op(Op::global_get, counter_).op(Op::i64_gt_s).op(Op::if_).type(ValType::i64);
    out.constant(ValType::i64, {static_cast<u64>(std::numeric_limits<i64>::min())});
    out.op(Op::else_).op(Op::local_get, kDebited).op(Op::end).op(Op::global_set, counter_);
    write_test(out);
    return std::move(out.op(Op::local_get, kLength).op(Op::end).bytes);
  }

  const Module& module_;
  const CostModel& costs_;
  /// The indices of the added global and function.
  u32 counter_;
  u32 charge_length_;
  std::map<SectionId, Writer> changed_;
};

}  // namespace

Bytes instrument(const Module& module, const CostModel& costs) {
  if (module.find_export(kInjectedCounter) != nullptr) {
    throw Error(fmt::format("the module is instrumented already: it exports \"{}\"", kInjectedCounter));
  }
  return Instrumenter(module, costs).run();
}

}  // namespace tally::vm
