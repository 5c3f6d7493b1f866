// Page maps, and memories that are saved to them and restored from them.
#include <random>

#include "tests/support/engines.hpp"

namespace tally::test {
namespace {

using vm::kPageBytes;
using vm::kSmallPageBytes;
using vm::Memory;
using vm::PageMap;

Bytes contents_of(const PageMap& map) {
  Bytes contents(map.size());
  map.read(0, contents);
  return contents;
}

PageMap map_of(ByteView contents) {
  PageMap map(contents.size());
  map.write(0, contents);
  return map;
}

u64 small_pages_between(const PageMap& one, const PageMap& other) {
  u64 count = 0;
  one.compare(other, [&](u64 first, u64 end) { count += end - first; });
  return count;
}

void store(Memory& memory, u64 address, u64 bytes, u8 value) {
  memory.before_write(address, bytes);
  std::fill_n(memory.base() + address, bytes, value);
}

void check_history(u64 seed) {
  INFO("seed ", seed);
  std::mt19937_64 random(seed);
  const auto make_memory = [&] { return std::make_unique<Memory>(vm::Limits{.minimum = 1}, true, seed % 2 == 0); };
  std::unique_ptr<Memory> memory = make_memory();
  Bytes model(kPageBytes);
  Bytes committed = model;
  std::vector<std::pair<PageMap, Bytes>> images{{PageMap(kPageBytes), model}};
  for (int event = 0; event < 150; ++event) {
    const u64 address = random() % model.size();
    const u64 bytes = 1 + random() % std::min<u64>(model.size() - address, random() % 4 == 0 ? 100'000 : 300);
    switch (random() % 10) {
      case 0:
        memory->commit();
        committed = model;
        break;
      case 1:
        memory->roll_back();
        model = committed;
        break;
      case 2:
        if (model.size() > 18 * kPageBytes) break;
        memory->grow(3);
        model.resize(memory->size());
        break;
      case 3: images.emplace_back(memory->save(), model); break;
      case 4: {
        const auto& [image, contents] = images[random() % images.size()];
        if (random() % 3 == 0) memory = make_memory();
        memory->restore(image);
        model = contents;
        committed = contents;
        break;
      }
      case 5: {
        const std::unique_ptr<Memory> twin = make_memory();
        twin->restore(map_of(model));
        REQUIRE(memory->hash() == twin->hash());
        store(*twin, address, 1, model[address] ^ 1);
        REQUIRE(memory->hash() != twin->hash());
        break;
      }
      case 6:
        memory->before_read(address, bytes);
        REQUIRE(std::equal(&model[address], &model[address] + bytes, memory->base() + address));
        break;
      default: {
        const auto value = static_cast<u8>(random() % 3);
        store(*memory, address, bytes, value);
        std::fill_n(&model[address], bytes, value);
      }
    }
  }
  images.emplace_back(memory->save(), model);
  for (const auto& [image, contents] : images) REQUIRE((contents_of(image) == contents));
}

TEST_CASE("saving, restoring and hashing a memory agree with a model, whatever is uncommitted or not yet brought in") {
  for (u64 seed = 0; seed < 20; ++seed) check_history(seed);
}

TEST_CASE("an image shares all but the changed small pages with the one before") {
  Memory memory({.minimum = 40});
  store(memory, 0, memory.size(), 7);
  memory.commit();
  const PageMap first = memory.save();
  store(memory, 5 * kPageBytes, 1, 8);
  store(memory, 30 * kPageBytes, 2 * kSmallPageBytes, 7);
  memory.commit();
  const PageMap second = memory.save();
  CHECK(small_pages_between(first, second) == 1);
  CHECK(memory.save().root() == second.root());
}

TEST_CASE("a page map that shrinks and grows again has zeros in the new part, at the far end of a stable memory too") {
  constexpr u64 kSize = u64{500} << 30;
  PageMap map(kSize);
  map.write(kSize - kPageBytes - 1, Bytes{1, 2});
  map.resize(kSize - kPageBytes);
  map.resize(kSize);
  Bytes read(2);
  map.read(kSize - kPageBytes - 1, read);
  CHECK(read == Bytes{1, 0});
  map.write(kSize - kPageBytes - 1, Bytes{0});
  CHECK(map.root() == nullptr);
}

TEST_CASE("code finds restored pages under every cost model and tracking, even when protected ranges run out") {
  constexpr u64 kPages = 300;
  // It adds up the first byte of every second page, and then clears it.
  constexpr const char* kSum =
      R"((module (memory 300) (func (export "sum") (result i32) (local $at i32) (local $sum i32)
    (loop (local.set $sum (i32.add (local.get $sum) (i32.load8_u (local.get $at))))
      (if (i32.and (local.get $at) (i32.const 0x20000)) (then (i32.store8 (local.get $at) (i32.const 0))))
      (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 0x20000))) (i32.const 0x12c0000))))
    (local.get $sum))))";
  PageMap image(kPages * kPageBytes);
  for (u64 page = 0; page < kPages; ++page) image.write(page * kPageBytes, Bytes{3, 1});
  const vm::Thread thread;
  on_each_engine([&](Engine engine) {
    for (u32 way = 0; way < 8; ++way) {
      INFO("way ", way);
      TestInstance instance(engine, kSum, {},
                            {.costs = (way & 1) != 0 ? Costs::ic_2025 : Costs::ic_2026,
                             .tracking = (way & 2) != 0 ? vm::Tracking::protection : vm::Tracking::barriers});
      if ((way & 4) != 0) vm::PageProtection::set_budget(20);
      for (int round = 0; round < 2; ++round) {
        instance.memory().restore(image);
        CHECK(instance.call("sum").results == std::vector<u64>{3 * kPages / 2});
        instance.commit();
        CHECK(instance.call("sum").results == std::vector<u64>{3 * kPages / 4});
        CHECK(small_pages_between(image, instance.memory().save()) == kPages / 4);
      }
      vm::PageProtection::set_budget(vm::PageProtection::kDefaultBudget);
    }
  });
}

}  // namespace
}  // namespace tally::test
