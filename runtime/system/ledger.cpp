#include "runtime/system/ledger.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "runtime/certification/cbor.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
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

/// A key's first byte says what it is. State folders hold these keys, so they may not change.
enum KeyKind : u8 {
  /// Then its time and its fingerprint. These come first in the store, the oldest at the very front.
  kTransaction,
  kTransactions,
  kBlocks,
  kBalance,
  kPayer,
};

Bytes big_endian(__uint128_t number, std::size_t size) {
  Bytes bytes(size);
  for (std::size_t i = size; i-- > 0; number >>= 8) bytes[i] = static_cast<u8>(number);
  return bytes;
}

__uint128_t from_big_endian(ByteView bytes) {
  __uint128_t number = 0;
  for (const u8 byte : bytes) number = number << 8 | byte;
  return number;
}

Bytes key_of(KeyKind kind, ByteView first = {}, ByteView second = {}) { return joined({Bytes{kind}, first, second}); }

Bytes transaction_key(u64 created_at, const Hash& fingerprint) {
  return key_of(kTransaction, big_endian(created_at, sizeof created_at), fingerprint);
}

}  // namespace

AccountId account_of(const Principal& owner, ByteView subaccount) {
  constexpr std::array<std::uint8_t, 32> kDefault{};
  if (subaccount.empty()) subaccount = kDefault;
  if (subaccount.size() != kDefault.size()) throw Error("a subaccount must have 32 bytes");
  return with_checksum(sha224(joined({domain_separator("account-id"), owner.bytes(), subaccount})));
}

AccountId checked_account(ByteView bytes) {
  if (bytes.size() != sizeof(AccountId)) throw Error("an account identifier must have 32 bytes");
  const AccountId account = with_checksum(bytes.subspan(kChecksumBytes));
  if (!std::ranges::equal(account, bytes))
    throw Error(fmt::format("the account identifier {} has a wrong checksum", to_hex(bytes)));
  return account;
}

__uint128_t Ledger::number_at(const Bytes& key) const {
  const Bytes* value = store_.find(key);
  return value != nullptr ? from_big_endian(*value) : 0;
}

void Ledger::set_number(const Bytes& key, __uint128_t number) { store_[key] = big_endian(number, sizeof number); }

__uint128_t Ledger::balance(const AccountId& account) const { return number_at(key_of(kBalance, account)); }

void Ledger::set_blocks(u64 blocks) { set_number(key_of(kBlocks), blocks); }

u64 Ledger::add_block() {
  const auto block = static_cast<u64>(number_at(key_of(kBlocks)));
  set_blocks(block + 1);
  return block;
}

std::uint64_t Ledger::pay(const Payment& payment, std::uint64_t now) {
  if (payment.fee.value_or(fee_) != fee_) throw Fault{Fault::Kind::bad_fee, fee_};
  if (payment.created_at) check_is_new(*payment.created_at, payment.fingerprint, now);
  const __uint128_t held = balance(payment.from);
  if (held < fee_ || held - fee_ < payment.amount) throw Fault{Fault::Kind::insufficient_funds, held};
  set_number(key_of(kBalance, payment.from), held - payment.amount - fee_);
  const u64 block = payment.to ? mint(*payment.to, payment.amount) : add_block();
  if (payment.created_at) remember(*payment.created_at, payment.fingerprint, block);
  return block;
}

void Ledger::remember(u64 created_at, const Hash& fingerprint, u64 block) {
  set_number(transaction_key(created_at, fingerprint), block);
  set_number(key_of(kTransactions), number_at(key_of(kTransactions)) + 1);
}

void Ledger::check_is_new(u64 created_at, const Hash& fingerprint, u64 now) {
  const auto is_too_old = [&](u64 time) { return time < now && now - time > kWindow + kPermittedDrift; };
  if (is_too_old(created_at)) throw Fault{Fault::Kind::too_old, kWindow};
  if (created_at > now && created_at - now > kPermittedDrift) throw Fault{Fault::Kind::created_in_future, now};
  const Bytes key = transaction_key(created_at, fingerprint);
  if (store_.contains(key)) throw Fault{Fault::Kind::duplicate, number_at(key)};

  for (__uint128_t count = number_at(key_of(kTransactions)); count != 0; --count) {
    const Bytes oldest = store_.begin()->first;
    const auto time = static_cast<u64>(from_big_endian(ByteView(oldest).subspan(1, sizeof(u64))));
    if (count < kRememberedTransactions && !is_too_old(time)) return;
    store_.take(oldest);
    set_number(key_of(kTransactions), count - 1);
  }
}

u64 Ledger::mint(const AccountId& account, __uint128_t amount) {
  set_number(key_of(kBalance, account), balance(account) + amount);
  return add_block();
}

void Ledger::note_payer(u64 block, const AccountId& payer) {
  store_[key_of(kPayer, big_endian(block, sizeof block))] = Bytes(payer.begin(), payer.end());
}

std::optional<AccountId> Ledger::take_payer(u64 block) {
  const std::optional<Bytes> payer = store_.take(key_of(kPayer, big_endian(block, sizeof block)));
  return payer ? std::optional(checked_account(*payer)) : std::nullopt;
}

}  // namespace tally::runtime
