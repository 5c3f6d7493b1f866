#include "vm/exec/bulk.hpp"

#include <cstring>

#include "vm/exec/call_tree.hpp"

namespace tally::vm {
namespace {

/// Charges for a length, which comes before any check of its bounds. False means Trap::out_of_instructions.
bool charge_length(Execution& execution, u64 length) {
  const Code& code = execution.instance().code();
  if (code.costs().per_length == 0 || code.options().metering == Metering::none) return true;
  return execution.meter().charge(std::min(length, Meter::kUnlimited + 1) * code.costs().per_length);
}

/// What a grow leaves when it fails: -1 in the index type.
Value grown(std::optional<u64> old_size, ValType type) {
  return {old_size.value_or(type == ValType::i64 ? ~u64{0} : ~u32{0})};
}

Trap memory_grow(Execution& execution, const Instr& instr, Value* values) {
  const u64 pages = values[0].low;
  const std::optional<u64> old_pages = execution.grow_memory(pages);
  values[0] = grown(old_pages, instr.type);
  if (!old_pages || pages == 0) return Trap::none;
  if (CallTree* tree = execution.profile()) tree->current().heap_growth += pages * kPageBytes;
  const ExecutionOptions& options = execution.options();
  if (execution.memory().size() > options.memory_limit) return Trap::memory_limit;
  return options.on_growth != nullptr ? options.on_growth(execution, pages * kPageBytes) : Trap::none;
}

Trap memory_init(Execution& execution, ByteView segment, u64 to, u64 from, u64 bytes) {
  if (!charge_length(execution, bytes)) return Trap::out_of_instructions;
  if (!execution.memory().contains(to, bytes) || from + bytes > segment.size()) return Trap::memory_out_of_bounds;
  if (bytes != 0) std::memcpy(execution.write(to, bytes).data(), &segment[from], bytes);
  return Trap::none;
}

/// Fill, copy and init: `element(i)` gives the i-th of `count` references, and `fits` says that all of them exist.
template <typename Element>
Trap write_table(Execution& execution, Table& table, u64 to, u64 count, bool fits, bool backwards, Element element) {
  if (!charge_length(execution, count)) return Trap::out_of_instructions;
  if (!fits || !table.contains(to, count)) return Trap::table_out_of_bounds;
  for (u64 step = 0; step < count; ++step) {
    const u64 i = backwards ? count - 1 - step : step;
    table.set(to + i, element(i));
  }
  return Trap::none;
}

Trap table_instruction(Execution& execution, const Instr& instr, Value* values) {
  Instance& instance = execution.instance();
  Table& table = instance.table(instr.index);
  switch (instr.op) {
    case Op::table_get:
      if (!table.contains(values[0].low, 1)) return Trap::table_out_of_bounds;
      values[0] = {table.get(values[0].low)};
      return Trap::none;
    case Op::table_set:
      if (!table.contains(values[0].low, 1)) return Trap::table_out_of_bounds;
      table.set(values[0].low, values[1].low);
      return Trap::none;
    case Op::table_size: values[0] = {table.size()}; return Trap::none;
    case Op::table_grow: values[0] = grown(table.grow(values[1].low, values[0].low), instr.type); return Trap::none;
    default: break;
  }
  const u64 to = values[0].low;
  const u64 from = values[1].low;
  const u64 count = values[2].low;
  if (instr.op == Op::table_fill)
    return write_table(execution, table, to, count, true, false, [&](u64) { return from; });
  if (instr.op == Op::table_copy) {
    const Table& source = instance.table(instr.value);
    return write_table(execution, table, to, count, source.contains(from, count), to > from,
                       [&](u64 i) { return source.get(from + i); });
  }
  const std::span<const Constant> items = instance.element_segment(instr.value);
  return write_table(execution, table, to, count, from + count <= items.size(), false,
                     [&](u64 i) { return instance.evaluate(items[from + i]).low; });
}

}  // namespace

Trap memory_copy(Execution& execution, u64 to, u64 from, u64 bytes) noexcept {
  if (!charge_length(execution, bytes)) return Trap::out_of_instructions;
  if (!execution.memory().contains(to, bytes) || !execution.memory().contains(from, bytes))
    return Trap::memory_out_of_bounds;
  return execution.guarded([&] {
    const ByteView source = execution.read(from, bytes);
    std::memmove(execution.write(to, bytes).data(), source.data(), bytes);
    return Trap::none;
  });
}

Trap memory_fill(Execution& execution, u64 to, u64 byte, u64 bytes) noexcept {
  if (!charge_length(execution, bytes)) return Trap::out_of_instructions;
  if (!execution.memory().contains(to, bytes)) return Trap::memory_out_of_bounds;
  return execution.guarded([&] {
    std::memset(execution.write(to, bytes).data(), static_cast<u8>(byte), bytes);
    return Trap::none;
  });
}

Trap run_bulk(Execution& execution, const Instr& instr, Value* values) noexcept {
  Instance& instance = execution.instance();
  return execution.guarded([&] {
    switch (instr.op) {
      case Op::memory_copy: return memory_copy(execution, values[0].low, values[1].low, values[2].low);
      case Op::memory_fill: return memory_fill(execution, values[0].low, values[1].low, values[2].low);
      case Op::memory_init:
        return memory_init(execution, instance.data_segment(instr.value), values[0].low, values[1].low, values[2].low);
      case Op::memory_grow: return memory_grow(execution, instr, values);
      case Op::memory_size: values[0] = {execution.memory().size() / kPageBytes}; break;
      case Op::ref_func: values[0] = {instance.reference(instr.index)}; break;
      case Op::data_drop: instance.drop_data(instr.value); break;
      case Op::elem_drop: instance.drop_elements(instr.value); break;
      default: return table_instruction(execution, instr, values);
    }
    return Trap::none;
  });
}

}  // namespace tally::vm
