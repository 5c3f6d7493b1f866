#include "jit/stubs/services.hpp"

#include <cstring>
#include <vector>

#include "jit/entry/jit_code.hpp"
#include "jit/x64/access_decoder.hpp"
#include "vm/exec/bulk.hpp"
#include "vm/exec/meanings/computation.hpp"

namespace tally::jit {
namespace {

using vm::Execution;
using vm::Trap;
using vm::Value;

void* address_of(const Arg& place, SavedRegisters& saved, u8* base) {
  if (!place.is_reg()) return base + place.value;
  return is_vector(place.reg) ? static_cast<void*>(&saved.vector[place.reg - xmm0]) : &saved.general[place.reg];
}

Trap report_access(Execution& execution, const Access& access) {
  if (!execution.memory().contains(access.address, access.bytes)) return Trap::memory_out_of_bounds;
  if (access.is_write) {
    execution.before_write(access.address, access.bytes);
  } else {
    execution.before_read(access.address, access.bytes);
  }
  return Trap::none;
}

/// Gives a shared barrier's whole range its state, if that costs the canister nothing.
bool allow_range(Execution& execution, u64 address, u64 bytes, bool is_write) {
  const vm::Memory& memory = execution.memory();
  if (!memory.contains(address, bytes)) return false;
  if (!is_write) return memory.may_read(address, bytes);
  if (memory.may_write(address, bytes)) return true;
  if (!memory.is_written(address) || !memory.is_written(address + bytes - 1)) return false;
  execution.before_write(address, bytes);
  return true;
}

/// A barrier's slow path. The access that is about to happen pays for its page, so a range within that page costs no
/// more. If the range reaches into a page that cannot be allowed for free, the later accesses need barriers of their
/// own, so the frame returns into the variant that has them.
template <bool kIsWrite>
Trap before_access(Execution& execution, SavedRegisters& saved) noexcept {
  const u64 address = saved.general[kScratch];
  const Reach reach = Context::of(execution).reach;
  return execution.guarded([&] {
    const u64 first = address - reach.to_first;
    const u64 last = address + reach.to_last;
    if (kIsWrite && execution.memory().log_scattered_write(first, last + 1 - first)) return Trap::none;
    // A store's barrier tests this chunk, which covers the whole range.
    if (const u64 tested = last - vm::layout::kChunkBytes; tested / vm::kPageBytes == last / vm::kPageBytes) {
      return report_access(execution, {tested, 1, kIsWrite});
    }
    const Trap trap = report_access(execution, {address, reach.size, kIsWrite});
    if (trap != Trap::none || allow_range(execution, first, last + 1 - first, kIsWrite)) return trap;
    Translation& translation = JitCode::of(execution).translation();
    saved.return_address = translation.address_under(execution.tracking(), translation.place_of(saved.return_address));
    execution.note_detour();
    return trap;
  });
}

/// Tells the memory of the access that faulted, which opens its page, and then runs the access again.
Trap fault(Execution& execution, SavedRegisters& saved) noexcept {
  const Trap trap = execution.guarded(
      [&] { return report_access(execution, decode_access(saved.return_address - kAccessSiteOffset, saved.general)); });
  if (trap == Trap::none) saved.return_address -= kAccessSiteOffset;
  return trap;
}

template <auto kInstruction>
Trap copy_or_fill(Execution& execution, SavedRegisters& saved) noexcept {
  return kInstruction(execution, saved.general[rdi], saved.general[rsi], saved.general[rdx]);
}

template <bool kInlines>
Trap compile(Execution& execution, SavedRegisters& saved) noexcept {
  return execution.guarded([&] {
    const auto* record = reinterpret_cast<const FunctionRecord*>(saved.general[kScratch]);
    const Variant variant{execution.tracking(), kInlines};
    const u8* code = JitCode::of(execution).translation().code_of(record->function, variant);
    saved.general[kScratch] = reinterpret_cast<u64>(code);
    return Trap::none;
  });
}

Trap end_slice(Execution& execution, SavedRegisters& /*saved*/) noexcept {
  const Trap trap = execution.end_slice();
  return trap == Trap::none ? kPause : trap;
}

Trap resolve(Execution& execution, SavedRegisters& saved) noexcept {
  vm::Instance& instance = execution.instance();
  u64& scratch = saved.general[kScratch];
  vm::Callee callee;
  const Trap trap = instance.resolve(static_cast<u32>(scratch), saved.general[kTableIndex], scratch >> 32, callee);
  if (trap != Trap::none) return trap;
  Context::of(execution).foreign_callee = callee.instance->reference(callee.function);
  const Translation& translation = JitCode::of(execution).translation();
  const FunctionRecord& record =
      callee.instance == &instance ? translation.record(callee.function) : translation.foreign_record();
  scratch = reinterpret_cast<u64>(&record);
  return Trap::none;
}

Trap call_foreign(Execution& execution, SavedRegisters& saved) noexcept {
  return execution.guarded([&] {
    const vm::Callee callee = vm::Instance::dereference(Context::of(execution).foreign_callee);
    const vm::FuncType& type = callee.instance->module().type_of(callee.function);
    std::vector<Value> values(std::max(type.params.size(), type.results.size()));
    take_values(type.params, values.data(), saved, execution.memory().base());
    const Trap trap = execution.call_foreign(callee, values.data());
    pass_values(type.results, values.data(), saved, execution.memory().base());
    refresh_table(execution);
    return trap;
  });
}

Trap compute(Execution& /*execution*/, SavedRegisters& saved) noexcept {
  u64& scratch = saved.general[kScratch];
  return vm::computation_of(static_cast<vm::Op>(scratch))(&scratch, &saved.vector[kVectorScratch - xmm0], nullptr,
                                                          nullptr);
}

Trap profile_child(Execution& execution, SavedRegisters& saved) noexcept {
  u64& scratch = saved.general[kScratch];
  const auto function = static_cast<u32>(scratch);
  scratch = reinterpret_cast<u64>(execution.profile()->child_of_call(function, scratch >> 32, saved.general[r13]));
  return Trap::none;
}

Trap reported_call(Execution& execution, SavedRegisters& saved) noexcept {
  execution.profile()->note_reported_call(saved.general[kScratch], execution.memory(), execution.meter().left);
  return Trap::none;
}

}  // namespace

ServiceFunction barrier_function(bool is_write) { return is_write ? before_access<true> : before_access<false>; }

ServiceFunction function_of(Service service) {
  switch (service) {
    case Service::fault: return fault;
    case Service::end_slice: return end_slice;
    case Service::memory_copy: return copy_or_fill<vm::memory_copy>;
    case Service::memory_fill: return copy_or_fill<vm::memory_fill>;
    case Service::compile: return compile<true>;
    case Service::compile_without_inlining: return compile<false>;
    case Service::resolve: return resolve;
    case Service::call_foreign: return call_foreign;
    case Service::compute: return compute;
    case Service::reported_call: return reported_call;
    case Service::profile_child: break;
  }
  return profile_child;
}

[[gnu::flatten]] Trap call_import_with_fixed_table(Execution& execution, u32 function, Value* values) noexcept {
  return execution.call_import(function, values);
}

Trap call_import(Execution& execution, u32 function, Value* values) noexcept {
  const Trap trap = execution.call_import(function, values);
  refresh_table(execution);
  return trap;
}

Trap call_bulk(Execution& execution, u64 head, u64 value) noexcept {
  const auto instr = std::bit_cast<vm::Instr>(std::array{head, value});
  const Trap trap =
      vm::run_bulk(execution, instr, reinterpret_cast<Value*>(execution.memory().base() + vm::layout::kEngineScratch));
  refresh_table(execution);
  return trap;
}

void pass_values(std::span<const vm::ValType> types, const Value* values, SavedRegisters& saved, u8* base) {
  Passing passing;
  for (const vm::ValType type : types) {
    void* place = address_of(passing.next(type), saved, base);
    const Value value = size_of(type) == 4 ? Value{static_cast<u32>(values->low)} : *values;
    std::memcpy(place, &value, type == vm::ValType::v128 ? 16 : 8);
    ++values;
  }
}

void take_values(std::span<const vm::ValType> types, Value* values, SavedRegisters& saved, u8* base) {
  Passing passing;
  for (const vm::ValType type : types) {
    *values = {};
    std::memcpy(static_cast<void*>(values), address_of(passing.next(type), saved, base), size_of(type));
    ++values;
  }
}

void refresh_table(const Execution& execution) {
  if (execution.instance().module().tables.empty()) return;
  const vm::Table& table = execution.instance().table(0);
  Context& context = Context::of(execution);
  context.table_entries = table.entries();
  // Another instance's entries are not ours to call: every index then takes the slow path.
  context.table_size = table.owner() == &execution.instance() ? table.size() : 0;
}

// They run on the execution's stack between a function's instructions, where a sanitizer's calls must not.
#ifdef __clang__
#define TALLY_BARE \
  __attribute__((target("general-regs-only"), no_sanitize("address", "thread", "undefined", "coverage")))
#else
#define TALLY_BARE __attribute__((target("general-regs-only"), no_sanitize("address", "thread", "undefined")))
#endif
TALLY_BARE i64 debit(i64* counter, i64 instructions) noexcept { return *counter -= instructions; }
TALLY_BARE i64 ContextCounter::debit(i64 instructions) noexcept { return counter_ -= instructions; }

}  // namespace tally::jit
