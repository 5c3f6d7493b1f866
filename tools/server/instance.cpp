#include "tools/server/instance.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cstring>

#include "tally/text.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kBlobStoreBytes = std::size_t{2} << 30;
constexpr std::size_t kBlobs = 10'000;
constexpr std::size_t kRememberedCalls = 10'000;
constexpr std::size_t kRememberedBytes = std::size_t{256} << 20;
constexpr int kRoundsPerAwait = 100;
using MessageId = std::array<std::uint8_t, 32>;

}  // namespace

std::string BlobStore::add(std::string contents) {
  Bytes id(SHA256_DIGEST_LENGTH);
  SHA256(bytes_of(contents).data(), contents.size(), id.data());
  const std::lock_guard lock(mutex_);
  bytes_ += contents.size();
  blobs_.emplace_back(id, std::make_shared<const std::string>(std::move(contents)));
  for (; bytes_ > kBlobStoreBytes || blobs_.size() > kBlobs; blobs_.pop_front())
    bytes_ -= blobs_.front().second->size();
  return to_hex(id);
}

std::shared_ptr<const std::string> BlobStore::find(ByteView id) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(blobs_, [&](const auto& blob) { return std::ranges::equal(blob.first, id); });
  if (found == blobs_.end()) throw Error("the blob store has no blob with that blob_id");
  return found->second;
}

Instance::Instance(const Json& request, const CodeOptions& code, BlobStore& blobs)
    : topology_(request), blobs_(blobs), subnet(topology_.options(code)) {}

CanisterInfo Instance::canister(const Json& request) const {
  const Principal id = principal_member(request, "canister_id");
  std::optional<CanisterInfo> info = subnet.find_canister(id);
  if (!info) throw Error(fmt::format("Canister {} not found", id.text()));
  return std::move(*info);
}

Json Instance::submit(const Json& request) {
  const Call call = read_call(request);
  const Ticket ticket = subnet.submit(call);
  // Nothing has run it yet, so a response now is a refusal.
  if (const std::optional<Response> refusal = subnet.collect(ticket)) return to_json(*refusal, false);
  calls_[static_cast<std::uint64_t>(ticket)] = {ticket, call.sender, {}};
  for (; calls_.size() > kRememberedCalls || remembered_bytes_ > kRememberedBytes; calls_.erase(calls_.begin())) {
    const Submitted& oldest = calls_.begin()->second;
    oldest.response ? void(remembered_bytes_ -= oldest.response->reply.size()) : void(subnet.collect(oldest.ticket));
  }
  MessageId id{};
  std::memcpy(id.data(), &ticket, sizeof ticket);
  const Json* effective = optional_member(request, "effective_principal");
  return {{"Ok",
           {{"effective_principal",
             effective != nullptr && effective->is_object() ? *effective : wrapped("CanisterId", call.canister)},
            {"message_id", base64(id)}}}};
}

Instance::Submitted& Instance::submitted(const Json& id) {
  const Bytes bytes = bytes_member(id, "message_id");
  std::uint64_t ticket = 0;
  if (bytes.size() == sizeof(MessageId)) std::memcpy(&ticket, bytes.data(), sizeof ticket);
  const auto found = calls_.find(ticket);
  if (found == calls_.end()) throw Error("this instance knows no call with that message_id");
  Submitted& call = found->second;
  if (call.response) return call;
  call.response = subnet.collect(call.ticket);
  if (call.response) remembered_bytes_ += call.response->reply.size();
  return call;
}

Json Instance::await(const Json& request) {
  for (int round = 0; round <= kRoundsPerAwait; ++round, tick({})) {
    if (const Submitted& call = submitted(request); call.response) return to_json(*call.response, true);
  }
  throw Error(fmt::format("Failed to answer to ingress after {} rounds.", kRoundsPerAwait));
}

Json Instance::status(const Json& request) {
  const Submitted& call = submitted(member(request, "raw_message_id"));
  const Json* caller = optional_member(request, "raw_caller");
  if (caller != nullptr && principal_member(*caller, "principal_id") != call.sender) {
    throw HttpError(403, "The user tries to access Request ID not signed by the caller.");
  }
  return call.response ? to_json(*call.response, true) : Json();
}

Json Instance::tick(const Json& /*request*/) {
  // No two rounds have the same time.
  if (last_round_ == subnet.time() && subnet.time() != ~std::uint64_t{0}) subnet.set_time(subnet.time() + 1);
  last_round_ = subnet.time();
  subnet.tick();
  return {};
}

Json Instance::set_time(const Json& request) {
  subnet.set_time(number_member(request, "nanos_since_epoch"));
  return {};
}

Json Instance::outcalls() {
  Json list = Json::array();
  for (const HttpRequest& request : subnet.pending_http_requests()) {
    list.push_back(to_json(request, subnet.find_canister(request.canister).value_or(CanisterInfo{}).subnet));
  }
  return list;
}

Json Instance::answer_outcall(const Json& request) {
  const Json& response = member(request, "response");
  const Json* others = optional_member(request, "additional_responses");
  if (others != nullptr &&
      std::any_of(others->begin(), others->end(), [&](const Json& other) { return other != response; })) {
    refuse_feature("responses that differ between nodes (additional_responses)");
  }
  subnet.answer_http_request(number_member(request, "request_id"), read_http_answer(response));
  return {};
}

std::string Instance::perform(std::string_view operation, const Json& request) {
  const std::lock_guard lock(mutex_);
  const auto id = [&] { return principal_member(request, "canister_id"); };
  // The JSON library has no integers of 128 bits.
  const auto cycles = [](Cycles amount) { return fmt::format(R"({{"cycles":{}}})", amount); };
  if (operation == "update/submit_ingress_message") return to_text(submit(request));
  if (operation == "update/await_ingress_message") return to_text(await(request));
  if (operation == "read/ingress_status") return to_text(status(request));
  if (operation == "read/query") return to_text(to_json(subnet.query(read_call(request)), false));
  if (operation == "update/tick") return to_text(tick(request));
  if (operation == "read/topology" || operation == "_/topology") return to_text(topology());
  if (operation == "read/get_time") return to_text({{"nanos_since_epoch", subnet.time()}});
  if (operation == "update/set_time" || operation == "update/set_certified_time") return to_text(set_time(request));
  if (operation == "read/get_cycles") return cycles(canister(request).cycles);
  if (operation == "update/add_cycles")
    return cycles(subnet.add_cycles(id(), number_member(request, "amount", ~Cycles{0})));
  if (operation == "read/get_stable_memory") return R"({"blob":")" + base64(subnet.stable_memory(id())) + "\"}";
  if (operation == "update/set_stable_memory")
    return subnet.set_stable_memory(id(), bytes_of(*blobs_.find(bytes_member(request, "blob_id")))), "null";
  if (operation == "read/get_subnet")
    return subnet.find_canister(id()) ? to_text(wrapped("subnet_id", canister(request).subnet)) : "null";
  if (operation == "read/get_controllers") {
    Json list = Json::array();
    for (const Principal& controller : canister(request).controllers)
      list.push_back(wrapped("principal_id", controller));
    return to_text(list);
  }
  if (operation == "read/get_canister_http") return to_text(outcalls());
  if (operation == "update/mock_canister_http") return to_text(answer_outcall(request));
  if (operation == "stop_progress") return "null";
  if (operation == "auto_progress")
    return request.is_null() ? "false" : (refuse_feature("live mode (auto_progress)"), "");
  if (operation == "read/pub_key") refuse_feature("signed certificates, and so has no public key");
  if (operation.starts_with("api/")) refuse_feature("the agent's HTTP interface, which needs signed certificates");
  throw HttpError(404, fmt::format("tally-server has no operation '{:.200}'", valid_utf8(operation)));
}

}  // namespace tally::server
