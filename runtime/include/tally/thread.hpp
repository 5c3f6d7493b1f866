// Attaching a thread to the virtual machine.
#pragma once

#include <cstddef>
#include <memory>

namespace tally {

/// A thread must hold one of these while it runs canisters; running without one throws Error.
/// The thread then owns a stack of execution frames. Attaching an attached thread again is harmless.
class AttachedThread {
 public:
  AttachedThread();
  ~AttachedThread();
  AttachedThread(const AttachedThread&) = delete;
  AttachedThread& operator=(const AttachedThread&) = delete;

  /// Detaches before the end of the scope. Throws Error in the middle of an execution.
  void detach();

  /// How many executions the calling thread is inside: 1 in a host function, 2 if that has entered a canister, ...
  static std::size_t depth();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally
