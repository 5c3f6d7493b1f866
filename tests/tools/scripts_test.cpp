// tally run and tally bench.
#include <fmt/core.h>

#include <filesystem>

#include "tests/tools/command.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

TEST_CASE_FIXTURE(Workspace,
                  "the stores of both widths roll back, commit at an await, run a timer and survive an upgrade") {
  if (!have_shared()) return;
  for (const char* name : {"store", "store32"}) {
    const std::string text = fmt::format(R"(install store "{0}"
call store put ("x", 7)
call store put_then_trap ("x")
expect reject "refused"
call store get ("x")
expect (opt 7)
call store put_await_trap ("y")
expect reject
call store get ("y")
expect (opt 1)
call store tick_in (5)
advance 4s
call store tick_count
expect (0)
advance 1s
call store tick_count
expect (1)
upgrade store "{0}"
call store get ("x")
expect (opt 7)
reinstall store
call store size
expect (0)
)",
                                         shared_path(fmt::format("canisters/{}.wasm.gz", name)));
    for (const std::string& engine : engine_names())
      CHECK_EXIT(script(text, "--engine " + engine), 0, "(opt (7 : nat))");
  }
}

TEST_CASE_FIXTURE(Workspace, "a timer that is due runs before the next call, and is not counted in it") {
  write("timer.wat", R"((module (import "ic0" "global_timer_set" (func $set (param i64) (result i64)))
    (import "ic0" "msg_reply" (func $reply)) (global $fired (mut i32) (i32.const 0))
    (func $arm (export "canister_init") (global.set $fired (i32.const 0)) (drop (call $set (i64.const 1))))
    (func (export "canister_global_timer") (global.set $fired (i32.const 1)))
    (func (export "canister_update go") (if (i32.eqz (global.get $fired)) (then unreachable)) (call $arm) (call $reply))))");
  const nlohmann::json call = tally("call timer.wat go --json").json();
  CHECK(call["status"] == "replied");
  CHECK(call["messages"].size() == 1);
  CHECK(script("install t timer.wat\ncall t go\ncall t go").status == 0);
}

TEST_CASE_FIXTURE(Workspace, "call, run, profile and bench report the same cycles, by cause") {
  const std::string call = R"(echo.wat echo '(record { name = "a"; size = 1 })')";
  const nlohmann::json json = tally("call --json " + call).json();
  const std::uint64_t execution = 5'000'000 + json["instructions"].get<std::uint64_t>();
  const std::uint64_t ingress = json["cycles_by_cause"]["ingress"];
  CHECK(json["cycles_by_cause"]["execution"] == execution);
  CHECK(json["cycles"] == execution + ingress);
  CHECK(tally("call --json --limit 99999999999999 " + call).json()["cycles"] == json["cycles"]);
  CHECK(tally("call --json --costs unit " + call).json()["cycles"].is_null());

  const std::string line = fmt::format("{} cycles: ingress {}; execution {}", with_separators(execution + ingress),
                                       with_separators(ingress), with_separators(execution));
  const std::string statements = "install e echo.wat\nbench one e echo (record { name = \"a\"; size = 1 })\n";
  CHECK_EXIT(tally("call --trace " + call), 0, line);
  CHECK_EXIT(tally("profile " + call), 0, line);
  CHECK_EXIT(script(statements + "advance 1d", "--trace"), 0, line);
  CHECK_EXIT(script(statements + "advance 1d", "--trace"), 0, "cycles: storage");
  CHECK_EXIT(tally("bench --script test.tally"), 1, line);
  CHECK(tally("bench --script test.tally --json").json()["results"][0]["cycles"] == json["cycles"]);
}

TEST_CASE_FIXTURE(Workspace, "a script's canister outlives its starting cycles, and still freezes") {
  CHECK_EXIT(script(R"(install e echo.wat
advance 150000d
update e untyped
call aaaaa-aa update_settings (record { canister_id = $e; settings = record { freezing_threshold = opt 18_000_000_000_000_000_000 } })
update e untyped)"),
             1, "test.tally:5:1: rejected: Canister lxzze-o7777-77777-aaaaa-cai is out of cycles");
}

TEST_CASE_FIXTURE(Workspace, "the relay shows both meanings of counter 1") {
  if (!have_shared()) return;
  const auto blocks = [&](const std::string& meaning) {
    const std::string text = fmt::format("install a \"{0}\"\ninstall b \"{0}\"\ncall a a_1 (principal \"$b\")",
                                         shared_path("canisters/relay32.wasm.gz"));
    const std::string hex = script(text, "--json --counter-1 " + meaning).json()["reply_hex"];
    std::vector<std::uint64_t> readings;
    for (std::size_t at = hex.size() - 5 * 16; at < hex.size(); at += 16)
      readings.push_back(__builtin_bswap64(std::stoull(hex.substr(at, 16), nullptr, 16)));
    const std::uint64_t unit = readings[0];
    for (std::uint64_t& reading : readings) reading = (reading + unit / 2) / unit;
    return readings;
  };
  CHECK(blocks("call-context") == std::vector<std::uint64_t>{1, 2, 3, 2 + 4, 1 + 5});
  CHECK(blocks("call-graph") == std::vector<std::uint64_t>{1, 2, 1 + 3, 2 + 4, 1 + 3 + 5});
}

TEST_CASE_FIXTURE(Workspace, "a comment in a script's value nests, as it does in any Candid text") {
  const std::string call = "install e echo.wat\ncall e untyped ";
  CHECK_EXIT(script(call + "(1 /* a /* b */ # ( \" */)"), 0, "(1 : int)");
  CHECK_EXIT(script(call + "(1 /* a /* b */\n)\n*/, 2)"), 0, "(1 : int, 2 : int)");
  CHECK_EXIT(script(call + "(1 /* a /* b */)"), 2, "never closed");
}

TEST_CASE_FIXTURE(Workspace, "tabs separate the words of an expect as spaces do") {
  CHECK_EXIT(script("install e echo.wat\ncall e untyped (1)\nexpect\tno\ttrap"), 0, "(1 : int)");
}

TEST_CASE_FIXTURE(Workspace, "a script reads the same however it was saved, and from standard input") {
  const std::string text =
      "# é\ninstall e echo.wat # the module\n\ncall e echo (record {\n  name = \"# ) $5\"; # a comment (\n  size = 1 "
      "})\n"
      "expect (record { size = 1; name = \"# ) $5\" })\n";
  const Ran clean = script(text);
  CHECK_EXIT(clean, 0, "# ) $5");
  CHECK(script(as_saved_on_windows(text)).out == clean.out);
  CHECK(tally("run - <test.tally").out == clean.out);
  CHECK_EXIT(script(std::string("\xff\xfe#\0", 4)), 2, "UTF-16");
}

TEST_CASE_FIXTURE(Workspace, "a script's errors and failures give the file, line and column") {
  const std::string start = "install e echo.wat\n";
  CHECK_EXIT(script(start + "  cal e"), 2, "test.tally:2:3: there is no statement 'cal'");
  CHECK_EXIT(script(start + "call f echo"), 2, "test.tally:2:6: 'f' is neither");
  CHECK_EXIT(script(start + "call e nope"), 2, "test.tally:2:8: the canister has no method");
  CHECK_EXIT(script(start + "call e echo (record { name = \"$e\";\n size = 256 })"), 2, "test.tally:3:9: ");
  CHECK_EXIT(script(start + "call e echo (record {"), 2, "test.tally:2:13: a bracket");
  CHECK_EXIT(script(start + "advance 5"), 2, "test.tally:2:9: a duration");
  CHECK_EXIT(script(start + "expect (1)\nexpect"), 2, "test.tally:3:1: the form is");
  CHECK_EXIT(script(start + "call e untyped (1)\nexpect (2)"), 1, "test.tally:3:1: expected (2), and got (1 : int)");
  CHECK_EXIT(script(start + "call e untyped\nexpect reject"), 1, "expected a reject");
  const Ran stopped = script(start + "call e fail\ncall e untyped (42)");
  CHECK_EXIT(stopped, 1, "test.tally:2:1: rejected");
  CHECK(stopped.out.empty());
}

TEST_CASE_FIXTURE(Workspace, "statements set the caller, the id, cycles, variables, stable memory and HTTP mocks") {
  write("probe.wat", R"((module
    (import "ic0" "msg_caller_copy" (func $caller (param i32 i32 i32)))
    (import "ic0" "canister_cycle_balance" (func $balance (result i64)))
    (import "ic0" "env_var_value_copy" (func $variable (param i32 i32 i32 i32 i32)))
    (import "ic0" "stable_read" (func $read (param i32 i32 i32)))
    (import "ic0" "msg_arg_data_size" (func $size (result i32)))
    (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
    (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
    (import "ic0" "call_data_append" (func $data (param i32 i32)))
    (import "ic0" "call_cycles_add" (func $pay (param i64))) (import "ic0" "call_perform" (func $perform (result i32)))
    (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
    (memory 1) (table funcref (elem $back))
    (data (i32.const 0) "DIDL\00\04\68\78\71\71\01\0a..................\02..\02..KEYhttp_request")
    (func (export "canister_init")
      (call $variable (i32.const 36) (i32.const 3) (i32.const 31) (i32.const 0) (i32.const 2)))
    (func (export "canister_query probe") (call $caller (i32.const 12) (i32.const 0) (i32.const 10))
      (i64.store (i32.const 22) (i64.div_u (call $balance) (i64.const 1_000_000_000)))
      (call $read (i32.const 34) (i32.const 0) (i32.const 2)) (call $append (i32.const 0) (i32.const 36)) (call $reply))
    (func (export "canister_update fetch") (call $copy (i32.const 100) (i32.const 0) (call $size))
      (call $new (i32.const 0) (i32.const 0) (i32.const 39) (i32.const 12) (i32.const 0) (i32.const 0) (i32.const 0)
        (i32.const 0))
      (call $data (i32.const 100) (call $size)) (call $pay (i64.const 30000000000)) (drop (call $perform)))
    (func $back (param i32) (call $copy (i32.const 100) (i32.const 0) (call $size))
      (call $append (i32.const 100) (call $size)) (call $reply))))");
  write("a file.bin", "st");
  CHECK_EXIT(script(R"(create p ryjl3-tyaaa-aaaaa-aaaba-cai
env p KEY "é"
cycles p 1_500_000_000
install p probe.wat
stable p "a file.bin"
caller $p
call p probe
expect (principal "ryjl3-tyaaa-aaaaa-aaaba-cai", 100_001, "é", "st")
http https://a.test/* 201 "@a file.bin"
http https://a.test/down fail "no route"
call p fetch (record { url = "https://a.test/x"; method = variant { get }; headers = vec {} })
expect (record { status = 201; headers = vec {}; body = blob "st" })
call p fetch (record { url = "https://a.test/down"; method = variant { get }; headers = vec {} })
expect reject "reject callback"
caller anonymous
call aaaaa-aa stop_canister (record { canister_id = $p })
update p probe
expect reject "is stopped"
)"),
             0, "201");
}

std::string worker(int rounds) {
  return fmt::format(R"((module (import "ic0" "msg_reply" (func $reply))
    (func $work (local i32) (loop (br_if 0
      (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {})))))
    (func (export "canister_update go") (call $work) (call $reply))))",
                     rounds);
}

TEST_CASE_FIXTURE(Workspace,
                  "a script's benchmark is saved only on request, passes unchanged, and fails naming what grew") {
  write("w.wat", worker(1000));
  write("bench.tally", "install w w.wat\nbench \"=a|b\" w go\nbench other w go\n");
  CHECK_EXIT(tally("bench"), 1, "(new)");
  CHECK(!std::filesystem::exists(path("bench_results.yml")));
  CHECK(tally("bench --persist").status == 0);
  CHECK_EXIT(tally("bench"), 0, "0 regressed, 0 improved, 0 new, 2 unchanged (ic-2026)");
  CHECK_EXIT(tally("bench --costs unit"), 2, "counted by ic-2026");
  CHECK_EXIT(tally("bench nothing"), 2, "no benchmark's name");

  write("w.wat", worker(1010));
  CHECK_EXIT(tally("bench"), 0, "within noise");
  CHECK_EXIT(tally("bench --noise-threshold 0.5"), 1, "grew: +80 in work");
  CHECK_EXIT(tally("bench --noise-threshold nan"), 2, "not a number");
  write("w.wat", worker(2000));
  CHECK_EXIT(tally("bench --format csv"), 1, "regressed,\"'=a|b\",1,0,0.00,");
  CHECK_EXIT(tally("bench --format markdown"), 1, "| =a\\|b | ");
  CHECK(tally("bench other --json").json()["results"][0]["grown"][0]["instructions"] == 8000);
  CHECK(tally("bench other --persist").status == 0);
  CHECK_EXIT(tally("bench"), 1, "1 regressed, 0 improved, 0 new, 1 unchanged");

  write("bench_results.yml", "benches: [1]\n");
  CHECK_EXIT(tally("bench --persist"), 2, "bench_results.yml:1:10");
  CHECK(read_text(path("bench_results.yml")) == "benches: [1]\n");
}

TEST_CASE_FIXTURE(Workspace, "a benchmark that improves names what shrank") {
  write("w.wat", worker(2000));
  write("bench.tally", "install w w.wat\nbench b w go\n");
  CHECK(tally("bench --persist").status == 0);
  write("w.wat", worker(1000));
  CHECK_EXIT(tally("bench"), 0, "shrank: -8,000 in work");
  CHECK_EXIT(tally("bench --format markdown"), 0, "Functions that shrank:\n\n- b: -8,000 in work\n");
  const nlohmann::json result = tally("bench --json").json()["results"][0];
  CHECK(result["shrunk"] ==
        nlohmann::json::parse(R"([{"function": "work", "instructions": 8000, "page_instructions": 0}])"));
  CHECK(result["grown"].empty());
}

TEST_CASE_FIXTURE(Workspace, "closures are compared as one with results that have them as one") {
  const auto write_closure = [&](int rounds) {
    std::string text = worker(rounds);
    for (std::size_t at = 0; (at = text.find("$work", at)) != std::string::npos;) text.replace(at, 5, "$$lambda");
    // By this export the module is known to be Motoko's.
    text.insert(text.size() - 1, R"((func (export "canister_update __motoko_async_helper")))");
    write("w.wat", text);
  };
  write_closure(1000);
  write("bench.tally", "install w w.wat\nbench b w go\n");
  CHECK(tally("bench --persist").status == 0);
  write_closure(2000);
  CHECK_EXIT(tally("bench"), 1, "grew: +8,000 in canister_update go::$lambda\n");

  std::string saved = read_text(path("bench_results.functions.yml"));
  const std::string_view owner = "canister_update go::";
  write("bench_results.functions.yml", saved.erase(saved.find(owner), owner.size()));
  CHECK_EXIT(tally("bench"), 1, "grew: +8,000 in $lambda\n");
}

TEST_CASE_FIXTURE(Workspace, "a canbench project's configuration is checked") {
  CHECK_EXIT(tally("bench"), 2, "neither canbench.yml nor bench.tally");
  write("canbench.yml", "build_cmd: echo\n");
  CHECK_EXIT(tally("bench"), 2, "wasm_path is missing");
  write("canbench.yml",
        "\xef\xbb\xbf"
        "build_cmd: exit 3\r\nwasm_path: echo.wat\r\n");
  CHECK_EXIT(tally("bench"), 2, "build_cmd failed: exit 3");
  write("other.yml", "wasm_path: echo.wat\ninit_args:\n  hex: zz\n");
  CHECK_EXIT(tally("bench", "CANBENCH_CFG_FILE=other.yml "), 2, "hexadecimal");
}

TEST_CASE_FIXTURE(Workspace, "a script's file that has no statement is an error, and an empty standard input is none") {
  for (const char* text : {"", "\xef\xbb\xbf\r\n# Nothing yet.\r\n"}) {
    write("s.tally", text);
    for (const char* command : {"run", "explore", "bench --script", "fuzz echo.wat --runs 1 --setup"})
      CHECK_EXIT(tally(std::string(command) + " s.tally"), 2, "s.tally has no statement");
    CHECK_EXIT(tally("explore - <s.tally"), 2, "has no statement");
    CHECK(tally("run - <s.tally").status == 0);
  }
}

TEST_CASE_FIXTURE(Workspace, "a canister that tally tops up gets one warning") {
  // A year of this allocation costs 32 T cycles, so the fourth and the eighth run short.
  const Ran ran = script(R"(install e echo.wat
    call aaaaa-aa update_settings (record { canister_id = $e; settings = record { memory_allocation = opt 3_400_000_000 } })
    repeat 10
      advance 365d
    end
    call e untyped)");
  constexpr std::string_view kWarning = "warning: e: it ran short of cycles, and tally has given it back its fees";
  CHECK_EXIT(ran, 0, kWarning);
  CHECK(ran.err.find(kWarning) == ran.err.rfind(kWarning));
  CHECK(script("install e echo.wat\nadvance 365d\ncall e untyped").err.empty());
}

TEST_CASE_FIXTURE(Workspace, "each command that installs a module warns of a limit that the network may have") {
  std::string locals;
  for (int local = 0; local < 10'001; ++local) locals += " i32";
  write("m.wat", fmt::format(R"((module (import "ic0" "msg_reply" (func $reply))
    (func (export "canister_update go") (call $reply)) (func (local{}))))",
                             locals));
  write("m.did", "service : { go : () -> () }");
  write("s.tally", "install m m.wat\nbench b m go\n");
  for (const char* command :
       {"call m.wat go", "profile m.wat go", "run s.tally", "explore s.tally", "fuzz m.wat --runs 1",
        "bench --script s.tally --persist", "lab m.wat go --time 0.1", "inspect m.wat"}) {
    if (!can_run(command)) continue;
    CHECK_EXIT(tally(command), 0, "has 10,001 locals; the network may refuse more than 10,000");
  }
}

TEST_CASE_FIXTURE(Workspace, "a module's names cannot break a line or turn text around, in any output") {
  constexpr std::string_view kName = R"(a\e2\80\aeb\e2\80\a8c)";
  write("m.wat", fmt::format(R"((module (import "ic0" "msg_reply" (func $reply))
    (func (export "canister_update {0}") (call $reply)) (func (export "canister_update t{0}") unreachable)))",
                             kName));
  write("m.did", fmt::format(R"(service : {{ "{0}" : () -> (); "t{0}" : () -> () }})", kName));
  write("s.tally", fmt::format("install m m.wat\nbench \"{0}\" m \"{0}\"\ncall m \"t{0}\"\nexpect reject\n", kName));
  for (const char* command :
       {"inspect m.wat", "inspect m.wat --json", "disasm m.wat", "call m.wat other", "run s.tally --trace --top 9",
        "run s.tally --json", "fuzz m.wat --runs 50", "bench --script s.tally", "bench --script s.tally --format csv",
        "bench --script s.tally --format markdown", "run s.tally --profile p.folded && cat p.folded",
        "run s.tally --profile p.svg && cat p.svg", "run s.tally --profile p.html && cat p.html"}) {
    if (!can_run(command)) continue;
    const Ran ran = tally(command);
    const std::string all = ran.out + ran.err;
    INFO(std::string(command), ": ", all.substr(0, 2000));
    CHECK((all.find("xe2") != std::string::npos || all.find("202e") != std::string::npos));
    CHECK(all.find(text_of(from_hex("e280ae"))) == std::string::npos);
    CHECK(all.find(text_of(from_hex("e280a8"))) == std::string::npos);
  }
}

}  // namespace
}  // namespace tally::test
