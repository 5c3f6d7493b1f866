// The inside of a Value, for the code that reads, converts and writes values.
#pragma once

#include <algorithm>

#include "tally/candid.hpp"
#include "vm/support/integers.hpp"

namespace tally::candid {

/// What each kind stores:
///   bits    bool; a float's bits; the magnitude of a whole number below 2^64
///   bytes   text; blob; principal; service; a larger magnitude, least significant first; a float literal's text;
///           for a func, the principal's length, the principal and the method
///   items   vec; opt, with none or one
///   fields  record, in the order of ids; variant, with one
struct Parts {
  template <typename Data>
  static Value make(Kind kind, Data data, bool negative = false) {
    Value value;
    value.kind_ = kind;
    value.negative_ = negative;
    value.data_ = std::move(data);
    return value;
  }

  static bool has_bits(const Value& value) { return value.data_.index() == 0; }
  static u64 bits(const Value& value) { return std::get<u64>(value.data_); }
  static const std::string& bytes(const Value& value) { return std::get<std::string>(value.data_); }
  static Values& items(Value& value) { return std::get<Values>(value.data_); }
  static const Values& items(const Value& value) { return std::get<Values>(value.data_); }
  static std::vector<Field>& fields(Value& value) { return std::get<std::vector<Field>>(value.data_); }
  static bool negative(const Value& value) { return value.negative_; }

  /// A number that was written without a type, and may still take any that it fits.
  static bool literal(const Value& value) { return value.literal_; }
  static void mark_literal(Value& value) { value.literal_ = true; }
  static void retype(Value& number, Kind kind) {
    number.kind_ = kind;
    number.literal_ = false;
  }

  /// The offset in the text or message that the value was read from.
  static u32 place(const Value& value) { return value.place_; }
  static void set_place(Value& value, std::size_t offset) { value.place_ = static_cast<u32>(offset); }

  /// Puts `replacement` where `value` stood.
  static void replace(Value& value, Value replacement) {
    replacement.place_ = value.place_;
    value = std::move(replacement);
  }
};

/// Finds the entry with this id among entries that are sorted by their labels' ids.
template <typename Entry>
const Entry* find_by_id(std::span<const Entry> entries, u32 id) {
  const auto found = std::lower_bound(entries.begin(), entries.end(), id,
                                      [](const Entry& entry, u32 wanted) { return entry.label.id() < wanted; });
  return found != entries.end() && found->label.id() == id ? &*found : nullptr;
}

/// Sorts entries by their labels' ids, and returns one that repeats an id, if any does.
template <typename Entry>
const Entry* sort_by_id(std::vector<Entry>& entries) {
  const auto before = [](const Entry& a, const Entry& b) { return a.label.id() < b.label.id(); };
  if (!std::is_sorted(entries.begin(), entries.end(), before)) std::sort(entries.begin(), entries.end(), before);
  const auto repeated =
      std::adjacent_find(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) { return !before(a, b); });
  return repeated == entries.end() ? nullptr : &*repeated;
}

}  // namespace tally::candid
