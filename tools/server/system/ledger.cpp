#include "tools/server/system/ledger.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "runtime/certification/cbor.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kChecksumBytes = 4;
constexpr std::uint64_t kPermittedDrift = 60'000'000'000;
constexpr std::size_t kRememberedTransactions = 100'000;

AccountId with_checksum(ByteView hash) {
  const uLong checksum = crc32(0, hash.data(), static_cast<uInt>(hash.size()));
  AccountId account{};
  for (std::size_t i = 0; i < kChecksumBytes; ++i) account[i] = static_cast<std::uint8_t>(checksum >> (24 - 8 * i));
  std::ranges::copy(hash, account.begin() + kChecksumBytes);
  return account;
}

}  // namespace

AccountId account_of(const Principal& owner, ByteView subaccount) {
  constexpr std::array<std::uint8_t, 32> kDefault{};
  if (subaccount.empty()) subaccount = kDefault;
  if (subaccount.size() != kDefault.size()) throw Error("a subaccount must have 32 bytes");
  return with_checksum(
      runtime::sha224(runtime::joined({runtime::domain_separator("account-id"), owner.bytes(), subaccount})));
}

AccountId checked_account(ByteView bytes) {
  if (bytes.size() != sizeof(AccountId)) throw Error("an account identifier must have 32 bytes");
  const AccountId account = with_checksum(bytes.subspan(kChecksumBytes));
  if (!std::ranges::equal(account, bytes))
    throw Error(fmt::format("the account identifier {} has a wrong checksum", to_hex(bytes)));
  return account;
}

__uint128_t Ledger::balance(const AccountId& account) const {
  const auto found = balances_.find(account);
  return found != balances_.end() ? found->second : 0;
}

std::uint64_t Ledger::pay(const Payment& payment, std::uint64_t now) {
  if (payment.fee.value_or(fee_) != fee_) throw Fault{Fault::Kind::bad_fee, fee_};
  const TransactionKey key{payment.created_at.value_or(0), payment.fingerprint};
  if (payment.created_at) check_is_new(key, now);
  const __uint128_t held = balance(payment.from);
  if (held < fee_ || held - fee_ < payment.amount) throw Fault{Fault::Kind::insufficient_funds, held};
  balances_[payment.from] -= payment.amount + fee_;
  if (payment.to) balances_[*payment.to] += payment.amount;
  if (payment.created_at) recent_blocks_[key] = blocks_;
  return blocks_++;
}

void Ledger::check_is_new(const TransactionKey& key, std::uint64_t now) {
  const auto is_too_old = [&](std::uint64_t time) { return time < now && now - time > kWindow + kPermittedDrift; };
  if (is_too_old(key.first)) throw Fault{Fault::Kind::too_old, kWindow};
  if (key.first > now && key.first - now > kPermittedDrift) throw Fault{Fault::Kind::created_in_future, now};
  if (recent_blocks_.contains(key)) throw Fault{Fault::Kind::duplicate, recent_blocks_.at(key)};
  while (recent_blocks_.size() >= kRememberedTransactions ||
         (!recent_blocks_.empty() && is_too_old(recent_blocks_.begin()->first.first)))
    recent_blocks_.erase(recent_blocks_.begin());
}

std::uint64_t Ledger::mint(const AccountId& account, __uint128_t amount) {
  balances_[account] += amount;
  return blocks_++;
}

Json Ledger::save() const {
  Json balances = Json::array();
  for (const auto& [account, amount] : balances_)
    balances.push_back({{"account", base64(account)}, {"amount", fmt::format("{}", amount)}});
  Json recent = Json::array();
  for (const auto& [key, block] : recent_blocks_)
    recent.push_back({{"created_at", key.first}, {"fingerprint", base64(key.second)}, {"block", block}});
  return {{"balances", balances}, {"blocks", blocks_}, {"recent", recent}};
}

void Ledger::restore(const Json& saved) {
  blocks_ = number_member(saved, "blocks");
  for (const Json& entry : list_member(saved, "balances"))
    balances_[checked_account(bytes_member(entry, "account"))] = parse_whole_number(text_member(entry, "amount"));
  for (const Json& entry : list_member(saved, "recent")) {
    const Bytes fingerprint = bytes_member(entry, "fingerprint");
    if (fingerprint.size() != sizeof(runtime::Hash)) mistyped("fingerprint", "a hash");
    recent_blocks_[{number_member(entry, "created_at"), runtime::hash_in(fingerprint)}] = number_member(entry, "block");
  }
}

}  // namespace tally::server
