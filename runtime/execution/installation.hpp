// Installing, upgrading and removing a canister's code.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// The payment for one installation or one loading of a snapshot. The destructor settles it, however the work ended.
class InstallationBill {
 public:
  /// Prepays so many instructions. Throws Refusal if the canister cannot.
  InstallationBill(Canister& canister, const Principal& sender,
                   u64 prepaid_instructions = abi::kPrepaidForInstallation);
  InstallationBill(const InstallationBill&) = delete;
  InstallationBill& operator=(const InstallationBill&) = delete;
  ~InstallationBill() { canister_.account.settle(prepaid_, fee(), CyclesCause::installation); }

  [[nodiscard]] Canister& canister() const { return canister_; }
  void add(u64 instructions) { instructions_ += instructions; }
  /// It also warns of whatever in the module the network may refuse.
  void add_compilation(Driver& driver, const Program& program);
  [[nodiscard]] Cycles fee() const {
    return canister_.host_subnet.tariff.execution(instructions_, prepaid_instructions_, false);
  }
  /// Gives by how much the fee has grown since it was last asked.
  Cycles take_unreported_fee() { return fee() - std::exchange(reported_, fee()); }
  /// Throws Refusal if the canister has grown, and will be frozen once the bill is settled.
  void check_growth(u64 usage_before, const ExecutionState& next) const;

 private:
  Canister& canister_;
  u64 prepaid_instructions_;
  u64 instructions_ = 0;
  Cycles reported_ = 0;
  Purse prepaid_;
};

/// Throws Refusal if a canister in this state cannot be installed in that mode.
void check_mode(const Canister& canister, InstallMode mode);

/// Installs the program on the bill's canister. If that fails it throws Refusal, and leaves the canister as it was but
/// for its log and the bill.
void install(Driver& driver, InstallationBill& bill, std::shared_ptr<const Program> program, InstallOptions options,
             const Author& author, const Lineage& lineage);

/// Removes the canister's code and memories, and rejects its open calls. No author means that the subnet does it, as
/// for lack of cycles: the canister then also loses its allocations, history, snapshots and cycles.
void uninstall(SubnetState& subnet, Canister& canister, const std::optional<Author>& author);

}  // namespace tally::runtime
