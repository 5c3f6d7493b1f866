// One PocketIC instance: a subnet, and the operations under /instances/N/.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "tools/server/topology.hpp"

namespace tally::server {

/// What clients upload before they set a stable memory. The oldest go once there is too much.
class BlobStore {
 public:
  /// Gives the id, in hexadecimal.
  std::string add(std::string contents);
  /// Throws Error.
  std::shared_ptr<const std::string> find(ByteView id);

 private:
  std::mutex mutex_;
  std::deque<std::pair<Bytes, std::shared_ptr<const std::string>>> blobs_;
  std::size_t bytes_ = 0;
};

class Instance {
 public:
  Instance(const Json& request, const CodeOptions& code, BlobStore& blobs);

  /// One at a time. Gives JSON text, or throws Error.
  std::string perform(std::string_view operation, const Json& request);
  [[nodiscard]] Json topology() const { return topology_.describe(subnet.options().ranges); }

 private:
  struct Submitted {
    Ticket ticket;
    Principal sender;
    std::optional<Response> response;
  };

  Json submit(const Json& request);
  Submitted& submitted(const Json& id);
  Json await(const Json& request);
  Json status(const Json& request);
  Json tick(const Json& request);
  Json set_time(const Json& request);
  Json outcalls();
  Json answer_outcall(const Json& request);
  [[nodiscard]] CanisterInfo canister(const Json& request) const;

  Topology topology_;
  BlobStore& blobs_;
  std::mutex mutex_;
  /// By ticket; only the latest are remembered.
  std::map<std::uint64_t, Submitted> calls_;
  std::size_t remembered_bytes_ = 0;
  std::optional<std::uint64_t> last_round_;

 public:
  Subnet subnet;
};

}  // namespace tally::server
