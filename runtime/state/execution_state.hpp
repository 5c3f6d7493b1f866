// An installed module's state: heap, globals and stable memory, committed or undone as one.
#pragma once

#include <atomic>
#include <memory>

#include "abi/stable_memory.hpp"
#include "runtime/code/program.hpp"
#include "vm/exec/instance.hpp"

namespace tally::runtime {

class ExecutionState {
 public:
  struct Patch {
    vm::Instance::Patch instance;
    abi::StableMemory::Patch stable;
  };
  struct Image {
    std::shared_ptr<const Program> program;
    vm::Instance::Image instance;
    vm::PageMap stable;
  };

  /// Applies the segments, and runs nothing. Throws Error if they do not fit or the host has no room.
  explicit ExecutionState(std::shared_ptr<const Program> code);
  /// The same, with this heap in place of the data segments. Throws Error if it is outside the module's limits.
  ExecutionState(std::shared_ptr<const Program> code, const vm::PageMap& heap);
  /// `code` is any compilation of the image's module.
  ExecutionState(std::shared_ptr<const Program> code, const Image& image);

  /// For an upgrade that keeps the heap: a state of other code, with this one's heap grown to its minimum. So that
  /// nothing is copied, the two may share the memory. This one is therefore unusable until `take_heap_back`.
  [[nodiscard]] std::unique_ptr<ExecutionState> lend_heap(std::shared_ptr<const Program> code);
  /// Ends a loan, once the borrower's changes have been undone. `heap_bytes` is the heap's size when it was lent.
  void take_heap_back(u64 heap_bytes);

  [[nodiscard]] vm::Instance& instance() const { return *instance_; }
  [[nodiscard]] u64 heap_bytes() const { return instance_->memory().size(); }

  /// It is new whenever the heap's contents are replaced as a whole, and no other heap of the process has had it.
  [[nodiscard]] u64 heap_number() const { return heap_number_; }
  /// For a replay's copy, whose blocks a profile is to take for those of the original.
  void take_heap_number(u64 number) { heap_number_ = number; }

  void commit();
  void roll_back();
  [[nodiscard]] Patch commit_reversibly() { return {instance_->commit_reversibly(), stable.commit_reversibly()}; }
  void swap(Patch& patch);
  [[nodiscard]] Image save() { return {program, instance_->save(), stable.save()}; }
  /// The image must be of the same module.
  void restore(const Image& image);

  std::shared_ptr<const Program> program;
  abi::StableMemory stable;

 private:
  /// Applies no segment.
  ExecutionState(std::shared_ptr<const Program> code, std::shared_ptr<vm::Memory> memory);

  static inline std::atomic<u64> last_heap_number_ = 0;
  u64 heap_number_ = ++last_heap_number_;
  std::shared_ptr<vm::Memory> memory_;
  /// The table, if the module imports it from `env`.
  std::unique_ptr<vm::Table> table_;
  std::unique_ptr<vm::Instance> instance_;
};

}  // namespace tally::runtime
