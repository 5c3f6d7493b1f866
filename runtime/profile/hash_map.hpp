// A hash map whose keys are pairs or arrays, for which the standard library has no hash.
#pragma once

#include <tuple>
#include <unordered_map>

namespace tally::profile {

struct HashOfParts {
  template <typename Key>
  std::size_t operator()(const Key& key) const {
    // An integer is its own hash, so a large odd factor has to spread each part before the next is added.
    constexpr std::size_t kFactor = 0x9e37'79b9'7f4a'7c15;
    std::size_t hash = 0;
    const auto add = [&]<typename Part>(const Part& part) { hash = hash * kFactor + std::hash<Part>()(part); };
    std::apply([&](const auto&... parts) { (add(parts), ...); }, key);
    return hash;
  }
};

template <typename Key, typename Value>
using HashMap = std::unordered_map<Key, Value, HashOfParts>;

}  // namespace tally::profile
