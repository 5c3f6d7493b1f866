// One canister on its own, run against a host of the embedder's choice.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "tally/host.hpp"
#include "tally/module.hpp"
#include "tally/record.hpp"
#include "tally/thread.hpp"

namespace tally {

/// One execution for a Sandbox to run.
struct Invocation {
  Entry entry = Entry::update;
  /// The method to run, for an update, query, composite query or transform.
  std::string_view method = {};
  /// The function to run, for a callback or a cleanup.
  Callback callback = {};
  /// What counter 1 starts from.
  std::uint64_t call_context_instructions = 0;
  /// The execution traps past this many instructions.
  std::uint64_t limit = 40'000'000'000;
};

/// A heap, globals and stable memory, with no subnet around them. A trap or a query leaves them as they were; a
/// composite query keeps its changes, for its callbacks to see. A host function may run another sandbox, of the same
/// module too. Needs an attached thread.
class Sandbox {
 public:
  /// Runs the start function and `canister_init`. Throws Error if either traps.
  Sandbox(const Module& module, Host& host);
  ~Sandbox();
  Sandbox(Sandbox&& other) noexcept;
  Sandbox& operator=(Sandbox&& other) noexcept;

  /// Prints go to the host, not into the record. Throws Error if the module lacks the entry point, or if this sandbox
  /// is already running.
  MessageRecord run(const Invocation& invocation, Host& host);
  /// Runs a method as whatever the module exports it as.
  MessageRecord call(std::string_view method, Host& host);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally
