// The groups of canisters that have been seen to call each other. Canisters of two groups cannot affect one another.
#pragma once

#include <map>

#include "runtime/search/stepper.hpp"

namespace tally::cli {

class Groups {
 public:
  /// Joins the groups of each caller and callee, and gives whether any two were apart until now.
  bool learn(const runtime::Traffic& traffic) {
    if (is_one_group_) return false;
    is_one_group_ = traffic.reaches_all;
    bool has_joined = is_one_group_;
    for (const auto& [caller, callee] : traffic.calls) {
      if (are_together(caller, callee)) continue;
      joined_[leader_of(caller)] = leader_of(callee);
      has_joined = true;
    }
    return has_joined;
  }

  [[nodiscard]] bool are_together(const Principal& one, const Principal& other) const {
    return is_one_group_ || leader_of(one) == leader_of(other);
  }

 private:
  [[nodiscard]] Principal leader_of(Principal canister) const {
    for (auto next = joined_.find(canister); next != joined_.end(); next = joined_.find(canister))
      canister = next->second;
    return canister;
  }

  /// A union-find forest: a canister that no longer leads its group maps to the leader of the group that it joined.
  std::map<Principal, Principal> joined_;
  bool is_one_group_ = false;
};

}  // namespace tally::cli
