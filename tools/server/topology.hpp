// The subnets that a client asks for, and their ranges of canister ids.
#pragma once

#include "tools/server/wire.hpp"

namespace tally::server {

class Topology {
 public:
  /// Reads the request that creates an instance. Throws Error for what tally does not offer.
  explicit Topology(const Json& request);

  /// The first range is where canisters go by default.
  [[nodiscard]] SubnetOptions options(const CodeOptions& code) const;
  /// `ranges` are those of `options`, once a subnet has given them their ids.
  [[nodiscard]] Json describe(const std::vector<IdRange>& ranges) const;

 private:
  struct Entry {
    const char* kind;
    std::uint64_t first_id;
    bool is_for_benchmarks;
    std::string cost_schedule;
  };

  void add(const char* kind, std::uint64_t first_id, const Json& config);

  std::vector<Entry> subnets_;
  std::uint64_t time_ = SubnetOptions{}.time;
};

}  // namespace tally::server
