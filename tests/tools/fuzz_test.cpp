// tally fuzz.
#include <fmt/core.h>

#include <filesystem>

#include "tests/tools/command.hpp"

namespace tally::test {
namespace {

/// A canister is these, some functions and a closing bracket. An argument of one primitive type starts at 7.
constexpr std::string_view kFuzzedHead = R"wat((module
  (import "ic0" "msg_arg_data_size" (func $size (result i32)))
  (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "msg_caller_size" (func $caller_size (result i32))) (import "ic0" "trap" (func $trap (param i32 i32)))
  (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "time" (func $time (result i64))) (import "ic0" "global_timer_set" (func $timer (param i64) (result i64)))
  (memory 1) (global $a (mut i64) (i64.const 0)) (global $b (mut i64) (i64.const 0))
  (data (i32.const 30000) "DIDL\00\00") (data (i32.const 30016) "DIDL\00\01\7e") (data (i32.const 30032) "DIDL\00\01\78")
  (data (i32.const 30064) "not allowed: open sesame")
  (func $read (call $copy (i32.const 0) (i32.const 0) (call $size)))
  (func $number (result i64) (call $read) (i64.load (i32.const 7)))
  (func $done (call $append (i32.const 30000) (i32.const 6)) (call $reply))
  (func $bool (param i32)
    (i32.store8 (i32.const 30023) (local.get 0)) (call $append (i32.const 30016) (i32.const 8)) (call $reply))
  (func $nat64 (param i64)
    (i64.store (i32.const 30039) (local.get 0)) (call $append (i32.const 30032) (i32.const 15)) (call $reply))
)wat";

/// `holds` fails after `make`, `mark` and `use` of one id, which only the reply of `make` tells.
constexpr std::string_view kIdFunctions = R"wat(
  (func $is_made (result i32)
    (i32.and (i64.ne (global.get $a) (i64.const 0))
      (i64.eq (i64.mul (call $number) (i64.const 12345)) (i64.mul (global.get $a) (i64.const 12345)))))
  (func (export "canister_update make") (global.set $a (i64.const 0x1234_5678_9abc_def1)) (call $nat64 (global.get $a)))
  (func (export "canister_update mark") (if (call $is_made) (then (global.set $b (i64.const 1)))) (call $done))
  (func (export "canister_update use")
    (if (call $is_made) (then (global.set $b (i64.shl (global.get $b) (i64.const 1))))) (call $done))
  (func (export "canister_query holds") (call $bool (i64.lt_u (global.get $b) (i64.const 2)))))wat";
constexpr std::string_view kIdMethods =
    "make : () -> (nat64); mark : (nat64) -> (); use : (nat64) -> (); holds : () -> (bool) query";

struct FuzzWorkspace : Workspace {
  void canister(std::string_view functions, std::string_view methods, std::string_view types = "") {
    write("c.wat", fmt::format("{}{})", kFuzzedHead, functions));
    write("c.did", fmt::format("{} service : {{ {} }}", types, methods));
  }
  Ran fuzz(const std::string& flags = "") { return tally("fuzz c.wat --seed 1 --runs 3000 -o bug.tally " + flags); }

  /// Checks that there is one finding and that its script fails, and gives the script without its comments.
  std::string finding(const std::string& flags, const std::string& failure, const std::string& run_flags = "") {
    CHECK_EXIT(fuzz(flags), 1, "1 finding in");
    CHECK_EXIT(tally("run bug.tally " + run_flags), 1, failure);
    const std::string text = read_text(path("bug.tally"));
    return text.substr(text.find('\n', text.rfind("\n#") + 1) + 1);
  }
};

TEST_CASE_FIXTURE(FuzzWorkspace, "fuzz uses a reply again, and shrinks a broken invariant to the calls that it takes") {
  canister(kIdFunctions, kIdMethods);
  CHECK(finding("--invariant holds", "expected (true), and got (false)") == R"(install c c.wat
call c make
call c mark (1_311_768_467_463_790_321 : nat64)
call c use (1_311_768_467_463_790_321 : nat64)
call c holds
expect (true)
)");
  CHECK_EXIT(fuzz(), 0, "0 findings in 3,000 runs");
}

TEST_CASE_FIXTURE(FuzzWorkspace, "with --runs, a seed gives one result on any engine and any number of threads" *
                                     doctest::test_suite("threads")) {
  canister(kIdFunctions, kIdMethods);
  const Ran first = fuzz("--invariant holds --json");
  CHECK(first.json()["findings"].size() == 1);
  for (const std::string flags : {"--threads 3", "--engine interpreter", "--engine reference"})
    CHECK(fuzz("--invariant holds --json " + flags).out == first.out);
  CHECK(tally("fuzz c.wat --seed 2 --runs 3000 --invariant holds --json").json()["calls"] != first.json()["calls"]);
}

TEST_CASE_FIXTURE(FuzzWorkspace, "comparisons lead fuzz past magic numbers and texts") {
  SUBCASE("a number, shifted over a tag") {
    canister(R"((func (export "canister_update go")
      (if (i64.eq (i64.or (i64.shl (call $number) (i64.const 2)) (i64.const 2)) (i64.const 0x4_0302_0102)) (then unreachable))
      (call $done)))",
             "go : (nat64) -> ()");
    CHECK_HAS(finding("", "unreachable"), "call c go (4_307_583_040 : nat64)");
  }
  SUBCASE("two numbers under one branch") {
    canister(R"((func (export "canister_update go") (call $read)
      (if (i32.eqz (i32.or (i32.xor (i32.load (i32.const 8)) (i32.const 123456789))
                           (i32.xor (i32.load (i32.const 12)) (i32.const -987654321)))) (then unreachable))
      (call $done)))",
             "go : (nat32, int32) -> ()");
    CHECK_HAS(finding("", "unreachable"), "call c go (123_456_789 : nat32, -987_654_321 : int32)");
  }
  SUBCASE("a text") {
    canister(R"((func $memcmp (param $p i32) (param $q i32) (param $n i32) (result i32) (local $differs i32)
        (loop $next
          (local.set $n (i32.sub (local.get $n) (i32.const 1)))
          (local.set $differs (i32.or (local.get $differs) (i32.ne
            (i32.load8_u (i32.add (local.get $p) (local.get $n))) (i32.load8_u (i32.add (local.get $q) (local.get $n))))))
          (br_if $next (local.get $n)))
        (local.get $differs))
      (func (export "canister_query go") (call $read)
        (if (i32.eq (i32.load8_u (i32.const 7)) (i32.const 11))
          (then (if (i32.eqz (call $memcmp (i32.const 8) (i32.const 30077) (i32.const 11))) (then unreachable))))
        (call $done)))",
             "go : (text) -> () query");
    CHECK_HAS(finding("", "unreachable"), R"(call c go ("open sesame"))");
  }
}

TEST_CASE_FIXTURE(FuzzWorkspace, "each place that traps is one finding, unless it is allowed") {
  canister(R"((func $guard (call $trap (i32.const 30064) (i32.const 11)))
    (func (export "canister_update one") (call $guard)) (func (export "canister_update two") (call $guard))
    (func (export "canister_update user") (if (i32.eq (call $caller_size) (i32.const 29)) (then unreachable)) (call $done)))",
           "one : (nat) -> (); two : (text) -> (); user : () -> ()");
  CHECK_EXIT(fuzz(), 1, "2 findings in");
  CHECK(tally("run bug.tally").status == 1);
  CHECK(tally("run bug-2.tally").status == 1);
  CHECK_HAS(finding("--allow 'not allowed'", "unreachable"), "call c user\n");
  CHECK(fuzz("--allow 'not allowed' --allow unreachable").status == 0);
}

TEST_CASE_FIXTURE(FuzzWorkspace, "a helper's trap is a finding for each caller that gives it another text") {
  canister(R"((func $fail (param i32) (call $trap (i32.const 30064) (local.get 0)))
    (func (export "canister_update one") (call $fail (i32.const 3)))
    (func (export "canister_update two") (call $fail (i32.add (i32.const 5) (i32.and (i32.wrap_i64 (call $number)) (i32.const 7))))))",
           "one : () -> (); two : (nat64) -> ()");
  CHECK_EXIT(fuzz(), 1, "2 findings in");
}

TEST_CASE_FIXTURE(FuzzWorkspace, "fuzz lets time pass, overlaps calls, and upgrades when asked") {
  SUBCASE("a timer's trap, which rejects nothing") {
    canister(R"((func (export "canister_update arm")
        (drop (call $timer (i64.add (call $time) (i64.const 1000_000_000_000)))) (call $done))
      (func (export "canister_global_timer") unreachable))",
             "arm : () -> ()");
    CHECK_HAS(finding("", "there was one in c.canister_global_timer"), "call c arm\nadvance 1h\nexpect no trap ");
  }
  SUBCASE("a trap beside one that is allowed, whose script passes once it is mended") {
    const std::string others = R"((func (export "canister_update go") (call $done))
      (func (export "canister_init") (drop (call $timer (i64.add (call $time) (i64.const 5)))))
      (func (export "canister_heartbeat") (call $trap (i32.const 30064) (i32.const 11))))";
    canister(others + R"((func (export "canister_global_timer") unreachable))", "go : () -> ()");
    finding("--allow 'not allowed'", "there was one in c.canister_global_timer");
    canister(others, "go : () -> ()");
    CHECK(tally("run bug.tally").status == 0);
  }
  SUBCASE("two calls in flight") {
    canister(R"((table funcref (elem $after))
      (func (export "canister_update go")
        (global.set $a (i64.add (global.get $a) (i64.const 1)))
        (call $self (i32.const 0) (i32.const 0) (i32.const 10))
        (call $new (i32.const 0) (i32.const 10) (i32.const 30064) (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
        (drop (call $perform)))
      (func $after (param i32)
        (if (i64.gt_u (global.get $a) (i64.const 1)) (then (global.set $b (i64.const 1))))
        (global.set $a (i64.sub (global.get $a) (i64.const 1))) (call $done))
      (func (export "canister_query is_idle") (call $bool (i64.eqz (global.get $a))))
      (func (export "canister_query was_alone") (call $bool (i64.eqz (global.get $b)))))",
             "go : () -> (); is_idle : () -> (bool) query; was_alone : () -> (bool) query");
    CHECK_HAS(finding("--invariant is_idle --invariant was_alone", "got (false)"), "start call2 c go\n");
  }
  SUBCASE("an upgrade") {
    canister(R"((func (export "canister_update go") (global.set $a (i64.const 1)) (call $done))
      (func (export "canister_pre_upgrade") (if (i64.ne (global.get $a) (i64.const 0)) (then unreachable))))",
             "go : () -> ()");
    CHECK(fuzz().status == 0);
    CHECK_HAS(finding("--upgrades", "unreachable"), "call c go\nupgrade c ()\n");
  }
}

TEST_CASE_FIXTURE(FuzzWorkspace, "fuzz finds a message that runs out of instructions, and the costliest calls") {
  canister(
      R"((func (export "canister_update spin") (if (i64.eq (call $number) (i64.const 77)) (then (loop (br 0)))) (call $done))
    (func (export "canister_update count") (local $left i32) (call $read) (local.set $left (i32.load8_u (i32.const 7)))
      (loop (br_if 0 (i32.ge_s (local.tee $left (i32.sub (local.get $left) (i32.const 1))) (i32.const 0)))) (call $done)))",
      "spin : (nat64) -> (); count : (nat8) -> ()");
  // The first limit is within a slice, and the second beyond it.
  for (const std::string limit : {"--limit 1000000", "--limit 50000000"})
    CHECK_HAS(finding(limit, "exceeded the limit", limit), "call c spin (77 : nat64)\n");
  const nlohmann::json count = fuzz("--limit 1000000 --json").json()["costliest"][1];
  CHECK(count["arguments"] == "(255 : nat8)");
  CHECK(count["instructions"] == tally("call c.wat count '(255)' --json").json()["instructions"]);
}

TEST_CASE_FIXTURE(FuzzWorkspace, "fuzz gives up on a call that goes on calling for ever, and says so") {
  canister(R"((table funcref (elem $again))
    (func $again (param i32) (call $self (i32.const 0) (i32.const 0) (i32.const 10))
      (call $new (i32.const 0) (i32.const 10) (i32.const 30064) (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
      (drop (call $perform)))
    (func (export "canister_update retry") (call $again (i32.const 0))))",
           "retry : () -> ()");
  CHECK_EXIT(tally("fuzz c.wat --seed 1 --runs 50"), 1, "retry does not end: it was still running after");
}

TEST_CASE_FIXTURE(FuzzWorkspace, "a finding's arguments are read back as they were made, whatever their types") {
  // It traps for each argument whose bytes have a certain hash, so the script fails only with those very bytes.
  canister(R"((func (export "canister_update go") (local $at i32) (local $hash i32) (call $read)
      (loop $next
        (local.set $hash (i32.add (i32.mul (local.get $hash) (i32.const 31)) (i32.load8_u (local.get $at))))
        (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (call $size))))
      (if (i32.eqz (i32.rem_u (local.get $hash) (i32.const 211))) (then unreachable)) (call $done))
    (func (export "canister_update never") unreachable) (func (export "canister_update untyped") unreachable))",
           "go : (Tree, All) -> (); never : (Endless) -> ()",
           R"(type Tree = variant { leaf : int; node : record { Tree; Tree }; none : empty };
              type Endless = record { next : Endless };
              type All = record { a : opt vec text; b : blob; c : float32; d : float64; e : principal; f : nat; g : int8;
                h : func (nat) -> () query; i : service {}; j : reserved; k : null; "$alice" : opt opt bool };)");
  for (unsigned seed = 0; seed < 10; ++seed) {
    const Ran ran = tally(fmt::format("fuzz c.wat --runs 1000 -o bug.tally --seed {}", seed));
    CHECK_EXIT(ran, 1, "'never' takes a type that has no value");
    CHECK_HAS(ran.err, "'untyped' is not in the interface");
    CHECK_EXIT(tally("run bug.tally"), 1, "unreachable");
  }
}

TEST_CASE_FIXTURE(FuzzWorkspace, "a search starts from a setup or a state, and its script does too from any folder") {
  canister(kIdFunctions, kIdMethods);
  write("setup/start.tally", "caller owner\ninstall shop ../c.wat\ncall shop make\nlet id\ncall shop mark ($id)\n");
  write("out/keep", "");
  for (const std::string subject : {"c.wat", "shop"}) {
    const Ran ran =
        tally("fuzz " + subject + " --setup setup/start.tally --invariant holds --runs 2000 --seed 1 -o out/bug.tally");
    CHECK_EXIT(ran, 1, "call shop use");
    CHECK(ran.out.find("call shop mark") == std::string::npos);
    CHECK_EXIT(tally("run out/bug.tally"), 1, "got (false)");
  }
  std::filesystem::create_symlink("../c.wat", path("setup/link.wat"));
  std::filesystem::copy(path("c.did"), path("setup/link.did"));
  CHECK(tally("fuzz setup/link.wat --invariant holds --runs 3000 --seed 1 -o out/bug.tally").status == 1);
  CHECK_HAS(read_text(path("out/bug.tally")), "install link ../setup/link.wat\n");

  CHECK(tally("run setup/start.tally --state saved").status == 0);
  CHECK_HAS(finding("--state saved --invariant holds", "got (false)", "--state saved"), "call shop use");
  // That run has left the invariant broken.
  CHECK(finding("--state saved --invariant holds", "got (false)", "--state saved") ==
        "caller owner\ncall shop holds\nexpect (true)\n");
}

TEST_CASE_FIXTURE(FuzzWorkspace, "a corpus keeps the progress, and a profile shows what it reaches") {
  canister(kIdFunctions, kIdMethods);
  const nlohmann::json whole = fuzz("--corpus kept --json --profile reached.folded").json();
  CHECK_HAS(read_text(path("reached.folded")), "is_made");
  CHECK(tally("fuzz c.wat --seed 5 --runs 1 --json").json()["segments"] < whole["segments"]);
  write("kept/old.tally", "call c gone\n");
  const Ran resumed = tally("fuzz c.wat --seed 5 --runs 1 --json --corpus kept");
  CHECK(resumed.json()["segments"] == whole["segments"]);
  CHECK_HAS(resumed.err, "1 file of the corpus cannot be used, such as kept/old.tally:1:1: there is no method 'gone'");
  CHECK(std::filesystem::exists(path("kept/old.tally")));
}

TEST_CASE_FIXTURE(FuzzWorkspace, "fuzz refuses what it cannot use, before it searches") {
  canister(kIdFunctions, kIdMethods);
  CHECK_EXIT(fuzz("--invariant hold"), 2, "did you mean 'holds'");
  CHECK_EXIT(fuzz("--invariant make"), 2, "must be a query");
  CHECK_EXIT(fuzz("--allow ''"), 2, "the text is empty");
  CHECK_EXIT(fuzz("--corpus c.wat"), 2, "cannot make the folder");
  CHECK_EXIT(fuzz("--state missing"), 2, "there is no state");
  CHECK_EXIT(tally("fuzz c.wat --runs 0"), 2, "at least 1");
  CHECK_EXIT(tally("fuzz c.wat -o missing/bug.tally"), 2, "cannot write missing/bug.tally");
  CHECK_EXIT(tally("fuzz c.wat -o c.wat"), 2, "would replace");
  write("t-2.tally", "");
  CHECK_EXIT(tally("fuzz c.wat --setup t-2.tally -o t.tally"), 2, "would replace t-2.tally");
  write("bad.tally", "install c c.wat\ncall c holds\nexpect (false)\n");
  CHECK_EXIT(fuzz("--setup bad.tally"), 2, "the setup has failed: bad.tally:3:1");
  canister(kIdFunctions, "make : () -> (nat64); holds : () -> (text) query");
  CHECK_EXIT(fuzz("--invariant holds"), 2, "must be () -> (bool)");
  std::filesystem::remove(path("c.did"));
  CHECK_EXIT(fuzz(), 2, "no Candid interface");
}

/// A module whose update `go` has its argument's first bytes at address 16, does `work`, and replies unless that has
/// returned. `(call $again)` awaits a call to itself, with `work` as the callback.
class OneMethod : public Workspace {
 public:
  void make(std::string_view type, std::string_view work) {
    write("m.did", fmt::format("service : {{ go : ({}) -> (); nop : () -> () query }}", type));
    write("m.wat", fmt::format(R"((module
      (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32))) (import "ic0" "msg_reply" (func $reply))
      (import "ic0" "msg_arg_data_size" (func $size (result i32)))
      (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
      (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
      (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
      (import "ic0" "call_perform" (func $perform (result i32)))
      (memory 200) (data (i32.const 0) "DIDL\00\00nop") (table funcref (elem $work))
      (func $answer (export "canister_query nop") (call $append (i32.const 0) (i32.const 6)) (call $reply))
      (func $again (call $self (i32.const 1024) (i32.const 0) (i32.const 10))
        (call $new (i32.const 1024) (i32.const 10) (i32.const 6) (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
        (drop (call $perform)))
      (func $work (param $i i32) {} (call $answer))
      (func (export "canister_update go") (call $copy (i32.const 9) (i32.const 0) (call $size)) (call $work (i32.const 0)))))",
                               work));
  }
  static std::string spin(std::uint32_t turns) {
    return fmt::format(
        "(loop (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {}))))", turns);
  }
};

TEST_CASE_FIXTURE(OneMethod, "fuzz: page charges do not make it give up a run") {
  make("nat32", R"((loop (i32.store offset=65536 (i32.shl (local.get $i) (i32.const 16)) (i32.const 1))
                     (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 199))))
                   (if (i32.eq (i32.load (i32.const 16)) (i32.const 48879)) (then unreachable)))");
  const Ran ran = tally("fuzz m.wat --runs 500 --seed 1 --json");
  CHECK_EXIT(ran, 1, "go (48_879 : nat32)");
  CHECK(ran.json()["runs_given_up"] == 0);
}

TEST_CASE_FIXTURE(OneMethod, "fuzz: a call that never ends is a finding, whether its messages are long or short") {
  // Neither would end for hours, so the test itself shows that the search stops.
  for (const std::uint32_t turns : {3'500'000'000U, 2'000'000U}) {
    make("", spin(turns) + "(call $again) (return)");
    const Ran ran = tally("fuzz m.wat --time 2s --json");
    INFO(ran.out);
    CHECK(ran.status != 0);
    // A machine that is too busy to try the call for half of the time can only say that the search was partial.
    if (ran.status == 3) continue;
    CHECK(ran.json()["findings"][0]["kind"] == "unfinished");
    CHECK(ran.json()["findings"][0]["method"] == "go");
  }
}

TEST_CASE_FIXTURE(OneMethod, "fuzz: a search that has mostly given up does not pass") {
  make("", spin(200'000'000));
  write("m.did", "service : { go : () -> () }");
  const Ran ran = tally("fuzz m.wat --runs 16 --seed 1");
  CHECK_EXIT(ran, 3, "The search was partial: it gave up on 16 of 16 runs");
  CHECK(ran.out.find("finding") == std::string::npos);
}

TEST_CASE_FIXTURE(OneMethod,
                  "fuzz: it tries NaN, the infinities and numbers of more than 128 bits, in scripts that fail") {
  const std::string number = "(f64.load (i32.const 16))";
  const std::vector<std::array<std::string, 3>> cases{
      {"float64", fmt::format("(f64.ne {0} {0})", number), "NaN"},
      {"float64", fmt::format("(f64.eq {} (f64.const -inf))", number), "-inf"},
      {"float32", "(f32.eq (f32.load (i32.const 16)) (f32.const inf))", "inf"},
      // After the header of seven bytes, twenty groups of seven bits are more than 128 bits can need.
      {"nat", "(i32.ge_u (call $size) (i32.const 27))", ": nat"},
      {"int", "(i32.ge_u (call $size) (i32.const 27))", ": int"}};
  for (const auto& [type, condition, shown] : cases) {
    make(type, fmt::format("(if {} (then unreachable))", condition));
    CHECK_EXIT(tally("fuzz m.wat --runs 2000 --seed 1 -o bug.tally"), 1, shown);
    CHECK_EXIT(tally("run bug.tally"), 1, "unreachable");
  }
}

TEST_CASE_FIXTURE(OneMethod, "fuzz and explore: a failure of tally itself is an error") {
  if (with_data_limit(1).empty()) return;
  // Each message takes a gigabyte of the host's memory, or tries to.
  write("m.wat", R"((module (import "ic0" "stable64_grow" (func $grow (param i64) (result i64)))
    (import "ic0" "stable64_write" (func $write (param i64 i64 i64))) (memory 1) (data (i32.const 0) "x")
    (func (export "canister_update go") (local $at i64) (drop (call $grow (i64.const 30000)))
      (loop (call $write (local.get $at) (i64.const 0) (i64.const 1))
        (br_if 0 (i64.lt_u (local.tee $at (i64.add (local.get $at) (i64.const 4096))) (i64.const 1000000000)))))))");
  write("m.did", "service : { go : () -> () }");
  write("s.tally", "install m m.wat\ncall m go\nexpect anything\n");
  CHECK_EXIT(tally("fuzz m.wat --runs 20", with_data_limit(300'000)), 2, "tally itself failed in go");
  CHECK_EXIT(tally("explore s.tally", with_data_limit(300'000)), 2, "tally itself failed in go");
}

TEST_CASE_FIXTURE(OneMethod, "fuzz: the command that replays a finding from a state leaves the state as it is") {
  make("", "unreachable");
  REQUIRE(tally("call m.wat nop --state s").status == 0);
  const std::string head = read_text(path("s/head"));
  REQUIRE(tally("fuzz m --state s --runs 50 -o bug.tally").status == 1);
  const std::string text = read_text(path("bug.tally"));
  const std::size_t start = text.find("# tally ") + 8;
  CHECK_EXIT(tally(text.substr(start, text.find('\n', start) - start)), 1, "unreachable");
  CHECK(read_text(path("s/head")) == head);
}

}  // namespace
}  // namespace tally::test
