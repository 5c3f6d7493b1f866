// Validates a whole module's code, for an engine that compiles each function only when it is needed.
#pragma once

#include "vm/body/body.hpp"

namespace tally::vm {

/// Throws the Error that a BodyDecoder would, going through the functions in order. `rules` may be null.
/// A large module is shared out among a few threads, which have ended when it returns.
/// Gives the number of instructions in them.
u64 validate_functions(const Module& module, const BodyRules* rules);

}  // namespace tally::vm
