// When a module's functions are compiled again, first to count their paths and then in the order of those counts.
#pragma once

#include <x86intrin.h>

#include <atomic>

#include "jit/x64/assembler.hpp"

namespace tally::jit {

/// Times are in ticks of the processor's clock, since only their proportions matter and every execution reads it.
inline u64 ticks() { return __rdtsc(); }

/// A generation is all the code that is compiled between two changes. The first is in the order of the source. Then a
/// short one that counts and a long one that is arranged take turns, a few times, since a canister's first calls may be
/// unlike its later ones. Each lasts for a multiple of the time that went into compiling it, so a short run never pays.
///
/// Any thread may read it and add time. The caller lets only one at a time call `advance`.
class Generations {
 public:
  [[nodiscard]] u32 number() const { return number_.load(std::memory_order_relaxed); }
  [[nodiscard]] Layout layout() const {
    if (number() == 0) return Layout::as_written;
    return number() % 2 == 1 ? Layout::counting : Layout::arranged;
  }

  void add_compiling(u64 time) { compiling_.fetch_add(time, std::memory_order_relaxed); }
  /// The time includes any compiling. Gives whether the next generation is due.
  bool add_running(u64 time);
  [[nodiscard]] bool is_due() const;
  void advance();

 private:
  std::atomic<u32> number_ = 0;
  std::atomic<u64> compiling_ = 0;
  std::atomic<u64> running_ = 0;
  /// What the last generation took to compile.
  std::atomic<u64> compiling_before_ = 0;
};

}  // namespace tally::jit
