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
constexpr u64 kDescribedBlocks = 10'000;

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
  kSupply,
  kAllowance,
  kDescription,
  kDescriptions,
  kCreation,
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

u64 Ledger::blocks() const { return static_cast<u64>(number_at(key_of(kBlocks))); }

u64 Ledger::add_block() {
  set_blocks(blocks() + 1);
  return blocks() - 1;
}

u64 Ledger::add_block(const Request& request) {
  if (request.created_at) remember(*request.created_at, request.fingerprint, blocks());
  return add_block();
}

u64 Ledger::first_described_block() const { return blocks() - static_cast<u64>(number_at(key_of(kDescriptions))); }

const Bytes* Ledger::description_of(u64 block) const {
  return store_.find(key_of(kDescription, big_endian(block, sizeof block)));
}

void Ledger::describe_latest_block(Bytes description) {
  const u64 block = blocks() - 1;
  store_[key_of(kDescription, big_endian(block, sizeof block))] = std::move(description);
  const __uint128_t kept = number_at(key_of(kDescriptions));
  if (kept < kDescribedBlocks) return set_number(key_of(kDescriptions), kept + 1);
  store_.take(key_of(kDescription, big_endian(block - kDescribedBlocks, sizeof block)));
}

__uint128_t Ledger::supply() const { return number_at(key_of(kSupply)); }

void Ledger::set_balance(const AccountId& account, __uint128_t amount) {
  set_number(key_of(kSupply), supply() - balance(account) + amount);
  if (amount != 0) return set_number(key_of(kBalance, account), amount);
  store_.take(key_of(kBalance, account));
}

/// It is stored as its amount, and then its expiry if it has one.
Ledger::Allowance Ledger::allowance(const AccountId& from, const AccountId& spender, u64 now) const {
  const Bytes* stored = store_.find(key_of(kAllowance, from, spender));
  if (stored == nullptr || stored->size() < sizeof(__uint128_t)) return {};
  const __uint128_t amount = from_big_endian(ByteView(*stored).first(sizeof amount));
  if (stored->size() == sizeof amount) return {amount};
  const auto expiry = static_cast<u64>(from_big_endian(ByteView(*stored).subspan(sizeof amount)));
  return expiry > now ? Allowance{amount, expiry} : Allowance{};
}

void Ledger::set_allowance(const AccountId& from, const AccountId& spender, const Allowance& allowance) {
  const Bytes key = key_of(kAllowance, from, spender);
  store_.take(key);
  if (allowance.amount == 0) return;
  store_[key] = joined({big_endian(allowance.amount, sizeof allowance.amount),
                        allowance.expires_at ? big_endian(*allowance.expires_at, sizeof(u64)) : Bytes()});
}

void Ledger::check(const Request& request, __uint128_t fee, u64 now) {
  if (request.fee.value_or(fee) != fee) throw Fault{Fault::Kind::bad_fee, fee};
  if (request.created_at) check_is_new(request, *request.created_at, now);
}

u64 Ledger::pay(const Payment& payment, u64 now) {
  const bool mints = payment.from == rules_.minter;
  const bool burns = payment.to && payment.to == rules_.minter;
  if (mints && (burns || payment.spender)) throw Error("the minting account can only pay others, and only by itself");
  const __uint128_t fee = mints || burns ? 0 : rules_.fee;
  check(payment, fee, now);
  if (mints) {
    const u64 block = mint(payment.to.value(), payment.amount);
    if (payment.created_at) remember(*payment.created_at, payment.fingerprint, block);
    return block;
  }

  const __uint128_t held = balance(payment.from);
  // An account that holds less than the fee can still be emptied.
  if (burns && payment.amount < std::min(rules_.fee, std::max<__uint128_t>(held, 1)))
    throw Fault{Fault::Kind::bad_burn, held != 0 ? std::min(rules_.fee, held) : rules_.fee};
  const auto covers = [&](__uint128_t funds) { return funds >= fee && funds - fee >= payment.amount; };
  const bool uses_allowance = payment.spender && payment.spender != payment.from;
  const Allowance allowed = uses_allowance ? allowance(payment.from, *payment.spender, now) : Allowance();
  if (uses_allowance && !covers(allowed.amount)) throw Fault{Fault::Kind::insufficient_allowance, allowed.amount};
  if (!covers(held)) throw Fault{Fault::Kind::insufficient_funds, held};

  if (uses_allowance)
    set_allowance(payment.from, *payment.spender, {allowed.amount - payment.amount - fee, allowed.expires_at});
  set_balance(payment.from, held - payment.amount - fee);
  if (payment.to && !burns) set_balance(*payment.to, balance(*payment.to) + payment.amount);
  return add_block(payment);
}

u64 Ledger::approve(const Approval& approval, u64 now) {
  if (approval.from == rules_.minter) throw Error("the minting account cannot approve");
  check(approval, rules_.fee, now);
  const __uint128_t held = balance(approval.from);
  if (held < rules_.fee) throw Fault{Fault::Kind::insufficient_funds, held};
  if (approval.expires_at && *approval.expires_at <= now) throw Fault{Fault::Kind::expired, now};
  const __uint128_t current = allowance(approval.from, approval.spender.value(), now).amount;
  if (approval.expected_allowance.value_or(current) != current) throw Fault{Fault::Kind::allowance_changed, current};
  set_balance(approval.from, held - rules_.fee);
  set_allowance(approval.from, *approval.spender, {std::min(approval.amount, rules_.most), approval.expires_at});
  return add_block(approval);
}

void Ledger::remember(u64 created_at, const Hash& fingerprint, u64 block) {
  set_number(transaction_key(created_at, fingerprint), block);
  set_number(key_of(kTransactions), number_at(key_of(kTransactions)) + 1);
}

void Ledger::check_is_new(const Request& request, u64 created_at, u64 now) {
  const auto is_too_old = [&](u64 time) { return time < now && now - time > kWindow + kPermittedDrift; };
  if (is_too_old(created_at)) throw Fault{Fault::Kind::too_old, kWindow};
  if (created_at > now && created_at - now > kPermittedDrift) throw Fault{Fault::Kind::created_in_future, now};
  for (const Hash& fingerprint : {request.fingerprint, request.fingerprint_of_bytes}) {
    const Bytes key = transaction_key(created_at, fingerprint);
    if (store_.contains(key)) throw Fault{Fault::Kind::duplicate, number_at(key)};
  }

  for (__uint128_t count = number_at(key_of(kTransactions)); count != 0; --count) {
    const Bytes oldest = store_.begin()->first;
    const auto time = static_cast<u64>(from_big_endian(ByteView(oldest).subspan(1, sizeof(u64))));
    if (count < kRememberedTransactions && !is_too_old(time)) return;
    store_.take(oldest);
    set_number(key_of(kTransactions), count - 1);
  }
}

u64 Ledger::mint(const AccountId& account, __uint128_t amount) {
  if (amount > rules_.most - supply()) throw Error("the supply would be larger than the ledger can count");
  set_balance(account, balance(account) + amount);
  return add_block();
}

void Ledger::note_payer(u64 block, const AccountId& payer) {
  store_[key_of(kPayer, big_endian(block, sizeof block))] = Bytes(payer.begin(), payer.end());
}

void Ledger::note_creation(u64 block, const Principal& canister) {
  store_[key_of(kCreation, big_endian(block, sizeof block))] = joined({canister.bytes()});
}

std::optional<Principal> Ledger::created_by(u64 block) const {
  const Bytes* canister = store_.find(key_of(kCreation, big_endian(block, sizeof block)));
  return canister != nullptr ? std::optional(Principal::from_bytes(*canister)) : std::nullopt;
}

std::optional<AccountId> Ledger::take_payer(u64 block) {
  const std::optional<Bytes> payer = store_.take(key_of(kPayer, big_endian(block, sizeof block)));
  return payer ? std::optional(checked_account(*payer)) : std::nullopt;
}

}  // namespace tally::runtime
