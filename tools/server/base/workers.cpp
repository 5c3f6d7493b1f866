#include "tools/server/base/workers.hpp"

#include <sys/mman.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

namespace tally::server {
namespace {

constexpr std::chrono::seconds kIdleLife{10};

/// Under a limit on memory, threads' stacks could take all of it and leave none for their requests.
bool has_spare_memory() {
  constexpr std::size_t kSpareBytes = 192 << 20;
  void* spare = mmap(nullptr, kSpareBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return spare != MAP_FAILED && munmap(spare, kSpareBytes) == 0;
}

class Workers {
 public:
  bool run(const Lane& lane, std::function<void()> job) try {
    std::unique_lock lock(mutex_);
    if (const auto full = lanes_.find(lane.name); full != lanes_.end() && full->second.admitted == lane.most_at_once) {
      full->second.held.push_back(std::move(job));
      return true;
    }
    if (jobs_.size() >= idle_ && (workers_ == 0 || has_spare_memory())) try_to_add_worker();
    if (workers_ == 0) return false;
    const auto state = lanes_.try_emplace(lane.name).first;
    jobs_.emplace_back(state, std::move(job));
    ++state->second.admitted;
    lock.unlock();
    has_job_.notify_one();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

 private:
  struct LaneState {
    /// Its jobs that are running, or waiting for a worker.
    std::size_t admitted = 0;
    std::deque<std::function<void()>> held;
  };
  using Lanes = std::map<std::string, LaneState>;

  void try_to_add_worker() try {
    std::thread([this] { work(); }).detach();
    ++workers_;
    ++idle_;
  } catch (const std::system_error&) {
    // The job then waits for one of the workers that there are.
    return;
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (has_job_.wait_for(lock, kIdleLife, [this] { return !jobs_.empty(); })) {
      auto [lane, job] = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_;
      std::deque<std::function<void()>>& held = lane->second.held;
      while (job) {
        lock.unlock();
        job();
        // What the job holds may take long to destroy, so that is done without the lock.
        job = nullptr;
        lock.lock();
        if (held.empty()) break;
        job = std::move(held.front());
        held.pop_front();
      }
      if (--lane->second.admitted == 0) lanes_.erase(lane);
      ++idle_;
    }
    --idle_;
    --workers_;
  }

  std::mutex mutex_;
  std::condition_variable has_job_;
  Lanes lanes_;
  std::deque<std::pair<Lanes::iterator, std::function<void()>>> jobs_;
  std::size_t workers_ = 0;
  std::size_t idle_ = 0;
};

}  // namespace

bool run_on_worker(const Lane& lane, std::function<void()> job) {
  // They are never destroyed, since their threads may outlive main().
  static Workers& workers = *new Workers;
  return workers.run(lane, std::move(job));
}

}  // namespace tally::server
