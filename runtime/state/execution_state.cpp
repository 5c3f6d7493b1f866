#include "runtime/state/execution_state.hpp"

#include <fmt/core.h>

#include <cassert>

namespace tally::runtime {
namespace {

void expect_to_fit(vm::Trap trap) {
  if (trap != vm::Trap::none) throw Error("a segment of the module does not fit: " + std::string(describe(trap)));
}

u64 initial_heap_bytes(const Program& program) {
  return vm::Instance::memory_limits(program.module()).minimum * vm::kPageBytes;
}

}  // namespace

ExecutionState::ExecutionState(std::shared_ptr<const Program> code, std::shared_ptr<vm::Memory> memory)
    : program(std::move(code)), memory_(memory ? std::move(memory) : vm::Instance::make_memory(*program->code)) {
  const vm::Module& module = program->module();
  std::vector<vm::Extern> imports;
  imports.reserve(module.imports.size());
  for (const vm::Import& import : module.imports) {
    if (import.kind == vm::ExternKind::memory) {
      imports.emplace_back(memory_.get());
    } else if (import.kind == vm::ExternKind::table) {
      table_ = std::make_unique<vm::Table>(module.tables[import.index], nullptr);
      imports.emplace_back(table_.get());
    } else {
      imports.emplace_back(abi::find_function(program->api, import.name)->trampoline);
    }
  }
  instance_ = std::make_unique<vm::Instance>(program->code, imports, memory_);
}

ExecutionState::ExecutionState(std::shared_ptr<const Program> code) : ExecutionState(std::move(code), nullptr) {
  expect_to_fit(instance_->initialize());
}

ExecutionState::ExecutionState(std::shared_ptr<const Program> code, const vm::PageMap& heap)
    : ExecutionState(std::move(code), nullptr) {
  expect_to_fit(instance_->initialize_tables());
  // Compiled code relies on the module's minimum.
  if (heap.size() < initial_heap_bytes(*program) || heap.size() > memory_->max_bytes())
    throw Error(fmt::format("A Wasm memory of {} bytes is outside the limits of the snapshot's module.", heap.size()));
  memory_->restore(heap);
}

ExecutionState::ExecutionState(std::shared_ptr<const Program> code, const Image& image)
    : ExecutionState(std::move(code), image.instance.memory) {
  restore(image);
}

void ExecutionState::restore(const Image& image) {
  heap_number_ = ++last_heap_number_;
  instance_->restore(image.instance);
  stable = abi::StableMemory(image.stable);
}

std::unique_ptr<ExecutionState> ExecutionState::lend_heap(std::shared_ptr<const Program> code) {
  const u64 bytes = std::max(heap_bytes(), initial_heap_bytes(*code));
  const vm::CompileOptions& ours = program->code->options();
  const vm::CompileOptions& theirs = code->code->options();
  const bool is_tracked_alike = ours.rollback == theirs.rollback && ours.tracked().loads == theirs.tracked().loads;
  if (!memory_->set_limits(vm::Instance::memory_limits(code->module())) || !is_tracked_alike) {
    vm::PageMap heap = memory_->save();
    heap.resize(bytes);
    return std::make_unique<ExecutionState>(std::move(code), heap);
  }
  std::unique_ptr<ExecutionState> borrower(new ExecutionState(std::move(code), memory_));
  expect_to_fit(borrower->instance_->initialize_tables());
  memory_->grow((bytes - heap_bytes()) / vm::kPageBytes);
  assert(heap_bytes() == bytes);
  borrower->commit();
  return borrower;
}

void ExecutionState::take_heap_back(u64 heap_bytes) {
  vm::Memory::Patch growth{.size = heap_bytes};
  memory_->swap(growth);
  [[maybe_unused]] const bool has_room = memory_->set_limits(vm::Instance::memory_limits(program->module()));
  assert(has_room);
  instance_->reclaim_memory();
}

void ExecutionState::commit() {
  instance_->commit();
  stable.commit();
}

void ExecutionState::roll_back() {
  instance_->roll_back();
  stable.roll_back();
}

void ExecutionState::swap(Patch& patch) {
  instance_->swap(patch.instance);
  stable.swap(patch.stable);
}

}  // namespace tally::runtime
