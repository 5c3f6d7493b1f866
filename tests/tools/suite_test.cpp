// tally profile and tally bench on a test suite, and the route by which a test learns what a call has cost.
#include <doctest/doctest.h>

#include <filesystem>

#include "tests/tools/command.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

/// `work` loops `rounds` times for each byte of its argument, at 6 instructions a round. `twice` does 5 bytes' worth,
/// awaits `work` on one byte, and does 5 more. `work` also runs `step` once.
std::string worker_wat(int rounds = 1000, std::string_view step = "nop", std::string_view name = "") {
  return fmt::format(R"((module {2}
    (import "ic0" "msg_arg_data_size" (func $size (result i32))) (import "ic0" "msg_reply" (func $reply))
    (import "ic0" "canister_self_size" (func $self_size (result i32)))
    (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
    (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
    (import "ic0" "call_data_append" (func $data (param i32 i32)))
    (import "ic0" "call_perform" (func $perform (result i32)))
    (memory 1) (table funcref (elem $after)) (data (i32.const 100) "work")
    (func $spin (param $left i32) (local.set $left (i32.mul (local.get $left) (i32.const {0})))
      (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1))))))
    (func $work (export "canister_update work") (export "canister_query look") (call $spin (call $size)) {1} (call $reply))
    (func $twice (export "canister_update twice") (call $spin (i32.const 5))
      (call $self (i32.const 0) (i32.const 0) (call $self_size))
      (call $new (i32.const 0) (call $self_size) (i32.const 100) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
      (call $data (i32.const 0) (i32.const 1)) (drop (call $perform)))
    (func $after (param i32) (call $spin (i32.const 5)) (call $reply))
    (func $save (export "canister_pre_upgrade") (call $spin (i32.const 2)))
    (func $load (export "canister_post_upgrade") (call $spin (i32.const 3)))))",
                     rounds, step, name);
}

/// Writes `suite.sh`, a client of PocketIC in bash, which like the Rust client leaves its servers running.
class BashSuite : public Workspace {
 public:
  BashSuite() { build("build/worker.wasm", worker_wat()); }

  void build(const std::string& file, const std::string& wat) {
    module_ = vm::parse_wat(wat);
    write(file, text_of(module_));
  }

  /// Shell text that starts a server with an instance, and installs the module that was built last.
  [[nodiscard]] std::string start(int number = 0) const {
    return fmt::format("start {}\n", number) +
           post("/instances", {{"subnet_config_set", {{"application", {Json::object()}}}}}) +
           update({{}, "provisional_create_canister_with_cycles", encoded("(record {})")}) + install("install");
  }
  [[nodiscard]] std::string install(std::string_view mode) const {
    return update(
        {{},
         "install_code",
         encoded(fmt::format(
             R"((record {{ canister_id = principal "{}"; mode = variant {{ {} }}; arg = blob ""; wasm_module = {} }}))",
             kFirst, mode, blob_text(module_)))});
  }
  static std::string call(const std::string& method, std::size_t bytes = 1) {
    return update({Principal::from_text(kFirst), method, Bytes(bytes)});
  }
  static std::string query(const std::string& method) {
    return post("/instances/0/read/query", Client::request({Principal::from_text(kFirst), method, Bytes(1)}, "None"));
  }

  Ran run(const std::string& arguments, const std::string& steps, const std::string& prefix = "") {
    write("suite.sh", R"(set -e
      echo "the suite speaks"
      start() {
        rm -f port$1
        "$POCKET_IC_BIN" --port-file port$1 & server=$!
        until [ -s port$1 ]; do sleep 0.01; done
        port=$(<port$1)
      }
      post() {
        exec 3<>/dev/tcp/127.0.0.1/$port
        printf 'POST %s HTTP/1.0\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s' $1 ${#2} "$2" >&3
        [[ $(cat <&3) == *' 200 '* ]]
      }
    )" + steps);
    std::filesystem::create_directories(path("tmp"));
    return tally(arguments + " -- bash suite.sh", prefix + "TMPDIR=tmp ");
  }
  /// Calls each method of the module that was built last.
  Ran run_usual(const std::string& arguments) { return run(arguments, start() + call("work", 9) + call("twice")); }

  /// What `tally call` counts for the first execution of a call, and for the last.
  std::pair<std::uint64_t, std::uint64_t> counted(const std::string& method, std::size_t bytes = 1) {
    const Json messages =
        tally(fmt::format("call build/worker.wasm {} --json --arg-hex {}", method, to_hex(Bytes(bytes))))
            .json()["messages"];
    return {messages.front()["instructions"], messages.back()["instructions"]};
  }

  static constexpr const char* kFirst = "xp3jw-ot777-77777-aaaaa-cai";

 private:
  static std::string post(std::string_view path, const Json& body) {
    return fmt::format("post {} {}\n", path, shell_quoted(body.dump()));
  }
  static std::string update(const Call& call) {
    const std::string tick = post("/instances/0/update/tick", Json::object());
    return post("/instances/0/update/submit_ingress_message", Client::request(call, "None")) + tick + tick;
  }

  Bytes module_;
};

std::map<std::string, Json> methods_in(const Ran& ran) {
  INFO(ran.out, ran.err);
  REQUIRE(ran.status == 0);
  std::map<std::string, Json> rows;
  const Json report = ran.json();
  for (const Json& row : report["methods"])
    rows[row["canister"].get<std::string>() + "." + row["method"].get<std::string>()] = row;
  return rows;
}

}  // namespace

TEST_CASE("a suite's table joins its servers, and has each method's calls across awaits") {
  BashSuite suite;
  const std::string first =
      suite.start(1) + BashSuite::call("work", 2) + BashSuite::call("work", 9) + BashSuite::query("look");
  const std::string second =
      suite.start(2) + BashSuite::call("twice") + BashSuite::call("work", 4) + suite.install("upgrade");
  const Ran ran =
      suite.run("profile --json -o all.folded", fmt::format("(\n{}) & one=$!\n{}wait $one\n", first, second));
  auto rows = methods_in(ran);
  CHECK(rows.size() == 5);
  CHECK_HAS(ran.err, "the suite speaks");

  // One of the four is the call from `twice`.
  const Json& work = rows["worker.work"];
  CHECK(work["calls"] == 4);
  CHECK(work["least"] == suite.counted("work", 1).first);
  CHECK(work["median"] == suite.counted("work", 2).first);
  CHECK(work["most"] == suite.counted("work", 9).first);
  CHECK(work["cycles"] > 5'000'000);
  const auto [before_await, after_await] = suite.counted("twice");
  CHECK(rows["worker.twice"]["calls"] == 1);
  CHECK(rows["worker.twice"]["median"] == before_await + after_await);
  CHECK(rows["worker.look"]["most"] == work["least"]);
  CHECK(rows["worker.look"]["cycles"] == 0);

  // The module has no `init`.
  CHECK(rows["worker.[install]"]["calls"] == 2);
  CHECK(rows["worker.[install]"]["most"] == 0);
  CHECK(rows["worker.[install]"]["cycles"] > 5'000'000);
  CHECK(rows["worker.[upgrade]"]["calls"] == 1);
  const Ran upgraded =
      suite.script("install worker build/worker.wasm\nprofile upgrade worker build/worker.wasm", "--json");
  CHECK(rows["worker.[upgrade]"]["most"] == upgraded.json()["instructions"]);

  const std::string folded = read_text(suite.path("all.folded"));
  for (const char* stack : {"worker.twice;worker.work;", "worker.look;", "worker.[upgrade];save;"})
    CHECK_HAS(folded, stack);
  CHECK(std::filesystem::is_empty(suite.path("tmp")));
  CHECK_FALSE(std::filesystem::exists(suite.path("port1")));
}

TEST_CASE("bench gates on a suite's table, and names the functions that grew") {
  BashSuite suite;
  CHECK_EXIT(suite.run_usual("bench"), 1, "no baseline in suite_results.yml");
  CHECK_EXIT(suite.run_usual("bench --persist"), 0, "saved suite_results.yml");
  CHECK_EXIT(suite.run_usual("bench --noise-threshold 0"), 0, "0 regressed, 0 improved, 0 new, 3 unchanged");
  CHECK_EXIT(suite.run("bench", suite.start() + BashSuite::call("work", 9) + BashSuite::call("work")), 1,
             "'worker.twice' is saved");
  CHECK_EXIT(suite.run("bench .work", suite.start() + BashSuite::call("work", 9) + BashSuite::call("work")), 0,
             "1 unchanged");

  SUBCASE("a dearer module") {
    suite.build("build/worker.wasm", worker_wat(1200));
    CHECK_EXIT(suite.run_usual("bench"), 1, "worker.work:\n  in the mean call:\n    grew: +6,000 in spin\n");
    const Ran markdown = suite.run_usual("bench --format markdown");
    CHECK(markdown.out.starts_with("| Method | Calls | Least | Median | Most | Cycles |"));
    CHECK_EXIT(markdown, 1, "Functions that grew:\n\n- worker.twice: +12,000 in spin");
    CHECK(suite.run_usual("bench --json").json()["results"][8]["status"] == "regressed");
    CHECK_EXIT(suite.run_usual("bench --noise-threshold 25"), 0, "3 unchanged");
  }
  SUBCASE("only the dearest call is dearer") {
    const std::string steps = suite.start() + BashSuite::call("work", 12) + BashSuite::call("twice");
    CHECK_EXIT(suite.run("bench", steps), 1, "grew: +9,000 in spin");
  }
  SUBCASE("a namesake that is added takes no name away") {
    const std::string usual = suite.start() + BashSuite::call("work", 9) + BashSuite::call("twice");
    suite.build("a/worker.wasm", worker_wat(5000));
    CHECK_EXIT(suite.run("bench", usual + suite.start(1) + BashSuite::call("work")), 0, "2 new, 3 unchanged");
  }
  SUBCASE("only a call that has no column is dearer") {
    const auto calls = [&](std::size_t bytes) {
      std::string steps = suite.start();
      for (const std::size_t each : {1UL, 1UL, 1UL, bytes, 9UL}) steps += BashSuite::call("work", each);
      return steps;
    };
    CHECK_EXIT(suite.run("bench --persist", calls(2)), 0, "saved");
    CHECK_EXIT(suite.run("bench", calls(8)), 1, "all calls' instructions: 125,110 (regressed by");
    CHECK_EXIT(suite.run("bench", calls(1)), 0, "0 regressed, 1 improved");
    CHECK_EXIT(suite.run("bench", calls(2) + BashSuite::call("work")), 0, "0 new, 2 unchanged");
  }
  SUBCASE("a build that was saved as a copy of the last release") {
    suite.build("released.wasm", worker_wat());
    const std::string released = suite.start(1) + BashSuite::call("work");
    CHECK_EXIT(suite.run("bench --persist", released + suite.start(2) + BashSuite::call("work")), 0, "released.work");
    suite.build("build/worker.wasm", worker_wat(1200));
    CHECK_EXIT(suite.run("bench", released + suite.start(2) + BashSuite::call("work")), 1,
               "2 modules share the rows of 'released'");
  }
  SUBCASE("more memory") {
    suite.build("build/worker.wasm", worker_wat(1000, "(drop (memory.grow (i32.const 2)))"));
    CHECK_EXIT(suite.run_usual("bench --noise-threshold 50"), 1, "most heap_increase: 2 pages (regressed from 0)");
  }
  SUBCASE("a module from another file keeps the saved name") {
    suite.build("other/next.wasm", worker_wat(1200));
    const Ran ran = suite.run_usual("bench");
    CHECK_HAS(ran.err, "'next' has the methods of the saved 'worker'");
    CHECK_EXIT(ran, 1, "2 regressed, 0 improved, 0 new, 1 unchanged (");
  }
  SUBCASE("another cost model") {
    CHECK_EXIT(suite.run_usual("bench --costs ic-2025"), 2, "was counted by ic-2026, not ic-2025");
    CHECK_EXIT(suite.run("bench", "export TALLY_COSTS=ic-2025\n" + suite.start()), 2, "and this run by ic-2025");
    CHECK_EXIT(suite.run_usual("bench --costs ic-2025 --persist --results old.yml"), 0, "(ic-2025)");
    CHECK_EXIT(suite.run_usual("bench --results old.yml"), 0, "3 unchanged (ic-2025)");
  }
}

TEST_CASE("a suite's canister is named by its file, its module or a method") {
  BashSuite suite;
  const auto name = [&] { return methods_in(suite.run("profile --json", suite.start())).begin()->first; };
  suite.build("a/b.c\x1b.wasm", worker_wat(2));
  CHECK(name() == R"(b_c\x1b.[install])");
  suite.build("node_modules/hidden.wasm", worker_wat(3, "nop", "$shop-0123456789abcdef.wasm"));
  CHECK(name() == "shop.[install]");
  suite.build("node_modules/hidden.wasm", worker_wat(4));
  CHECK(name() == "canister with look.[install]");

  Scratch elsewhere;
  std::filesystem::create_directory_symlink(elsewhere.path(), suite.path("target"));
  std::filesystem::create_directory_symlink("..", suite.path("a/up"));
  suite.build("target/linked.wasm", worker_wat(6));
  CHECK(name() == "linked.[install]");

  suite.build("old/worker.wasm", worker_wat(5));
  const std::string old = suite.start();
  suite.build("build/worker.wasm", worker_wat());
  auto rows = methods_in(suite.run("profile --json", old + suite.install("upgrade")));
  CHECK(rows.size() == 2);
  CHECK(rows["old/worker.[install]"]["calls"] == 1);
  CHECK(rows["build/worker.[upgrade]"]["calls"] == 1);
}

TEST_CASE("a suite's own failure is passed on, and saves nothing") {
  BashSuite suite;
  const std::string failing = suite.start() + BashSuite::call("work") + "exit 7\n";
  CHECK_EXIT(suite.run("bench --persist", failing), 7, "status 7, so nothing was saved");
  CHECK_FALSE(std::filesystem::exists(suite.path("suite_results.yml")));
  CHECK_EXIT(suite.run("profile -o all.html", failing), 7, "worker.work");
  CHECK_HAS(read_text(suite.path("all.html")), "worker.work");
  CHECK_EXIT(suite.run("bench", "kill -KILL $$"), 137, "status 137");
  // The signal reaches the command, and the server that it leaves is ended.
  CHECK_EXIT(suite.run("bench", suite.start() + "kill -TERM $PPID; exec sleep 100"), 143, "worker.[install]");
  CHECK_FALSE(std::filesystem::exists(suite.path("port0")));
}

TEST_CASE("a suite that measures nothing, or is asked for wrongly, is no success") {
  BashSuite suite;
  CHECK_EXIT(suite.run("bench --persist", "true"), 2, "ran no canister on tally");
  CHECK_EXIT(suite.run("profile", "start 0"), 2, "ran no canister on tally");
  CHECK_EXIT(
      suite.run("bench",
                R"(rm -f port; "$POCKET_IC_BIN" --live --port-file port & until [ -s port ]; do sleep 0.01; done)"),
      2, "ran no canister");
  CHECK_EXIT(suite.run("bench nothing", suite.start()), 2, "no method's name contains 'nothing'");
  CHECK_EXIT(suite.tally("bench -- no-such-program"), 2, "cannot run 'no-such-program': No such file");
  CHECK_EXIT(suite.tally("bench --"), 2, "no command follows --");
  CHECK_EXIT(suite.tally("bench --engine interpreter -- true"), 2, "--engine does not go with a command");
  CHECK_EXIT(suite.tally("profile -o missing/all.html -- true"), 2, "cannot write missing/all.html");
  // After a module, the dashes only end the flags.
  CHECK_EXIT(suite.tally("profile build/worker.wasm -- twice"), 0, "spin");
}

TEST_CASE("a server that is killed loses none of a suite's calls") {
  BashSuite suite;
  const std::string steps = suite.start() + BashSuite::call("work") + "kill -KILL $server; wait $server || true\n";
  CHECK_EXIT(suite.run("bench --persist", steps), 0, "no functions are named, since a server was killed");
  CHECK_HAS(read_text(suite.path("suite_results.yml")), std::to_string(suite.counted("work").first));
  CHECK_EXIT(suite.run("profile", steps), 1, "the profile is not whole");

  // A server that has been stopped is woken to write its profile, whose functions a later loss does not take away.
  CHECK_EXIT(suite.run("bench --persist", suite.start() + BashSuite::call("work") + "kill -STOP $server"), 0, "saved");
  CHECK_EXIT(suite.run("bench --persist", steps), 0, "no functions are named");
  CHECK_HAS(read_text(suite.path("suite_results.functions.yml")), "spin");
}

TEST_CASE("a client that changes the mode of the server's file leaves the installed one alone") {
  BashSuite suite;
  const auto mode = [] { return std::filesystem::status(build_path("tally-server")).permissions(); };
  const auto before = mode();
  CHECK_EXIT(suite.run("profile", "chmod 500 \"$POCKET_IC_BIN\"\n" + suite.start()), 0, "worker.[install]");
  CHECK(mode() == before);
}

TEST_CASE("a test gets the executions since a mark") {
  BashSuite suite;
  Client client;
  const Principal worker = client.install(client.create(), worker_wat());
  client.update({worker, "work", Bytes(1)});
  const Json first = client.post("tally/executions");
  CHECK(first["executions"].empty());

  const std::uint64_t balance = client.cycles(worker);
  client.update({worker, "twice", Bytes(1)});
  const Json second = client.post("tally/executions");
  client.query({worker, "look", Bytes(3)});
  const Json cost = client.post("tally/executions", {{"since", first["mark"]}});
  const auto [before_await, after_await] = suite.counted("twice");
  const std::uint64_t looked = suite.counted("look", 3).first;
  CHECK(cost["instructions"] == before_await + suite.counted("work").first + after_await + looked);
  CHECK(cost["page_instructions"] == 160'000);
  CHECK(cost["cycles"] == balance - client.cycles(worker));
  const Json& executions = cost["executions"];
  REQUIRE(executions.size() == 4);
  CHECK(executions[1]["parent_call_context"] == executions[0]["call_context"]);
  CHECK(executions[2]["entry"] == "reply_callback");
  CHECK(executions[2]["counter_0"] == after_await);
  CHECK(executions[2]["counter_1"] == before_await + after_await);
  CHECK(client.post("tally/executions", {{"since", second["mark"]}})["instructions"] == looked);

  for (const char* mark : {"", "0-99-0-0-0", "1-0-0-0-0", "0-0-0-0", "0-0-0-0-x"})
    CHECK_REFUSED(client.post("tally/executions", {{"since", mark}}), "a mark that this instance has given");
  CHECK_REFUSED(client.post("tally/executions", {{"after", 0}}), "takes only 'since'");
}

TEST_CASE("limit: the executions that a test can list, whose sums stay whole") {
  Client client;
  const Principal worker = client.install(client.create(), worker_wat(1));
  const Json since{{"since", client.post("tally/executions")["mark"]}};
  const std::string look = Client::request({worker, "look", Bytes(1)}, "None").dump();
  for (int i = 0; i < 10'001; ++i) client.service.handle("POST", "/instances/0/read/query", look);
  const Json cost = client.post("tally/executions", since);
  CHECK(cost["executions"].size() == 10'000);
  CHECK(cost["omitted"] == 1);
  CHECK(cost["instructions"] == 10'001 * cost["executions"][0]["instructions"].get<std::uint64_t>());
}

}  // namespace tally::test
