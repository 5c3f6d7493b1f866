// One PocketIC instance: what the operations under /instances/N/ work on.
#pragma once

#include <atomic>
#include <mutex>

#include "tools/server/blob_store.hpp"
#include "tools/server/instance_folder.hpp"
#include "tools/server/submitted_calls.hpp"
#include "tools/server/topology.hpp"

namespace tally::server {

class Instance;

/// Gives JSON text, or throws Error.
using Operation = std::string (*)(Instance& instance, const Json& request);

/// Its functions need an attached thread.
class Instance {
 public:
  /// Reads the request that creates an instance, and the state that it names. Throws Error.
  Instance(const Json& request, std::uint32_t version, const CodeOptions& code, BlobStore& blob_store);
  /// Runs the first rounds, once the hooks are set. Throws Error.
  void start();

  /// One at a time. Once the instance is shared, only an operation may use the members below.
  std::string perform(Operation operation, const Json& request);
  /// Ends the operation that is running, saves the state if there is a folder, and refuses all later operations.
  /// Throws Error if the save fails. The instance then goes on as before, unless its folder has been removed.
  void close();
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  Topology topology;
  /// Null without a `state_dir`, and once the instance is closed.
  std::unique_ptr<InstanceFolder> folder;
  Subnet subnet;
  RoundClock clock{subnet};
  SubmittedCalls calls{subnet, clock};
  BlobStore& blobs;
  /// If set, it is told after each operation what that burnt.
  std::function<void(const CyclesBurnt&)> on_cycles_burnt;

 private:
  void restore_notes();
  void save();
  void after_operation();

  std::timed_mutex mutex_;
  const bool has_folder_ = folder != nullptr;
  std::atomic<bool> is_closed_ = false;
  std::uint64_t rounds_at_save_ = 0;
  CyclesBurnt reported_ = subnet.cycles_burnt();
};

}  // namespace tally::server
