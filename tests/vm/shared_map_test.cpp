// A SharedMap and its copies, against std::map.
#include "vm/support/shared_map.hpp"

#include <doctest/doctest.h>

#include <map>
#include <random>

namespace tally::test {
namespace {

struct MapVersion {
  SharedMap<u64, u64> map;
  std::map<u64, u64> model;
};

u64 hash_of_entry(const std::pair<const u64, u64>& entry) { return (entry.first * 31 + 7) * (entry.second | 1); }

TEST_CASE("copies of a shared map change apart, and their changes turn one into another") {
  for (u64 seed = 0; seed < 20; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    std::vector<MapVersion> versions(4);
    for (int step = 0; step < 1'500; ++step) {
      MapVersion& one = versions[random() % versions.size()];
      const MapVersion& other = versions[random() % versions.size()];
      const u64 key = random() % (8 + 10 * seed);
      if (const u64 action = random() % 30; action == 0) {
        one = MapVersion(other);
      } else if (action < 10) {
        const std::optional<u64> taken = one.map.take(key);
        REQUIRE(taken == (one.model.contains(key) ? std::optional(one.model[key]) : std::nullopt));
        one.model.erase(key);
      } else {
        one.map[key] = one.model[key] = random();
      }

      REQUIRE(other.map.size() == other.model.size());
      REQUIRE(std::equal(other.model.begin(), other.model.end(), other.map.begin(), other.map.end()));
      u64 sum = 0;
      for (const auto& entry : one.model) sum += hash_of_entry(entry);
      REQUIRE(one.map.digest(hash_of_entry) == sum);

      std::map<u64, u64> patched = other.model;
      one.map.for_each_change_since(other.map, [&](u64 changed, const u64* before, const u64* after) {
        REQUIRE((before != nullptr ? patched.at(changed) == *before : !patched.contains(changed)));
        patched.erase(changed);
        if (after != nullptr) patched[changed] = *after;
      });
      REQUIRE(patched == one.model);
    }
  }
}

TEST_CASE("the changes to a large shared map are only the entries that were touched") {
  SharedMap<u64, u64> map;
  for (u64 key = 0; key < 10'000; ++key) map[key] = key;
  const SharedMap<u64, u64> before = map;
  CHECK(map.is_same(before));
  map[17] = 0;
  map.take(5'000);
  map[20'000] = 0;
  std::vector<u64> changed;
  map.for_each_change_since(before,
                            [&](u64 key, const u64* /*before*/, const u64* /*after*/) { changed.push_back(key); });
  CHECK(changed == std::vector<u64>{17, 5'000, 20'000});
}

}  // namespace
}  // namespace tally::test
