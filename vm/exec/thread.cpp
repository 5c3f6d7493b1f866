#include "vm/exec/thread.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "tally/basics.hpp"

namespace tally::vm {
namespace {

// A signal handler reads it, so it must not be allocated on first use.
[[gnu::tls_model("initial-exec")]] thread_local Thread* attached_thread = nullptr;

std::mutex handler_mutex;
struct sigaction embedders_action;

/// Written into a signal that we pass on, since the embedder's handler may pass it back.
constexpr int kForwarded = 0x7a11;

void forward(int signal, siginfo_t* info, void* context) {
  const struct sigaction action = embedders_action;
  const bool is_function = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  if (is_function && std::exchange(info->si_errno, kForwarded) != kForwarded) {
    if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, context);
    return action.sa_handler(signal);
  }
  std::signal(signal, SIG_DFL);
  // A fault happens again when the handler returns; a signal that was sent does not.
  if (info->si_code <= 0) std::raise(signal);
}

void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const Thread::Frame* frame = attached_thread != nullptr ? attached_thread->innermost() : nullptr;
  const bool is_ours = info->si_code > 0 && frame != nullptr && frame->on_fault != nullptr &&
                       frame->on_fault(frame->execution(), info->si_addr, context);
  if (!is_ours) forward(signal, info, context);
}

/// Runs at every attachment, since a test framework or crash reporter may have put its own handler in place of ours.
void install_handler() {
  const std::lock_guard lock(handler_mutex);
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  if (current.sa_sigaction == on_segmentation_fault) return;
  embedders_action = current;
  struct sigaction ours {};
  ours.sa_sigaction = on_segmentation_fault;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  sigaction(SIGSEGV, &ours, nullptr);
}

}  // namespace

Thread::Thread() {
  if (attached_thread != nullptr) throw Error("this thread is attached to tally already");
  install_handler();
  attached_thread = this;
}

Thread::~Thread() {
  try {
    detach();
  } catch (const Error& error) {
    std::fprintf(stderr, "tally: %s\n", error.what());
    std::abort();
  }
}

void Thread::detach() {
  if (!attached_) return;
  if (attached_thread != this) throw Error("a thread can be detached from tally only by itself");
  if (innermost_ != nullptr) throw Error("a thread cannot detach from tally in the middle of an execution");
  attached_thread = nullptr;
  attached_ = false;
  spare_stacks_.clear();
}

bool Thread::handles_faults() noexcept {
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return current.sa_sigaction == on_segmentation_fault && sigismember(&blocked, SIGSEGV) == 0;
}

Thread* Thread::find() noexcept { return attached_thread; }

Thread& Thread::current() {
  if (attached_thread == nullptr)
    throw Error("this thread is not attached to tally: make an AttachedThread on it first");
  return *attached_thread;
}

}  // namespace tally::vm
