// One compilation of the canister, live on a subnet of its own, that makes the rehearsed calls against the clock.
#pragma once

#include "tools/cli/lab/rehearsal.hpp"

namespace tally::cli::lab {

struct Mode {
  std::string_view name;
  Engine engine = Engine::jit;
  Metering metering = Metering::in_register;

  [[nodiscard]] bool counts() const { return metering != Metering::none; }
};

/// It makes only rehearsed calls, from the state in which they were rehearsed and with the counters that they read
/// then. So it takes their path and ends as they did, even in a mode that nothing could stop.
class Contestant {
 public:
  Contestant(const Rehearsal& rehearsal, const Mode& mode);

  /// Makes the next calls, and gives the seconds that each took on average. Where too few rehearsed ones are left, the
  /// canister first goes back to its installed state. Throws Failure if a reply or a count is not the rehearsed one.
  double take_turn(std::size_t calls);

 private:
  [[nodiscard]] const RehearsedCall& rehearsed(std::size_t number) const;
  void check(const Response& response, std::size_t number) const;

  const Rehearsal& rehearsal_;
  Mode mode_;
  Module code_;
  Subnet subnet_;
  /// Since the installed state.
  std::size_t calls_made_ = 0;
};

}  // namespace tally::cli::lab
