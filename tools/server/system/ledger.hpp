// The balances of one token, and the transactions between them.
#pragma once

#include <map>

#include "runtime/crypto/hashes.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// The ICP ledger's account identifier: a checksum, and a hash of the owner and the subaccount.
using AccountId = std::array<std::uint8_t, 32>;

/// An empty subaccount is the default one. Both throw Error for bytes that cannot be what they stand for.
AccountId account_of(const Principal& owner, ByteView subaccount = {});
AccountId checked_account(ByteView bytes);

class Ledger {
 public:
  /// One day, in nanoseconds. A transaction with a time that is sent again is refused as a duplicate within this
  /// window, and as too old after it.
  static constexpr std::uint64_t kWindow = 86'400'000'000'000;

  struct Payment {
    AccountId from;
    /// Empty if the amount leaves the ledger.
    std::optional<AccountId> to;
    __uint128_t amount = 0;
    /// What the sender expects to pay, if it says.
    std::optional<__uint128_t> fee{};
    std::optional<std::uint64_t> created_at{};
    /// A hash of the whole request. Two payments with the same hash and time are duplicates.
    runtime::Hash fingerprint{};
  };

  /// What `pay` throws.
  struct Fault {
    enum class Kind : std::uint8_t { bad_fee, insufficient_funds, too_old, created_in_future, duplicate };
    Kind kind;
    /// The fee, the balance, the window, the ledger's time, or the earlier transaction's block.
    __uint128_t detail;
  };

  explicit Ledger(__uint128_t fee) : fee_(fee) {}

  [[nodiscard]] __uint128_t fee() const { return fee_; }
  [[nodiscard]] __uint128_t balance(const AccountId& account) const;
  /// Both give the index of the transaction's block.
  std::uint64_t pay(const Payment& payment, std::uint64_t now);
  std::uint64_t mint(const AccountId& account, __uint128_t amount);

  [[nodiscard]] Json save() const;
  /// Throws Error if that is not what `save` gave.
  void restore(const Json& saved);

 private:
  /// A transaction's time and fingerprint. The time leads, so that the oldest sorts first.
  using TransactionKey = std::pair<std::uint64_t, runtime::Hash>;

  void check_is_new(const TransactionKey& key, std::uint64_t now);

  __uint128_t fee_;
  std::map<AccountId, __uint128_t> balances_;
  std::uint64_t blocks_ = 0;
  std::map<TransactionKey, std::uint64_t> recent_blocks_;
};

}  // namespace tally::server
