// Profiles are exact, and change nothing.
#include "tally/profile.hpp"

#include <sstream>

#include "tests/runtime/canisters.hpp"
#include "tests/support/paths.hpp"
#include "vm/module/source.hpp"

namespace tally::test {
namespace {

std::string written(const Profile& profile, ProfileFormat format) {
  std::ostringstream out;
  profile.write(out, format);
  return out.str();
}

u64 sum_of_stacks(const Profile& profile) {
  std::istringstream lines(written(profile, ProfileFormat::folded));
  u64 sum = 0;
  for (std::string line; std::getline(lines, line);) sum += std::stoull(line.substr(line.rfind(' ')));
  return sum;
}

Profile checked_profile(const Bytes& source, const std::string& method, const char* arguments, SubnetOptions options) {
  const auto run = [&](Profile& profile) {
    Network network(options);
    const Principal id = network.subnet.deploy(Module(source, options.code), candid_of("()"));
    profile.name_canister(id, "c");
    network.subnet.hooks().on_message = [&](const MessageRecord& record) { profile.add(record); };
    return network.subnet.call({id, method, candid_of(arguments)});
  };
  Profile unused;
  const Response plain = run(unused);
  options.code.profile = true;
  options.slice_instructions = 997;
  Profile profile;
  const Response profiled = run(profile);
  CHECK((profiled.reply == plain.reply && profiled.reject == plain.reject));
  CHECK(sum_of_stacks(profile) == plain.instructions);
  return profile;
}

TEST_CASE("on each shared canister the stacks sum to the unprofiled total") {
  if (!have_shared()) return;
  const std::vector<std::array<const char*, 3>> calls{{"counters", "for_update", "()"},
                                                      {"counters32", "for_composite_query", "()"},
                                                      {"relay32", "a_1", "(principal \"lxzze-o7777-77777-aaaaa-cai\")"},
                                                      {"store", "put_await_trap", "(\"x\")"},
                                                      {"store32", "fill", "(200 : nat)"}};
  for (const auto& call : calls) {
    on_each_engine([&](Engine engine) {
      const Bytes source = read_bytes(shared_path("canisters/" + std::string(call[0]) + ".wasm.gz"));
      checked_profile(source, call[1], call[2],
                      {.code = {engine, engine == Engine::interpreter ? Costs::ic_2026 : Costs::ic_2025}});
    });
  }
  const Bytes azle = read_bytes(shared_path("canisters/azle/counters.wasm.gz"));
  checked_profile(azle, "across", "()", {});
}

const Bytes& sample() {
  static const Bytes kModule = vm::parse_wat(canister(R"((table funcref (elem $back)) (data (i32.const 0) "grow")
    (func $leaf (result i32) (i32.const 1)) (func $tail (result i32) (return_call $leaf))
    (func $back (param i32) (drop (call $tail)) (call $msg_reply))
    (func $go (export "canister_update go") (call $call_self (i32.const 0) (i32.const 4) (i32.const 0)) (drop (call $call_perform)))
    (func $grow (export "canister_update grow") (drop (memory.grow (i32.const 2))) (drop (call $stable64_grow (i64.const 1)))
      (call $stable64_write (i64.const 0) (i64.const 0) (i64.const 4)) (call $msg_reply))
    (func $spin (export "canister_update spin") (loop (drop (call $leaf)) (br 0)))
    (func $deep (export "canister_update deep") (call $deeper)) (func $deeper (call $deep)))"));
  return kModule;
}

TEST_CASE("callees, callbacks, tail calls, fees, pages and growth each have their place") {
  on_each_engine([](Engine engine) {
    const Profile profile = checked_profile(sample(), "go", "()", {.code = {engine}});
    const std::string stacks = written(profile, ProfileFormat::folded);
    CHECK_HAS(stacks, "c.go;go;ic0.call_perform 5000\n");
    // Each is a page's first access and its first write.
    CHECK_HAS(stacks, "ic0.canister_self_copy;[heap pages] 160000\n");
    CHECK_HAS(stacks, "c.go;c.grow;grow;ic0.stable64_write;[stable pages] 160000\n");
    // The source of the stable write is only read.
    CHECK_HAS(stacks, "c.go;c.grow;grow;ic0.stable64_write;[heap pages] 80000\n");
    CHECK_HAS(stacks, "c.go;[reply_callback];back;tail 4\n");
    CHECK_HAS(stacks, "c.go;[reply_callback];back;leaf 2\n");
    const std::vector<FunctionCost> functions = profile.functions();
    CHECK(std::ranges::find(functions, "grow", &FunctionCost::name)->heap_growth_bytes == 2 * 65536);

    const std::string older =
        written(checked_profile(sample(), "go", "()", {.code = {engine, Costs::ic_2025}}), ProfileFormat::folded);
    CHECK_HAS(older, "c.go;[heap pages] 1000\n");
    CHECK_HAS(older, "c.go;c.grow;grow;ic0.stable64_write;[stable pages] 1000\n");
  });
}

TEST_CASE("a call that hits the limit or overflows the stack still has an exact, bounded profile") {
  on_each_engine([](Engine engine) {
    const SubnetOptions options{.code = {engine}, .limits = InstructionLimits::all(4'000'000)};
    CHECK(checked_profile(sample(), "spin", "()", options).functions().at(0).name == "spin");
    CHECK(written(checked_profile(sample(), "deep", "()", options), ProfileFormat::folded).size() < 200'000);
  });
}

TEST_CASE("a hostile function name stays text in every format") {
  Bytes module = vm::parse_wat(R"((module (func $</script><b>??? (export "canister_update go") nop)))");
  std::ranges::copy(bytes_of(";\n\x1b"), std::ranges::search(module, bytes_of("???")).begin());
  const Profile profile = checked_profile(module, "go", "()", {});
  CHECK_HAS(profile.table(), "</script><b>;\\x0a\\x1b");
  CHECK(written(profile, ProfileFormat::html).find("</script><b>") == std::string::npos);
  CHECK_HAS(written(profile, ProfileFormat::svg), "&lt;/script&gt;&lt;b&gt;");
  CHECK(std::ranges::count(written(profile, ProfileFormat::folded), ';') == 1);
}

}  // namespace
}  // namespace tally::test
