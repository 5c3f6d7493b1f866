// Threads for work that may block. There are as many as the work at hand needs, up to a limit, and idle ones end.
#pragma once

#include <functional>
#include <string>

namespace tally::server {

/// Jobs that may wait for the same thing. Each lane has its own limit, so that one which is held up holds up no other.
struct Lane {
  std::string name;
  std::size_t most_at_once;
};

/// The job must not throw. Gives false, and drops the job, if there is no worker and the system will not start one.
[[nodiscard]] bool run_on_worker(const Lane& lane, std::function<void()> job);

}  // namespace tally::server
