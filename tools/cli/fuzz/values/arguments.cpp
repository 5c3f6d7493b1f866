#include "tools/cli/fuzz/values/arguments.hpp"

#include <cassert>

#include "tools/cli/fuzz/values/maker.hpp"

namespace tally::cli {
namespace {

using candid::Kind;
using candid::TypeNode;
using candid::Value;
using candid::Values;

struct TypedPart {
  Value* value;
  const TypeNode* type;
};

void list_parts(Value& value, const TypeNode& type, std::vector<TypedPart>& parts) {
  parts.push_back({&value, &type});
  if (value.kind() == Kind::opt || value.kind() == Kind::vec) {
    for (Value& item : candid::Parts::items(value)) list_parts(item, *type.element, parts);
  } else if (value.kind() == Kind::record || value.kind() == Kind::variant) {
    for (candid::Field& field : candid::Parts::fields(value))
      list_parts(field.value, *candid::find_by_id(type.members, field.label.id())->type, parts);
  }
}

/// Every value and part of a value, with its type. Each comes before what it holds.
std::vector<TypedPart> parts_of(Values& values, const candid::Types& types) {
  assert(values.size() == types.size());
  std::vector<TypedPart> parts;
  for (std::size_t i = 0; i < values.size(); ++i) list_parts(values[i], *types[i], parts);
  return parts;
}

/// Some values that lie between this one and the smallest of its type.
Values smaller_than(const Value& value) {
  const Kind kind = value.kind();
  Values smaller;
  if (is_whole(kind)) {
    const bool is_negative = candid::Parts::negative(value);
    const Bits magnitude = magnitude_of(value);
    for (const Bits less : {Bits{1}, Bits{2}, Bits{10}, Bits{100}, magnitude >> 16, magnitude / 2}) {
      if (less != 0 && less < magnitude) smaller.push_back(number_of(kind, is_negative ? -less : less));
    }
  } else if (is_string(kind)) {
    const std::string_view bytes = candid::Parts::bytes(value);
    const std::size_t half = bytes.size() / 2;
    if (bytes.size() < 2) return smaller;
    for (const std::string_view less : {bytes.substr(0, half), bytes.substr(half), bytes.substr(1)}) {
      Value shorter = string_of(kind, less);
      // Cutting a character in two can make a text longer.
      if (candid::Parts::bytes(shorter).size() < bytes.size()) smaller.push_back(std::move(shorter));
    }
  } else if (kind == Kind::vec && value.items().size() > 1) {
    constexpr std::size_t kItemsTried = 8;
    const std::span<const Value> items = value.items();
    const auto middle = items.begin() + std::ssize(items) / 2;
    smaller = {Value::vec({items.begin(), middle}), Value::vec({middle, items.end()})};
    for (std::size_t i = 0; i < std::min(items.size(), kItemsTried); ++i) {
      Values fewer(items.begin(), items.end());
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      smaller.push_back(Value::vec(std::move(fewer)));
    }
  }
  return smaller;
}

bool is_small(const Value& value) {
  constexpr std::size_t kMostParts = 32;
  constexpr std::size_t kMostBytes = 512;
  std::size_t parts = 0;
  std::size_t bytes = 0;
  for_each_part(value, [&](const Value& part) {
    ++parts;
    if (is_string(part.kind())) bytes += candid::Parts::bytes(part).size();
  });
  return parts <= kMostParts && bytes <= kMostBytes;
}

std::vector<const Value*> ids_in(const Values& values) {
  std::vector<const Value*> ids;
  for (const Value& value : values) {
    for_each_part(value, [&](const Value& part) {
      if (is_whole(part.kind()) || is_string(part.kind())) ids.push_back(&part);
    });
  }
  return ids;
}

}  // namespace

bool has_large_number(const Values& values) {
  constexpr Bits kLarge = 5'000;
  return std::ranges::any_of(ids_in(values),
                             [](const Value* id) { return is_whole(id->kind()) && bits_of(*id) > kLarge; });
}

Values with_ids_replaced(Values values, const Values& first, const Values& second) {
  const std::vector<const Value*> old_ids = ids_in(first);
  const std::vector<const Value*> new_ids = ids_in(second);
  for (Value& value : values) {
    for_each_part(value, [&](Value& part) {
      for (std::size_t i = 0; i < std::min(old_ids.size(), new_ids.size()); ++i) {
        if (part != *old_ids[i] || part.kind() != new_ids[i]->kind()) continue;
        part = *new_ids[i];
        break;
      }
    });
  }
  return values;
}

void Pool::add(const Value& value) {
  constexpr std::size_t kLongestList = 32;
  constexpr std::size_t kPartsRead = 256;
  std::size_t parts = 0;
  for_each_part(value, [&](const Value& part) {
    const Kind kind = part.kind();
    Values* list = nullptr;
    if (is_whole(kind)) list = &numbers;
    if (is_string(kind)) list = &strings;
    if (kind == Kind::principal || kind == Kind::service) list = &principals;
    if (kind == Kind::record || kind == Kind::variant || kind == Kind::vec) list = &composites;
    if (list == nullptr) return;
    ++parts;
    if (parts > kPartsRead || !is_small(part) || std::ranges::count(*list, part) != 0) return;
    if (list->size() < kLongestList) {
      list->push_back(part);
    } else {
      (*list)[added % kLongestList] = part;
    }
    ++added;
  });
}

Parameters::Parameters(candid::Types types) : types_(std::move(types)), sizes_(smallest_sizes(types_)) {}

bool Parameters::has_values() const {
  return std::ranges::all_of(types_, [this](const candid::Type& type) { return sizes_.at(type.get()) < kTooLarge; });
}

Values Parameters::make(const Sources& sources) const {
  Maker maker(sizes_, sources);
  Values values;
  values.reserve(types_.size());
  for (const candid::Type& type : types_) values.push_back(maker.make(*type));
  return values;
}

Values Parameters::mutate(Values values, const Sources& sources) const {
  if (values.empty()) return values;
  const std::vector<TypedPart> parts = parts_of(values, types_);
  const TypedPart& part = sources.random.pick(parts);
  Maker(sizes_, sources).mutate(*part.value, *part.type);
  return values;
}

std::vector<Values> Parameters::simpler(const Values& values) const {
  constexpr std::size_t kMostLists = 200;
  Values changed = values;
  std::vector<Values> lists;
  for (const auto [value, type] : parts_of(changed, types_)) {
    Values replacements = smaller_than(*value);
    if (sizes_.at(type) < kTooLarge) replacements.insert(replacements.begin(), smallest_value(*type, sizes_));
    for (Value& replacement : replacements) {
      if (replacement == *value) continue;
      // A swap keeps the addresses of the value's own parts, which come later.
      std::swap(*value, replacement);
      lists.push_back(changed);
      std::swap(*value, replacement);
    }
    if (lists.size() >= kMostLists) break;
  }
  return lists;
}

}  // namespace tally::cli
