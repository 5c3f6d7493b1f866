// The commands that take one module.
#include <set>

#include "tests/tools/command.hpp"

namespace tally::test {
namespace {

const std::string kPair = R"( '(record { name = "é"; size = 7 })')";

TEST_CASE_FIXTURE(Workspace, "call prints the reply as Candid, with types from beside the module or from the text") {
  CHECK(tally("call echo.wat echo" + kPair).out == "(record { name = \"é\"; size = 7 : nat8 })\n");
  CHECK(tally("call echo.wat untyped '(-5, \"x\")'").out == "(-5 : int, \"x\")\n");
  CHECK(tally("call echo.wat untyped --arg-hex 0102").out == "0x0102\n");
  run_shell("gzip -k " + shell_quoted(path("echo.wat")));
  CHECK_EXIT(tally("call echo.wat.gz echo" + kPair), 0, "size = 7");
}

TEST_CASE_FIXTURE(Workspace, "the demo's JSON and trace have every message with both counters") {
  const std::string demo = "call " + shell_quoted(source_path("examples/counters-wat/counters.wat")) + " for_update";
  const nlohmann::json report = tally(demo + " --json").json();
  REQUIRE(report["messages"].size() == 5);
  std::uint64_t all = 0;
  std::uint64_t own = 0;
  for (const nlohmann::json& message : report["messages"]) {
    all += message["instructions"].get<std::uint64_t>();
    if (message["call_context"] != 1) continue;
    own += message["instructions"].get<std::uint64_t>();
    CHECK(message["call_context_instructions"] == own);
  }
  CHECK((report["status"] == "replied" && report["instructions"] == all && report["costs"] == "ic-2026"));
  CHECK(report["messages"][0]["canister"] == "lxzze-o7777-77777-aaaaa-cai");
  for (const char* flags : {" --engine interpreter", " --engine reference", " --threads 3 --slice 100 --no-cache"})
    CHECK(tally(demo + " --json" + flags).json() == report);
  CHECK_HAS(tally(demo + " --trace").err, "├─ update counters.");

  // Every message reads and writes the canister's one page, and changes 4 KiB of it.
  for (const nlohmann::json& message : report["messages"]) CHECK(message["page_instructions"] == 160'000);
  CHECK_EXIT(tally(demo + " --trace"), 0, "incl. pages  message");
  CHECK_EXIT(tally(demo + " --trace"), 0, " 160,000  update counters.for_update");
  CHECK_EXIT(tally(demo + " --trace --costs ic-2025"), 0, "+ pages  message");
  CHECK_EXIT(tally(demo + " --trace --costs ic-2025"), 0, "1,012,416       1,000  update counters.for_update");
}

TEST_CASE_FIXTURE(Workspace, "a trap exits with 1, and shows its backtrace and its prints as text") {
  CHECK_EXIT(tally("call echo.wat fail"), 1,
             "[echo] \\x1b[2J\ntrap in update echo.fail: Canister trapped: unreachable\n    at inner\n    at fail\n");
  CHECK(tally("call echo.wat fail --json").json()["reject_code"] == 5);
  CHECK_EXIT(tally("profile echo.wat spin --limit 1000 -o a.folded -o a.svg"), 1, "hottest functions: spin (1,000)");
  CHECK(read_text(path("a.folded")) == "echo.spin;spin 1000\n");
  CHECK_EXIT(tally("call echo.wat spin --engine reference", "timeout --preserve-status -s INT 0.5 "), 130, "");
}

/// A canister whose method `go` calls the first of these functions, and each the next. The last prints and traps.
std::string panicking(const std::vector<std::string>& functions) {
  std::string text = R"((module (import "ic0" "debug_print" (func (param i32 i32)))
    (import "ic0" "trap" (func (param i32 i32))) (memory 1) (data (i32.const 0) "boom")
    (func (export "canister_update go") )";
  for (std::size_t i = 0; i < functions.size(); ++i) {
    text += "(call " + std::to_string(i + 3) + ")) (func $" + functions[i] + " ";
  }
  return text + "(call 0 (i32.const 0) (i32.const 4)) (call 1 (i32.const 0) (i32.const 4))))";
}

TEST_CASE_FIXTURE(Workspace, "a panic's message is shown once, and its backtrace without the machinery") {
  write("p.wat", panicking({"std::panicking::try", "app::find", "<core::option::Option<T>>::unwrap",
                            "core::option::unwrap_failed", "core::panicking::panic_fmt", "app::hook", "ic0::trap"}));
  const std::string explanation =
      "trap in update p.go: Canister called `ic0.trap` with message: 'boom'\n"
      "    at app::find\n    at std::panicking::try\n    at canister_update go\n";
  const std::string reject = "Error from Canister lxzze-o7777-77777-aaaaa-cai: see the trap above\n";
  for (const Ran& ran : {tally("call p.wat go"), tally("profile p.wat go"), script("install p p.wat\ncall p go\n")}) {
    CHECK(ran.status == 1);
    CHECK(ran.err.starts_with(explanation));
    CHECK_HAS(ran.err, reject);
    CHECK(ran.err.find("boom") == ran.err.rfind("boom"));
  }
  CHECK(script("install p p.wat\ncall p go\nexpect reject boom\n").status == 0);

  const nlohmann::json report = tally("call p.wat go --json").json();
  const nlohmann::json& message = report["messages"][0];
  CHECK_HAS(report["reject_message"].get<std::string>(), "'boom'");
  CHECK(message["prints"][0] == "boom");
  CHECK(message["backtrace"].size() == 8);
  REQUIRE(message["frames"].size() == 3);
  CHECK(message["frames"][0]["function"] == 4);
  CHECK(message["frames"][0]["line"].is_null());
}

TEST_CASE_FIXTURE(Workspace, "only the innermost helpers of a trap that was asked for are left out, and never all") {
  write("c.wat", panicking({"abort", "check", "__assert_fail", "abort.1"}));
  CHECK_HAS(tally("call c.wat go").err, "'\n    at abort.1\n    at __assert_fail\n");
  write("c.wat", panicking({"trap", "check", "__assert_fail", "abort"}));
  CHECK_HAS(tally("call c.wat go").err, "'\n    at check\n    at trap\n");
  write("all.wat", R"((module (func $abort (export "canister_update go") (call $trap)) (func $trap unreachable)))");
  CHECK_HAS(tally("call all.wat go").err, "unreachable\n    at abort\n");
  write("fault.wat", R"((module (func (export "canister_update go") (call $trap))
    (func $trap (drop (i32.div_u (i32.const 1) (i32.const 0))))))");
  CHECK_HAS(tally("call fault.wat go").err, "    at trap\n");
}

TEST_CASE_FIXTURE(Workspace, "a backtrace shows one round of a recursion") {
  write("r.wat", R"((module (func $self (export "canister_update self") (call $self))
    (func $ping (export "canister_update ping") (call $pong)) (func $pong (call $ping))))");
  CHECK_HAS(tally("call r.wat self").err, "overflow\n    at self (64 frames)\nrejected");
  CHECK_HAS(tally("call r.wat ping").err, "ng\n    (these 2 frames 32 times)\nrejected");
}

TEST_CASE_FIXTURE(Workspace, "Motoko's closures are named after their methods, alike in both widths") {
  if (!have_shared()) return;
  for (const char* module : {"canisters/store.wasm.gz", "canisters/store32.wasm.gz"}) {
    const std::string store = shell_quoted(shared_path(module));
    const nlohmann::json profile = tally("profile " + store + " fill '(3)' --json").json();
    std::set<std::string> closures;
    for (const nlohmann::json& function : profile["functions"]) {
      const std::string name = function["name"];
      if (name.find("$lambda") != std::string::npos) closures.insert(name);
    }
    CHECK(closures == std::set<std::string>{"fill::$lambda", "fill::$lambda#2"});

    const Ran trapped = tally("call " + store + R"( put_then_trap '("a")' --json)");
    CHECK_HAS(trapped.err, "'refused'\n    at put_then_trap::$lambda\n    at put_then_trap\n");
    CHECK_HAS(tally("call " + store + R"( put_await_trap '("a")')").err, "at put_await_trap::$k\n");
    CHECK_HAS(trapped.json()["messages"][0]["backtrace"].dump(), R"("$lambda","put_then_trap")");
  }
}

TEST_CASE_FIXTURE(Workspace, "profile --against says which functions grew and shrank") {
  const auto module = [](const std::string& functions, const std::string& calls) {
    return R"((module (import "ic0" "msg_reply" (func $reply)) (func $same nop) )" + functions +
           R"( (func $go (export "canister_update go") (call $same) )" + calls + " (call $reply)))";
  };
  write("old.wat", module("(func $a nop) (func $b nop nop nop) (func $gone nop)", "(call $a) (call $b) (call $gone)"));
  write("new.wat",
        module("(func $added nop) (func $b nop) (func $a nop nop nop nop)", "(call $a) (call $b) (call $added)"));
  const nlohmann::json report = tally("profile new.wat go --against old.wat --json").json();
  CHECK(report["instructions_before"] == tally("call old.wat go --json").json()["instructions"]);
  std::map<std::string, int> changes;
  for (const auto& row : report["changes"])
    changes[row["name"]] = row["self"].get<int>() - row["self_before"].get<int>();
  // Entering a function costs 1.
  CHECK(changes == std::map<std::string, int>{{"a", 3}, {"added", 2}, {"b", -2}, {"go", 0}, {"gone", -2}});

  const Ran table = tally("profile new.wat go --against old.wat");
  CHECK_HAS(table.out, "grew\n  +3  +150.0%       2    5     +3  a\n");
  CHECK_HAS(table.out, "-2    gone       2    0     -2  gone\n");

  CHECK_EXIT(tally("profile new.wat go --against old.wat -o a.svg"), 0, "only a page (.html) shows a comparison");
  write("trapping.wat", module("", "unreachable"));
  CHECK_EXIT(tally("profile new.wat go --against trapping.wat"), 0, "trapping.wat rejected the call");
  CHECK_EXIT(tally("profile new.wat go --against echo.wat"), 2, "--against echo.wat: ");
  CHECK_EXIT(tally("profile new.wat go --against old.wat --state s"), 2, "there is no state in s");
}

TEST_CASE_FIXTURE(Workspace, "without debug information the lines still add up, and coverage says why it is empty") {
  const Ran ran = tally("profile echo.wat untyped --json -o a.lcov");
  CHECK(ran.status == 0);
  CHECK_HAS(ran.err, "the coverage leaves out echo, whose module has no debug information");
  CHECK(read_text(path("a.lcov")).empty());
  const nlohmann::json report = ran.json();
  std::uint64_t sum = 0;
  for (const auto& line : report["lines"]) sum += line["self"].get<std::uint64_t>();
  CHECK(sum == report["instructions"]);
  CHECK(report["pages"][0]["function"] == "echo");

  CHECK_EXIT(tally("profile echo.wat untyped --by-function -o a.lcov"), 2, "coverage needs lines");
  CHECK_EXIT(tally("profile echo.wat untyped --no-source"), 0, "--no-source has no effect");
  CHECK_EXIT(tally("call echo.wat untyped --innermost-lines"), 0, "--innermost-lines has no effect");
  CHECK_EXIT(script("install e echo.wat", "--by-function"), 0, "--by-function has no effect");
}

TEST_CASE_FIXTURE(Workspace, "unusable input exits with 2 and names its cause") {
  write("cut.wasm", std::string("\0asm\1\0\0\0\1\x09\1", 11));
  write("picture.png", "\x89PNG\r\n");
  write("alien.wat", R"((module (import "wasi" "exit" (func))))");
  CHECK_EXIT(tally("call cut.wasm go"), 2, "byte");
  CHECK_EXIT(tally("call picture.png go"), 2, "picture.png: ");
  CHECK_EXIT(tally("call absent.wasm go"), 2, "cannot read absent.wasm");
  CHECK_EXIT(tally("call alien.wat go"), 2, "wasi.exit");
  CHECK_EXIT(tally("call echo.wat go"), 2, "it has echo, untyped, fail, spin");
  CHECK_EXIT(tally("call echo.wat echo '(5)'"), 2, "The canister expects (Pair)");
  CHECK_EXIT(tally("call echo.wat untyped --arg-hex 1"), 2, "hexadecimal");
  CHECK_EXIT(tally("call echo.wat untyped --engine fast"), 2, "jit|interpreter|reference");
  CHECK_EXIT(tally("call echo.wat untyped --limit -1"), 2, "whole number");
  CHECK_EXIT(tally("call echo.wat untyped --caller 2vxsx-faf"), 2, "--caller");
  CHECK_EXIT(tally("profile echo.wat untyped -o x.png"), 2, ".pb.gz");
  CHECK_EXIT(tally("inspect /dev/zero"), 2, "more than");
  CHECK_EXIT(tally(""), 2, "Usage");
}

TEST_CASE_FIXTURE(Workspace, "invoke takes and gives numbers, and counts the same in each mode and once instrumented") {
  write("m.wat", R"((module (func (export "div") (param i32 i64 f32) (result i32 i64 f32)
    (i32.div_s (i32.const -84) (local.get 0)) (local.get 1) (local.get 2))))");
  CHECK(tally("invoke m.wat div 2 -9223372036854775808 -1.5").out == "-42\n-9223372036854775808\n-1.5\n");
  for (const std::string mode : {"register", "memory", "helper", "interface"}) {
    const std::string command = "invoke m.wat div 2 0 0 --json --metering " + mode;
    if (can_run(command)) CHECK(tally(command).json()["instructions"] == 15);
  }
  CHECK(tally("invoke m.wat div 2 0 0 --json --costs unit").json()["instructions"] == 5);
  CHECK(tally("invoke m.wat div 0 0 0 --json").json()["trap"] == "integer divide by zero");
  CHECK_EXIT(tally("invoke m.wat div 4294967296 0 0"), 2, "not a number of type i32");
  CHECK_EXIT(tally("invoke m.wat div 1"), 2, "(i32, i64, f32)");
  CHECK_EXIT(tally("invoke echo.wat x"), 2, "imports ic0.");
  CHECK(tally("instrument m.wat out.wasm").status == 0);
  CHECK(tally("invoke out.wasm div 2 0 0 --json").json()["results"][0] == "-42");
}

TEST_CASE_FIXTURE(Workspace, "inspect and disasm describe a module, and every command's help has an example") {
  const nlohmann::json report = tally("inspect echo.wat --json").json();
  CHECK((report["functions"] == 4 && report["code_section_bytes"] > 0 && report["compile_s"] > 0 &&
         report["methods"].size() == 4));
  CHECK_EXIT(tally("inspect echo.wat"), 0, "ic0.debug_print");
  if (kHasJit) CHECK_EXIT(tally("disasm echo.wat fail"), 0, "; spill: ic0.debug_print");
  for (const std::string command : {"call", "run", "profile", "bench", "invoke", "inspect", "disasm", "instrument"}) {
    CHECK_EXIT(tally(command + " --help"), 0, "Example:\n  tally " + command);
  }
}

TEST_CASE_FIXTURE(Workspace,
                  "what needs the JIT runs on x86-64 and is refused on arm64, and the default says nothing") {
  write("m.wat", R"((module (func (export "f"))))");
  for (const std::string command : {"call echo.wat untyped --engine jit", "invoke m.wat f --metering memory",
                                    "disasm m.wat", "lab echo.wat untyped --time 0.5"}) {
    CAPTURE(command);
    const Ran ran = tally(command);
    CHECK(ran.status == (kHasJit ? 0 : 2));
    CHECK((ran.err.find("the JIT is only for x86-64") == std::string::npos) == kHasJit);
  }
  CHECK(tally("call echo.wat untyped --json").err.empty());
}

TEST_CASE_FIXTURE(Workspace, "inspect warns of more locals or custom sections than the network may take") {
  const auto check = [&](const std::string& at_limit, const std::string& past_limit, const std::string& warning) {
    write("at", at_limit);
    CHECK(tally("inspect at").err.empty());
    CHECK(tally("inspect at --json").json()["warnings"] == nlohmann::json::array());
    write("past", past_limit);
    CHECK_EXIT(tally("inspect past"), 0, "warning: " + warning);
    CHECK(tally("inspect past --json").json()["warnings"] == nlohmann::json::array({warning}));
  };
  const auto with_locals = [](std::size_t count) {
    return "(module (func) (func $wide (param i32) (local f64 " + repeated("i32 ", count - 1) + ")))";
  };
  check(with_locals(10'000), with_locals(10'001),
        "function 1 (wide) has 10,001 locals; the network may refuse more than 10,000");
  const auto with_sections = [](std::size_t count) {
    return std::string("\0asm\1\0\0\0", 8) + repeated(std::string("\0\2\1x", 4), count);
  };
  check(with_sections(1024), with_sections(1025),
        "the module has 1,025 custom sections; the network may refuse more than 1,024");
}

TEST_CASE_FIXTURE(Workspace,
                  "a canister's name stands for its module, interface and id, however the files were saved") {
  const std::string id = "uxrrr-q7777-77774-qaaaq-cai";
  const std::string module = as_saved_on_windows(read_text(path("echo.wat")));
  write("dfx/dfx.json", as_saved_on_windows("{\n  \"canisters\": {\"app\": {\"é\": 1}, \"unbuilt\": {}}\n}\n"));
  write("dfx/.dfx/local/canisters/app/app.wasm", module);
  write("dfx/.dfx/local/canisters/app/service.did", as_saved_on_windows(read_text(path("echo.did"))));
  write("dfx/.dfx/local/canister_ids.json", R"({"app": {"local": ")" + id + "\"}}");
  write("dfx/src/x", "");
  const nlohmann::json report = tally("call app echo --json" + kPair, "cd dfx/src && 2>../../stderr.txt ").json();
  CHECK(report["messages"][0]["canister"] == id);
  CHECK_HAS(report["reply"].get<std::string>(), "size = 7 : nat8");
  write("dfx/a.tally", "install unbuilt\n");
  CHECK_EXIT(tally("run dfx/a.tally"), 2, "dfx build unbuilt");

  write("icp.yaml",
        "\xef\xbb\xbf"
        "canisters:\r\n\r\n  - name: app # é\r\n");
  write(".icp/cache/artifacts/app", module);
  write(".icp/cache/mappings/local.ids.json", R"({"app": ")" + id + "\"}");
  CHECK_EXIT(script("install app\ncall app untyped ($app)"), 0, id);
  write("icp.yaml", "canisters:\n\t- name: app\n");
  CHECK_EXIT(tally("call app untyped"), 2, "icp.yaml:2:1: YAML is indented with spaces");
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// The sanitizers need more address space than these caps leave.
TEST_CASE_FIXTURE(Workspace,
                  "running out of host memory is an error, and a bomb is refused within a cap on memory and time") {
  CHECK_EXIT(tally("call echo.wat untyped", "ulimit -v 1000000; "), 1, "memory");
  write("hog.wat",
        R"((module (memory 1) (func (export "canister_update go") (drop (memory.grow (i32.const 30000))))))");
  CHECK_EXIT(tally("call hog.wat go", "ulimit -d 300000; "), 1, "memory");
  run_shell("head -c 200000000 /dev/zero | gzip -1 >" + shell_quoted(path("bomb.gz")));
  const std::string caps = "ulimit -d 600000; ulimit -t 10; ";
  CHECK_EXIT(tally("inspect bomb.gz", caps), 2, "more than");
  CHECK_EXIT(tally("call echo.wat untyped --arg-hex 4449444c016d7f0100ffffffffffffff7f", caps), 0, "not Candid");
  write("deep.tally", "install e echo.wat\ncall e untyped (" + repeated("opt ", 1'000'000) + "1)");
  CHECK_EXIT(tally("run deep.tally", caps), 2, "deep.tally:2:");
}
#endif

}  // namespace
}  // namespace tally::test
