#include "tools/server/instance.hpp"

namespace tally::server {

Instance::Instance(Topology requested, const CodeOptions& code, BlobStore& blob_store)
    : topology(std::move(requested)), subnet(topology.options(code)), blobs(blob_store) {
  // PocketIC runs a round as it makes each subnet.
  for (std::size_t made = 0; made < subnet.options().ranges.size(); ++made) clock.tick();
}

std::string Instance::perform(Operation operation, const Json& request) {
  const std::lock_guard lock(mutex_);
  std::string reply;
  try {
    reply = operation(*this, request);
  } catch (const Error&) {
    report_cycles();
    throw;
  }
  report_cycles();
  return reply;
}

void Instance::report_cycles() {
  if (!on_cycles_burnt) return;
  const CyclesBurnt burnt = subnet.cycles_burnt();
  on_cycles_burnt(burnt - reported_);
  reported_ = burnt;
}

}  // namespace tally::server
