// What a replica refuses to install, at the last legal value and the first illegal one.
#include <fmt/core.h>

#include "tests/runtime/canisters.hpp"
#include "vm/module/source.hpp"
#include "vm/module/writer.hpp"

namespace tally::test {
namespace {

std::string verdict(const Bytes& module) {
  return error_of([&] { Module(module, {.engine = Engine::reference, .cache = false}); });
}
Bytes wat(const std::string& fields) { return vm::parse_wat("(module " + fields + ")"); }

template <typename Make>
void check_limit(std::size_t most, const char* cause, Make make) {
  INFO(std::string(cause));
  CHECK(verdict(make(most)) == "no error");
  CHECK_HAS(verdict(make(most + 1)), cause);
}

Bytes with_function(const Bytes& instructions) {
  vm::Writer file;
  file.preamble().section(vm::SectionId::type, Bytes{1, 0x60, 0, 0}).section(vm::SectionId::function, Bytes{1, 0});
  return file
      .section(vm::SectionId::code,
               vm::Writer().byte(1).sized(vm::Writer().byte(0).raw(instructions).op(vm::Op::end).bytes).bytes)
      .bytes;
}

TEST_CASE("the names that a replica exports itself are refused for every kind of export") {
  CHECK_HAS(verdict(wat(R"((memory (export "stable_memory") 1))")), "reserved symbol stable_memory");
  CHECK_HAS(verdict(wat(R"((global (export "canister_start") i32 (i32.const 0)))")), "reserved symbol canister_start");
  CHECK_HAS(verdict(wat(R"((func (export "canister counter_instructions")))")), "reserved symbol");
  CHECK(verdict(wat(R"((global (export "canister_state") i32 (i32.const 0)))")) == "no error");
}

TEST_CASE("a module's counts and sizes have the replica's limits") {
  check_limit(50'000, "defined functions", [](std::size_t n) { return wat(repeated("(func)", n)); });
  check_limit(1'000, "globals", [](std::size_t n) { return wat(repeated("(global i32 (i32.const 0))", n)); });
  check_limit(1'000, "exported methods", [](std::size_t n) {
    std::string exports;
    for (std::size_t i = 0; i < n; ++i) exports += fmt::format(R"((export "canister_query {}"))", i);
    return wat("(func " + exports + ")");
  });
  check_limit(20'000, "bytes of method names",
              [](std::size_t n) { return wat("(func (export \"canister_update " + std::string(n, 'a') + "\"))"); });
  check_limit(1'000'000, "table entries", [](std::size_t n) { return wat(fmt::format("(table {} funcref)", n)); });
  check_limit(98'304, "pages", [](std::size_t n) { return wat(fmt::format("(memory i64 {})", n)); });
  check_limit(1'000'000, "number of instructions",
              [](std::size_t n) { return with_function(Bytes(n - 1, static_cast<u8>(vm::Op::nop))); });
  check_limit(19'607, "complexity", [](std::size_t n) { return wat("(func " + repeated("block end ", n) + ")"); });
  // A function of one branch table, whose labels make up the size.
  check_limit(12 << 20, "code section", [](std::size_t n) {
    constexpr std::size_t kOtherBytes = 15;
    return with_function(vm::Writer()
                             .op(vm::Op::i32_const, 0)
                             .op(vm::Op::br_table, n - kOtherBytes)
                             .raw(Bytes(n - kOtherBytes + 1))
                             .bytes);
  });
  const auto with_sections = [](std::size_t count, std::size_t bytes) {
    vm::Writer file;
    file.preamble();
    for (std::size_t i = 0; i < count; ++i)
      file.section(vm::SectionId::custom, vm::Writer().name(fmt::format("icp:public {:x}", i)).raw(Bytes(bytes)).bytes);
    return file.bytes;
  };
  check_limit(16, "custom sections", [&](std::size_t n) { return with_sections(n, 0); });
  check_limit(1 << 20, "bytes of 'icp:'", [&](std::size_t n) { return with_sections(1, n - 1); });
}

TEST_CASE("the limits on methods are lifted only for a caller that asks, whatever the cache holds") {
  const CodeOptions lifted{.lift_method_limits = true};
  const auto named = [](std::size_t bytes) {
    return canister(fmt::format(R"((func (export "canister_update {}") (call $msg_reply)))", std::string(bytes, 'a')));
  };
  CHECK(Module(named(5'000'000), lifted).info().methods.size() == 1);
  CHECK_REFUSED(Module(named(5'000'001), lifted), "maximum allowed of 5000000");

  const Module module(named(20'001), lifted);
  CHECK_REFUSED(Module(named(20'001)), "maximum allowed of 20000");
  Network ordinary;
  CHECK_REFUSED(ordinary.subnet.deploy(module), "maximum allowed of 20000");
  Network benchmarking({.code = lifted});
  CHECK(benchmarking.outcome(benchmarking.subnet.deploy(module), std::string(20'001, 'a')) == "replied");

  const std::string caller = R"((func (export "canister_update go")
    (call $call_self (i32.const 0) (i32.const 20001) (i32.const 0)) (call $msg_reply)))";
  CHECK(benchmarking.outcome(benchmarking.deploy(caller), "go") == "replied");
  CHECK_HAS(ordinary.outcome(ordinary.deploy(caller), "go"), "cannot be larger than 20000");
}

TEST_CASE("imports, exports and instructions that a replica refuses are refused by name") {
  CHECK_HAS(verdict(wat(R"((import "ic0" "nope" (func)))")), "unknown import 'ic0.nope'");
  CHECK_HAS(verdict(wat(R"((import "ic0" "time" (func)))")), "must have () -> (i64)");
  CHECK_HAS(verdict(wat(R"((import "ic0" "stable_size" (func (result i32))) (memory i64 1))")), "64-bit memory");
  CHECK_HAS(verdict(wat(R"((import "env" "g" (global i32)))")), "not a function");
  CHECK_HAS(verdict(wat(R"((func (export "canister_oops")))")), "reserved prefix");
  CHECK_HAS(verdict(wat(R"((func (export "canister_query a") (export "canister_update a")))")),
            "Duplicate function 'a'");
  CHECK_HAS(verdict(wat(R"((func (export "canister_query a") (param i32)))")), "must have () -> ()");
  CHECK_HAS(verdict(wat("(table 1 funcref) (func (table.set 0 (i32.const 0) (ref.null func)))")),
            "table.set is not allowed");
}

TEST_CASE("a module that imports its memory and table runs") {
  on_each_engine([](Engine engine) {
    Network network({.code = {engine}});
    const Principal id = network.deploy(R"((import "env" "memory" (memory 1)) (import "env" "table" (table 1 funcref))
      (global $n (mut i64) (i64.const 4)) (elem (i32.const 0) $next)
      (func $next (result i64) (global.set $n (i64.add (global.get $n) (i64.const 1))) (global.get $n))
      (func (export "canister_query next") (call $reply64 (call_indirect (result i64) (i32.const 0)))))");
    CHECK(network.number(id, "next") == 5);
    CHECK(network.number(id, "next") == 5);
  });
}

}  // namespace
}  // namespace tally::test
