#include "tools/cli/lab/contestant.hpp"

#include <fmt/core.h>

#include <cassert>

#include "runtime/laboratory/laboratory.hpp"
#include "tools/cli/lab/stopwatch.hpp"
#include "vm/support/text.hpp"

namespace tally::cli::lab {

Contestant::Contestant(const Rehearsal& rehearsal, const Mode& mode)
    : rehearsal_(rehearsal),
      mode_(mode),
      code_(runtime::recompile(rehearsal.module, mode.engine, mode.metering, rehearsal.tracking)),
      subnet_(rehearsal.subnet_options) {
  subnet_.restore(rehearsal_.installed, code_);
}

const RehearsedCall& Contestant::rehearsed(std::size_t number) const {
  return rehearsal_.calls.at(rehearsal_.is_query ? 0 : number);
}

double Contestant::take_turn(std::size_t calls) {
  assert(rehearsal_.is_query || calls <= rehearsal_.calls.size());
  if (!rehearsal_.is_query && calls_made_ + calls > rehearsal_.calls.size()) {
    subnet_.restore(rehearsal_.installed, code_);
    calls_made_ = 0;
  }
  // `ic0.performance_counter` gives the rehearsed values. That holds in modes with a counter too, so that all pay the
  // same for the replay, and their own values are checked on the way.
  std::span<const std::uint64_t> counters;
  const runtime::CounterFilter filter([&](std::uint64_t counted) {
    if (counters.empty()) throw Error("the counter is read more often than in the rehearsal");
    const std::uint64_t counter = counters.front();
    if (mode_.counts() && counted != counter)
      throw Error(fmt::format("the counter reads {}, and it read {} in the rehearsal", counted, counter));
    counters = counters.subspan(1);
    return counter;
  });

  // Arguments are copied before the clock starts, and replies are checked after it stops.
  std::vector<Call> batch(calls, rehearsal_.call);
  std::vector<Response> responses;
  responses.reserve(calls);
  const TurnStopwatch stopwatch;
  for (Call& call : batch) {
    counters = rehearsed(calls_made_ + responses.size()).counters;
    responses.push_back(subnet_.call(std::move(call)));
    // The state is then not the rehearsed one, and the next call might not end.
    if (responses.back().reject) break;
  }
  // A coarse clock can give zero, which has no ratio.
  const double seconds = std::max(stopwatch.seconds(), 1e-9);
  for (const Response& response : responses) {
    check(response, calls_made_);
    ++calls_made_;
  }
  return seconds / static_cast<double>(calls);
}

void Contestant::check(const Response& response, std::size_t number) const {
  const RehearsedCall& expected = rehearsed(number);
  const auto fail = [&](std::string_view difference) {
    throw Failure(fmt::format("'{}' differs from 'register' in call {}: {}", mode_.name, number + 1, difference));
  };
  if (response.reject) fail("it was rejected: " + response.reject->message);
  if (mode_.counts() && response.instructions != expected.instructions) {
    fail(fmt::format("it counts {} instructions, not {}", with_separators(response.instructions),
                     with_separators(expected.instructions)));
  }
  if (reply_hash(response) != expected.reply_hash) fail("it gives another reply");
}

}  // namespace tally::cli::lab
