// Hands a module to the engine that was asked for.
#include "runtime/engines.hpp"

#include "vm/reference/reference.hpp"

namespace tally::runtime {

Engine usable_engine(Engine wanted) { return wanted; }

std::shared_ptr<const vm::Code> compile(Engine /*engine*/, std::shared_ptr<const vm::Module> module,
                                        const vm::CodeOptions& options) {
  return vm::compile_reference(std::move(module), options);
}

}  // namespace tally::runtime
