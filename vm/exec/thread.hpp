// A thread's attachment to the virtual machine. No other code has thread-local state or handles a signal.
#pragma once

#include <vector>

#include "vm/support/mapping.hpp"

namespace tally::vm {

class Execution;

/// Attaches the thread that makes it, until it is destroyed there.
class Thread {
 public:
  /// Told of a memory fault while its frame is the innermost, with the faulting address and the signal's machine
  /// context. Returns true if the fault was its own and it has redirected the context. Other faults go to the handler
  /// that was installed before the first thread attached.
  using FaultHandler = bool (*)(Execution& execution, const void* address, void* context);

  /// An execution that is running on this thread: entering pushes one, and leaving, pausing or trapping pops it.
  class Frame {
   public:
    Frame(Thread& thread, Execution& execution) : thread_(thread), execution_(execution), outer_(thread.innermost_) {
      thread.innermost_ = this;
      ++thread.depth_;
    }
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() {
      thread_.innermost_ = outer_;
      --thread_.depth_;
    }

    [[nodiscard]] Execution& execution() const { return execution_; }
    [[nodiscard]] Frame* outer() const { return outer_; }

    FaultHandler on_fault = nullptr;

   private:
    Thread& thread_;
    Execution& execution_;
    Frame* outer_;
  };

  /// Throws Error if this thread is attached already.
  Thread();
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  /// Detaches. A destructor cannot throw, so where `detach` would, this prints the error and aborts.
  ~Thread();

  /// Throws Error in mid-execution or on another thread. Does nothing the second time.
  void detach();

  /// Whether faults still come to us first. A handler that was installed after ours need not pass them on.
  static bool handles_faults() noexcept;

  /// Null if this thread is not attached.
  static Thread* find() noexcept;
  /// Throws Error if this thread is not attached.
  static Thread& current();

  [[nodiscard]] Frame* innermost() const { return innermost_; }
  [[nodiscard]] u32 depth() const { return depth_; }

 private:
  friend class Execution;

  bool attached_ = true;
  Frame* innermost_ = nullptr;
  u32 depth_ = 0;
  std::vector<Mapping> spare_stacks_;
};

}  // namespace tally::vm
