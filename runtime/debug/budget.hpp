// What reading one module's debug information may take.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <ctime>

#include "tally/basics.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

struct DebugLimits {
  /// For the tables that are made of it.
  u64 bytes = u64{256} << 20;
  /// Processor time. An ordinary module of the largest size needs about a tenth of it.
  std::chrono::milliseconds time{10'000};
  /// Calls inlined into each other.
  u32 inlining_depth = 256;
};

/// Entries of DWARF can share lists, tables and strings, so a small section can stand for any amount of work. Some of
/// that work is libdw's and cannot be counted, which is why there is a limit on time beside the one on memory.
class Budget {
 public:
  struct Exhausted : Error {
    using Error::Error;
  };

  /// Time counts while one of these lasts, on the thread that made it.
  class Timing {
   public:
    explicit Timing(Budget& budget) : budget_(budget) { budget_.started_ = now(CLOCK_THREAD_CPUTIME_ID); }
    Timing(const Timing&) = delete;
    ~Timing() { budget_.time_ = budget_.time_so_far(); }

   private:
    Budget& budget_;
  };

  explicit Budget(const DebugLimits& limits) : limits_(limits) {}

  [[nodiscard]] const DebugLimits& limits() const { return limits_; }

  /// Throws Exhausted if either limit has been passed.
  void spend(u64 bytes) {
    bytes_ += bytes;
    if (bytes_ > limits_.bytes) throw Exhausted(fmt::format("it needs over {} bytes of memory", limits_.bytes));
    check_time();
  }

  void check_time() {
    // The thread's clock takes a system call, so it is read only when the coarse clock has moved.
    const std::chrono::nanoseconds tick = now(CLOCK_MONOTONIC_COARSE);
    if (tick == last_tick_) return;
    if (time_so_far() > limits_.time) throw Exhausted(fmt::format("it takes over {} ms to read", limits_.time.count()));
    last_tick_ = tick;
  }

 private:
  static std::chrono::nanoseconds now(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }
  [[nodiscard]] std::chrono::nanoseconds time_so_far() const { return time_ + now(CLOCK_THREAD_CPUTIME_ID) - started_; }

  DebugLimits limits_;
  u64 bytes_ = 0;
  std::chrono::nanoseconds time_{};
  std::chrono::nanoseconds started_{};
  std::chrono::nanoseconds last_tick_{};
};

}  // namespace tally::runtime
