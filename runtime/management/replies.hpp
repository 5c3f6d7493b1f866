// Encodes what the management canister sends, with the types that the interface specification gives it.
#pragma once

#include "runtime/state/message.hpp"
#include "tally/candid.hpp"

namespace tally::runtime {

/// `type` is written with the names in interface.cpp.
Payload typed_reply(std::string_view type, candid::Value value);

template <typename Items, typename Convert>
candid::Value vec_of(const Items& items, Convert convert) {
  candid::Values values;
  for (const auto& item : items) values.push_back(convert(item));
  return candid::Value::vec(std::move(values));
}

/// `convert` makes the content of the `opt`, if there is one.
template <typename Item, typename Convert>
candid::Value opt_of(const std::optional<Item>& item, Convert convert) {
  return item ? candid::Value::some(convert(*item)) : candid::Value::none();
}

inline candid::Value chunk_value(ByteView hash) { return candid::Value::record({{"hash", candid::Value::blob(hash)}}); }

inline candid::Value snapshot_source(bool is_uploaded) {
  return candid::Value::variant(is_uploaded ? "metadata_upload" : "taken_from_canister", candid::Value::reserved());
}

}  // namespace tally::runtime
