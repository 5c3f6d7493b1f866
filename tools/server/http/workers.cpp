#include "tools/server/http/workers.hpp"

#include <sys/mman.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace tally::server {
namespace {

constexpr std::size_t kMostRequests = 512;
constexpr std::size_t kMostOutcalls = 64;
constexpr std::chrono::seconds kIdleLife{10};

/// Under a limit on memory, threads' stacks could take all of it and leave none for their requests.
bool has_spare_memory() {
  constexpr std::size_t kSpareBytes = 192 << 20;
  void* spare = mmap(nullptr, kSpareBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return spare != MAP_FAILED && munmap(spare, kSpareBytes) == 0;
}

class Workers {
 public:
  explicit Workers(std::size_t limit) : limit_(limit) {}

  bool run(std::function<void()> job) try {
    std::unique_lock lock(mutex_);
    if (jobs_.size() >= idle_ && workers_ < limit_ && (workers_ == 0 || has_spare_memory())) try_to_add_worker();
    if (workers_ == 0) return false;
    jobs_.push_back(std::move(job));
    lock.unlock();
    has_job_.notify_one();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

 private:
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
      std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_;
      lock.unlock();
      job();
      // What the job holds may take long to destroy, so that is done without the lock.
      job = nullptr;
      lock.lock();
      ++idle_;
    }
    --idle_;
    --workers_;
  }

  const std::size_t limit_;
  std::mutex mutex_;
  std::condition_variable has_job_;
  std::deque<std::function<void()>> jobs_;
  std::size_t workers_ = 0;
  std::size_t idle_ = 0;
};

}  // namespace

bool run_on_worker(Pool pool, std::function<void()> job) {
  // They are never destroyed, since their threads may outlive main().
  static Workers& requests = *new Workers(kMostRequests);
  static Workers& outcalls = *new Workers(kMostOutcalls);
  return (pool == Pool::requests ? requests : outcalls).run(std::move(job));
}

}  // namespace tally::server
