#include "tally/thread.hpp"

#include <optional>

#include "vm/exec/thread.hpp"

namespace tally {

struct AttachedThread::State {
  /// Empty if the thread was attached already.
  std::optional<vm::Thread> thread;
};

AttachedThread::AttachedThread() : state_(std::make_unique<State>()) {
  if (vm::Thread::find() == nullptr) state_->thread.emplace();
}

AttachedThread::~AttachedThread() = default;

void AttachedThread::detach() {
  if (state_->thread) state_->thread->detach();
}

std::size_t AttachedThread::depth() {
  const vm::Thread* thread = vm::Thread::find();
  return thread != nullptr ? thread->depth() : 0;
}

}  // namespace tally
