// Hands a module to the engine that was asked for.
#include "runtime/code/engines.hpp"

#include "jit/jit.hpp"
#include "tally/module.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/reference/reference.hpp"

tally::Engine tally::usable_engine(Engine wanted) {
  return wanted == Engine::jit && !jit::is_supported() ? Engine::interpreter : wanted;
}

namespace tally::runtime {

std::shared_ptr<const vm::Code> compile(Engine engine, std::shared_ptr<const vm::Module> module,
                                        const vm::CompileOptions& options) {
  switch (usable_engine(engine)) {
    case Engine::jit: return jit::compile(std::move(module), options);
    case Engine::interpreter: return vm::compile_interpreter(std::move(module), options);
    case Engine::reference: break;
  }
  return vm::compile_reference(std::move(module), options);
}

}  // namespace tally::runtime
