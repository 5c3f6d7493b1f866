// Threads for work that may block. There are as many as the work at hand needs, up to a limit, and idle ones end.
#pragma once

#include <cstdint>
#include <functional>

namespace tally::server {

/// Each has its own threads, so that slow outcalls cannot keep requests waiting.
enum class Pool : std::uint8_t { requests, outcalls };

/// The job must not throw. Gives false, and drops the job, if there is no worker and the system will not start one.
[[nodiscard]] bool run_on_worker(Pool pool, std::function<void()> job);

}  // namespace tally::server
