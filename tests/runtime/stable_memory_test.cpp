// Stable memory against a plain model: what it holds, what its pages cost, and what is undone.
#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "tests/runtime/canisters.hpp"

namespace tally::test {
namespace {

constexpr u64 kSmallPage = 4096;
constexpr u64 kStableBytes = 20 * vm::kPageBytes;
/// The heap is one page: the steps from 0, and from here the bytes that they move.
constexpr u64 kBuffer = 32768;
constexpr u64 kBufferBytes = 16384;

/// It takes each step of its argument, which it overwrites with the instructions that the step took. The reply is the
/// steps and the buffer.
constexpr const char* kStepper = R"((table funcref (elem $read64 $write64 $read32 $write32 $trap))
  (type $step (func (param i32 i32 i32)))
  (func $read64 (type $step)
    (call $stable64_read (i64.extend_i32_u (local.get 0)) (i64.extend_i32_u (local.get 1))
      (i64.extend_i32_u (local.get 2))))
  (func $write64 (type $step)
    (call $stable64_write (i64.extend_i32_u (local.get 1)) (i64.extend_i32_u (local.get 0))
      (i64.extend_i32_u (local.get 2))))
  (func $read32 (type $step) (call $stable_read (local.get 0) (local.get 1) (local.get 2)))
  (func $write32 (type $step) (call $stable_write (local.get 1) (local.get 0) (local.get 2)))
  (func $trap (type $step) unreachable)
  (func (export "canister_init") (drop (call $stable64_grow (i64.const 20))))
  (func (export "canister_post_upgrade") (call $steps))
  (func (export "canister_update run") (call $steps)
    (call $msg_reply_data_append (i32.const 0) (call $msg_arg_data_size)) (call $msg_reply))
  (func $steps (local $at i32) (local $before i64)
    (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (call $msg_arg_data_size))
    (loop $next
      (local.set $before (call $performance_counter (i32.const 0)))
      (call_indirect (type $step) (i32.load offset=4 (local.get $at)) (i32.load offset=8 (local.get $at))
        (i32.load offset=12 (local.get $at)) (i32.load (local.get $at)))
      (i64.store (local.get $at) (i64.sub (call $performance_counter (i32.const 0)) (local.get $before)))
      (local.set $at (i32.add (local.get $at) (i32.const 16)))
      (br_if $next (i32.load offset=12 (local.get $at))))))";

enum StepKind : u32 { kRead64, kWrite64, kRead32, kWrite32, kTrap };

struct StableStep {
  u32 kind, address, offset, size;
};

/// What one message's accesses cost beyond their fees.
class Charges {
 public:
  explicit Charges(Costs costs) : is_2026_(costs == Costs::ic_2026) {}

  u64 of(const StableStep& step, bool is_write) {
    const u64 small_pages = (step.offset + step.size - 1) / kSmallPage - step.offset / kSmallPage + 1;
    const bool is_all_new = add(accessed_, step, kSmallPage) == small_pages;
    if (!is_2026_) return is_write ? 1000 * add(written_, step, kSmallPage) : 0;
    if (is_write) return 80'000 * (add(mapped_, step, vm::kPageBytes) + add(written_, step, vm::kPageBytes));
    return is_all_new ? 0 : 80'000 * add(mapped_, step, vm::kPageBytes);
  }

 private:
  static u64 add(std::set<u64>& units, const StableStep& step, u64 unit_bytes) {
    const std::size_t before = units.size();
    for (u64 unit = step.offset / unit_bytes; unit <= (step.offset + step.size - 1) / unit_bytes; ++unit)
      units.insert(unit);
    return units.size() - before;
  }

  bool is_2026_;
  std::set<u64> accessed_, mapped_, written_;
};

Bytes argument_of(const std::vector<StableStep>& steps, ByteView buffer) {
  Bytes argument(kBuffer + kBufferBytes);
  std::memcpy(argument.data(), steps.data(), std::span(steps).size_bytes());
  std::ranges::copy(buffer, &argument[kBuffer]);
  return argument;
}

u64 instructions_of(const Response& response, std::size_t step) {
  u64 instructions = 0;
  std::memcpy(&instructions, &response.reply.at(step * sizeof(StableStep)), sizeof instructions);
  return instructions;
}

/// Mostly short, and near the edges of chunks, small pages and pages. A wide message goes all over the memory.
StableStep some_step(std::mt19937_64& random, bool is_wide) {
  const u32 size = 1 + random() % std::array{8, 8, 40, 600, is_wide ? 8 : 9000}[random() % 5];
  const u64 small_page = is_wide ? random() % (kStableBytes / kSmallPage) : 14 + random() % 4 + random() % 2 * 16;
  const u64 near = small_page * kSmallPage + random() % 3 * 256 - random() % 12;
  return {static_cast<u32>(random() % kTrap), static_cast<u32>(kBuffer + random() % (kBufferBytes - size)),
          static_cast<u32>(std::min(near, kStableBytes - size)), size};
}

void check_history(Engine engine, Costs costs, u64 seed) {
  INFO("seed ", seed, ", ", name_of(costs));
  std::mt19937_64 random(seed);
  const AttachedThread attached;
  Subnet subnet({.code = {engine, costs}});
  const Module module(canister(kStepper));
  const Principal id = subnet.deploy(module);

  // An access that is made for the third time pays for no page.
  std::array<u64, kTrap> fixed_cost{};
  for (u32 kind = 0; kind < kTrap; ++kind) {
    const std::vector<StableStep> steps(3, {kind, kBuffer, 0, 1});
    fixed_cost[kind] = instructions_of(subnet.update({id, "run", argument_of(steps, {})}), 2) - 1;
  }

  Bytes model(kStableBytes);
  std::optional<std::pair<Snapshot, Bytes>> saved;
  for (int message = 0; message < 30; ++message) {
    Bytes buffer(kBufferBytes);
    std::ranges::generate(buffer, std::ref(random));
    const bool is_wide = random() % 4 == 0;
    std::vector<StableStep> steps(is_wide ? 2000 : 1 + random() % 60);
    for (StableStep& step : steps) step = some_step(random, is_wide);
    const bool fails = random() % 3 == 0;
    if (fails) {
      const StableStep last = steps.back();
      steps.push_back(std::array{StableStep{kTrap, 0, 0, 1},
                                 StableStep{last.kind, vm::kPageBytes, last.offset, last.size},
                                 StableStep{last.kind, kBuffer, kStableBytes - 1, 2}}[random() % 3]);
    }
    const Bytes argument = argument_of(steps, buffer);
    const bool upgrades = random() % 5 == 0;
    const Response response = upgrades ? subnet.install(id, module, {.mode = InstallMode::upgrade, .arg = argument})
                                       : subnet.update({id, "run", argument});
    REQUIRE(response.reject.has_value() == fails);

    Charges charges(costs);
    for (std::size_t i = 0; !fails && i < steps.size(); ++i) {
      const StableStep& step = steps[i];
      const bool is_write = step.kind == kWrite64 || step.kind == kWrite32;
      u8* heap = &buffer[step.address - kBuffer];
      u8* stable = &model[step.offset];
      std::memcpy(is_write ? stable : heap, is_write ? heap : stable, step.size);
      if (upgrades) continue;
      REQUIRE(instructions_of(response, i) == fixed_cost[step.kind] + step.size + charges.of(step, is_write));
    }
    if (!fails && !upgrades) REQUIRE(std::ranges::equal(std::span(response.reply).subspan(kBuffer), buffer));

    if (random() % 8 == 0) {
      saved.emplace(subnet.snapshot(), model);
    } else if (saved && random() % 8 == 0) {
      subnet.restore(saved->first);
      model = saved->second;
    }
    REQUIRE((subnet.stable_memory(id) == model));
  }
}

TEST_CASE("stable memory holds and costs what a plain model says, through traps, upgrades and snapshots") {
  on_each_engine([](Engine engine) {
    for (u64 seed = 0; seed < 4; ++seed) check_history(engine, seed % 2 == 0 ? Costs::ic_2026 : Costs::ic_2025, seed);
  });
}

}  // namespace
}  // namespace tally::test
