// A call tree at its limits.
#include "vm/exec/call_tree.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tests/support/engines.hpp"

namespace tally::test {
namespace {

using vm::CallTree;
using vm::ExecutionProfile;

/// `run(depth)` makes 2^(depth + 1) stacks, and then calls `report`, which spends nearly all in `format`. `other` makes
/// as many stacks that `run` does not have.
constexpr const char* kWide = R"((module
  (func $left (param i32) (if (local.get 0) (then
    (call $left (i32.sub (local.get 0) (i32.const 1))) (call $right (i32.sub (local.get 0) (i32.const 1))))))
  (func $right (param i32) (if (local.get 0) (then
    (call $left (i32.sub (local.get 0) (i32.const 1))) (call $right (i32.sub (local.get 0) (i32.const 1))))))
  (func $format (local i32) (loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 1000)))))
  (func $report (call $format))
  (func (export "run") (param i32) (call $left (local.get 0)) (call $report))
  (func (export "other") (param i32) (call $right (local.get 0)))))";
constexpr u32 kReport = 3;
/// Two entries, a call, and 1,000 rounds of 8.
constexpr u64 kReportTotal = 1 + 5 + 1 + 8'000;

ExecutionProfile profile_of(TestInstance& instance, CallTree& tree, std::string_view name, u32 depth,
                            u64 limit = vm::Meter::kUnlimited) {
  vm::Meter meter = vm::Meter::with_limit(limit);
  std::array values{vm::Value{depth}};
  vm::Execution(instance, meter, {.profile = &tree}).call(instance.module().find_export(name)->index, values);
  ExecutionProfile stacks = tree.take(0, meter.exhausted() ? std::optional(limit) : std::nullopt);
  u64 sum = 0;
  for (const ExecutionProfile::Node& node : stacks.nodes) sum += node.self;
  CHECK(sum == meter.used());
  return stacks;
}

/// Of a function that is not recursive.
u64 total_of(const ExecutionProfile& stacks, u32 function) {
  u64 total = 0;
  std::vector<bool> is_beneath;
  for (const ExecutionProfile::Node& node : stacks.nodes) {
    is_beneath.push_back(node.function == function || (!is_beneath.empty() && is_beneath[node.parent]));
    if (is_beneath.back()) total += node.self;
  }
  const auto hidden = std::ranges::find(stacks.hidden_totals, function, &ExecutionProfile::HiddenTotal::function);
  return total + (hidden != stacks.hidden_totals.end() ? hidden->instructions : 0);
}

TEST_CASE("a full call tree keeps each total, and fills at the same call whatever ran before") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    for (const bool counts_segments : {false, true}) {
      CAPTURE(counts_segments);
      TestInstance instance(engine, kWide, {}, {.profile = true, .counts_segments = counts_segments});
      const auto tree = std::make_unique<CallTree>();
      const ExecutionProfile fresh = profile_of(instance, *tree, "run", 17);
      CHECK(fresh.are_joined);
      CHECK(total_of(fresh, kReport) == kReportTotal);

      const ExecutionProfile small = profile_of(instance, *tree, "run", 10);
      CHECK(!small.are_joined);
      CHECK(total_of(small, kReport) == kReportTotal);
      profile_of(instance, *tree, "other", 13);
      CHECK((profile_of(instance, *tree, "run", 17).nodes == fresh.nodes));
    }
  });
}

/// All that a report takes from the stacks: what was spent beneath each call, what counts for each call from the user's
/// code, and each function's own amounts.
std::map<std::pair<std::string, u32>, u64> amounts_of(const ExecutionProfile& stacks, const std::vector<bool>& own) {
  std::map<std::pair<std::string, u32>, u64> amounts;
  for (const ExecutionProfile::Node& node : std::span(stacks.nodes).subspan(1)) {
    amounts[{"self of function", node.function}] += node.self;
    amounts[{"calls of function", node.function}] += node.calls;
    std::set<u32> sites;
    bool is_owned = own[node.function];
    for (const ExecutionProfile::Node* above = &node; above->parent != 0; above = &stacks.nodes[above->parent]) {
      if (sites.insert(above->site).second) amounts[{"beneath site", above->site}] += node.self;
      if (is_owned || !own[stacks.nodes[above->parent].function]) continue;
      amounts[{"counts for site", above->site}] += node.self;
      is_owned = true;
    }
  }
  return amounts;
}

TEST_CASE("a branching recursion has few stacks, and the amounts of all of them, whichever functions are the user's") {
  // `walk` calls itself from one place, and through `step` and `each` from two more.
  constexpr const char* kBranching = R"((module
    (func $walk (param i32) (if (local.get 0) (then
      (local.set 0 (i32.sub (local.get 0) (i32.const 1)))
      (call $each (local.get 0)) (call $walk (local.get 0)) (call $each (i32.shr_u (local.get 0) (i32.const 1))))))
    (func $each (param i32) (call $step (local.get 0)))
    (func $step (param i32) (call $walk (local.get 0)))
    (func (export "run") (param i32) (call $walk (local.get 0)))))";
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    const auto stacks_with = [&](const std::vector<bool>& own) {
      TestInstance instance(engine, kBranching, {},
                            {.profile = true, .counts_segments = true, .watched = {.own = own}});
      const auto tree = std::make_unique<CallTree>();
      ExecutionProfile first = profile_of(instance, *tree, "run", 12);
      CHECK((profile_of(instance, *tree, "run", 12).nodes == first.nodes));
      CHECK(!first.are_joined);
      return first;
    };
    const ExecutionProfile whole = stacks_with({});
    for (u32 choice = 0; choice < 8; ++choice) {
      CAPTURE(choice);
      const std::vector<bool> own{(choice & 1) != 0, (choice & 2) != 0, (choice & 4) != 0, true};
      const ExecutionProfile joined = stacks_with(own);
      CHECK((amounts_of(joined, own) == amounts_of(whole, own)));
      CHECK(joined.nodes.size() < whole.nodes.size() / 4);
    }
  });
}

TEST_CASE("each kind of call reaches its callee in profiled code") {
  constexpr const char* kCalls = R"((module (table funcref (elem $leaf))
    (func $leaf nop)
    (func $tail (return_call $leaf))
    (func $indirect_tail (return_call_indirect (i32.const 0)))
    (func (export "run") (param i32) (call $leaf) (call_indirect (i32.const 0)) (call $tail) (call $indirect_tail))))";
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    for (const bool counts_segments : {false, true}) {
      TestInstance instance(engine, kCalls, {}, {.profile = true, .counts_segments = counts_segments});
      const auto tree = std::make_unique<CallTree>();
      // The second execution finds the nodes of the first. Entering the leaf costs 1, and so does its `nop`.
      for (int run = 0; run < 2; ++run) CHECK(total_of(profile_of(instance, *tree, "run", 0), 0) == 4 * 2);
    }
  });
}

TEST_CASE("a call tree is trimmed only to the limit that the execution ran into") {
  const vm::Thread thread;
  on_each_engine([](Engine engine) {
    TestInstance instance(engine, kWide, {}, {.profile = true});
    const auto tree = std::make_unique<CallTree>();
    CHECK(total_of(profile_of(instance, *tree, "run", 0, 4'000), kReport) < 4'000);

    // A tree that has counted too much must show it, or no test of its sum could fail.
    tree->current().self += 1'000'000;
    CHECK(tree->take(0, std::nullopt).nodes.at(0).self == 1'000'000);
  });
}

}  // namespace
}  // namespace tally::test
