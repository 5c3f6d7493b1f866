// One call of the management canister, and the methods that serve it.
#pragma once

#include "runtime/execution/driver.hpp"
#include "runtime/management/argument.hpp"

namespace tally::runtime::management {

class ManagementCall {
 public:
  ManagementCall(Driver& driver, Message& request) : driver_(driver), request_(request) {}

  [[nodiscard]] Driver& driver() const { return driver_; }
  [[nodiscard]] SubnetState& subnet() const { return driver_.subnet(); }
  [[nodiscard]] Message& request() const { return request_; }
  [[nodiscard]] const Principal& caller() const { return request_.origin.caller; }
  [[nodiscard]] bool is_from_canister() const { return request_.origin.kind == Origin::Kind::canister; }

  // These throw Refusal.

  Argument argument();
  /// The canister whose id the argument has in this field.
  Canister& canister(std::string_view field = "canister_id");
  /// The subnet of the canister that calls, or the one that a user has addressed.
  [[nodiscard]] const HostSubnet& own_subnet() const;
  /// The caller, as a canister's history records it. It checks `sender_canister_version`.
  Author author();
  /// Checks that the caller has attached this fee.
  void expect_attached(Cycles fee) const;
  /// Pays for work on a canister whose memory usage will then have grown by so many bytes.
  void pay_for_work(Canister& canister, u64 instructions, u64 growth, std::string_view work) const;

  /// Raises the version, and posts what the change calls for.
  void changed(Canister& canister) const;

 private:
  Driver& driver_;
  Message& request_;
  candid::Values arguments_;
};

/// Empty if the method has taken the request, to answer it later. A method throws Refusal to reject it. The table in
/// management.cpp has checked who calls.
using Outcome = std::optional<Payload>;
using Method = Outcome(ManagementCall& call);

// lifecycle.cpp
Method create_canister, provisional_create_canister_with_cycles, provisional_top_up_canister, deposit_cycles;
Method update_settings, start_canister, stop_canister, delete_canister;
// code.cpp
Method install_code, install_chunked_code, uninstall_code, upload_chunk, stored_chunks, clear_chunk_store;
// snapshots.cpp
Method take_canister_snapshot, load_canister_snapshot, list_canister_snapshots, delete_canister_snapshot;
Method read_canister_snapshot_metadata, read_canister_snapshot_data;
Method upload_canister_snapshot_metadata, upload_canister_snapshot_data;
// reports.cpp
Method canister_status, canister_info, canister_metrics, canister_metadata, fetch_canister_logs;
Method list_canisters, subnet_info, subnet_metrics, node_metrics_history, raw_rand;
// outcalls.cpp
Method http_request, flexible_http_request;
// threshold_keys.cpp
Method ecdsa_public_key, sign_with_ecdsa, schnorr_public_key, sign_with_schnorr, vetkd_public_key, vetkd_derive_key;

/// The words in which a replica turns away a caller who is no controller.
[[noreturn]] void refuse_stranger(const Canister& canister, const Principal& caller,
                                  ErrorCode error = ErrorCode::canister_invalid_controller);

}  // namespace tally::runtime::management
