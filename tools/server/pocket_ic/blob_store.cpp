#include "tools/server/pocket_ic/blob_store.hpp"

#include <algorithm>

#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kBlobStoreBytes = std::size_t{2} << 30;
constexpr std::size_t kMostBlobs = 10'000;

}  // namespace

std::string BlobStore::add(std::string contents) {
  const runtime::Hash id = runtime::sha256(bytes_of(contents));
  const std::lock_guard lock(mutex_);
  bytes_ += contents.size();
  blobs_.emplace_back(id, std::make_shared<const std::string>(std::move(contents)));
  while (bytes_ > kBlobStoreBytes || blobs_.size() > kMostBlobs) {
    bytes_ -= blobs_.front().second->size();
    blobs_.pop_front();
  }
  return to_hex(id);
}

std::shared_ptr<const std::string> BlobStore::find(ByteView id) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(blobs_, [&](const auto& blob) { return std::ranges::equal(blob.first, id); });
  if (found == blobs_.end()) throw Error("the blob store has no blob with that blob_id");
  return found->second;
}

BlobStore& blob_store() {
  static BlobStore store;
  return store;
}

}  // namespace tally::server
