// Random histories against a model: nothing committed is lost, and nothing undone survives.
#include <fmt/core.h>

#include <map>
#include <random>

#include "tally/state_folder.hpp"
#include "tests/runtime/canisters.hpp"
#include "tests/support/scratch.hpp"

namespace tally::test {
namespace {

/// A step is five numbers: where to write in the heap and in stable memory, what, whether to grow both, and whether to
/// trap. `await` takes one step before its call and one after, and its cleanup adds one to the global.
constexpr const char* kFields =
    R"((global $last (mut i64) (i64.const 0)) (table funcref (elem $back $cleanup)) (data (PTR.const 0) "idle")
  (func $field (param i32) (result i64) (i64.load offset=64 (PTR.wrap_or_extend (local.get 0))))
  (func $step (param $at i32) (local $n i32)
    (if (i64.ne (call $field (i32.add (local.get $at) (i32.const 24))) (i64.const 0))
      (then (drop (memory.grow (PTR.const 1))) (drop (call $stable64_grow (i64.const 1)))))
    (global.set $last (call $field (i32.add (local.get $at) (i32.const 16))))
    (i64.store (PTR.wrap_or_extend (i32.wrap_i64 (call $field (local.get $at)))) (global.get $last))
    (loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 20))))
    (call $stable64_write (call $field (i32.add (local.get $at) (i32.const 8))) (call $field (local.get $at))
      (i64.const 8))
    (if (i64.ne (call $field (i32.add (local.get $at) (i32.const 32))) (i64.const 0)) (then unreachable)))
  (func $first (call $msg_arg_data_copy (PTR.const 64) (PTR.const 0) (call $msg_arg_data_size))
    (call $step (i32.const 0)))
  (func (export "canister_init") (drop (call $stable64_grow (i64.const 1))))
  (func (export "canister_post_upgrade") (call $first))
  (func (export "canister_update update") (export "canister_query query") (call $first) (call $msg_reply))
  (func (export "canister_query idle") (call $msg_reply))
  (func (export "canister_update await") (export "canister_composite_query composite") (call $first)
    (call $call_self (PTR.const 0) (PTR.const 4) (PTR.const 0)) (call $call_on_cleanup (PTR.const 1) (PTR.const 0))
    (drop (call $call_perform)))
  (func $back (param PTR) (call $step (i32.const 40)) (call $msg_reply))
  (func $cleanup (param PTR) (global.set $last (i64.add (global.get $last) (i64.const 1))))
  (func (export "canister_query dump") (i64.store (PTR.const 256) (global.get $last))
    (call $msg_reply_data_append (PTR.const 256) (PTR.sub (PTR.shl (memory.size) (PTR.const 16)) (PTR.const 256)))
    (call $msg_reply)))";

constexpr u64 kDumpedFrom = 256;

struct Step {
  u64 heap_at, stable_at, value, grows, traps;
};

struct Model {
  Bytes heap = Bytes(vm::kPageBytes);
  Bytes stable = Bytes(vm::kPageBytes);
  u64 global = 0;

  /// Gives whether it took effect.
  bool take(const Step& step) {
    const u64 growth = step.grows * vm::kPageBytes;
    if (step.traps != 0 || step.heap_at + 8 > heap.size() + growth || step.stable_at + 8 > stable.size() + growth)
      return false;
    heap.resize(heap.size() + growth);
    stable.resize(stable.size() + growth);
    std::ranges::copy(bytes_from(global = step.value), &heap[step.heap_at]);
    std::ranges::copy(bytes_from(step.value), &stable[step.stable_at]);
    return true;
  }
};

Module module_for(bool wasm64) {
  std::string fields = kFields;
  constexpr std::string_view kConversion = "PTR.wrap_or_extend";
  for (std::size_t at = 0; (at = fields.find(kConversion)) != std::string::npos;)
    fields.replace(at, kConversion.size(), wasm64 ? "i64.extend_i32_u" : "nop");
  return Module(with_persistent_heap(canister(fields, wasm64)));
}

void check_history(Engine engine, u64 seed) {
  INFO("seed ", seed);
  std::mt19937_64 random(seed);
  const AttachedThread attached;
  Subnet subnet({.code = {engine, seed % 3 == 0 ? Costs::ic_2026 : Costs::ic_2025},
                 .slice_instructions = seed % 2 == 0 ? 1 + random() % 60 : 1'000'000});
  const Module module = module_for(seed % 4 == 1);
  const Principal id = subnet.deploy(module);
  Model model;
  std::vector<std::pair<Snapshot, Model>> saved;
  const Scratch scratch;
  StateFolder folder(scratch.path("state"), StateFolder::Access::write);
  // Near the edges of chunks and pages, and sometimes past the end.
  const auto place = [&](u64 size) {
    return (random() % 2 == 0 ? size / vm::kPageBytes + 1 : 1) * vm::kPageBytes - random() % 3 * vm::kPageBytes / 2 +
           512 * (1 + random() % 16) - random() % 9;
  };
  const auto some_step = [&] {
    const auto edge = [&](u64 size) { return random() % 4 == 0 ? size - random() % 12 : place(size) % size; };
    return Step{std::max<u64>(edge(model.heap.size()), 512), edge(model.stable.size()), random(),
                model.heap.size() < 6 * vm::kPageBytes && random() % 8 == 0, random() % 4 == 0};
  };

  for (int event = 0; event < 80; ++event) {
    const Step first = some_step();
    const Step second = some_step();
    const Bytes arg = bytes_from(first, second);
    Model changed = model;
    switch (random() % 11) {
      case 0:
      case 1: REQUIRE(!subnet.update({id, "update", arg}).reject == model.take(first)); break;
      case 2:
        REQUIRE(!(random() % 2 == 0 ? subnet.update({id, "query", arg}) : subnet.query({id, "query", arg})).reject ==
                changed.take(first));
        break;
      case 3:
        REQUIRE(!subnet.query({id, "composite", arg}).reject == (changed.take(first) && changed.take(second)));
        break;
      case 4:
      case 5: {
        const bool awaits = model.take(first);
        // $call_self leaves the canister's id there.
        if (awaits) std::ranges::copy(id.bytes(), &model.heap[65000]);
        const bool replies = awaits && model.take(second);
        model.global += awaits && !replies ? 1 : 0;
        REQUIRE(!subnet.update({id, "await", arg}).reject == replies);
        break;
      }
      case 6: {
        const bool keeps_heap = random() % 2 == 0;
        if (!keeps_heap) changed.heap = Bytes(vm::kPageBytes);
        const bool succeeds = changed.take(first);
        REQUIRE(
            !subnet.install(id, module, {.mode = InstallMode::upgrade, .arg = arg, .keep_heap = keeps_heap}).reject ==
            succeeds);
        if (succeeds) model = changed;
        break;
      }
      case 7: saved.emplace_back(subnet.snapshot(), model); break;
      case 8:
      case 9: {
        if (saved.empty()) break;
        const auto& [snapshot, then] = saved[random() % saved.size()];
        if (random() % 2 == 0) subnet = Subnet(subnet.options());
        subnet.restore(snapshot);
        model = then;
        break;
      }
      default: {
        const std::string hash = subnet.state_hash();
        folder.save(subnet);
        if (random() % 2 == 0) subnet = Subnet(subnet.options());
        folder.load(subnet);
        REQUIRE(subnet.state_hash() == hash);
      }
    }
    // Looking brings every page in, so the next event would never meet one that is still to be restored.
    if (random() % 2 == 0) continue;
    Bytes expected(model.heap.begin() + kDumpedFrom, model.heap.end());
    std::ranges::copy(bytes_from(model.global), expected.begin());
    REQUIRE((subnet.query({id, "dump"}).reply == expected));
    REQUIRE((subnet.stable_memory(id) == model.stable));
  }
}

TEST_CASE("random updates, queries, traps, awaits, upgrades, growth, snapshots, forks and saves agree with a model") {
  on_each_engine([](Engine engine) {
    for (u64 seed = 0; seed < 24; ++seed) check_history(engine, seed);
  });
}

}  // namespace
}  // namespace tally::test
