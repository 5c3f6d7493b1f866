// Hands a module to the engine that was asked for.
#include "runtime/code/engines.hpp"

#include "jit/jit.hpp"
#include "tally/module.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/reference/reference.hpp"
#include "vm/support/platform.hpp"

tally::Engine tally::usable_engine(Engine wanted) {
  if (wanted != Engine::jit) return wanted;
  if constexpr (kHasJit) return jit::is_supported() ? Engine::jit : Engine::interpreter;
  throw vm::platform::missing_jit("use the JIT");
}

namespace tally::runtime {

std::shared_ptr<const vm::Code> compile(Engine engine, std::shared_ptr<const vm::Module> module,
                                        const vm::CompileOptions& options) {
  engine = usable_engine(engine);
  if constexpr (kHasJit) {
    if (engine == Engine::jit) return jit::compile(std::move(module), options);
  }
  if (engine == Engine::interpreter) return vm::compile_interpreter(std::move(module), options);
  return vm::compile_reference(std::move(module), options);
}

}  // namespace tally::runtime
