#include "vm/exec/instance.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cassert>

namespace tally::vm {
namespace {

// A funcref packs its instance's address, which is aligned and below 2^47, with the function's index.
constexpr u32 kAlignmentBits = 4;
constexpr u32 kIndexBits = 21;
static_assert(alignof(Instance) == 1U << kAlignmentBits && limits::kFunctions < 1U << kIndexBits);

/// What a module without a memory gets. Being 64-bit, it reserves no more than its maximum.
constexpr Limits kNoMemory{.minimum = 0, .maximum = 0, .is64 = true};

bool fits(u64 size, const Limits& actual, const Limits& wanted) {
  return actual.is64 == wanted.is64 && size >= wanted.minimum &&
         (!wanted.maximum || (actual.maximum && *actual.maximum <= *wanted.maximum));
}

}  // namespace

Limits Instance::memory_limits(const Module& module) { return module.memory.value_or(kNoMemory); }

std::shared_ptr<Memory> Instance::make_memory(const Code& code) {
  // An instance with other options may import an exported memory, but only a canister's is ever restored.
  return std::make_shared<Memory>(memory_limits(code.module()), code.options().rollback,
                                  code.options().tracked().loads);
}

Instance::Instance(std::shared_ptr<const Code> code, std::span<const Extern> imports, std::shared_ptr<Memory> memory)
    : code_(std::move(code)) {
  const Module& module = this->module();
  if (imports.size() != module.imports.size()) {
    throw Error(fmt::format("the module has {} imports, and {} were given", module.imports.size(), imports.size()));
  }
  functions_.reserve(module.imported_functions);
  for (std::size_t i = 0; i < imports.size(); ++i) link(module.imports[i], imports[i]);

  if (module.imports_memory) {
    own_globals_.resize(module.globals.size());
  } else {
    own_memory_ = memory ? std::move(memory) : make_memory(*code_);
    memory_ = own_memory_.get();
  }

  u64 room = limits::kTableEntries;
  for (u32 index = module.imported_tables; index < module.tables.size(); ++index) {
    const TableType& type = module.tables[index];
    if (type.limits.minimum > room)
      throw Error(fmt::format("the tables have more than {} entries", limits::kTableEntries));
    room -= type.limits.minimum;
    own_tables_.push_back(std::make_unique<Table>(type, this));
    tables_.push_back(own_tables_.back().get());
  }

  for (u32 index = module.imported_globals; index < module.globals.size(); ++index) {
    Value* cell = is_inline_global(module, index) ? reinterpret_cast<Value*>(memory_->base() + layout::global(index))
                                                  : &own_globals_[index];
    *cell = evaluate(module.globals[index].initial);
    globals_.push_back(cell);
    if (module.globals[index].type.is_mutable) mutable_globals_.push_back(cell);
  }
  committed_globals_ = mutable_values();
}

void Instance::link(const Import& import, const Extern& item) {
  const Module& module = this->module();
  bool matches = false;
  if (std::holds_alternative<HostFunction>(item) || std::holds_alternative<Callee>(item)) {
    const auto* callee = std::get_if<Callee>(&item);
    matches =
        import.kind == ExternKind::function &&
        (callee == nullptr || callee->instance->module().type_of(callee->function) == module.type_of(import.index));
    functions_.push_back(item);
  } else if (Table* const* table = std::get_if<Table*>(&item)) {
    matches = import.kind == ExternKind::table && (*table)->type().element == module.tables[import.index].element &&
              fits((*table)->size(), (*table)->type().limits, module.tables[import.index].limits);
    tables_.push_back(*table);
  } else if (Memory* const* memory = std::get_if<Memory*>(&item)) {
    matches =
        import.kind == ExternKind::memory && fits((*memory)->size() / kPageBytes, (*memory)->limits(), *module.memory);
    memory_ = *memory;
  } else if (const auto* global = std::get_if<GlobalCell>(&item)) {
    matches = import.kind == ExternKind::global && global->type == module.globals[import.index].type;
    globals_.push_back(global->value);
  }
  if (!matches) throw Error(fmt::format("incompatible import type for {}.{}", import.module, import.name));
}

Trap Instance::apply_element_segments() {
  for (const ElementSegment& segment : module().elements) {
    if (segment.mode != SegmentMode::active) continue;
    u64 index = evaluate(segment.offset).low;
    if (!table(segment.table).contains(index, segment.items.size())) return Trap::table_out_of_bounds;
    for (const Constant& item : segment.items) {
      table(segment.table).set(index, evaluate(item).low);
      ++index;
    }
  }
  return Trap::none;
}

Trap Instance::initialize_tables() {
  if (const Trap trap = apply_element_segments(); trap != Trap::none) return trap;
  const u64 initial_bytes = memory_limits(module()).minimum * kPageBytes;
  for (const DataSegment& segment : module().data) {
    if (segment.mode != SegmentMode::active) continue;
    const u64 bytes = segment.bytes.size();
    if (bytes > initial_bytes || evaluate(segment.offset).low > initial_bytes - bytes)
      return Trap::memory_out_of_bounds;
  }
  return Trap::none;
}

void Instance::reclaim_memory() {
  for (u32 index = module().imported_globals; index < globals_.size(); ++index)
    global(index) = evaluate(module().globals[index].initial);
  set_globals(committed_globals_);
}

Trap Instance::initialize() {
  if (const Trap trap = apply_element_segments(); trap != Trap::none) return trap;
  for (const DataSegment& segment : module().data) {
    if (segment.mode != SegmentMode::active) continue;
    const u64 address = evaluate(segment.offset).low;
    if (!memory_->contains(address, segment.bytes.size())) return Trap::memory_out_of_bounds;
    if (segment.bytes.empty()) continue;
    memory_->before_write(address, segment.bytes.size());
    std::copy(segment.bytes.begin(), segment.bytes.end(), memory_->base() + address);
  }
  commit();
  return Trap::none;
}

Extern Instance::exported(const Export& item) {
  switch (item.kind) {
    case ExternKind::function: return Callee{this, item.index};
    case ExternKind::table: return tables_[item.index];
    case ExternKind::memory: return memory_;
    case ExternKind::global: break;
  }
  return GlobalCell{module().globals[item.index].type, globals_[item.index]};
}

Ref Instance::reference(u32 function) { return reinterpret_cast<Ref>(this) >> kAlignmentBits << kIndexBits | function; }

Callee Instance::dereference(Ref ref) {
  return {reinterpret_cast<Instance*>(ref >> kIndexBits << kAlignmentBits), static_cast<u32>(ref % (1U << kIndexBits))};
}

Trap Instance::resolve(u32 table, u64 index, u32 type, Callee& callee) const {
  if (index >= tables_[table]->size()) return Trap::table_out_of_bounds;
  const Ref ref = tables_[table]->get(index);
  if (ref == kNullRef) return Trap::null_function;
  callee = dereference(ref);
  return callee.instance->module().type_of(callee.function) == module().types[type] ? Trap::none
                                                                                    : Trap::wrong_signature;
}

Value Instance::evaluate(const Constant& constant) {
  switch (constant.kind) {
    case Constant::Kind::global: return global(constant.value.low);
    case Constant::Kind::function: return {reference(constant.value.low)};
    case Constant::Kind::value: break;
  }
  return constant.value;
}

ByteView Instance::data_segment(u32 index) const {
  const DataSegment& segment = module().data[index];
  return segment.mode != SegmentMode::passive || is_dropped(index) ? ByteView() : segment.bytes;
}

std::span<const Constant> Instance::element_segment(u32 index) const {
  const ElementSegment& segment = module().elements[index];
  if (segment.mode != SegmentMode::passive || is_dropped(module().data.size() + index)) return {};
  return segment.items;
}

void Instance::drop(std::size_t segment) {
  dropped_.resize(module().data.size() + module().elements.size());
  dropped_[segment] = true;
}

std::vector<Value> Instance::mutable_values() const {
  std::vector<Value> values;
  values.reserve(mutable_globals_.size());
  for (const Value* cell : mutable_globals_) values.push_back(*cell);
  return values;
}

void Instance::keep_globals() {
  for (std::size_t i = 0; i < mutable_globals_.size(); ++i) committed_globals_[i] = *mutable_globals_[i];
  dropped_.clear();
}

void Instance::set_globals(std::span<const Value> values) {
  assert(values.size() == mutable_globals_.size());
  for (std::size_t i = 0; i < mutable_globals_.size(); ++i) {
    committed_globals_[i] = values[i];
    *mutable_globals_[i] = values[i];
  }
  dropped_.clear();
}

void Instance::commit() {
  memory_->commit();
  keep_globals();
}

void Instance::roll_back() {
  memory_->roll_back();
  set_globals(committed_globals_);
}

Instance::Patch Instance::commit_reversibly() {
  std::vector<Value> globals = committed_globals_;
  Patch patch{memory_->commit_reversibly(), std::move(globals)};
  keep_globals();
  return patch;
}

void Instance::swap(Patch& patch) {
  memory_->swap(patch.memory);
  patch.globals.swap(committed_globals_);
  set_globals(committed_globals_);
}

Instance::Image Instance::save() const { return {memory_->save(), mutable_values()}; }

void Instance::restore(const Image& image) {
  memory_->restore(image.memory);
  set_globals(image.globals);
}

u64 Instance::hash() const {
  std::vector<Value> values;
  for (u32 index = module().imported_globals; index < globals_.size(); ++index) {
    const GlobalType& type = module().globals[index].type;
    if (!type.is_mutable) continue;
    Value value = global(index);
    if (type.type != ValType::v128) value.high = 0;
    // An instance's address differs from run to run.
    if (type.type == ValType::funcref && value.low != kNullRef) value.low = dereference(value.low).function + 1;
    values.push_back(value);
  }
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(Value), memory_->hash());
}

}  // namespace tally::vm
