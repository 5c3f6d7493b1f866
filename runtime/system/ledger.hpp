// The balances and allowances of one token, and the transactions that change them.
#pragma once

#include "runtime/crypto/hashes.hpp"
#include "runtime/state/canister.hpp"

namespace tally::runtime {

/// The ICP ledger's account identifier: a checksum, and a hash of the owner and the subaccount.
using AccountId = std::array<std::uint8_t, 32>;

/// An empty subaccount is the default one. Both throw Error for bytes that cannot be what they stand for.
AccountId account_of(const Principal& owner, ByteView subaccount = {});
AccountId checked_account(ByteView bytes);

/// A view of the store that holds it. A transaction that throws Fault has changed nothing.
class Ledger {
 public:
  /// One day, in nanoseconds. A transaction with a time that is sent again is refused as a duplicate within this
  /// window, and as too old after it.
  static constexpr std::uint64_t kWindow = 86'400'000'000'000;

  /// What all transactions have.
  struct Request {
    AccountId from{};
    /// Who may spend for `from`, or does. Empty if the owner pays itself.
    std::optional<AccountId> spender{};
    __uint128_t amount = 0;
    /// What the sender expects to pay, if it says.
    std::optional<__uint128_t> fee{};
    std::optional<std::uint64_t> created_at{};
    /// A hash of the whole request. Two with the same hash and time are duplicates.
    Hash fingerprint{};
    /// The same over the bytes as they were sent, by which state folders of format 1 remember a request.
    Hash fingerprint_of_bytes{};
  };
  struct Payment : Request {
    /// Empty if the amount leaves the ledger, for the usual fee.
    std::optional<AccountId> to{};
  };
  struct Approval : Request {
    std::optional<__uint128_t> expected_allowance{};
    std::optional<std::uint64_t> expires_at{};
  };
  struct Allowance {
    __uint128_t amount = 0;
    std::optional<std::uint64_t> expires_at{};
  };

  struct Fault {
    enum class Kind : std::uint8_t {
      bad_fee,
      bad_burn,
      insufficient_funds,
      insufficient_allowance,
      allowance_changed,
      expired,
      too_old,
      created_in_future,
      duplicate,
    };
    Kind kind;
    /// The fee, the least to burn, the balance, the allowance, the ledger's time, the window, or the earlier block.
    __uint128_t detail;
  };

  struct Rules {
    __uint128_t fee = 0;
    /// What it pays out is new, and what it is paid is burnt. Neither has a fee.
    std::optional<AccountId> minter{};
    /// The most that there can be of the token, and so the most that an allowance can be.
    __uint128_t most = ~__uint128_t{0};
  };

  Ledger(Store& store, const Rules& rules) : store_(store), rules_(rules) {}

  [[nodiscard]] __uint128_t fee() const { return rules_.fee; }
  [[nodiscard]] __uint128_t balance(const AccountId& account) const;
  [[nodiscard]] __uint128_t supply() const;
  [[nodiscard]] Allowance allowance(const AccountId& from, const AccountId& spender, std::uint64_t now) const;
  /// Each gives the index of the transaction's block. They throw Error for what no reply of the standard's stands for.
  std::uint64_t pay(const Payment& payment, std::uint64_t now);
  std::uint64_t approve(const Approval& approval, std::uint64_t now);
  std::uint64_t mint(const AccountId& account, __uint128_t amount);

  /// How many transactions there have been.
  [[nodiscard]] u64 blocks() const;
  /// Keeps a description of the latest block, and drops the oldest if there are too many.
  void describe_latest_block(Bytes description);
  /// Null if it is not kept.
  [[nodiscard]] const Bytes* description_of(u64 block) const;
  /// The first of the latest blocks that are kept.
  [[nodiscard]] u64 first_described_block() const;

  /// Notes whom to repay if the call that this block has paid for fails, and takes that note back.
  void note_payer(u64 block, const AccountId& payer);
  std::optional<AccountId> take_payer(u64 block);

  /// Notes the canister that a block has paid for, for a sender who has lost the reply.
  void note_creation(u64 block, const Principal& canister);
  [[nodiscard]] std::optional<Principal> created_by(u64 block) const;

  // For a ledger that an older state folder kept in another form.

  void set_blocks(u64 blocks);
  void remember(u64 created_at, const Hash& fingerprint, u64 block);

 private:
  [[nodiscard]] __uint128_t number_at(const Bytes& key) const;
  void set_number(const Bytes& key, __uint128_t number);
  void set_balance(const AccountId& account, __uint128_t balance);
  void set_allowance(const AccountId& from, const AccountId& spender, const Allowance& allowance);
  u64 add_block();
  u64 add_block(const Request& request);
  void check(const Request& request, __uint128_t fee, u64 now);
  void check_is_new(const Request& request, u64 created_at, u64 now);

  Store& store_;
  Rules rules_;
};

}  // namespace tally::runtime
