// For studying the engines. A `source` is a plain WebAssembly module, binary, gzipped or text, and is held to none of
// the Internet Computer's rules. The functions throw Error for input that they cannot use.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tally/basics.hpp"
#include "tally/module.hpp"

namespace tally::workbench {

struct Options {
  Engine engine = kDefaultEngine;
  Costs costs = kDefaultCosts;
  Metering metering = Metering::in_register;
  /// Whether stores keep an undo log. Turn it off to measure what that costs; pages are charged either way.
  bool rollback = true;
  std::uint64_t limit = ~std::uint64_t{0};
};

struct Invoked {
  /// The function's results as text, with integers in signed decimal.
  std::vector<std::string> results;
  std::optional<std::string> trap;
  /// The names of the functions that were running at the trap, innermost first.
  std::vector<std::string> backtrace;
  std::uint64_t instructions = 0;
  double compile_seconds = 0;
  double run_seconds = 0;
};

/// Runs the start function, uncounted, and then an export of a module that has no imports. Needs an attached thread.
Invoked invoke(ByteView source, const std::string& function, const std::vector<std::string>& arguments,
               const Options& options = {});

/// The JIT's code for one function (by name, export, method or index) or, if that is empty, for all. Not on arm64.
std::string disassemble(ByteView source, const std::string& function, const Options& options = {});

/// The module with a counter injected as a replica does: the exported i64 "canister counter_instructions", which counts
/// down from 2^62.
Bytes instrument(ByteView source, Costs costs = kDefaultCosts);

}  // namespace tally::workbench
