// One PocketIC instance: what the operations under /instances/N/ work on.
#pragma once

#include <mutex>

#include "tools/server/blob_store.hpp"
#include "tools/server/submitted_calls.hpp"
#include "tools/server/topology.hpp"

namespace tally::server {

class Instance;

/// Gives JSON text, or throws Error.
using Operation = std::string (*)(Instance& instance, const Json& request);

class Instance {
 public:
  /// On an attached thread, as `perform` is too.
  Instance(Topology requested, const CodeOptions& code, BlobStore& blob_store);

  /// One at a time. Once the instance is shared, only an operation may use what follows, but for Subnet::cancel.
  std::string perform(Operation operation, const Json& request);

  Topology topology;
  Subnet subnet;
  RoundClock clock{subnet};
  SubmittedCalls calls{subnet, clock};
  BlobStore& blobs;
  /// If set, it is told after each operation what that burnt.
  std::function<void(const CyclesBurnt&)> on_cycles_burnt;

 private:
  void report_cycles();

  std::mutex mutex_;
  CyclesBurnt reported_;
};

}  // namespace tally::server
