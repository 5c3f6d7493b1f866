// --state and tally state.
#include <filesystem>

#include "tally/state_folder.hpp"
#include "tests/tools/child.hpp"
#include "tests/tools/counter.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Its commands use the state folder `s`.
class StateWorkspace : public CounterWorkspace {
 public:
  Ran call(const std::string& arguments) { return tally("call --state s " + arguments); }
  Ran run(const std::string& text) { return script(text, "--state s"); }
  json listing() { return tally("state s --json").json(); }

  /// Every file of the folder, with its contents.
  [[nodiscard]] std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> all;
    for (const auto& entry : fs::recursive_directory_iterator(path("s"))) {
      if (entry.is_regular_file()) all[entry.path()] = read_text(entry.path());
    }
    return all;
  }
  void check_refused(const std::string& arguments, const std::string& message) {
    const auto before = files();
    INFO(arguments);
    CHECK_EXIT(tally(arguments), 2, message);
    CHECK((files() == before));
  }

  [[nodiscard]] json notes() const { return json::parse(StateFolder(path("s"), StateFolder::Access::read).notes()); }
  void set_notes(const std::string& text) const {
    StateFolder folder(path("s"), StateFolder::Access::write);
    Subnet subnet(folder.options());
    folder.load(subnet);
    folder.save(subnet, text);
  }
};

TEST_CASE_FIXTURE(StateWorkspace, "a canister lasts between commands, under its name, its id and its file") {
  CHECK_EXIT(call("counter.wat inc"), 0, "= 1 :");
  const std::string id = listing()["canisters"][0]["id"];
  fs::copy(path("counter.wat"), path("copy.wat"));
  CHECK_EXIT(call("counter inc"), 0, "= 2 :");
  CHECK_EXIT(call(id + " inc --engine interpreter"), 0, "= 3 :");
  CHECK_EXIT(call("./counter.wat inc"), 0, "= 4 :");
  CHECK_EXIT(call("copy.wat inc"), 0, "= 5 :");
  CHECK(listing()["canisters"].size() == 1);
  CHECK_EXIT(call("echo.wat untyped"), 0, "note: installed 'echo' as a new canister");

  fs::remove(path("counter.wat"));
  fs::remove(path("counter.did"));
  CHECK(call("counter get").out == "(record { count = 5 : nat32 })\n");
  CHECK_EXIT(run("call counter get\ncall echo untyped ($counter)"), 0, id);
  CHECK_EXIT(call("aaaaa-aa stop_canister '(record { canister_id = principal \"" + id + "\" })'"), 0, "()");
  CHECK_EXIT(tally("state s"), 0, "canister counter " + id + ", stopped");
  check_refused("call --state s countr get", "did you mean 'counter'?");
}

TEST_CASE_FIXTURE(StateWorkspace, "commands on a state count and hash as one script does") {
  const std::vector<std::string> statements{
      "install c counter.wat", "call c arm", "start a c inc", "call c get", "await a", "advance 30d", "call c inc"};
  std::string whole;
  std::string in_steps;
  for (const std::string& statement : statements) {
    whole += statement + "\n";
    in_steps += script(statement, "--json --state s").out;
  }
  CHECK_HAS(in_steps, "= 3 :");
  CHECK(script(whole, "--json").out == in_steps);
}

TEST_CASE_FIXTURE(StateWorkspace, "a released folder of either format goes on as if its script had never stopped") {
  const fs::path released = source_path("tests/tools/released/format-1");
  fs::copy(released, path());
  const std::string before = tally("run before.tally --json").out;
  const Ran whole = script(read_text(path("before.tally")) + read_text(path("after.tally")), "--json");
  REQUIRE(whole.status == 0);

  // The folder of format 2 was made by the same script.
  std::vector<std::pair<fs::path, std::string>> runs{{"../format-2/state", engine_names().front()}};
  for (const std::string& engine : engine_names()) runs.emplace_back("state", engine);
  for (const auto& [folder, engine] : runs) {
    CAPTURE(engine);
    fs::remove_all(path("s"));
    fs::copy(released / folder, path("s"));
    CHECK_EXIT(tally("state s --verify"), 0, "no damage");
    CHECK(listing()["started"].size() == 2);
    const Ran after = tally("run after.tally --json --state s --engine " + engine);
    CHECK(after.status == 0);
    CHECK(after.err.find("warning") == std::string::npos);
    CHECK(before + after.out == whole.out);
    CHECK_EXIT(call("diary write"), 0, "(2 : nat64, 20 : nat64, 200 : nat64, 0 : nat64)");
  }
}

TEST_CASE_FIXTURE(StateWorkspace, "a module that has changed is neither installed twice nor run stale in silence") {
  CHECK(run("install store counter.wat\ncall store inc").status == 0);
  CHECK(call("counter.wat get").err.empty());
  write("counter.wat", counter(10));
  check_refused("call --state s counter.wat inc", "is not the code that 'store' runs");
  check_refused("profile --state s counter.wat inc", "'upgrade store counter.wat'");
  const Ran by_name = call("store inc");
  CHECK_EXIT(by_name, 0, "now holds other code");
  CHECK_HAS(by_name.out, "= 2 :");

  write("elsewhere/re.tally", "reinstall store\n");
  CHECK(tally("run elsewhere/re.tally --state s").status == 0);
  CHECK_EXIT(call("counter.wat inc"), 0, "= 10 :");
  CHECK(call("store get").err.empty());
  CHECK(run("install twin counter.wat").status == 0);
  check_refused("call --state s counter.wat inc", "name one of store, twin");
}

TEST_CASE_FIXTURE(StateWorkspace, "two canisters of a project that share a module stay two") {
  write("dfx.json", R"({"canisters": {"a": {"type": "custom", "wasm": "counter.wat", "candid": "counter.did"},
                                      "b": {"type": "custom", "wasm": "counter.wat", "candid": "counter.did"}}})");
  CHECK_EXIT(call("a inc"), 0, "= 1 :");
  CHECK_EXIT(call("b inc"), 0, "= 1 :");
  CHECK_EXIT(call("a inc"), 0, "= 2 :");
}

TEST_CASE_FIXTURE(StateWorkspace, "no flag is ignored on a state, and only the cost model and the interface last") {
  CHECK(call("counter.wat inc --init-arg '(opt 1)' --costs ic-2025").status == 0);
  check_refused("call --state s counter.wat inc --init-arg '(opt 1)'", "--init-arg: 'counter' is installed already");
  check_refused("call --state s counter inc --init-arg '()'", "--init-arg");
  const std::string id = listing()["canisters"][0]["id"];
  check_refused("call --state s counter get --canister-id ryjl3-tyaaa-aaaaa-aaaba-cai", "'counter' has the id " + id);
  check_refused("call --state s echo.wat untyped --canister-id " + id, "another canister");
  write("get.tally", "call counter get");
  for (const std::string command : {"call counter get", "profile counter get", "run get.tally"})
    check_refused(command + " --state s --costs ic-2026", "has the cost model ic-2025");
  CHECK(call("counter get --json").json()["costs"] == "ic-2025");
  CHECK(call("counter get --costs ic-2025").status == 0);

  CHECK_EXIT(call("counter inc --limit 5"), 1, "limit");
  CHECK_EXIT(call("counter inc"), 0, "= 2 :");
  write("other.did", "service : { inc : () -> (record { count : nat32 }) }");
  CHECK_EXIT(call("counter inc --candid other.did"), 0, "count = 3");
  CHECK_EXIT(call("counter inc"), 0, "count = 4");
}

TEST_CASE_FIXTURE(StateWorkspace, "users and started calls last, and kept values and the caller do not") {
  const Ran first = run("install c counter.wat\ncaller alice\nstart who c whoami\ncall c get\nlet n");
  CHECK(first.err.empty());
  CHECK(call("c get --caller bob").status == 0);
  const json state = listing();
  CHECK(state["queued_messages"] == 1);
  CHECK(state["started"] ==
        json::array({{{"label", "who"}, {"canister", state["canisters"][0]["id"]}, {"method", "whoami"}}}));
  CHECK(state["users"][1]["name"] == "bob");
  CHECK_EXIT(tally("state s"), 0, "started who: c.whoami");
  CHECK_EXIT(run("await who\nexpect ($alice)\ncall c whoami"), 0, "2vxsx-fae");
  CHECK(listing()["started"].empty());
  CHECK_EXIT(run("call c get ($n)"), 2, "kept value for $n");
}

TEST_CASE_FIXTURE(StateWorkspace, "a reject and a failed expect are saved, and unusable input in call is not") {
  CHECK(tally("call --state s counter.wat nope").status == 2);
  CHECK(script("install c counter.wat\nnonsense", "--state s").status == 2);
  CHECK_EXIT(tally("state s"), 2, "there is no state in s");

  CHECK(run("install c counter.wat\ncall c inc\nexpect (5)").status == 1);
  const json cycles = listing()["canisters"][0]["cycles"];
  CHECK(call("c fail").status == 1);
  CHECK(listing()["canisters"][0]["cycles"] < cycles);
  check_refused("call --state s c inc '(1'", "ARGS");
  check_refused("call --state s echo.wat nope", "no method");
  check_refused("call --state s c inc --profile missing/p.svg", "missing/p.svg");
  check_refused("call --state '' c inc", "--state");
  CHECK_EXIT(call("c get"), 0, "count = 1");
}

TEST_CASE_FIXTURE(StateWorkspace, "a canister whose installation failed takes the mended module") {
  write("counter.wat", R"((module (func (export "canister_init") unreachable) (func (export "canister_update inc"))))");
  CHECK_EXIT(call("counter.wat inc"), 1, "The installation failed");
  check_refused("call --state s counter inc", "has no module");
  write("counter.wat", counter(1));
  CHECK_EXIT(call("counter.wat inc"), 0, "= 1 :");
  CHECK(listing()["canisters"].size() == 1);
}

TEST_CASE_FIXTURE(StateWorkspace, "an error in mid-script keeps the statements before it, and nothing of its own") {
  CHECK_EXIT(run("install c counter.wat\ncall c inc\ninstall d counter.wat (300)"), 2, "the work of the 2 statements");
  CHECK(listing()["canisters"].size() == 1);
  write("long.tally", "repeat 20000\ncall c inc\nend\n");
  tally("run long.tally --state s 2>/dev/null | head -1");
  CHECK_EXIT(call("c get"), 0, "count = 20_001");
}

TEST_CASE_FIXTURE(StateWorkspace, "Ctrl-C undoes the call or statement that runs, and keeps a script's earlier work") {
  const auto interrupt = [&](const std::string& arguments, const std::string& input, const std::string& sign) {
    Child child(*this, arguments + " --state s --limit 99999999999999999", Child::Through::pipes);
    child.type(input);
    child.read_until(sign);
    child.send(SIGINT);
    CHECK(child.wait().status == 130);
  };
  interrupt("run", "install c counter.wat\ncall c inc\ncall c hang\n", "spinning");
  CHECK(listing()["queued_messages"] == 0);
  CHECK(listing()["canisters"][0]["call_contexts"] == 0);
  interrupt("run", "call c inc\n", "= 2 :");
  const auto before = files();
  interrupt("call c hang", "", "spinning");
  CHECK((files() == before));
  CHECK_EXIT(call("c get"), 0, "count = 2");
}

TEST_CASE_FIXTURE(StateWorkspace,
                  "a call that is terminated at any time has shown its reply exactly if it has been kept") {
  REQUIRE(call("counter.wat inc").status == 0);
  int kept = 1;
  for (int microseconds = 0, replies_in_a_row = 0; replies_in_a_row < 5; microseconds += 100 + microseconds / 40) {
    Child child(*this, "call --state s counter inc", Child::Through::pipes);
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    child.send(SIGTERM);
    const bool has_replied = !child.wait().out.empty();
    replies_in_a_row = has_replied ? replies_in_a_row + 1 : 0;
    kept += has_replied ? 1 : 0;
  }
  CHECK_EXIT(call("counter get"), 0, "count = " + std::to_string(kept) + " ");
}

TEST_CASE_FIXTURE(StateWorkspace, "the prompt saves after each entry, and keeps out writers but not readers") {
  {
    Child prompt(*this, "run --state s", Child::Through::terminal);
    prompt.read_until("tally> ");
    prompt.enter("install c counter.wat");
    prompt.enter("call c inc");
    check_refused("call --state s c inc", "error: ");
    write("get.tally", "call c get");
    check_refused("run --state s get.tally", "in use");
    CHECK_EXIT(tally("profile --state s c inc"), 0, "= 2 :");
    CHECK_EXIT(tally("state s --verify"), 0, "no damage");
    CHECK_HAS(prompt.enter("profile c inc"), "= 2 :");
  }
  CHECK_EXIT(call("c get"), 0, "count = 2");
}

TEST_CASE_FIXTURE(StateWorkspace, "profile leaves the folder alone, and counts nothing but its own call") {
  const json fresh = tally("profile --state s counter.wat inc --json").json();
  CHECK(!fs::exists(path("s")));
  CHECK(run("install c counter.wat\ncall c arm\nstart a c fail\nstart b c arm").status == 0);
  const auto before = files();
  const json later = tally("profile --state s c inc --json").json();
  CHECK((files() == before));
  CHECK(later["reply"] != fresh["reply"]);
  CHECK(later["instructions"] == fresh["instructions"]);
  CHECK(later["functions"] == fresh["functions"]);
}

TEST_CASE_FIXTURE(StateWorkspace, "a foreign or damaged folder is refused and left as it is") {
  write("s/thesis.txt", "mine");
  for (const char* command : {"call --state s counter.wat inc", "profile --state s counter.wat inc", "state s"})
    check_refused(command, "error: ");
  fs::remove_all(path("s"));

  CHECK(call("counter.wat inc").status == 0);
  CHECK(tally("state s --verify --json").json()["verified_bytes"] > 0);
  for (auto [name, contents] : files()) {
    for (char& byte : contents) byte ^= 1;
    write(fs::relative(name, path()).string(), contents);
  }
  write("get.tally", "call counter get");
  for (const char* command : {"call --state s counter inc", "run --state s get.tally", "state s --verify"})
    check_refused(command, "error: ");
}

TEST_CASE_FIXTURE(StateWorkspace, "notes are read with care, and keys of others are kept") {
  CHECK(call("counter.wat inc").status == 0);
  json good = notes();
  good["server"] = {{"version", 1}};
  good["cli"]["later"] = 2;
  good["cli"]["canisters"]["counter"]["later"] = 3;
  set_notes(good.dump());
  CHECK(call("counter inc").status == 0);
  CHECK(notes() == good);

  const std::vector<std::tuple<std::string, json, std::string>> faults{
      {"", json::array(), "not a JSON object"},
      {"/cli", 5, "'cli' must be an object"},
      {"/cli/version", 2, "a newer tally"},
      {"/cli/canisters/counter", "x", "lacks 'id'"},
      {"/cli/canisters/counter/interface", "service : {", "the saved interface"},
      {"/cli/started/a", {{"ticket", -1}}, "'ticket' must be"}};
  for (const auto& [pointer, value, message] : faults) {
    json bad = good;
    bad[json::json_pointer(pointer)] = value;
    set_notes(bad.dump());
    check_refused("call --state s counter inc", message);
  }

  set_notes(R"({"server": {"version": 1}})");
  const json canister = listing()["canisters"][0];
  CHECK(canister["name"].is_null());
  CHECK_EXIT(call(canister["id"].get<std::string>() + " inc"), 0, "= 3 :");
  CHECK_EXIT(run("reinstall " + canister["id"].get<std::string>() + " counter.wat"), 0, "");
  CHECK_EXIT(call("counter.wat get"), 0, "count = 0");
  CHECK(notes()["server"]["version"] == 1);
}

TEST_CASE_FIXTURE(StateWorkspace, "the name of a deleted canister is free in the next command") {
  CHECK(run(R"(install c counter.wat
call aaaaa-aa stop_canister (record { canister_id = $c })
call aaaaa-aa delete_canister (record { canister_id = $c }))")
            .status == 0);
  CHECK_EXIT(run("install c counter.wat\ncall c get"), 0, "count = 0");
}

}  // namespace
}  // namespace tally::test
