#include "jit/jit.hpp"

#include <cstdlib>

#include "jit/entry/jit_code.hpp"

namespace tally::jit {

bool is_supported() {
  // Every processor with these has the rest of x86-64-v3.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

vm::CompileOptions with_environment(vm::CompileOptions options) try {
  if (const char* names = std::getenv("TALLY_JIT_WITHOUT"))
    options.disabled_optimisations |= optimisations_named(names);
  return options;
} catch (const Error& error) {
  throw Error(std::string("TALLY_JIT_WITHOUT: ") + error.what());
}

std::shared_ptr<const vm::Code> compile(std::shared_ptr<const vm::Module> module, const vm::CompileOptions& options) {
  return std::make_shared<JitCode>(std::move(module), with_environment(options));
}

}  // namespace tally::jit
