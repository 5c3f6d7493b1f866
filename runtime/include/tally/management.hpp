// The interface of the management canister, aaaaa-aa.
#pragma once

#include "tally/candid.hpp"

namespace tally {

/// The methods that a subnet serves, with the field names of the interface specification.
const candid::Interface& management_interface();

}  // namespace tally
