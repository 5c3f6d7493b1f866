// Runs a built-in canister's methods as if they were Wasm.
//
// Such a canister is installed like any other, so that calls, cycles and saved states need no special case. Its module
// is a shell, whose methods only reject. The server runs it against a host that takes the reject for its cue, and does
// the method's work in its place.
#pragma once

#include "tools/server/system/built_in.hpp"

namespace tally::server {

/// In the text format.
std::string shell_of(const BuiltIn& canister);
bool is_shell(const Module& module);

/// Null unless the execution is of one of the canister's methods, or its callback.
std::unique_ptr<Host> host_for_shell(const BuiltIn& canister, const Progress& execution, const Invocation& invocation);

}  // namespace tally::server
