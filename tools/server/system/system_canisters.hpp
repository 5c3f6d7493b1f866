// The three system canisters that `icp` needs, built in: two ledgers and the cycles minting canister.
#pragma once

#include "tools/server/instance/submitted_calls.hpp"
#include "tools/server/system/built_in.hpp"

namespace tally::server {

/// Until they are installed or restored, an instance has none, and the other functions do nothing.
class SystemCanisters {
 public:
  SystemCanisters(Subnet& subnet, SubmittedCalls& calls) : subnet_(subnet), calls_(calls) {}

  /// Makes the canisters whose ids are free. The anonymous user starts with all the tokens.
  void install();
  /// Null if there are none.
  [[nodiscard]] Json save() const;
  /// Throws Error if that is not what `save` gave.
  void restore(const Json& saved);

  /// The text of a built-in canister's interface; empty for any other canister.
  [[nodiscard]] std::optional<std::string_view> interface_of(const Principal& canister) const;
  /// Whether this is an execution of a built-in canister, whose count means nothing.
  [[nodiscard]] bool has_run(const MessageRecord& record) const;
  /// Lets a user's management call replace a built-in canister. It may change the call, and run rounds.
  void make_way_for(Call& call);
  /// Brings a built-in canister back if it made way for a creation that has since failed.
  void take_back_ids();

 private:
  void begin();
  /// Null unless the canister is built in, and has not been replaced.
  [[nodiscard]] const BuiltIn* find(const Principal& canister) const;
  void manage(const Principal& canister, const std::string& method, std::vector<candid::Field> fields = {});

  Subnet& subnet_;
  SubmittedCalls& calls_;
  std::optional<SystemState> state_;
  bool has_given_up_id_ = false;
};

}  // namespace tally::server
