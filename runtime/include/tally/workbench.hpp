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
  Engine engine = Engine::jit;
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

/// The JIT's code for one function (by name, export, method or index) or, if that is empty, for all.
std::string disassemble(ByteView source, const std::string& function, const Options& options = {});

/// The module with a counter injected as a replica does: the exported i64 "canister counter_instructions", which counts
/// down from 2^62.
Bytes instrument(ByteView source, Costs costs = kDefaultCosts);

/// How the JIT's code finds out which pages a message uses: by tests beside its accesses, or by the faults of protected
/// pages. Ordinary code begins with barriers, and a long message changes to protection when it tests its counter. Code
/// under Metering::none has no such test, so a fair comparison of metering modes keeps each to one way.
enum class PageTracking : std::uint8_t { barriers, protection };

/// A canister's module compiled afresh, outside the cache. A subnet runs it as it is, whatever its own options.
/// Under Metering::none nothing can pause or stop the code, so give it only messages that are known to end.
Module recompile(const Module& module, Engine engine, Metering metering,
                 PageTracking tracking = PageTracking::barriers);

/// While one lives, `ic0.performance_counter` gives recompiled code on this thread what `filter` makes of the true
/// value. That lets code without a counter take the path that counted code took.
class CounterFilter {
 public:
  using Function = std::function<std::uint64_t(std::uint64_t)>;

  explicit CounterFilter(Function filter);
  CounterFilter(const CounterFilter&) = delete;
  CounterFilter& operator=(const CounterFilter&) = delete;
  ~CounterFilter();

 private:
  Function outer_;
};

}  // namespace tally::workbench
