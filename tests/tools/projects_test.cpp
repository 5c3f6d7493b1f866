// Canisters of dfx and icp projects, and the arguments that people type.
#include <fmt/core.h>

#include <filesystem>

#include "tests/tools/command.hpp"

namespace tally::test {
namespace {

/// `given` replies with what canister_init got. `variable` replies with the variable that it is asked for, or traps.
const std::string kProbe = R"((module
  (import "ic0" "msg_arg_data_size" (func $size (result i32)))
  (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "env_var_value_size" (func $value_size (param i32 i32) (result i32)))
  (import "ic0" "env_var_value_copy" (func $value_copy (param i32 i32 i32 i32 i32)))
  (memory 2) (global $length (mut i32) (i32.const 0))
  (func (export "canister_init") (export "canister_post_upgrade")
    (global.set $length (call $size)) (call $copy (i32.const 1000) (i32.const 0) (call $size)))
  (func (export "canister_query given") (call $append (i32.const 1000) (global.get $length)) (call $reply))
  ;; A short text is seven bytes of header, one of length, and its characters.
  (func (export "canister_query variable") (local $name i32) (local $value i32)
    (call $copy (i32.const 0) (i32.const 0) (call $size))
    (local.set $name (i32.load8_u (i32.const 7)))
    (local.set $value (call $value_size (i32.const 8) (local.get $name)))
    (call $value_copy (i32.const 8) (local.get $name) (i32.const 200) (i32.const 0) (local.get $value))
    (i32.store8 (i32.const 7) (local.get $value))
    (call $append (i32.const 0) (i32.const 8)) (call $append (i32.const 200) (local.get $value)) (call $reply))))";

const std::string kFirstId = "uxrrr-q7777-77774-qaaaq-cai";
const std::string kSecondId = "u6s2n-gx777-77774-qaaba-cai";

struct Project : Workspace {
  Project() {
    write("probe.wat", kProbe);
    write("deep/down/file", "");
  }

  /// A dfx.json whose canister `app` has these keys, on line 2.
  void dfx(const std::string& keys, const std::string& more = "") {
    write("dfx.json", "{\"canisters\": {\"app\": {\"wasm\": \"probe.wat\",\n" + keys + "}}" + more + "}");
  }
  /// An icp.yaml whose built canister `app` has these keys, from line 3 on.
  void icp(const std::string& keys) {
    write("icp.yaml", "canisters:\n  - name: app\n" + keys + "\n");
    build("app");
  }
  void build(const std::string& name) { write(".icp/cache/artifacts/" + name, kProbe); }

  /// All that a call from that folder prints, warnings included.
  std::string reply(const std::string& arguments, const std::string& folder = "deep/down") {
    const ShellResult result = run_shell(fmt::format("cd {} && {} call {} 2>&1", shell_quoted(path(folder)),
                                                     shell_quoted(build_path("tally")), arguments));
    return result.output.substr(0, result.output.size() - 1);
  }
  std::string variable(const std::string& canister, const std::string& name, const std::string& folder = ".") {
    return reply(fmt::format("{} variable '(\"{}\")'", canister, name), folder);
  }
};

TEST_CASE_FIXTURE(Project, "dfx.json gives the init argument, inline or in a file, and a flag wins") {
  dfx(R"j("init_arg": "(\"inline\")")j");
  CHECK(reply("app given") == "(\"inline\")");
  CHECK(reply("app given --init-arg '(true)'") == "(true)");
  CHECK(reply("app given --init-arg '()'") == "()");

  dfx(R"("init_arg_file": "args/init.txt", "candid": "app.did")");
  write("app.did", "service : (nat8) -> {}");
  CHECK_EXIT(tally("call app given"), 2, "dfx.json:2:18: init_arg_file: cannot read");
  CHECK(reply("app given --init-arg 1") == "(1 : nat8)");
  write("args/init.txt", "\xef\xbb\xbf// The size.\r\n(7)\r\n");
  CHECK(reply("app given") == "(7 : nat8)");
  write("args/init.txt", "(\n  700)");
  CHECK_EXIT(tally("call app given"), 2, "init.txt:2:3: 700 does not fit in nat8\nThe canister expects (nat8)");

  dfx(R"j("init_arg": "(1,,)")j");
  CHECK_EXIT(tally("call app given"), 2, "dfx.json:2:13: init_arg, at 1:4: expected a value");
  dfx(R"j("init_arg": "()", "init_arg_file": "args/init.txt")j");
  CHECK_EXIT(tally("call app given"), 2, "dfx.json:2:36: a canister may have init_arg or init_arg_file, but not both");
}

TEST_CASE_FIXTURE(Project, "icp.yaml gives the init argument in each of its forms") {
  write("a.txt", "(\"file\")\n");
  write("a.hex", " 4449444c00017b09\n");
  write("a.bin", std::string("DIDL\0\x01\x7b\r", 8));
  const std::vector<std::pair<std::string, std::string>> forms{
      {R"('("plain")')", R"(("plain"))"},
      {"|\n      (\"block\",\n       true)", R"(("block", true))"},
      {R"({value: '("value")', format: candid})", R"(("value"))"},
      {R"({type: text, value: '("typed")'})", R"(("typed"))"},
      {"{value: 4449444c00017b08, format: hex}", "(8 : nat8)"},
      {"{path: a.txt}", R"(("file"))"},
      {"{path: a.hex, format: hex}", "(9 : nat8)"},
      {"{path: a.bin, format: bin}", "(13 : nat8)"},
  };
  for (const auto& [form, expected] : forms) {
    icp("    init_args: " + form);
    CHECK(reply("app given") == expected);
  }
  CHECK(reply("app given --init-arg '()'") == "()");

  const std::vector<std::pair<std::string, std::string>> faults{
      {"{value: x, format: bin}", "icp.yaml:3:35: the format bin needs a path"},
      {"{value: x, format: raw}", "icp.yaml:3:35: format must be candid, hex or bin"},
      {"{value: xy, format: hex}", "icp.yaml:3:24: init_args: "},
      {"{file: a.txt}", "icp.yaml:3:16: init_args must be text, or have the key value or path"},
      {"[a]", "icp.yaml:3:16: init_args must hold a single value, not a list"},
      {"(10 : nat64)", "icp.yaml:3:20: this is not valid YAML: check the indentation, and put quotes"},
  };
  for (const auto& [form, message] : faults) {
    icp("    init_args: " + form);
    CHECK_EXIT(tally("call app given"), 2, message);
  }
}

TEST_CASE_FIXTURE(Project, "an init argument that icp would send differently gets a warning") {
  write("app.did", "service : (opt nat8) -> {}");
  icp("    init_args: '(opt (5 : nat8))'");
  CHECK(reply("app given --candid app.did", ".") == "(opt (5 : nat8))");
  icp("    init_args: (opt 5)");
  CHECK_EXIT(tally("call app given --candid app.did"), 0, "icp.yaml:3:16: init_args: icp sends this without");
  CHECK(tally("call app given --candid app.did").out == "(opt (5 : nat8))\n");
  icp("    init_args: (null, true)");
  CHECK_EXIT(tally("call app given --candid app.did"), 0, "it is sent without types, as icp sends it");
  CHECK(tally("call app given --candid app.did").out == "(null : null, true)\n");
}

TEST_CASE_FIXTURE(Project, "the local environment replaces a canister's init argument and settings as a whole") {
  const std::string canister =
      "    init_args: (false)\n    settings: {environment_variables: {A: own, B: own}}\nenvironments:\n"
      "  - {name: ic, init_args: {app: '(\"ic\")'}, settings: {app: {environment_variables: {A: ic}}}}\n";
  icp(canister);
  CHECK(reply("app given") == "(false)");
  CHECK(variable("app", "A") == "(\"own\")");

  icp(canister + "  - envs/local.yaml");
  CHECK_EXIT(tally("call app given"), 2, "icp.yaml:7:5: there is no file");
  write("envs/local.yaml",
        "name: local\ninit_args: {app: (true)}\nsettings:\n  app: {environment_variables: {A: l}}\n");
  CHECK(reply("app given") == "(true)");
  CHECK(variable("app", "A") == "(\"l\")");
  CHECK_HAS(variable("app", "B"), "trap");
}

TEST_CASE_FIXTURE(Project, "a variable may be empty or come from a file, and a canister's id wins over one") {
  icp("    settings:\n      environment_variables:\n        EMPTY:\n        WORD: &word 'null'\n        SAME: *word\n"
      "        NUMBER: 007\n        SECRET: {path: secret.txt}\n        PUBLIC_CANISTER_ID:app: stale");
  CHECK_EXIT(tally("call app given"), 2, "icp.yaml:9:24: cannot read");
  write("secret.txt", " sesame\r\n");
  write(".icp/cache/mappings/local.ids.json", fmt::format(R"({{"app": "{}"}})", kFirstId));
  CHECK(variable("app", "EMPTY") == "(\"\")");
  CHECK(variable("app", "SAME") == "(\"null\")");
  CHECK(variable("app", "NUMBER") == "(\"007\")");
  CHECK(variable("app", "SECRET") == "(\"sesame\")");
  CHECK_HAS(variable("app", "PUBLIC_CANISTER_ID:app"), kFirstId);
}

TEST_CASE_FIXTURE(Project, "canisters are listed by path or by pattern, and their paths are their own folder's") {
  write("icp.yaml", "canisters: [one, 'cans/*', './far/**/t[a-z]?ee']\n");
  CHECK_EXIT(tally("call one given"), 2, "icp.yaml:1:13: there is no file");
  write("cans/no-manifest/file", "");
  for (const auto& [name, folder] : {std::pair{"one", "one"}, {"two", "cans/2"}, {"three", "far/a/b/three"}}) {
    write(fmt::format("{}/canister.yaml", folder), fmt::format("name: {}\ninit_args: {{path: init.txt}}\n", name));
    write(fmt::format("{}/init.txt", folder), fmt::format("(\"{}\")", folder));
    CHECK_EXIT(tally(fmt::format("call {} given", name)), 2, fmt::format("is not built: run 'icp build {}'", name));
    build(name);
    CHECK(reply(fmt::format("{} given", name)) == fmt::format("(\"{}\")", folder));
  }
  CHECK(reply("cans/2 given", ".") == "(\"cans/2\")");
  CHECK(reply(". given", "one") == "(\"one\")");
  CHECK_EXIT(tally("call tree given"), 2,
             "nor a canister of the project; did you mean 'three'? It has three, one, two");
  write("apart/canister.yaml", "name: apart\n");
  CHECK_EXIT(tally("call apart given"), 2, "no icp.yaml lists apart/canister.yaml");
  write("cans/3/canister.yaml", "name: two\n");
  CHECK_EXIT(tally("call one given"), 2, "cans/3/canister.yaml:1:7: the project has two canisters named two");
}

TEST_CASE_FIXTURE(Project, "a workspace holds the modules and ids of the projects that it depends on") {
  const std::string dependency = "dependencies: [{name: post, path: vendor/mail, canisters: [box]}]\n";
  icp(dependency);
  write("vendor/mail/icp.yaml",
        "canisters: [{name: box, init_args: (false)}, {name: hidden}]\n"
        "environments: [{name: local, init_args: {box: (true)}}]\n"
        "dependencies: [{name: circle, path: ../..}]\n");
  CHECK_HAS(reply("box given", "vendor/mail"), "run 'icp build vendor/mail:box'");
  build("vendor%2Fmail%3Abox");
  write(".icp/cache/mappings/local.ids.json",
        fmt::format(R"({{"vendor/mail:box": "{}", "vendor/mail:hidden": "{}"}})", kFirstId, kSecondId));
  CHECK_HAS(variable("app", "PUBLIC_CANISTER_ID:post:box"), "(\"" + kFirstId);
  CHECK_HAS(variable("app", "PUBLIC_CANISTER_ID:post:hidden"), "trap");
  CHECK_HAS(variable("box", "PUBLIC_CANISTER_ID:hidden", "vendor/mail"), "(\"" + kSecondId);
  CHECK(tally("call vendor/mail:box given").out == "(true)\n");
  icp(dependency + "environments: [{name: local, init_args: {'vendor/mail:box': (null)}}]");
  CHECK_HAS(reply("box given", "vendor/mail"), "(null");
}

TEST_CASE_FIXTURE(Project, "a project's settings apply before the installation") {
  // The module starts with 128 KiB.
  dfx(R"("initialization_values": {"wasm_memory_limit": "128 KiB"})");
  CHECK(reply("app given") == "()");
  dfx(R"("initialization_values": {"wasm_memory_limit": 131071.0})");
  CHECK_EXIT(tally("call app given"), 1, "memory limit of 131071 bytes");
  dfx(R"("initialization_values": {"wasm_memory_limit": "128KB"})");
  CHECK_EXIT(tally("call app given"), 1, "memory limit of 128000 bytes");
  if (kHasJit) CHECK_EXIT(tally("lab app given"), 1, "the installation failed");
  dfx(R"("initialization_values": {"compute_allocation": 101})");
  CHECK_EXIT(tally("call app given"), 0, "dfx.json:2:27: compute_allocation is ignored: ComputeAllocation expected");
  for (const char* amount : {"-1", "1.5", "\"1 000\"", "\"4 GiBs\"", "\"1kb 1b\"", "\"\"", "true"}) {
    dfx(fmt::format(R"("initialization_values": {{"memory_allocation": {}}})", amount));
    CHECK_EXIT(tally("call app given"), 2, "dfx.json:2:48: memory_allocation must be a number of bytes");
  }
}

TEST_CASE_FIXTURE(Project, "a script's installation takes the project's init argument unless it has its own") {
  dfx(R"j("init_arg": "(true)", "dependencies": ["other"])j");
  write("deep/a.tally",
        "install app\ncall app given\nreinstall app ()\ncall app given\nupgrade app\ncall app given\n"
        "install copy app (false)\ncall copy given\n");
  const Ran ran = tally("run deep/a.tally");
  CHECK(ran.out == "(true)\n()\n(true)\n(false)\n");
  CHECK(ran.err.empty());
}

TEST_CASE_FIXTURE(Project, "each setting reaches the canister in its tool's units, and canister_status names it") {
  const auto expect_settings = [&](std::initializer_list<std::string> fields) {
    const Ran ran = script("install app\ncall aaaaa-aa canister_status (record { canister_id = $app })");
    CHECK(ran.err.empty());
    for (const std::string& field : fields) CHECK_HAS(ran.out, field);
  };
  icp("    settings: {compute_allocation: 1, memory_allocation: 2.5MiB, freezing_threshold: 2M,\n"
      "      reserved_cycles_limit: 4.3t, wasm_memory_limit: 1_000 kb, wasm_memory_threshold: 4096,\n"
      "      log_memory_limit: 8kib, log_visibility: public, controllers: [app, " +
      kSecondId + "]}");
  write(".icp/cache/mappings/local.ids.json", fmt::format(R"({{"app": "{}"}})", kFirstId));
  expect_settings({"compute_allocation = 1 :", "memory_allocation = 2_621_440 :", "freezing_threshold = 120 :",
                   "reserved_cycles_limit = 4_300_000_000_000 :", "wasm_memory_limit = 1_000_000 :",
                   "wasm_memory_threshold = 4_096 :", "log_memory_limit = 8_192 :",
                   "log_visibility = variant { public }", kFirstId, kSecondId, "2vxsx-fae"});

  dfx(R"("initialization_values": {"compute_allocation": "1", "freezing_threshold": "1M 15days 2min2s",
         "reserved_cycles_limit": 18446744073709551617, "log_visibility": {"allowed_viewers": ["aaaaa-aa"]}})");
  expect_settings({"compute_allocation = 1 :", "freezing_threshold = 3_926_138 :",
                   "reserved_cycles_limit = 18_446_744_073_709_551_617 :", "principal \"aaaaa-aa\""});
}

TEST_CASE_FIXTURE(Project, "a project's settings do not run a call that is in flight") {
  dfx(R"("initialization_values": {"freezing_threshold": "1s"})");
  const Ran ran = script("install e echo.wat\nstart later e fail\ninstall app\n", "--state s");
  CHECK(ran.err.empty());
  CHECK(tally("state s --json").json()["queued_messages"] == 1);
  CHECK_HAS(script("call aaaaa-aa canister_status (record { canister_id = $app })", "--state s").out,
            "freezing_threshold = 1 :");
}

TEST_CASE_FIXTURE(Project, "the module is the one that icp built last, in the place of either release") {
  const auto build_as_newest = [&](char digit, const std::string& module) {
    write(".icp/cache/artifacts/.modules/" + std::string(64, digit) + ".wasm", module);
    write(".icp/cache/artifacts/.refs/app", std::string(64, digit));
  };
  const auto age = [&](const char* file) {
    const std::string whole = path(".icp/cache/artifacts/") + file;
    std::filesystem::last_write_time(whole, std::filesystem::last_write_time(whole) - std::chrono::seconds(5));
  };
  const std::string echo = read_text(path("echo.wat"));
  write("icp.yaml", "canisters: [{name: app}]");
  CHECK_EXIT(tally("inspect app"), 2, "is not built");
  build_as_newest('a', echo);
  CHECK_EXIT(tally("call app untyped --state s"), 0, "()");

  build("app");
  age("app");
  CHECK_EXIT(tally("inspect app"), 0, "untyped");
  age(".refs/app");
  age(".refs/app");
  CHECK_EXIT(tally("inspect app"), 0, "given");

  build_as_newest('b', kProbe);
  CHECK_EXIT(tally("call app untyped --state s"), 0, "now holds other code");
  write(".icp/cache/artifacts/.refs/app", std::string(64, 'c'));
  CHECK_EXIT(tally("inspect app"), 2, "names a module that is gone: run 'icp build app'");
  write(".icp/cache/artifacts/.refs/app", "../../../../echo");
  CHECK_EXIT(tally("inspect app"), 2, "does not hold a module's hash");

  // What is left of a canister that the project no longer has is not run.
  build("removed");
  CHECK(tally("inspect removed").status == 2);
}

TEST_CASE_FIXTURE(Project, "icp.yaml gives an upgrade its own argument, and sets who sees status and snapshots") {
  const std::string statements =
      "install app\ncall app given\nupgrade app\ncall app given\nreinstall app\ncall app given\n";
  icp("    init_args: '(\"first\")'");
  CHECK(script(statements).out == "(\"first\")\n(\"first\")\n(\"first\")\n");
  icp("    init_args: '(\"first\")'\n    upgrade_args: {value: '(\"later\")'}\n"
      "    settings: {status_visibility: public, snapshot_visibility: {allowed_viewers: [aaaaa-aa]}}");
  const Ran ran = script(statements + "caller bob\ncall aaaaa-aa canister_status (record { canister_id = $app })");
  CHECK_EXIT(ran, 0, "(\"first\")\n(\"later\")\n(\"first\")\n");
  CHECK_HAS(ran.out, "allowed_viewers = vec { principal \"aaaaa-aa\" }");
  CHECK(ran.err.empty());
}

TEST_CASE_FIXTURE(Project, "a missing init argument is blamed on the place that should have it") {
  write("probe.did", "service : (nat) -> { given : () -> () query }");
  CHECK_EXIT(tally("call probe.wat given"), 2, "probe needs an init argument, and has none. Give it with --init-arg\n");
  dfx(R"("candid": "probe.did")");
  CHECK_EXIT(tally("call app given"), 2, "dfx.json:1:16, or with --init-arg\nThe canister expects (nat)");
  CHECK_EXIT(script("install app"), 2, "Give it with the key init_arg at");
}

TEST_CASE_FIXTURE(Project, "the management canister's arguments have types, and it still judges a malformed one") {
  const Ran ran = script(
      "create app\nrepeat 3\n"
      "call aaaaa-aa update_settings (record { canister_id = $app; settings = record { freezing_treshold = 1 } })\n"
      "end\ncall aaaaa-aa stop_canister (5)\nexpect reject\n");
  CHECK(ran.status == 0);
  CHECK(ran.err ==
        "warning: test.tally:3:101: freezing_treshold is not a field of settings, so it is left out; did you mean "
        "freezing_threshold?\n");
}

TEST_CASE_FIXTURE(Project, "a key of dfx.json that has no effect here gets a warning with its place") {
  dfx(R"("main": "a.ts", "custom": {}, "post_install": [], "dependencies": [], "shrink": true)");
  CHECK(reply("app given") == "()");
  const std::vector<std::pair<std::string, std::string>> keys{
      {R"("init_args": "1")", "2:1: init_args is ignored: did you mean init_arg?"},
      {R"("post_install": "./fill.sh")", "2:1: post_install is ignored"},
      {R"("pre_install": ["a"])", "2:1: pre_install is ignored"},
      {R"("dependencies": ["ledger"])", "2:1: dependencies is ignored"},
      {R"("optimize": "cycles")", "2:1: optimize is ignored: run 'dfx build app'"},
      {R"("candid": "gone.did")", "2:1: candid is ignored: there is no file gone.did"},
      {R"("source": ["dist"], "type": "assets")", "2:1: source is ignored"},
      {R"("initialization_values": {"colour": 1})", "2:27: colour is ignored"},
  };
  for (const auto& [key, warning] : keys) {
    dfx(key);
    CHECK_EXIT(tally("call app given"), 0, "dfx.json:" + warning);
  }
  dfx("\"gzip\": false", R"(, "defaults": {"replica": {"subnet_type": "system"}, "bitcoin": {"enabled": true}})");
  CHECK_EXIT(tally("call app given"), 0, "subnet_type is ignored");
  CHECK_EXIT(tally("call app given"), 0, "bitcoin.enabled is ignored");
}

TEST_CASE_FIXTURE(Project, "a key of icp.yaml that has no effect here gets a warning with its place") {
  const std::vector<std::pair<std::string, std::string>> keys{
      {"    init_arg: (1)", "3:5: init_arg is ignored: did you mean init_args?"},
      {"    init_args: {type: hex, value: (true)}", "3:17: type is ignored: the key for that is format"},
      {"    settings: {wasm_memory_limt: 1}", "3:16: wasm_memory_limt is ignored: did you mean wasm_memory_limit?"},
      {"    settings: {controllers: [nobody]}", "3:30: nobody in controllers is ignored"},
      {"    sync: {steps: [{type: script}]}", "3:5: sync is ignored"},
      {"    recipe: {type: '@dfinity/static-site@v1'}", "3:5: tally uploads none of this recipe's assets"},
      {"enviroments: []", "3:1: enviroments is ignored: did you mean environments?"},
      {"environments: [{name: local, init_args: {apps: (1)}}]", "3:42: apps is ignored: did you mean app?"},
      {"environments: [{name: local, canisters: []}]", "3:30: canisters is ignored"},
      {"networks: [{name: local, nns: true}]", "3:26: nns is ignored"},
      {"networks: [{name: local, subnets: [system]}]", "3:26: subnets is ignored"},
  };
  for (const auto& [key, warning] : keys) {
    icp(key);
    CHECK_EXIT(tally("call app given"), 0, "icp.yaml:" + warning);
  }
}

TEST_CASE_FIXTURE(Project, "dfx's module, init types and id are found as dfx finds them") {
  dfx(R"("gzip": true, "specified_id": "aaaaa-aa", "remote": {"id": {"local": ")" + kFirstId + "\"}}");
  write(".dfx/local/canisters/app/app.wasm", "(module)");
  write(".dfx/local/canisters/app/app.wasm.gz", kProbe);
  write(".dfx/local/canisters/app/constructor.did", "service : (nat16) -> {}");
  const nlohmann::json report = tally("call app given --init-arg 5 --json").json();
  CHECK(report["reply"] == "(5 : nat16)");
  CHECK(report["messages"][0]["canister"] == kFirstId);
  write("dfx.json", R"({"canisters": {"ledger": {"type": "pull"}}})");
  CHECK_EXIT(tally("call ledger given"), 2, "dfx.json:1:16: the canister ledger is pulled or remote");
}

TEST_CASE_FIXTURE(Project, "a broken project file is reported with its line and column") {
  const std::vector<std::pair<std::string, std::string>> json{
      {"", "1:1: expected '{', but the file ends"},
      {"{\"é\": 1,\r\n}", "1:8: JSON allows no comma before '}'"},
      {"{\"a\": [1, 2,]}", "1:12: JSON allows no comma before ']'"},
      {"{\"a\\\"\": -1.5e3\n \"b\": 2}", "2:2: expected ',' or '}', found \"b\""},
      {"{\"a\" 1}", "1:6: expected ':', found 1"},
      {"{\"a\": True}", "1:7: expected a value, found True"},
      {"{'a': 1}", "1:2: expected a key in double quotes"},
      {"{\n\t// why\n}", "2:2: JSON has no comments"},
      {"{\"a\": \"c:\\dir\"}", "1:7: this text is not closed on its line, or holds"},
      {"{\"a\": {\"b\": null}", "1:18: expected ',' or '}', but the file ends"},
      {"{} {}", "1:4: expected the end of the file"},
      {std::string(100'000, '['), "1:100001: expected a value, but the file ends"},
      {"[]", "1:1: the file must hold keys with values, not a list"},
      {R"({"canisters": ["app"]})", "1:15: canisters must hold keys with values, not a list"},
      {R"({"canisters": {"app": {"wasm": "probe.wat", "specified_id": "x"}}})", "1:61: specified_id: "},
  };
  for (const auto& [text, message] : json) {
    write("a/dfx.json", text);
    write("a/probe.wat", "");
    CHECK_HAS(reply("app given", "a"), "dfx.json:" + message);
  }
  const std::vector<std::pair<std::string, std::string>> yaml{
      {"    name: again", "3:5: the key name appears twice"},
      {"  - init_args: (1)", "3:5: this canister has no name"},
      {"   init_args: (1)", "3:4: this is not valid YAML: check the indentation"},
      {"    init_args: (\"\xe9\")", "3:16: init_args is not UTF-8"},
      {"    settings: &s {environment_variables: *s}", "3:15: environment_variables must be text"},
      {"    settings:\u00a0x\n    sync: 1",
       "4:9: this is not valid YAML: a colon before this place is followed by a no-"},
      {"    recipe: {type: @dfinity/rust}", "3:20: this is not valid YAML: put quotes around"},
      {"    init_args: '(1)", "4:2: this is not valid YAML: the file ends inside quotes"},
      {"---\ncanisters: []", "4:1: a second YAML document"},
  };
  for (const auto& [text, message] : yaml) {
    icp(text);
    CHECK_EXIT(tally("call app given"), 2, "icp.yaml:" + message);
  }
}

TEST_CASE_FIXTURE(Project, "a misspelt optional field gets a warning, in a call and in an init argument") {
  const std::string type = "type Order = record { name : text; fee : opt nat };\n";
  write("echo.did", type + "service : { echo : (vec Order) -> (vec Order) }");
  const Ran ran = tally(R"(call echo.wat echo '(vec { record { name = "a"; fees = opt 10 } })')");
  CHECK(ran.status == 0);
  CHECK_HAS(ran.out, "fee = null");
  CHECK(ran.err == "warning: ARGS: 1:36: fees is not a field of Order, so it is left out; did you mean fee?\n");

  write("probe.did", type + "service : (Order) -> {}");
  CHECK_EXIT(tally(R"(call probe.wat given --init-arg 'record { name = ""; Fee = 1 }')"), 0, "--init-arg: 1:27: Fee");
  dfx(R"("init_arg": "record { name = \"\"; Fee = 1 }")");
  CHECK_EXIT(tally("call app given"), 0, "dfx.json:2:13: init_arg, at 1:27: Fee is not a field");
}

TEST_CASE_FIXTURE(Project, "a sole text argument needs no quotes") {
  write("echo.did", "type Name = text; service : { echo : (Name) -> (text); untyped : (text, opt nat) -> () }");
  for (const std::string word : {"world", "two words", "42", "true", "it\\s", ""})
    CHECK(reply("echo.wat echo '" + word + "'", ".") == nlohmann::json(word).dump().insert(0, "(") + ")");
  CHECK(reply("echo.wat echo '\"quoted\"'", ".") == "(\"quoted\")");
  CHECK_EXIT(tally("call echo.wat echo '(world)'"), 2, "text needs double quotes");
  CHECK_EXIT(tally("call echo.wat echo '\"open'"), 2, "no closing quote");
  CHECK_EXIT(tally("call echo.wat untyped world"), 2, "text needs double quotes");
}

TEST_CASE_FIXTURE(Project, "a .did is read whatever its line ends, and one without a service is not passed over") {
  write("echo.did", "// Sizes.\rservice : {\r  echo : (nat8) -> (nat8); // The same.\r}\r");
  CHECK(reply("echo.wat echo 7", ".") == "(7 : nat8)");
  write("echo.did", "\xef\xbb\xbf\n");
  CHECK_EXIT(tally("call echo.wat echo 7"), 2, "echo.did is empty");
  CHECK_EXIT(tally("call probe.wat given --candid echo.did"), 2, "echo.did is empty");
  write("echo.did", "type Size = nat8;");
  CHECK_EXIT(tally("call echo.wat echo 7"), 0, "warning: echo.did declares no service");
}

TEST_CASE_FIXTURE(Project, "an unknown method is answered with the nearest name first, and a compiler's own last") {
  write("m.wat", R"((module (func (export "canister_update __motoko_async_helper") (export "canister_update put")
                                  (export "canister_query get_user") (export "canister_update increment"))))");
  CHECK_EXIT(tally("call m.wat zzz"), 2, "it has put, get_user, increment, __motoko_async_helper");
  CHECK_EXIT(tally("call m.wat getUser"), 2, "did you mean 'get_user'? It has get_user, put, increment, __motoko");
  CHECK_EXIT(tally("call m.wat inc"), 2, "did you mean 'increment'?");
  CHECK_EXIT(tally("call m.wat ptu"), 2, "did you mean 'put'?");
}

TEST_CASE_FIXTURE(Project, "a module's text is read with CR line ends, and what only a binary can say is named") {
  write("cr.wat", ";; One.\r(module\r  (func (export \"f\") (result i32) ;; Two.\r  (i32.const 42)))\r");
  CHECK_EXIT(tally("invoke cr.wat f"), 0, "42");
  // Later releases of wabt read these. The access must then trap, and not wrap around to address 0.
  write("far.wat", R"((module (memory i64 1) (func (export "f") (drop (i64.load offset=0x100000000 (i64.const 0))))))");
  const Ran far = tally("invoke far.wat f");
  CHECK_HAS(far.out + far.err, far.status == 2 ? "above the limit of 4294967295" : "out of bounds");
  write("table.wat", "(module\n  (table $t (export \"t\") i64 1 funcref))");
  const Ran table = tally("inspect table.wat");
  CHECK_HAS(table.out + table.err, table.status == 2 ? "line 2, column 30: a 64-bit table is beyond" : "sha256");
}

}  // namespace
}  // namespace tally::test
