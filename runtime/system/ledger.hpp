// The balances of one token, and the transactions between them.
#pragma once

#include <map>

#include "runtime/crypto/hashes.hpp"
#include "runtime/state/canister.hpp"

namespace tally::runtime {

/// The ICP ledger's account identifier: a checksum, and a hash of the owner and the subaccount.
using AccountId = std::array<std::uint8_t, 32>;

/// An empty subaccount is the default one. Both throw Error for bytes that cannot be what they stand for.
AccountId account_of(const Principal& owner, ByteView subaccount = {});
AccountId checked_account(ByteView bytes);

/// A view of the store that holds it.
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
    Hash fingerprint{};
  };

  /// What `pay` throws.
  struct Fault {
    enum class Kind : std::uint8_t { bad_fee, insufficient_funds, too_old, created_in_future, duplicate };
    Kind kind;
    /// The fee, the balance, the window, the ledger's time, or the earlier transaction's block.
    __uint128_t detail;
  };

  Ledger(Store& store, __uint128_t fee) : store_(store), fee_(fee) {}

  [[nodiscard]] __uint128_t fee() const { return fee_; }
  [[nodiscard]] __uint128_t balance(const AccountId& account) const;
  /// Both give the index of the transaction's block.
  std::uint64_t pay(const Payment& payment, std::uint64_t now);
  std::uint64_t mint(const AccountId& account, __uint128_t amount);

  /// Notes whom to repay if the call that this block has paid for fails, and takes that note back.
  void note_payer(u64 block, const AccountId& payer);
  std::optional<AccountId> take_payer(u64 block);

  // For a ledger that an older state folder kept in another form.

  void set_blocks(u64 blocks);
  void remember(u64 created_at, const Hash& fingerprint, u64 block);

 private:
  [[nodiscard]] __uint128_t number_at(const Bytes& key) const;
  void set_number(const Bytes& key, __uint128_t number);
  u64 add_block();
  void check_is_new(u64 created_at, const Hash& fingerprint, u64 now);

  Store& store_;
  __uint128_t fee_;
};

}  // namespace tally::runtime
