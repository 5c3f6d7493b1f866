// All that one execution began with. An execution touches no other canister, so this is enough to run it again, however
// its call was interleaved with others.
#pragma once

#include "runtime/execution/executor.hpp"

namespace tally {

struct Replay {
  SubnetOptions options;
  std::uint64_t time;
  runtime::CanisterState canister;
  /// It shares its unchanged pages with the canister, and with other replays.
  runtime::ExecutionState::Image image;
  std::uint64_t heap_number;
  runtime::CallContext context;
  runtime::Payload input;
  Cycles refund;
  runtime::Launch launch;
};

}  // namespace tally
