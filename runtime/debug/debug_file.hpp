// Debug information that a module keeps in another file, which its section `external_debug_info` names.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "vm/module/module.hpp"

namespace tally::runtime {

bool names_debug_file(const vm::Module& module);

/// The file is looked for in `folders`, where the module's own file was, and in the project's folder. It is read under
/// the guard that source files have, and must hold the very same code. Throws Error with the reason why not.
std::shared_ptr<const vm::Module> read_debug_file(const vm::Module& module, std::span<const std::string> folders,
                                                  const std::string& root);

}  // namespace tally::runtime
