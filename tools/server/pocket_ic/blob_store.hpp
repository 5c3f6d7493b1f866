// What clients upload before they set a stable memory.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/crypto/hashes.hpp"

namespace tally::server {

/// Safe on any number of threads. The oldest blobs go once there is too much.
class BlobStore {
 public:
  /// Gives the id, in hexadecimal.
  std::string add(std::string contents);
  /// Throws Error.
  std::shared_ptr<const std::string> find(ByteView id);

 private:
  std::mutex mutex_;
  std::deque<std::pair<runtime::Hash, std::shared_ptr<const std::string>>> blobs_;
  std::size_t bytes_ = 0;
};

/// A blob goes by its hash, so all instances can share one store.
BlobStore& blob_store();

}  // namespace tally::server
