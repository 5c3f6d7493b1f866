#include "tools/cli/session/users.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <algorithm>
#include <memory>

namespace tally::cli {
namespace {

constexpr std::uint8_t kSelfAuthenticating = 2;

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

Bytes public_key_as_der(ByteView secret) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, secret.data(), secret.size()), EVP_PKEY_free);
  const int size = key ? i2d_PUBKEY(key.get(), nullptr) : 0;
  if (size <= 0) throw Error("OpenSSL cannot make an Ed25519 key");
  Bytes der(static_cast<std::size_t>(size));
  std::uint8_t* end = der.data();
  i2d_PUBKEY(key.get(), &end);
  return der;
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
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> secret{};
  SHA256(bytes_of(name).data(), name.size(), secret.data());
  const Bytes der = public_key_as_der(secret);
  std::array<std::uint8_t, SHA224_DIGEST_LENGTH + 1> id{};
  SHA224(der.data(), der.size(), id.data());
  id.back() = kSelfAuthenticating;
  return Principal::from_bytes(id);
}

}  // namespace tally::cli
