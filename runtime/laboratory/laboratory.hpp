// What `tally lab` needs: canisters compiled in any metering mode, with counters that can be replayed.
#pragma once

#include <functional>

#include "tally/module.hpp"

namespace tally::runtime {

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

}  // namespace tally::runtime
