// The ledger: the only code that moves cycles.
//
// Every cycle is in an account, or in a purse, or counted as burnt, and only an account mints new ones. So what
// was minted always equals the sum of those three. A worker touches only its own canister's account, and so needs no
// lock.
#pragma once

#include <algorithm>
#include <cassert>
#include <utility>

#include "tally/cycles.hpp"

namespace tally::runtime {

/// Cycles outside any account: attached to a message, offered to a call context, or prepaid for work that is not done.
/// Moving a purse empties it. Only a copy of the state that holds it may copy it.
class Purse {
 public:
  Purse() = default;
  Purse(const Purse&) = default;
  Purse& operator=(const Purse&) = default;
  Purse(Purse&& other) noexcept : amount_(std::exchange(other.amount_, 0)) {}
  Purse& operator=(Purse&& other) noexcept {
    assert(amount_ == 0 || this == &other);
    amount_ = std::exchange(other.amount_, 0);
    return *this;
  }

  [[nodiscard]] Cycles amount() const { return amount_; }

 private:
  friend class Account;
  friend struct Stored;

  explicit Purse(Cycles amount) : amount_(amount) {}
  Cycles take(Cycles most) {
    most = std::min(most, amount_);
    amount_ -= most;
    return most;
  }

  Cycles amount_ = 0;
};

/// One canister's cycles. Whether it can afford something is the caller's question: nothing here goes below zero.
class Account {
 public:
  [[nodiscard]] Cycles balance() const { return balance_; }
  /// Set aside for future rent.
  [[nodiscard]] Cycles reserved() const { return reserved_; }
  [[nodiscard]] Cycles minted() const { return minted_; }
  [[nodiscard]] const CyclesBurnt& burnt() const { return burnt_; }

  // Moving cycles. `mint` and `accept` give what they moved, which is less than asked if the balance would overflow.

  Cycles mint(Cycles most);
  Cycles accept(Purse& from, Cycles most);
  /// Empties the purse. What does not fit is lost.
  void deposit(Purse& from);
  /// Takes cycles out of the balance, to attach them to a call or to prepay with them.
  [[nodiscard]] Purse withdraw(Cycles most) { return Purse(take(most)); }
  void reserve(Cycles most) { reserved_ += take(most); }

  // Paying fees.

  void charge(Cycles fee, CyclesCause cause) {
    const Cycles paid = take(fee);
    burnt_[cause] += paid;
    fees_ += paid;
  }
  /// Pays out of cycles that a caller attached.
  void charge(Purse& attached, Cycles fee, CyclesCause cause) { burnt_[cause] += attached.take(fee); }
  /// Takes the prepayment back, and pays what the work came to.
  void settle(Purse& prepaid, Cycles fee, CyclesCause cause) {
    deposit(prepaid);
    charge(fee, cause);
  }
  /// Pays from the reserved cycles first, and then the balance. Gives false, and takes nothing, if there are too few.
  [[nodiscard]] bool pay_rent(Cycles fee, CyclesCause cause);

  // Destroying cycles.

  void burn(Cycles most) { burnt_[CyclesCause::burn] += take(most); }
  void lose(Purse& purse) { burnt_[CyclesCause::loss] += purse.take(purse.amount()); }
  void lose_all();
  /// Takes over the totals of an account that is closed. What that still holds is lost.
  void absorb(Account closed);

  // Topping up.

  /// What it has paid in fees since they were last given back.
  [[nodiscard]] Cycles unrepaid_fees() const { return fees_; }
  void repay_fees() { fees_ -= mint(fees_); }
  /// Pays a fee with cycles that are minted for it.
  void subsidise(Cycles fee, CyclesCause cause) {
    minted_ += fee;
    burnt_[cause] += fee;
  }

 private:
  friend struct Stored;

  Cycles take(Cycles most) {
    most = std::min(most, balance_);
    balance_ -= most;
    return most;
  }
  [[nodiscard]] Cycles room() const { return ~Cycles{0} - balance_; }

  Cycles balance_ = 0;
  Cycles reserved_ = 0;
  Cycles minted_ = 0;
  Cycles fees_ = 0;
  CyclesBurnt burnt_;
};

inline Cycles Account::accept(Purse& from, Cycles most) {
  const Cycles accepted = from.take(std::min(most, room()));
  balance_ += accepted;
  return accepted;
}

inline void Account::deposit(Purse& from) {
  accept(from, from.amount());
  if (from.amount() != 0) lose(from);
}

/// The totals of a whole subnet.
struct Audit {
  Cycles minted = 0;
  /// Balances and reserved cycles.
  Cycles in_accounts = 0;
  Cycles in_purses = 0;
  CyclesBurnt burnt;

  void add(const Account& account);
  void add(const Purse& purse) { in_purses += purse.amount(); }
};

}  // namespace tally::runtime
