// Profiles are exact, and change nothing.
#include "tally/profile.hpp"

#include <fmt/core.h>

#include <sstream>

#include "runtime/profile/recording.hpp"
#include "runtime/profile/stacks.hpp"
#include "tests/runtime/canisters.hpp"
#include "tests/runtime/dwarf_writer.hpp"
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

u64 sum_of_lines(const Profile& profile) {
  u64 sum = 0;
  for (const LineCost& line : profile.lines()) sum += line.self;
  return sum;
}

u64 total_of(const Profile& profile, std::string_view name) {
  const std::vector<FunctionCost> functions = profile.functions();
  const auto found = std::ranges::find(functions, name, &FunctionCost::name);
  REQUIRE(found != functions.end());
  return found->total;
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
  CHECK(sum_of_lines(profile) == plain.instructions);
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

TEST_CASE("page charges say which function first touched how many pages") {
  const auto rows = [](Engine engine, Costs costs) {
    std::string text;
    for (const PageCost& row : checked_profile(sample(), "grow", "()", {.code = {engine, costs}}).pages()) {
      text += fmt::format("{} {} {} {} {};", row.function, row.stable ? "stable" : "heap", row.accessed, row.written,
                          row.instructions);
    }
    return text;
  };
  on_each_engine([&](Engine engine) {
    CHECK(rows(engine, Costs::ic_2026) == "grow stable 1 1 160000;grow heap 1 0 80000;");
    CHECK(rows(engine, Costs::unit) == "");
  });
}

TEST_CASE("a function's total is the same beneath a shallow recursion and one that is too deep to keep") {
  const Bytes module = vm::parse_wat(canister(R"(
    (func $eval (param $depth i32) (local $i i32)
      (if (i32.gt_s (local.get $depth) (i32.const 0)) (then (call $eval (i32.sub (local.get $depth) (i32.const 1))) (return)))
      (if (i32.eqz (local.get $depth)) (then (call $builtin) (return)))
      (loop (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 100)))))
    (func $builtin (call $eval (i32.const -1)))
    (func (export "canister_update shallow") (call $eval (i32.const 10)) (call $msg_reply))
    (func (export "canister_update deep") (call $eval (i32.const 1000)) (call $msg_reply)))"));
  on_each_engine([&](Engine engine) {
    const Profile shallow = checked_profile(module, "shallow", "()", {.code = {engine}});
    const Profile deep = checked_profile(module, "deep", "()", {.code = {engine}});
    CHECK(total_of(shallow, "builtin") > 800);
    CHECK(total_of(deep, "builtin") == total_of(shallow, "builtin"));
    CHECK(shallow.notes().empty());
    CHECK_HAS(deep.table(), "note: some stacks were too deep or too many to keep apart");
  });
}

/// A message of the functions f0 to f3, for the tests that make up its call tree.
MessageRecord made_up_record() {
  MessageRecord record;
  record.method = "go";
  record.module = Module("(module (func $f0) (func $f1) (func $f2) (func $f3))");
  return record;
}

TEST_CASE("totals stay exact once a profile has no room for more stacks") {
  profile::Recording recording("", /*most_stacks=*/4);
  MessageRecord record = made_up_record();
  record.call_tree = {
      {CallNode::kNoParent, 0, 1, 1}, {0, 1, 1, 10}, {1, 2, 1, 100}, {2, 3, 1, 1000}, {3, 2, 1, 10'000}};
  record.instructions = 11'111;
  recording.add(record, 0);
  recording.add(record, 0);

  const profile::Stacks stacks(recording, {.details = true});
  std::map<std::string, u64> totals;
  for (u32 frame = 0; frame < stacks.frames().size(); ++frame) {
    totals[stacks.frames()[frame].name] = stacks.frame_totals()[frame].total;
  }
  CHECK(totals["f0"] == 22'222);
  CHECK(totals["f1"] == 22'220);
  CHECK(totals["f2"] == 22'200);
  CHECK(totals["f3"] == 22'000);
  CHECK(stacks.nodes().size() == 6);
  CHECK(stacks.notes().size() == 1);
}

TEST_CASE("a method's total stays exact when calls are nested too deep to keep") {
  constexpr u64 kDepth = 100;
  profile::Recording recording("");
  MessageRecord record = made_up_record();
  record.instructions = 1;
  record.calls = 1;
  for (u64 depth = 0; depth < kDepth; ++depth) {
    record.parent_call_context = depth;
    record.call_context = depth + 1;
    record.method = std::to_string(depth % 50);
    recording.add(record, 0);
  }
  const profile::Stacks stacks(recording, {.details = true});
  REQUIRE(stacks.frames().size() == 51);
  // Every call from a method's first one on is beneath it.
  for (u64 method = 0; method < 50; ++method) CHECK(stacks.frame_totals()[method + 1].total == kDepth - method);
  CHECK_HAS(stacks.notes().at(0), "nested more than 32 deep");
}

TEST_CASE("traps are kept whole past the end of the timeline, like ones together, and within a bound") {
  using profile::Recording;
  Recording recording("");
  MessageRecord record = made_up_record();
  for (u32 message = 0; message < Recording::kMaxEvents; ++message) recording.add(record, 0);
  const std::string text = "first line\n" + std::string(2000, 'x');
  record.trap = TrapReport{.message = text, .backtrace = {}, .call_chain = {}};
  recording.add(record, 0);
  recording.add(record, 0);
  for (u32 other = 0; other < Recording::kMaxTraps; ++other) {
    record.trap->message = std::to_string(other);
    recording.add(record, 0);
  }
  const profile::Stacks stacks(recording, {.details = true});
  REQUIRE(stacks.traps().size() == Recording::kMaxTraps);
  CHECK(stacks.traps()[0].report.message == text);
  CHECK(stacks.traps()[0].times == 2);
  CHECK(stacks.traps()[0].message == Recording::kMaxEvents);
  CHECK(stacks.trapped_messages() == Recording::kMaxTraps + 2);
}

TEST_CASE("each message keeps its own stacks, and each canister of one module its share") {
  Network network({.code = {.profile = true}});
  const Module module(sample(), network.subnet.options().code);
  for (const char* method : {"go", "grow"}) network.outcome(network.subnet.deploy(module), method);
  profile::Recording recording("");
  std::map<std::string, u64> expected;
  for (const MessageRecord& record : network.records) {
    recording.add(record, 0);
    expected[record.canister.text()] += record.instructions;
  }
  const profile::Stacks stacks(recording, {.details = true});
  std::map<std::string, u64> shares;
  for (const profile::Node& node : std::span(stacks.nodes()).subspan(1)) {
    shares[stacks.canisters().at(node.canister)] += node.instructions;
  }
  CHECK(shares.size() == 2);
  CHECK(shares == expected);
  REQUIRE(stacks.events().size() == 4);
  for (const profile::Event& event : stacks.events()) {
    u64 sum = 0;
    for (const profile::Event::Share& share : event.stacks) sum += share.instructions;
    CHECK(sum == event.instructions);
  }
}

TEST_CASE("a module without names is told how to keep them") {
  const auto table = [](const std::string& name) {
    const std::string text =
        fmt::format(R"((module (func {} nop) (func (export "canister_update go") (call 0))))", name);
    return checked_profile(vm::parse_wat(text), "go", "()", {}).table();
  };
  CHECK_HAS(table(""), "--keep-name-section");
  CHECK(table("$named").find("note") == std::string::npos);
}

TEST_CASE("in a picture, a function has the same colour whether it was called or inlined") {
  const auto fill_of_helper = [](const Profile& profile) {
    const std::string picture = written(profile, ProfileFormat::svg);
    const std::size_t box = picture.find("<title>helper:");
    REQUIRE(box != std::string::npos);
    return picture.substr(picture.find("fill=", box), std::string_view(R"(fill="#rrggbb")").size());
  };
  const SubnetOptions options{.code = {.costs = Costs::unit, .profile_lines = true}};
  const Bytes called = vm::parse_wat(
      R"((module (func $helper (drop (i32.const 0))) (func (export "canister_update go") (call $helper))))");

  DwarfWriter dwarf(5, 4);
  dwarf.open_unit("/p", {"a.c"}, {{DwarfWriter::kFirst, {{0, 1, 7}}}});
  const u64 helper = dwarf.leaf(DW_TAG_subprogram, {DwarfWriter::text(DW_AT_name, "helper")});
  dwarf.open_function(DwarfWriter::kFirst);
  dwarf.open_call(helper, {DwarfWriter::kFirst}, 1, 5);
  dwarf.close(2);
  dwarf.close_unit();
  const Bytes inlined = dwarf.module("canister_update go")->bytes;

  CHECK(fill_of_helper(checked_profile(inlined, "go", "()", options)) ==
        fill_of_helper(checked_profile(called, "go", "()", options)));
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

TEST_CASE("profiles that are packed and added up equal one that was given all their records") {
  const std::string fields = R"((table funcref (elem $back)) (data (i32.const 0) "work")
    (func $inner (param i32) (if (local.get 0) (then (call $inner (i32.sub (local.get 0) (i32.const 1))))))
    (func $back (param i32) (call $inner (i32.const 300)) (call $msg_reply))
    (func (export "canister_update work") (call $inner (i32.const 3)) (drop (memory.grow (i32.const 1))) (call $msg_reply))
    (func (export "canister_update fail") (call $inner (i32.const 2)) unreachable)
    (func (export "canister_update go") (call $call_self (i32.const 0) (i32.const 4) (i32.const 0)) (drop (call $call_perform))))";
  Profile whole;
  Profile joined;
  const std::vector<std::vector<const char*>> suites{{"fail", "go"}, {"work"}, {"go", "work", "fail", "fail"}};
  for (std::size_t suite = 0; suite < suites.size(); ++suite) {
    Network network({.code = {.profile = true}});
    const Principal id = network.deploy(fields + (suite == 1 ? "(func)" : ""));
    for (const char* method : suites[suite]) network.outcome(id, method);
    Profile part;
    for (const MessageRecord& record : network.records) {
      part.add(record);
      whole.add(record, suite);
    }
    Bytes packed = part.pack();
    joined.add_packed(packed);
    packed[packed.size() / 2] ^= 1;
    CHECK_REFUSED(joined.add_packed(packed), "damaged");
  }
  CHECK_REFUSED(joined.add_packed({}), "damaged");
  for (const ProfileFormat format : {ProfileFormat::html, ProfileFormat::folded, ProfileFormat::pprof}) {
    std::ostringstream one;
    std::ostringstream other;
    whole.write(one, format);
    joined.write(other, format);
    CHECK((one.str() == other.str()));
  }
  CHECK(joined.table() == whole.table());
}

}  // namespace
}  // namespace tally::test
