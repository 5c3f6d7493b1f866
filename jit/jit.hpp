// The baseline compiler from WebAssembly to x86-64.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "vm/exec/code.hpp"

namespace tally::jit {

/// Whether this processor has AVX2, BMI2 and the rest of x86-64-v3.
bool is_supported();

/// Also leaves out the optimisations that the variable TALLY_JIT_WITHOUT names. Throws Error.
vm::CompileOptions with_environment(vm::CompileOptions options);

/// Validates every function. Each is compiled when it is first called. Throws Error.
std::shared_ptr<const vm::Code> compile(std::shared_ptr<const vm::Module> module, const vm::CompileOptions& options);

/// The machine code of one function or of all, each WebAssembly instruction above its own. It is the code that
/// an execution starts in. Names are not escaped.
std::string disassemble(const vm::Module& module, const vm::CompileOptions& options, std::optional<u32> function);

}  // namespace tally::jit
