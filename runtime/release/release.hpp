// What each version of PocketIC, and the replica in it, has changed.
#pragma once

#include "tally/basics.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

/// The default is the newest.
struct PocketIcVersion {
  u32 major = 16;
  u32 minor = 1;

  auto operator<=>(const PocketIcVersion&) const = default;
};

struct Release {
  /// The first version that is like this.
  PocketIcVersion since;
  Costs costs;
  /// The version whose fees it has. Only those of 13 and 16 are known, so no other is here.
  u32 fees_of;
  /// A second's rent, in cycles, for a GiB and for a canister that has any memory.
  u64 gibibyte_rent;
  u64 canister_rent;
  /// What compiling any module counts as, in instructions.
  u64 compilation_base;
  /// Whether the log counts as memory.
  bool has_log_store;
  u32 ecdsa_curves;
  /// Whether a stranger who asks for a status gets an error code of its own.
  bool has_status_error;
  /// Whether the test keys have a subnet to themselves.
  bool has_test_keys_subnet;
  /// New subnets get their ranges of canister ids from here downwards.
  u64 first_fresh_id;
  /// The longest message that a mock may reject an outcall with.
  u64 mocked_reject_bytes;
  /// Whether flexible and pay-as-you-go outcalls are offered without beta features.
  bool has_pay_as_you_go;
};

const Release& release_of(PocketIcVersion version);

}  // namespace tally::runtime
