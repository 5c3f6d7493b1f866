// The rules by which the cost models differ, and models other than the named ones.
#include <fmt/core.h>

#include "runtime/code/program.hpp"
#include "tests/runtime/canisters.hpp"

namespace tally::test {
namespace {

constexpr u64 kFirstAccess = 80'000;
constexpr u64 kFirstWrite = 80'000;
constexpr u64 kReading = 200;

/// A method that runs `before`, and replies with what `step` is charged at run time. It is one segment, so the two
/// readings differ by no opcode's price.
std::string measuring(std::string_view kind, std::string_view before, std::string_view step) {
  return fmt::format(R"((func (export "canister_{} go") (local $first i64) {}
      (local.set $first (call $performance_counter (i32.const 0))) {}
      (call $reply64 (i64.sub (i64.sub (call $performance_counter (i32.const 0)) (local.get $first)) (i64.const {})))))",
                     kind, before, step, kReading);
}

struct Probe {
  std::string before;
  std::string step;
  u64 in_update;
  u64 in_query;
  u64 under_2025;
};

std::string load(u64 address) { return fmt::format("(drop (i32.load (PTR.const {})))", address); }
std::string store(u64 address) { return fmt::format("(i32.store (PTR.const {}) (i32.const 0))", address); }
std::string stable_read(u64 offset, u64 bytes, u64 to = 0) {
  return fmt::format("(call $stable64_read (i64.const {}) (i64.const {}) (i64.const {}))", to, offset, bytes);
}
std::string stable_write(u64 offset, u64 bytes, u64 from = 0) {
  return fmt::format("(call $stable64_write (i64.const {}) (i64.const {}) (i64.const {}))", offset, from, bytes);
}

void check_probes(const std::vector<Probe>& probes, bool wasm64) {
  for (const Probe& probe : probes) {
    INFO(probe.before, " then ", probe.step, wasm64 ? " in wasm64" : "");
    const auto charge = [&](Engine engine, Costs costs, std::string_view kind) {
      // The heap's first page is paid for before the step. Neither the data segment nor canister_init pays for a page
      // on a later message's behalf.
      const std::string fields = fmt::format(
          R"((memory {} 4) (data (PTR.const 65536) "data")
          (func (export "canister_init") {} (drop (call $stable64_grow (i64.const 4))) {}) {})",
          wasm64 ? "i64" : "", store(131072), stable_write(0, 1), measuring(kind, store(0) + probe.before, probe.step));
      Network network({.code = {engine, costs}});
      const Principal id = network.subnet.deploy(Module(canister(fields, wasm64), network.subnet.options().code));
      const u64 first = network.number(id, "go");
      CHECK(network.number(id, "go") == first);
      return first;
    };
    on_each_engine([&](Engine engine) {
      CHECK(charge(engine, Costs::ic_2026, "update") == probe.in_update);
      CHECK(charge(engine, Costs::ic_2026, "query") == probe.in_query);
      CHECK(charge(engine, Costs::ic_2025, "update") == probe.under_2025);
    });
  }
}

TEST_CASE("each execution pays for a page's first access and, unless it is a plain query, for its first write") {
  const std::string grow = "(drop (memory.grow (PTR.const 1)))";
  const std::vector<Probe> probes{
      {"", load(65536), kFirstAccess, kFirstAccess, 0},
      {"", store(131072), kFirstAccess + kFirstWrite, kFirstAccess, 0},
      {load(65536), store(70000), kFirstWrite, 0, 0},
      {store(65536), load(70000) + store(131068), 0, 0, 0},
      {"", load(131070), 2 * kFirstAccess, 2 * kFirstAccess, 0},
      {"", store(131070), 2 * (kFirstAccess + kFirstWrite), 2 * kFirstAccess, 0},
      {"", grow, 0, 0, 0},
      {grow, store(262144), kFirstAccess + kFirstWrite, kFirstAccess, 0},
      {"", "(memory.copy (PTR.const 65536) (PTR.const 131072) (PTR.const 4))", 4 + 2 * kFirstAccess + kFirstWrite,
       4 + 2 * kFirstAccess, 4},
      {"", "(memory.fill (PTR.const 65536) (i32.const 1) (PTR.const 0))", 0, 0, 0},
      {"", "(call $canister_self_copy (PTR.const 65536) (PTR.const 0) (PTR.const 4))", 504 + kFirstAccess + kFirstWrite,
       504 + kFirstAccess, 504},
      {"", "(drop (call $is_controller (PTR.const 65536) (PTR.const 4)))", 1004 + kFirstAccess, 1004 + kFirstAccess,
       1004},
      {"", stable_write(0, 4), 24 + kFirstAccess + kFirstWrite, 24 + kFirstAccess, 24 + 1000},
      {"", stable_write(0, 4, 65536), 24 + 2 * kFirstAccess + kFirstWrite, 24 + 2 * kFirstAccess, 24 + 1000},
      // A stable read pays for its page only once it meets 4 KiB that this execution has used.
      {"", stable_read(0, 4), 24, 24, 24},
      {stable_read(0, 4), stable_read(4096, 4), 24, 24, 24},
      {stable_read(0, 4), stable_read(4094, 4), 24 + kFirstAccess, 24 + kFirstAccess, 24},
      {"", stable_read(0, 4, 65536), 24 + kFirstAccess + kFirstWrite, 24 + kFirstAccess, 24},
  };
  check_probes(probes, false);
  check_probes(probes, true);
}

// Wasmtime checks both ranges before it moves a byte, so a replica sees no access.
TEST_CASE("a copy with one range out of bounds pays for no page of the other") {
  for (const bool wasm64 : {false, true}) {
    for (const auto& [to, from] : {std::pair{131070, 0}, std::pair{0, 131070}}) {
      const std::string fields = fmt::format(R"((memory {} 2)
          (func (export "canister_update go") (memory.copy (PTR.const {}) (PTR.const {}) (PTR.const 8))))",
                                             wasm64 ? "i64" : "", to, from);
      INFO(fields);
      on_each_engine([&](Engine engine) {
        Network network({.code = {engine, Costs::ic_2026}});
        const Principal id = network.subnet.deploy(Module(canister(fields, wasm64), network.subnet.options().code));
        const Response response = network.subnet.update({id, "go"});
        REQUIRE(response.reject);
        CHECK(response.reject->message.ends_with("heap out of bounds"));
        CHECK(response.instructions < kFirstAccess);
      });
    }
  }
}

TEST_CASE("an empty stable call pays its base fee, and for no page") {
  const std::vector<Probe> wide{{"", stable_read(~u64{0}, 0), 20, 20, 20}, {"", stable_write(~u64{0}, 0), 20, 20, 20}};
  check_probes(wide, false);
  check_probes(wide, true);
  check_probes({{"", "(call $stable_read (i32.const 0) (i32.const 0) (i32.const 0))", 20, 20, 20},
                {"", "(call $stable_write (i32.const 0) (i32.const 0) (i32.const 0))", 20, 20, 20}},
               false);
}

TEST_CASE("under ic-2026 a query pays for its writes when a composite query calls it, and at no other time") {
  const std::string fields =
      R"((memory 2) (table funcref (elem $back)) (data (i32.const 0) "go")
    (func $ask (call $call_self (i32.const 0) (i32.const 2) (i32.const 0)) (drop (call $call_perform)))
    (export "canister_composite_query from_composite" (func $ask)) (export "canister_update from_update" (func $ask))
    (func $back (param i32) (call $msg_arg_data_copy (i32.const 8) (i32.const 0) (i32.const 8))
      (call $reply64 (i64.load (i32.const 8))))
    (func (export "canister_init") (drop (call $stable64_grow (i64.const 1))))
    (func (export "canister_query stored") (call $reply64 (i64.load (i32.const 65536)))))" +
      measuring("query", "", "(i32.store (i32.const 65536) (i32.const 1))" + stable_write(0, 4, 65536));
  on_each_engine([&](Engine engine) {
    Network network({.code = {engine, Costs::ic_2026}});
    const Principal id = network.deploy(fields);
    CHECK(network.number(id, "from_composite") == 24 + 2 * (kFirstAccess + kFirstWrite));
    CHECK(network.number(id, "stored") == 0);
    CHECK(network.number(id, "go") == 24 + 2 * kFirstAccess);
    CHECK(network.number(id, "from_update") == 24 + 2 * kFirstAccess);

    // Under ic-2025 the heap's charge would show only in the callee's total.
    Network older({.code = {engine, Costs::ic_2025}});
    CHECK(older.number(older.deploy(fields), "from_composite") == 24 + 1000);
    CHECK(std::ranges::find(older.records, Entry::query, &MessageRecord::entry)->heap_page_instructions == 0);
  });
}

TEST_CASE("the start function, installation, upgrade hooks and callbacks each pay for their pages as an update does") {
  const std::string fields = R"((memory 2) (table funcref (elem $back)) (data (i32.const 0) "callee") (start $touch)
    (func $touch (export "canister_init") (export "canister_pre_upgrade") (export "canister_post_upgrade")
      (i32.store (i32.const 65536) (i32.add (i32.load (i32.const 65536)) (i32.const 1))))
    (func (export "canister_inspect_message") (call $touch) (call $accept_message))
    (func (export "canister_update go") (call $touch)
      (call $call_self (i32.const 0) (i32.const 6) (i32.const 0)) (drop (call $call_perform)))
    (func (export "canister_update callee") (call $msg_reply))
    (func $back (param i32) (call $touch) (call $msg_reply)))";
  const auto pages = [&](Engine engine, Costs costs) {
    Network network({.code = {engine, costs}});
    const Principal id = network.deploy(fields);
    CHECK(!network.subnet.install(id, Module(canister(fields)), {.mode = InstallMode::upgrade}).reject);
    CHECK(network.outcome(id, "go") == "replied");
    std::string seen;
    for (const MessageRecord& record : network.records) {
      seen += fmt::format("{} {}, ", name_of(record.entry), record.page_instructions);
      CHECK(record.heap_page_instructions == (costs == Costs::ic_2025 ? record.page_instructions : 0));
    }
    return seen;
  };
  on_each_engine([&](Engine engine) {
    // `go` also writes its own id into the first page.
    CHECK(pages(engine, Costs::ic_2026) ==
          "start 160000, init 160000, pre_upgrade 160000, start 160000, post_upgrade 160000, "
          "inspect_message 80000, update 320000, update 0, reply_callback 160000, ");
    CHECK(pages(engine, Costs::ic_2025) ==
          "start 1000, init 1000, pre_upgrade 1000, start 1000, post_upgrade 1000, "
          "inspect_message 0, update 2000, update 0, reply_callback 1000, ");
  });
}

TEST_CASE("a model can change one opcode's price or one fee, and every engine follows") {
  const std::string source = canister(R"((func (export "canister_update go") (local $round i32)
    (loop (drop (i32.mul (local.get $round) (local.get $round))) (drop (call $time))
      (br_if 0 (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 10))))
    (call $msg_reply_data_append (i32.const 0) (i32.const 3)) (call $msg_reply)))");
  // The entry, ten rounds with their fee, the reply with its two fees, and the page that it is read from.
  constexpr u64 kUnchanged = 1 + 10 * (4 + 6 + 8 + 500) + 12 + (500 + 3 * 50) + 500 + kFirstAccess;

  on_each_engine([&](Engine engine) {
    const auto count = [&](const std::vector<vm::PriceOverride>& prices, const std::vector<vm::FeeOverride>& fees) {
      vm::CostModel model = vm::cost_model(Costs::ic_2026);
      model.price_overrides = prices;
      model.fee_overrides = fees;
      const Module module = runtime::Program::as_module(
          std::make_shared<const runtime::Program>(bytes_of(source), engine, vm::CompileOptions{.costs = model}));
      Network network;
      const Response response = network.subnet.call({network.subnet.deploy(module), "go"});
      CHECK(outcome_of(response) == "replied");
      return response.instructions;
    };
    CHECK(count({}, {}) == kUnchanged);
    CHECK(count({{vm::Op::i32_mul, 7}}, {}) == kUnchanged + 10 * (7 - 1));
    CHECK(count({}, {{.function = "time", .base = 30}}) == kUnchanged - 10 * (500 - 30));
    CHECK(count({}, {{.function = "msg_reply_data_append", .per_byte = 2}}) == kUnchanged - 3 * (50 - 2));
    CHECK(count({{vm::Op::i32_mul, 0}}, {{.function = "time", .base = 0}}) == kUnchanged - 10 * (1 + 500));
    CHECK_REFUSED(count({}, {{.function = "tiem", .base = 1}}), "'tiem', which is not part of the System API");
  });
}

}  // namespace
}  // namespace tally::test
