// An installed module's state: heap, globals and stable memory, committed or undone as one.
#pragma once

#include <memory>

#include "abi/stable_memory.hpp"
#include "runtime/code/program.hpp"
#include "vm/state/instance.hpp"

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
    abi::StableMemory stable;
  };

  /// Applies the segments, and runs nothing. Throws Error if they do not fit or the host has no room.
  explicit ExecutionState(std::shared_ptr<const Program> code);
  explicit ExecutionState(const Image& image) : ExecutionState(image, image.program) {}
  /// `code` is any compilation of the image's module.
  ExecutionState(const Image& image, std::shared_ptr<const Program> code);

  [[nodiscard]] vm::Instance& instance() const { return *instance_; }
  [[nodiscard]] u64 heap_bytes() const { return instance_->memory().size(); }

  void commit();
  void roll_back();
  [[nodiscard]] Patch commit_reversibly() { return {instance_->commit_reversibly(), stable.commit_reversibly()}; }
  void swap(Patch& patch);
  [[nodiscard]] Image save() const { return {program, instance_->save(), stable}; }

  std::shared_ptr<const Program> program;
  abi::StableMemory stable;

 private:
  /// For a module that imports them from `env`.
  std::unique_ptr<vm::Memory> memory_;
  std::unique_ptr<vm::Table> table_;
  std::unique_ptr<vm::Instance> instance_;
};

}  // namespace tally::runtime
