#include "runtime/state/ledger.hpp"

namespace tally::runtime {

Cycles Account::mint(Cycles most) {
  most = std::min(most, room());
  balance_ += most;
  minted_ += most;
  return most;
}

bool Account::pay_rent(Cycles fee, CyclesCause cause) {
  const Cycles from_reserve = std::min(fee, reserved_);
  if (fee - from_reserve > balance_) return false;
  reserved_ -= from_reserve;
  burnt_[cause] += from_reserve;
  charge(fee - from_reserve, cause);
  return true;
}

void Account::lose_all() {
  burnt_[CyclesCause::loss] += balance_ + reserved_;
  balance_ = 0;
  reserved_ = 0;
}

void Account::absorb(Account closed) {
  closed.lose_all();
  minted_ += closed.minted_;
  burnt_ += closed.burnt_;
}

void Audit::add(const Account& account) {
  minted += account.minted();
  in_accounts += account.balance() + account.reserved();
  burnt += account.burnt();
}

}  // namespace tally::runtime
