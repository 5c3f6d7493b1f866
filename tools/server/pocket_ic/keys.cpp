#include "tools/server/pocket_ic/keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/certification/certifier.hpp"
#include "tools/server/agent/endpoints.hpp"
#include "tools/server/agent/verification.hpp"
#include "tools/server/pocket_ic/subnets.hpp"

namespace tally::server {

std::string pub_key(Instance& instance, const Json& request) {
  const Principal id = principal_member(request, "subnet_id");
  const IdRange& subnet = existing_range(instance.subnet(), id);
  return to_text(runtime::Certifier(instance.subnet().options().ranges).key_of(subnet).public_key());
}

Reply verify_signature(const Json& request) {
  const std::optional<CanisterKey> key = CanisterKey::from_der(bytes_member(request, "pubkey"));
  if (!key) throw Error("'pubkey' is not the key of a canister's signatures");
  if (!std::ranges::equal(bytes_member(request, "root_pubkey"), root_key()))
    refuse_feature("checks of signatures under another root key than its own");
  const Bytes message = bytes_member(request, "msg");
  const Bytes signature = bytes_member(request, "sig");
  try {
    key->verify(message, signature);
  } catch (const Error& error) {
    return json_reply(to_text({{"Err", fmt::format("Canister signature verification failed: {}", error.what())}}), 406);
  }
  return json_reply(to_text({{"Ok", nullptr}}));
}

}  // namespace tally::server
