// The JIT as an engine: it enters compiled code, and makes sense of how that came back.
#pragma once

#include "jit/entry/translation.hpp"

namespace tally::jit {

class JitCode final : public vm::Code {
 public:
  JitCode(std::shared_ptr<const vm::Module> source, const vm::CompileOptions& wanted)
      : Code(std::move(source), wanted), translation_(module(), options()) {}

  static const JitCode& of(const vm::Execution& execution) {
    return static_cast<const JitCode&>(execution.instance().code());
  }
  /// It grows, but what the code does never changes.
  [[nodiscard]] Translation& translation() const { return translation_; }

  [[nodiscard]] std::size_t size_in_bytes() const override;
  [[nodiscard]] const void* entry(u32 function) const override { return &translation_.record(function); }
  void compile_all() const override;
  [[nodiscard]] double late_compile_seconds() const override { return translation_.compile_seconds(); }
  [[nodiscard]] std::size_t compiled_bytes() const override { return translation_.size_in_bytes(); }
  [[nodiscard]] std::optional<u64> instructions() const override { return translation_.instructions(); }

 private:
  vm::Status start(vm::Execution& execution, u32 function) const noexcept override;
  vm::Status resume(vm::Execution& execution) const noexcept override;
  [[nodiscard]] u32 offset_of_access(const vm::Execution& execution) const override;
  [[nodiscard]] bool can_use_protection() const override;
  void change_tracking(vm::Execution& execution) const override;
  [[nodiscard]] u64 stack_in_use(const vm::Execution& execution) const override;

  vm::Status run(vm::Execution& execution) const noexcept;
  Exit enter(SavedRegisters* saved, u8* base) const;
  vm::Status unwind(vm::Execution& execution, const Exit& exit) const noexcept;
  template <typename Visit>
  void walk_stack(const u8** slot, Visit visit) const;
  static bool on_fault(vm::Execution& execution, const void* address, void* context);

  mutable Translation translation_;
};

}  // namespace tally::jit
