// Calls in flight, variables, repeats, named users and profiles in scripts.
#include "tests/tools/counter.hpp"

namespace tally::test {
namespace {

// From `openssl pkey -pubout` on the secret sha256("alice"), and the specification's rule.
constexpr std::string_view kAlice = "nxu2q-em5br-fw5za-34owr-pxlfb-p6g73-6fe6i-sgggr-vtt27-hnxqk-gqe";

const std::string kBoth = "install c counter.wat\ninstall e echo.wat\n";

std::vector<nlohmann::json> json_lines(const std::string& text) {
  std::istringstream stream(text);
  std::vector<nlohmann::json> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

TEST_CASE_FIXTURE(Workspace, "the bank example pays twice with two calls in flight, and once when mended") {
  for (const std::string& engine : engine_names()) {
    const Ran ran = tally("run " + shell_quoted(source_path("examples/bank/bank.tally")) + " --engine " + engine);
    CHECK_EXIT(ran, 0, "(200 : nat32)");
    CHECK(ran.err.empty());
  }
}

TEST_CASE_FIXTURE(CounterWorkspace, "start runs nothing, nor does a query before the await, even with a timer due") {
  CHECK_EXIT(script(kBoth + R"(call c arm
start a c inc
start b c inc
call c get
expect (record { count = 0 })
await b
expect (record { count = 2 })
await a
expect (record { count = 1 })
call c get
expect (record { count = 3 })
start a c fail
await a
expect reject "unreachable")"),
             0, "(record { count = 3 : nat32 })");
}

TEST_CASE_FIXTURE(CounterWorkspace, "an update lets started calls finish first, and does not count them") {
  const auto lines = json_lines(script(kBoth + "start a c inc\ncall c inc\nawait a", "--json").out);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0]["messages"].size() == 1);
  CHECK_HAS(lines[0]["reply"].get<std::string>(), "= 2 :");
  CHECK(lines[1]["label"] == "a");
  CHECK(lines[1]["messages"].empty());
  CHECK(lines[1]["call_instructions"] == lines[0]["instructions"]);
}

TEST_CASE_FIXTURE(CounterWorkspace, "more calls can be in flight than a subnet queues by default") {
  CHECK_EXIT(script(kBoth + "repeat 1500\nstart a$i c inc\nend\ncall c get\nexpect (record { count = 0 })\n"
                            "await a1499\nexpect (record { count = 1500 })"),
             0, "warning: the call 'a0', like 1,498 more, was started and never awaited");
}

TEST_CASE_FIXTURE(CounterWorkspace, "a label is used once at a time") {
  CHECK_EXIT(script(kBoth + "start a c inc\nstart a c inc"), 2, "4:7: a call 'a' has been started");
  CHECK_EXIT(script(kBoth + "start a c inc\nawait a\nawait a"), 2, "5:7: there is no call 'a'");
  CHECK_EXIT(script(kBoth + "start a c fail\nawait a"), 1, "4:1: rejected");
  CHECK_EXIT(script(kBoth + "start a c inc\nexpect (1)"), 2, "an expect must follow a call");
}

TEST_CASE_FIXTURE(CounterWorkspace, "let keeps a reply or a part of it, with its type") {
  const std::string start = kBoth + R"(call e untyped (variant { Ok = record { id = 7 : nat8; who = $c;
  items = vec { opt record { "a"; 1.5 }; null } } }, 2)
)";
  CHECK_EXIT(script(start + R"(let all
let id .Ok.id
let who Ok.who
let first .Ok.items.0?
let half .Ok.items.0.1
expect ($all, 2)
call e untyped ($id, $id : int64, opt $id, $first, "$id/$half/$who")
expect (7 : nat8, 7 : int64, opt (7 : nat8), record { "a"; 1.5 }, "7/1.5/$c")
call e echo (record { name = "x"; size = $id })
cycles $who $id
call $who get)"),
             0, "(record { count = 0 : nat32 })");
  CHECK_EXIT(script(start + "let x .Err"), 1, "5:1: the reply has no 'Err': the value there is variant {");
  CHECK_EXIT(script(start + "let x .Ok.items.1.0"), 1, "the value there is null");
  CHECK_EXIT(script(start + "let x .Ok.items.2"), 1, "the vector's length is 2");
  CHECK_EXIT(script(start + "let x\ncall e echo (record { name = \"\"; size = $x })"), 2, "6:41: expected nat8");
  CHECK_EXIT(script(start + "call e untyped ($y)"), 2,
             "5:17: there is no canister, user, counter or kept value for $y");
  CHECK_EXIT(script(start + "let c"), 2, "5:5: there is a canister 'c' already");
  CHECK_EXIT(script(start + "let x\ninstall x echo.wat"), 2, "the name of a kept value");
  CHECK_EXIT(script(start + "call e untyped\nlet x"), 1, "the reply has no value");
  CHECK_EXIT(script(start + "call e fail\nexpect reject\nlet x"), 1, "there is no reply, but a reject");
  CHECK_EXIT(script("let x"), 2, "there is no reply yet");
}

TEST_CASE_FIXTURE(CounterWorkspace, "a kept text stays a text, whatever it holds") {
  const std::string text = R"(\", 1) # */ \24c \\ é\n)";
  const std::string start = kBoth + "call e untyped (\"" + text + "\")\nlet x\n";
  CHECK_EXIT(script(start + "call e untyped ($x, /* $x */ \"<$x>\")\nexpect (\"" + text + "\", \"<" + text + ">\")"), 0,
             "$c");
  CHECK(script(kBoth + "call e untyped (\"@missing\")\nlet x\nhttp https://a.test 200 $x").status == 0);
  CHECK_EXIT(script(kBoth + "call e untyped (\"mallory\")\nlet x\ncaller $x"), 2, "neither a principal");
}

TEST_CASE_FIXTURE(CounterWorkspace, "repeat counts from 0, nests, and hides a canister named i only inside it") {
  const Ran ran = script(R"(install i echo.wat
repeat 3 row
  repeat $row
    call i untyped ("$row-$i", $i : nat8)
  end
end
expect ("2-1", 1)
repeat 2
  repeat 1
  end
  repeat 0
    call i fail
  end
  install c$i counter.wat ($i)
end
call i untyped ($i)
expect (principal "$i")
call c1 get)");
  CHECK_EXIT(ran, 0, "(\"1-0\", 0 : nat8)\n(\"2-0\", 0 : nat8)\n(\"2-1\", 1 : nat8)\n(principal");
  CHECK_EXIT(script(kBoth + "repeat 3\ncall c inc\nexpect (record { count = 1 })\nend"), 1,
             "5:1: with $i = 1: expected");
  CHECK_EXIT(script(kBoth + "repeat 2\ncall c fail\nend\nexpect reject"), 1, "4:1: with $i = 0: rejected");
  CHECK(script(kBoth + "repeat 2\ncall c fail\nexpect reject\nend").status == 0);
}

TEST_CASE_FIXTURE(CounterWorkspace, "a file's syntax is checked before anything runs") {
  const auto refused = [&](const std::string& text, const std::string& message) {
    const Ran ran = script(kBoth + "call c get\n" + text);
    CHECK_EXIT(ran, 2, message);
    CHECK(ran.out.empty());
  };
  refused("repeat 2\ncall c get", "4:1: this repeat has no end");
  refused("end", "4:1: this end has no repeat");
  refused("repeat many\nend", "4:8: ");
  refused("repeat 18446744073709551616\nend", "does not fit");
  refused("repeat 0\nstart a c\nend", "5:1: the form is: start LABEL");
  refused("let 1x", "4:5: a variable's name");
  refused("let x a..b", "4:7: a path is");
  refused(repeated("repeat 1\n", 65) + repeated("end\n", 65), "at most 64 deep");
  CHECK(script(repeated("repeat 1\n", 64) + repeated("end\n", 64)).status == 0);
}

TEST_CASE_FIXTURE(CounterWorkspace, "a named user has a self-authenticating principal, and a mistake makes none") {
  CHECK_EXIT(script(kBoth + "caller alice\ncall c whoami\nexpect ($alice)\ncaller bob\ncaller $alice\ncall c whoami\n"
                            "expect (principal \"$alice\")\ncaller anonymous\ncall c whoami\n"
                            "expect (principal \"2vxsx-fae\")"),
             0, kAlice);
  CHECK_EXIT(tally("call counter.wat whoami --caller alice"), 0, kAlice);
  CHECK_EXIT(script(kBoth + "call c whoami\nexpect ($alice)", "--caller alice"), 0, kAlice);
  for (const std::string typo : {"ryjl3-tyaaa-aaaaa-aaaba-ca", "ryjl3tyaaaaaaaaaaabacai", "2vxsxfae", "$alice"}) {
    CHECK_EXIT(script("caller " + typo), 2, "1:8: ");
    CHECK_EXIT(tally("call counter.wat whoami --caller " + shell_quoted(typo)), 2, "--caller");
  }
  CHECK_EXIT(script("caller alice\ninstall alice echo.wat"), 2, "there is a user 'alice' already");
}

TEST_CASE_FIXTURE(CounterWorkspace, "canisters may be named as statements and users are, and unknown names stay") {
  CHECK(script(R"(install end counter.wat
install alice echo.wat
caller alice
call end whoami
expect ($alice)
call alice untyped ("$i $bob $end-x $")
expect ("\24i \24bob \24end-x \24"))")
            .err == "");
}

TEST_CASE_FIXTURE(CounterWorkspace, "only the profile statements are profiled, in a file and on standard input") {
  const std::string text = kBoth + "call c arm\nstart a c arm\nrepeat 2\nprofile c inc\nend\nawait a\ncall c whoami\n";
  const Ran from_file = script(text, "--profile file.folded --top 50");
  CHECK_EXIT(from_file, 0, " inc\n");
  CHECK(tally("run --top 50 - <test.tally").out == from_file.out);
  CHECK(tally("run <test.tally").out == from_file.out);
  CHECK(tally("run --profile piped.folded <test.tally").status == 0);
  const std::string stacks = read_text(path("file.folded"));
  CHECK(read_text(path("piped.folded")) == stacks);
  for (const char* other : {"arm", "tick", "whoami"}) CHECK(stacks.find(other) == std::string::npos);
  CHECK(script(text, "--top 1").out.size() < from_file.out.size());

  const auto lines = json_lines(script(text, "--json").out);
  REQUIRE(lines.size() == 5);
  CHECK(!lines[0].contains("functions"));
  std::uint64_t sum = 0;
  for (const nlohmann::json& function : lines[2]["functions"]) sum += function["self"].get<std::uint64_t>();
  CHECK(lines[2]["instructions"] == sum);
}

TEST_CASE_FIXTURE(
    CounterWorkspace,
    "without profile statements the table is of the whole script, and only --top puts it on standard output") {
  const Ran with_file = script(kBoth + "call c get", "--profile all.folded");
  CHECK(with_file.out == "(record { count = 0 : nat32 })\n");
  CHECK_HAS(with_file.err, "calls  function, with its library code\n");
  CHECK_EXIT(script(kBoth + "call c whoami", "--top 9"), 0, " whoami\n");
}

TEST_CASE_FIXTURE(CounterWorkspace, "an argument may be raw, and a reply that is text is shown as text") {
  const Ran ran = script(kBoth + R"(call e untyped --arg-text {"a": [1, "#]"],
  "b": 2}  # a comment
repeat 1
update e echo --arg-text "line $i\n"
end
expect ("line 0\n")
let kept
call e untyped --arg-hex 0x01ff
expect (blob "\01\ff")
call e untyped --arg-text "\1b[2J"
call e untyped --arg-text $kept
reinstall e --arg-hex ""
)");
  INFO(ran.err);
  CHECK(ran.out == "{\"a\": [1, \"#]\"],\n  \"b\": 2}\nline 0\n0x01ff\n0x1b5b324a\nline 0\n");
  CHECK(tally("call echo.wat untyped --arg-text '{}' --json").json()["reply_text"] == "{}");
  CHECK_EXIT(script(kBoth + "call e echo --arg-hex 0g"), 2, "test.tally:3:23");
  CHECK_EXIT(script(kBoth + "call e echo --arg-text"), 2, "--arg-text needs a value");
  CHECK_EXIT(script(kBoth + "call e echo --arg-hex 00 (1)"), 2, "has its argument already");
}

TEST_CASE_FIXTURE(CounterWorkspace, "expect takes a path to a part of the reply") {
  const std::string call = kBoth + "call e untyped (variant { 7 = vec { record { 1; opt 2 } } })\n";
  CHECK(script(call + "expect .7.0.0 (1)\nexpect .7.0.1? (2)\ncall c get\nexpect .count (0)").status == 0);
  CHECK_EXIT(script(call + "expect .7.0.0 (3)"), 1, "expected (3), and got (1");
  CHECK_EXIT(script(call + "expect .7.4 (3)"), 1, "the vector's length is 1");
  CHECK_EXIT(script(call + "expect .7"), 2, "the form is: expect [PATH] (VALUES)");
  CHECK_EXIT(script(call + "expect ..7 (1)"), 2, "a path is");
}

TEST_CASE_FIXTURE(CounterWorkspace, "a number completes the name of a user or a canister") {
  CHECK_EXIT(script(kBoth + R"(repeat 3
install shard-$i counter.wat
caller u$i
end
repeat 3
caller $u$i
call $shard-$i whoami
expect ($u$i)
call e untyped ("$u$i", $shard-$i)
end
expect ("$u2", $shard-2)
repeat 4
call e untyped ($u$i)
end)"),
             2, "with $i = 3: there is no canister, user, counter or kept value for $u3");
}

TEST_CASE_FIXTURE(CounterWorkspace, "a reply of the management canister has its fields' names") {
  CHECK_EXIT(script(kBoth + R"(call aaaaa-aa provisional_create_canister_with_cycles (record {})
let made .canister_id
install $made counter.wat
call $made get)"),
             0, "canister_id = principal");
}

TEST_CASE_FIXTURE(Workspace, "under a limit on data, small canisters take little of it, and their heaps can grow") {
  write("grow.wat", R"((module (import "ic0" "msg_reply" (func $reply)) (memory 0)
    (func (export "canister_update grow") (drop (memory.grow (i32.const 16)))
      (i64.store (i32.sub (i32.mul (memory.size) (i32.const 65536)) (i32.const 8)) (i64.const 1)) (call $reply))
    (func (export "canister_update stray") (i32.store (i32.const -4) (i32.const 1)))))");
  write("test.tally", R"(repeat 200
    install e$i echo.wat
    call e$i untyped (1)
  end
  install g grow.wat
  repeat 40
    call g grow
  end
  call g stray
  expect reject "out of bounds")");
  for (const std::string& engine : engine_names())
    CHECK_EXIT(tally("run test.tally --engine " + engine, with_data_limit(400'000)), 0, "(1");
}

}  // namespace
}  // namespace tally::test
