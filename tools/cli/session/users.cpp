#include "tools/cli/session/users.hpp"

#include <algorithm>

#include "runtime/certification/subnet_keys.hpp"
#include "runtime/crypto/ed25519.hpp"

namespace tally::cli {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_principal_without_dashes(std::string_view text) try {
  constexpr std::size_t kGroup = 5;
  std::string dashed;
  for (std::size_t at = 0; at < text.size(); at += kGroup) {
    if (at != 0) dashed += '-';
    dashed += text.substr(at, kGroup);
  }
  Principal::from_text(dashed);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

bool is_plain_name(std::string_view text) {
  const auto is_allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || (c & 0x80) != 0;
  };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_allowed);
}

bool is_user_name(std::string_view text) {
  return is_plain_name(text) && text != "anonymous" && !is_principal_without_dashes(text);
}

Principal user_named(std::string_view name) {
  using namespace runtime;
  return self_authenticating(ed25519::public_key_in_der(ed25519::secret_of(sha256(bytes_of(name)))));
}

}  // namespace tally::cli
