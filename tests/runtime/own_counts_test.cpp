// Counts that are worked out from the rules, so that a checkout without the reference material still checks them.
#include <fmt/core.h>

#include "tests/runtime/canisters.hpp"

namespace tally::test {
namespace {

struct CountedCode {
  std::string code;
  u64 in_wasm32;
  u64 in_wasm64 = in_wasm32;
};

/// The instructions of an update that has this code and nothing else.
u64 count_of_update(const std::string& code, Engine engine, Costs costs, bool wasm64) {
  const std::string fields = fmt::format(R"((global $g (mut i32) (i32.const 0)) (table funcref (elem $empty))
    (func $empty) (func $tail (return_call $empty)) (func (export "canister_update go") (local $n i32) {}))",
                                         code);
  Network network({.code = {engine, costs}});
  const Principal id = network.subnet.deploy(Module(canister(fields, wasm64), network.subnet.options().code));
  network.outcome(id, "go");
  return network.records.back().instructions;
}

void check_counts(std::initializer_list<Costs> models, const std::vector<CountedCode>& cases) {
  constexpr u64 kEntry = 1;
  on_each_engine([&](Engine engine) {
    for (const CountedCode& each : cases) {
      INFO(each.code);
      for (const Costs costs : models) {
        CHECK(count_of_update(each.code, engine, costs, false) == kEntry + each.in_wasm32);
        CHECK(count_of_update(each.code, engine, costs, true) == kEntry + each.in_wasm64);
      }
    }
  });
}

TEST_CASE("a message's count is the sum of the segments that it enters, its lengths and its fees") {
  check_counts({Costs::ic_2025, Costs::ic_2026},
               {
                   {"", 0},
                   {"(block (loop))", 0},
                   {"(drop (i32.div_u (i32.const 7) (i32.const 2)))", 1 + 1 + 10 + 1},
                   {"(drop (f64.sqrt (f64.add (f64.const 1) (f64.const 3))))", 1 + 1 + 2 + 8 + 1},
                   {"(global.set $g (global.get $g))", 2 + 2},
                   {"(drop (memory.size))", 20 + 1},
                   {"(drop (memory.grow (PTR.const 3)))", 1 + 300 + 1},
                   // Only the arm that is taken is paid for.
                   {"(if (i32.const 0) (then nop nop nop) (else nop))", 1 + 2 + 1},
                   {"(block (br_if 0 (i32.const 1)) nop)", 1 + 2},
                   {"(loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 10))))",
                    u64{10} * (6 + 2)},
                   // Each function's entry costs one.
                   {"(call $empty)", 5 + 1},
                   {"(call_indirect (i32.const 0))", 1 + 10 + 1},
                   {"(call $tail)", 5 + 1 + 3 + 1},
                   // A trap refunds nothing of its segment, and the next one is never entered.
                   {"(block (drop (i32.div_u (i32.const 1) (i32.const 0))) nop) nop", 1 + 1 + 10 + 1 + 1},
                   {"(drop (call $time))", 5 + 500 + 1},
                   {"(drop (call $performance_counter (i32.const 0)))", 1 + 5 + 200 + 1},
                   {"(drop (call $stable64_grow (i64.const 2)))", 1 + 5 + 100 + 1},
               });
}

TEST_CASE("a message's count has its pages, by the rules of its cost model") {
  const std::string read = "(drop (i32.load (PTR.const 0)))";
  const std::string fill = "(memory.fill (PTR.const 0) (i32.const 1) (PTR.const 5000))";
  const std::string reply = "(call $msg_reply_data_append (PTR.const 0) (PTR.const 10))";
  constexpr u64 kFill = 3 + 100 + 5000;
  constexpr u64 kReply = 2 + 5 + 500 + 50 * 10;
  check_counts({Costs::ic_2025}, {{read, 3, 4}, {fill, kFill + 2'000, kFill + 8'000}, {reply, kReply}});
  check_counts({Costs::ic_2026}, {{read, 3 + 80'000, 4 + 80'000}, {fill, kFill + 160'000}, {reply, kReply + 80'000}});
}

}  // namespace
}  // namespace tally::test
