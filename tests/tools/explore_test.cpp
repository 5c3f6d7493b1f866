// tally explore, and tally run --order.
#include <fmt/core.h>

#include <random>
#include <set>

#include "tests/tools/command.hpp"
#include "tools/cli/explore/explorer.hpp"

namespace tally::test {
namespace {

/// `relay("a1b2c")` logs a, and calls relay("b2c") of the second canister. It logs A on a reply, ! on a reject and ? on
/// a timeout, and then replies. With 4 added to a canister's digit, the call has a deadline. `fork("a1bc")` sends b and
/// then c, and replies at once. The timer logs t. A message that is to log x traps.
constexpr std::string_view kRelay = R"wat((module
  (import "ic0" "msg_arg_data_size" (func $size (result i32)))
  (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "msg_reject_code" (func $code (result i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_data_append" (func $data (param i32 i32)))
  (import "ic0" "call_with_best_effort_response" (func $deadline (param i32)))
  (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "time" (func $time (result i64))) (import "ic0" "global_timer_set" (func $timer (param i64) (result i64)))
  (memory 1)
  (data (i32.const 0) "\ff\ff\ff\ff\ff\e0\00\00\01\01relay") (data (i32.const 256) "DIDL\00\01\71\00")
  (table funcref (elem $replied $rejected $ignore))
  (func $log (param $letter i32)
    (if (i32.eq (local.get $letter) (i32.const 120)) (then unreachable))
    (i32.store8 offset=264 (i32.load8_u (i32.const 263)) (local.get $letter))
    (i32.store8 (i32.const 263) (i32.add (i32.load8_u (i32.const 263)) (i32.const 1))))
  (func $answer (export "canister_query log")
    (call $append (i32.const 256) (i32.add (i32.const 8) (i32.load8_u (i32.const 263)))) (call $reply))
  (func $read (call $copy (i32.const 64) (i32.const 0) (call $size)) (call $log (i32.load8_u (i32.const 72))))
  (func $send (param $from i32) (param $length i32) (param $on_reply i32) (param $on_reject i32)
    (i32.store8 (i32.const 7) (i32.and (i32.load8_u (i32.const 73)) (i32.const 3)))
    (call $new (i32.const 0) (i32.const 10) (i32.const 10) (i32.const 5)
      (local.get $on_reply) (i32.load8_u (i32.const 72)) (local.get $on_reject) (i32.const 0))
    (i32.store8 (i32.const 71) (local.get $length))
    (call $data (i32.const 64) (i32.const 8)) (call $data (local.get $from) (local.get $length))
    (if (i32.and (i32.load8_u (i32.const 73)) (i32.const 4)) (then (call $deadline (i32.const 10))))
    (drop (call $perform)))
  (func (export "canister_update relay") (call $read)
    (if (i32.eq (call $size) (i32.const 9)) (then (return (call $answer))))
    (call $send (i32.const 74) (i32.sub (call $size) (i32.const 10)) (i32.const 0) (i32.const 1)))
  (func (export "canister_update fork") (call $read)
    (call $send (i32.const 74) (i32.const 1) (i32.const 2) (i32.const 2))
    (call $send (i32.const 75) (i32.const 1) (i32.const 2) (i32.const 2)) (call $answer))
  (func $replied (param i32) (call $log (i32.sub (local.get 0) (i32.const 32))) (call $answer))
  (func $rejected (param i32)
    (call $log (select (i32.const 63) (i32.const 33) (i32.eq (call $code) (i32.const 6)))) (call $answer))
  (func $ignore (param i32))
  (func (export "canister_update arm") (drop (call $timer (call $time))) (call $answer))
  (func (export "canister_global_timer") (call $log (i32.const 116)))))wat";

const std::string kRelays = "repeat 4\ninstall c$i relay.wat\nend\n";

struct RelayWorkspace : Workspace {
  RelayWorkspace() { write("relay.wat", std::string(kRelay)); }

  Ran explore(const std::string& text, const std::string& flags = "") {
    write("test.tally", kRelays + text);
    return tally("explore test.tally " + flags);
  }
};

/// A script whose orders can be run in the test's own process.
class Orders {
 public:
  Orders(const Workspace& workspace, const std::string& text, bool with_faults)
      : script_("test", kRelays + text),
        runner_(script_, workspace.path(), options_, session_),
        with_faults_(with_faults) {
    session_.silence();
    runner_.is_silent = true;
  }

  /// The last replies.
  std::set<std::string> replies() {
    std::set<std::string> all;
    cli::explore(run_, {.with_faults = with_faults_, .on_end = [&] { all.insert(last_reply()); }});
    return all;
  }
  std::set<std::string> explored_outcomes() {
    const cli::Exploration found =
        cli::explore(run_, {.with_faults = with_faults_, .on_end = [this] { note_outcome(); }});
    CHECK_FALSE(found.failing_order);
    return outcomes_;
  }
  std::set<std::string> enumerated_outcomes() {
    run_.begin();
    enumerate();
    return outcomes_;
  }

 private:
  [[nodiscard]] std::string last_reply() const {
    return candid::decode(runner_.memory.last.value().response.reply).at(0).as_text();
  }
  void note_outcome() { outcomes_.insert(last_reply() + " " + session_.subnet.state_hash()); }

  void enumerate() {
    const std::vector<cli::Interleaving::Choice> choices = run_.choices();
    if (choices.empty()) return note_outcome();
    const cli::Interleaving::Saved saved = run_.save();
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (choices[i] && choices[i]->is_fault() && !with_faults_) continue;
      run_.restore(saved);
      run_.take(i);
      enumerate();
    }
  }

  AttachedThread attached_;
  cli::Options options_;
  cli::Session session_{options_, cli::subnet_options(options_), ""};
  cli::Script script_;
  std::vector<cli::Statement> statements_ = script_.rest();
  cli::Runner runner_;
  cli::Interleaving run_{statements_, runner_, session_};
  bool with_faults_;
  std::set<std::string> outcomes_;
};

using Logs = std::set<std::string>;

TEST_CASE_FIXTURE(RelayWorkspace, "explore tries each order that the specification allows, and no other") {
  const auto logs = [&](const std::string& text, bool with_faults = false) {
    return Orders(*this, text, with_faults).replies();
  };
  const std::string two = "start p c0 relay (\"a1b\")\nstart q c0 relay (\"c1d\")\nawait p\nawait q\n";
  // Users' calls and responses have no order.
  CHECK(logs(two + "call c0 log") == Logs{"aAcC", "acAC", "acCA", "caAC", "caCA", "cCaA"});
  // The calls from one canister to another keep theirs, and `call` waits for all that follows.
  CHECK(logs("call c0 fork (\"a1bc\")\ncall c1 log") == Logs{"bc"});
  CHECK(logs("start p c0 fork (\"a1bc\")\nawait p\ncall c1 log") == Logs{"", "b", "bc"});
  CHECK(logs("start p c0 fork (\"a1bc\")\nstart q c2 relay (\"d1e\")\nadvance 0s\ncall c1 log") ==
        Logs{"bce", "bec", "ebc"});
  // A query and an update overlap the calls that have been started.
  CHECK(logs("start p c0 relay (\"a1b\")\ncall c0 log") == Logs{"", "a", "aA"});
  CHECK(logs("start p c0 relay (\"a1b\")\ncall c0 relay (\"c\")") == Logs{"c", "ac", "aAc"});
  // A due timer races with started calls, and runs before any other.
  CHECK(logs("call c0 arm\nstart p c0 relay (\"a1b\")\nawait p\ncall c0 log") == Logs{"taA", "atA", "aAt"});
  CHECK(logs("call c0 arm\ncall c0 relay (\"a\")") == Logs{"ta"});

  // Only a call with a deadline times out, and its callee may then have run or not.
  CHECK(logs("call c0 relay (\"a1b\")", true) == Logs{"aA", "a!"});
  CHECK(logs("call c0 relay (\"a5b\")", true) == Logs{"aA", "a!", "a?"});
  CHECK(logs("call c0 relay (\"a5b\")") == Logs{"aA"});
  const std::string both =
      "call c0 relay (\"a5b\")\nlet first\ncall c1 log\nlet second\ninstall e echo.wat\n"
      "call e untyped (\"$first $second\")";
  CHECK(logs(both, true) == Logs{"aA b", "a! ", "a? ", "a? b"});
  CHECK(logs("call c0 fork (\"a1bc\")\ncall c1 log", true) == Logs{"", "b", "c", "bc"});
}

std::string random_script(std::mt19937& random, bool with_faults) {
  const auto below = [&](unsigned end) { return static_cast<unsigned>(random() % end); };
  std::string text = below(4) == 0 ? fmt::format("call c{} arm\n", below(4)) : "";
  const unsigned calls = with_faults ? 2 : 2 + below(2);
  char letter = 'a';
  for (unsigned call = 0; call < calls; ++call) {
    std::string route(1, letter++);
    const bool forks = call == 0 && calls == 2 && !with_faults && below(3) == 0;
    for (unsigned hops = forks ? 1 : below(call == 0 && !with_faults ? 3 : 2); hops != 0; --hops)
      route += fmt::format("{}{}", below(with_faults ? 8 : 4), letter++);
    if (forks) route += letter++;
    if (calls == 3) route.resize(std::min<std::size_t>(route.size(), call == 2 ? 1 : 3));
    text += fmt::format("start s{} c{} {} (\"{}\")\n", call, below(4), forks ? "fork" : "relay", route);
  }
  for (unsigned call = 0; call < calls; ++call) {
    if (call == 1 && below(3) == 0) text += fmt::format("call c{} log\nlet seen\n", below(4));
    if (call == 0 || below(5) != 0) text += fmt::format("await s{}\n", call);
  }
  if (below(3) == 0) text += "advance 1s\n";
  return text + fmt::format("call c{} log\n", below(4));
}

TEST_CASE_FIXTURE(RelayWorkspace, "the explorer's outcomes are those of a plain enumeration") {
  std::mt19937 random(18);
  std::size_t most_outcomes = 0;
  for (unsigned round = 0; round < 60; ++round) {
    const bool with_faults = round % 3 == 0;
    const std::string text = random_script(random, with_faults);
    INFO(text, with_faults);
    const std::set<std::string> outcomes = Orders(*this, text, with_faults).enumerated_outcomes();
    CHECK(Orders(*this, text, with_faults).explored_outcomes() == outcomes);
    most_outcomes = std::max(most_outcomes, outcomes.size());
  }
  CHECK(most_outcomes > 20);
}

TEST_CASE_FIXTURE(RelayWorkspace, "a failing order is told, and its token replays it on every engine") {
  const std::string text =
      "start p c0 relay (\"a1b\")\nstart q c2 relay (\"c1d\")\nawait p\nawait q\ncall c1 log\nexpect (\"bd\")\n";
  CHECK(script(kRelays + text).status == 0);
  const Ran told = explore(text);
  CHECK_EXIT(told, 1, "c1.relay begins, called by c2  [q]");
  CHECK_HAS(told.out, "c0.relay resumes with a reply from c1  [p]");
  CHECK_HAS(told.out, R"(line 8: call c1 log  -> ("db"))");
  const std::string token = explore(text, "--json").json()["order"];
  CHECK_HAS(told.out, "tally run test.tally --order " + token);
  for (const std::string& engine : engine_names())
    CHECK_EXIT(tally(fmt::format("run test.tally --order {} --engine {}", token, engine)), 1, R"(and got ("db"))");
  CHECK_EXIT(tally("run test.tally --trace --order " + token), 1, "reply_callback of c2.relay");
  CHECK(tally("run test.tally --profile order.folded --order " + token).status == 1);
  CHECK_HAS(read_text(path("order.folded")), "replied");

  const std::string corrected = kRelays + text.substr(0, text.find("expect")) + "# So be it.\nexpect (\"db\")\n";
  CHECK(script(corrected, "--order " + token).status == 0);
  CHECK_EXIT(script(corrected + "call c0 log", "--order " + token), 2, "a script that does something else");
  CHECK_EXIT(script(corrected, "--order " + token + "1"), 2, "mistyped");
  CHECK_EXIT(script(corrected, "--order no-token"), 2, "is not a token");

  const std::string unfitting = cli::Order{{{0, 9}}}.token(cli::Script("", corrected).rest());
  CHECK_EXIT(script(corrected, "--order " + unfitting), 2, "does not fit from its step 1 on");
}

TEST_CASE_FIXTURE(RelayWorkspace, "faults are tried only when asked for, and are told as such") {
  const std::string text = "call c0 relay (\"a5b\")\nexpect (\"aA\")";
  CHECK_EXIT(explore(text), 0, "in all orders");
  CHECK_EXIT(explore(text, "--faults"), 1, "FAULT: ");
  const std::string token = explore(text, "--faults --json").json()["order"];
  CHECK_EXIT(tally("run test.tally --order " + token), 1, "and got (\"a");
}

TEST_CASE_FIXTURE(RelayWorkspace, "an unexpected reject fails an order, and a trap does where none is expected") {
  CHECK_EXIT(explore("start p c0 relay (\"x\")\nawait p"), 1, "rejected");
  CHECK_EXIT(explore("start p c0 relay (\"x\")\nawait p\nexpect anything\nexpect no trap c1"), 0, "in all orders");
  CHECK_EXIT(explore("call c0 relay (\"a1x\")"), 0, "in all orders");
  CHECK_EXIT(explore("call c0 relay (\"a1x\")\nexpect no trap"), 1, "there was one in c1.relay");
  CHECK_EXIT(explore("start p c0 relay (\"a\")\nstart q c1 relay (\"x\")\nawait p\nexpect no trap"), 1, "c1.relay");
  CHECK_EXIT(
      tally("run test.tally --trace --order " + tally("explore test.tally --json").json()["order"].get<std::string>()),
      1, "counter 0");
  CHECK_EXIT(explore("start u aaaaa-aa uninstall_code (record { canister_id = $c0 })\nstable c0 relay.wat"), 2,
             "--order");
  CHECK_EXIT(explore("call c0 missing"), 2, "test.tally:4:");
  CHECK_EXIT(script(kRelays + "call c0 log\nexpect no traps"), 2, "the form is");
}

TEST_CASE_FIXTURE(RelayWorkspace, "of the orders that fail, the shortest is told") {
  const Ran ran = explore("start p c0 relay (\"a1b\")\nstart q c0 relay (\"x\")\nawait q", "--json");
  CHECK(ran.json()["steps"] == nlohmann::json{R"(line 4: start p c0 relay ("a1b"))",
                                              R"(line 5: start q c0 relay ("x"))", "    c0.relay begins  [q]",
                                              "      Canister trapped: unreachable", ran.json()["steps"].back()});
  CHECK_HAS(ran.json()["steps"].back().get<std::string>(), "line 6: await q  -> a reject");
}

TEST_CASE_FIXTURE(RelayWorkspace, "a canister whose call is never awaited may still come between") {
  CHECK_EXIT(explore("start p c0 relay (\"a\")\nstart q c1 relay (\"b0c\")\nawait p\nexpect (\"a\")"), 1,
             R"(got ("ca"))");
}

TEST_CASE_FIXTURE(RelayWorkspace, "a call that would be refused now may be submitted later") {
  CHECK_EXIT(explore(R"(call aaaaa-aa stop_canister (record { canister_id = $c0 })
start s aaaaa-aa start_canister (record { canister_id = $c0 })
start p c0 relay ("a")
await p
expect reject)"),
             1, "expected a reject");
}

TEST_CASE_FIXTURE(RelayWorkspace, "canisters that never meet add no orders") {
  const Ran single = explore(
      "repeat 30\ninstall d$i relay.wat\nstart p$i d$i relay (\"a\")\nawait p$i\nend\n"
      "repeat 30\nstart p$i d$i relay (\"b\")\nend\nrepeat 30\nawait p$i\nend\n",
      "--json");
  CHECK(single.json()["result"] == "passed");
  CHECK(single.json()["states"] == 0);
}

TEST_CASE_FIXTURE(RelayWorkspace, "a search that meets a bound says that it was partial") {
  const std::string text = "repeat 10\nstart p$i c0 relay (\"$i\")\nstart q$i c0 relay (\"a1b\")\nend\nadvance 1s\n";
  CHECK_EXIT(explore(text, "--time 0.2"), 3, "partial: it ran out of time");
  CHECK_EXIT(explore(text, "--time 0.2 --allow-partial"), 0, "partial: it ran out of time");
  CHECK_EXIT(explore(text, "--memory 1"), 3, "partial: it ran out of memory");
  CHECK_EXIT(explore("repeat 1000000000\ncall c0 log\nend", "--time 0.2"), 3, "partial: it ran out of time");
  CHECK_EXIT(explore("install e echo.wat\ncall e spin", "--time 0.2"), 3, "partial: it ran out of time");
}

TEST_CASE_FIXTURE(RelayWorkspace, "explore and --order start from a state, and leave it as it is") {
  CHECK(script(kRelays + "start p c0 relay (\"a\")\nstart q c0 relay (\"b\")", "--state saved").status == 0);
  write("rest.tally", "await p\nawait q\ncall c0 log\nexpect (\"ab\")\n");
  const std::string token = tally("explore rest.tally --state saved --json").json()["order"];
  CHECK_EXIT(tally("run rest.tally --state saved --order " + token), 1, R"(and got ("ba"))");
  CHECK(tally("run rest.tally --state saved").status == 0);
  CHECK_EXIT(tally("explore rest.tally --state missing"), 2, "there is no state in missing");
}

}  // namespace
}  // namespace tally::test
