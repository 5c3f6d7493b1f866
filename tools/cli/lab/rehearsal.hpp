// Running the user's message with a counter first, to learn what every timed call must do.
#pragma once

#include "runtime/laboratory/laboratory.hpp"
#include "tools/cli/session/request.hpp"

namespace tally::cli::lab {

/// The message cannot be measured, or an engine did not do what was rehearsed. The command ends with kFailure.
class Failure : public Error {
 public:
  using Error::Error;
};

/// A call that is known to end, and to be replied to.
struct RehearsedCall {
  std::uint64_t instructions = 0;
  std::size_t reply_hash = 0;
  /// What `ic0.performance_counter` gave, in order.
  std::vector<std::uint64_t> counters{};
};

struct Rehearsal {
  Module module;
  SubnetOptions subnet_options;
  Call call;
  Snapshot installed{};
  /// One after another from the installed state, and all much like the first.
  std::vector<RehearsedCall> calls{};
  /// Whether the message leaves no change, so that its one rehearsed call can be made again and again.
  bool is_query = false;
  /// Whether the call after the last of `calls` was seen to be unlike the first.
  bool diverges = false;
  /// How long a typical call takes.
  double seconds = 0;
  /// Heap and stable memory, after the first call.
  std::uint64_t memory_bytes = 0;
  /// The way of tracking pages under which the message would spend most of its time outside the laboratory.
  runtime::PageTracking tracking = runtime::PageTracking::barriers;
};

/// Installs the canister and calls it once, and then again for up to `seconds`. Throws Failure if the installation or
/// the first call is rejected, or if only an instruction limit ended one of that call's executions.
Rehearsal rehearse(const Request& request, const Options& options, double seconds);

inline std::size_t reply_hash(const Response& response) {
  return std::hash<std::string_view>{}(text_of(response.reply));
}

}  // namespace tally::cli::lab
