// Encodes what the management canister sends, with the types that the interface specification gives it.
#pragma once

#include "runtime/state/message.hpp"
#include "tally/candid.hpp"

namespace tally::runtime {

/// `type` is one of those in replies.cpp.
Payload typed_reply(std::string_view type, candid::Value value);

template <typename Items, typename Convert>
candid::Value vec_of(const Items& items, Convert convert) {
  candid::Values values;
  for (const auto& item : items) values.push_back(convert(item));
  return candid::Value::vec(std::move(values));
}

}  // namespace tally::runtime
