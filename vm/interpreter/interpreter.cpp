#include "vm/interpreter/interpreter.hpp"

#include "vm/interpreter/machine.hpp"

namespace tally::vm {
namespace {

class InterpretedCode final : public Code {
 public:
  InterpretedCode(std::shared_ptr<const Module> source, const CompileOptions& options)
      : Code(std::move(source), options), threaded_(interpreter::translate(module(), options)) {}

  [[nodiscard]] std::size_t size_in_bytes() const override {
    return threaded_.steps.size() * (sizeof(interpreter::Step) + sizeof(interpreter::StepFacts));
  }
  [[nodiscard]] const void* entry(u32 function) const override {
    const u32 imports = module().imported_functions;
    return function < imports ? nullptr : &threaded_.steps[threaded_.starts[function - imports]];
  }

 private:
  Status start(Execution& execution, u32 function) const noexcept override {
    return interpreter::start(execution, threaded_, function);
  }
  Status resume(Execution& execution) const noexcept override { return interpreter::resume(execution); }
  [[nodiscard]] u32 offset_of_access(const Execution& execution) const override {
    return interpreter::offset_of_step(execution);
  }

  interpreter::ThreadedCode threaded_;
};

}  // namespace

std::shared_ptr<const Code> compile_interpreter(std::shared_ptr<const Module> module, const CompileOptions& options) {
  return std::make_shared<InterpretedCode>(std::move(module), options);
}

}  // namespace tally::vm
