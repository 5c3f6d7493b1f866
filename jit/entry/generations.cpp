#include "jit/entry/generations.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tally::jit {
namespace {

/// How long each generation runs, in multiples of its compiling. The one after these lasts for ever, since the code of
/// the earlier ones is never freed.
constexpr std::array<u64, 6> kLifetimes{50, 2, 250, 2, 4000, 2};
/// About a millisecond. A tiny module compiles in so little time that its counts would say nothing.
constexpr u64 kLeastCompiling = 3'000'000;
/// A thread gathers this much before it writes to memory that other threads share.
constexpr u64 kLeastAdded = 100'000;

}  // namespace

/// What a thread has gathered goes to the module that it ran last. On average, each module so gets its own time.
bool Generations::add_running(u64 time) {
  thread_local u64 gathered = 0;
  gathered += time;
  if (gathered < kLeastAdded) return false;
  running_.fetch_add(std::exchange(gathered, 0), std::memory_order_relaxed);
  return is_due();
}

bool Generations::is_due() const {
  const u32 now = number();
  // A generation that has met only a few of the usual functions so far has not seen enough of the canister's work.
  const u64 compiling = std::max({compiling_.load(), compiling_before_.load(), kLeastCompiling});
  return now < kLifetimes.size() && running_ > (1 + kLifetimes[now]) * compiling;
}

void Generations::advance() {
  compiling_before_ = compiling_.exchange(0);
  running_ = 0;
  ++number_;
}

}  // namespace tally::jit
