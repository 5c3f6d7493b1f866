// What the network's page is told of calls, and what is kept of them. tests/clients has it in a browser.
#include "tests/tools/gateway.hpp"

namespace tally::test {
namespace {

/// After `arm` its timer fires in every round, and calls `echo`. After `wait` it awaits 249 calls, and after `break` it
/// traps. `fill` writes anew to 16 MB.
constexpr std::string_view kWatched = R"((module
  (import "ic0" "msg_arg_data_size" (func $size (result i32))) (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "msg_reject" (func $reject (param i32 i32))) (import "ic0" "trap" (func $trap (param i32 i32)))
  (import "ic0" "debug_print" (func $print (param i32 i32))) (import "ic0" "global_timer_set" (func $timer (param i64) (result i64)))
  (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32))) (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (memory 256) (table funcref (elem $nothing $again $draw)) (data (i32.const 0) "echo") (data (i32.const 30) "raw_rand")
  (global $count (mut i32) (i32.const 0))
  (func $argument (result i32 i32) (call $copy (i32.const 100) (i32.const 0) (call $size)) (i32.const 100) (call $size))
  (func $count (result i32) (global.set $count (i32.add (global.get $count) (i32.const 1))) (global.get $count))
  (func $call_echo (param i32) (call $self (i32.const 10) (i32.const 0) (i32.const 10))
    (call $new (i32.const 10) (i32.const 10) (i32.const 0) (i32.const 4) (local.get 0) (i32.const 0) (local.get 0) (i32.const 0))
    (drop (call $perform)))
  (func $nothing (param i32))
  (func $again (param i32) (if (i32.lt_u (call $count) (i32.const 1500)) (then (call $call_echo (i32.const 1))) (else (call $reply))))
  (func (export "canister_update echo")
    (if (call $size) (then (call $print (call $argument)))) (call $append (call $argument)) (call $reply))
  (func (export "canister_update refuse") (call $reject (call $argument)))
  (func $culprit (call $trap (call $argument))) (func (export "canister_update fail") (call $culprit))
  (func (export "canister_update notify") (call $call_echo (i32.const -1)) (call $reply))
  (func (export "canister_update chain") (call $again (i32.const 0)))
  (func (export "canister_update fill") (memory.fill (i32.const 100) (call $count) (i32.const 16000000)) (call $reply))
  (func (export "canister_update wait") (call $timer_by (i32.const 1)))
  (func (export "canister_update break") (call $timer_by (i32.const 2)))
  (global $plan (mut i32) (i32.const 0))
  (func $timer_by (param i32) (global.set $plan (local.get 0)) (drop (call $timer (i64.const 1))) (call $reply))
  (func $draw (param i32) (if (i32.ge_u (call $count) (i32.const 250)) (then (return)))
    (call $new (i32.const 0) (i32.const 0) (i32.const 30) (i32.const 8) (i32.const 2) (i32.const 0) (i32.const 2) (i32.const 0))
    (drop (call $perform)))
  (func (export "canister_update arm") (drop (call $timer (i64.const 1))) (call $reply))
  (func (export "canister_global_timer") (if (i32.eq (global.get $plan) (i32.const 2)) (then unreachable))
    (if (global.get $plan) (then (return (call $draw (i32.const 0)))))
    (drop (call $timer (i64.const 1))) (call $call_echo (i32.const 0)))))";

class Watcher : public Gateway {
 public:
  Watcher() { install(canister, kWatched); }

  httplib::Response part(const std::string& path, const httplib::Headers& headers = {}) {
    return get("localhost", "/_/tally/" + path, headers);
  }
  Json calls() { return Json::parse(part("calls-since/0").body)["changed"]; }
  Json latest() { return calls().back(); }
  Json details(const Json& call, const httplib::Headers& headers = {}) {
    return Json::parse(part("call/" + call["number"].dump(), headers).body);
  }
  httplib::Response profile(const Json& call) { return part("profile/" + call["number"].dump()); }
  /// Whether or not it is rejected. Gives its row.
  Json call(const std::string& method, const Bytes& arg = {}) {
    const Json id = submit({canister, method, arg});
    post("update/await_ingress_message", id);
    const Json all = calls();
    return *std::find_if(all.rbegin(), all.rend(), [](const Json& each) { return each["kind"] == "update"; });
  }
};

Bytes bytes_with(std::string_view text) { return {text.begin(), text.end()}; }

TEST_CASE_FIXTURE(Watcher, "page: each way that a call can end has its outcome and its cause") {
  const Json id = submit({canister, "echo", encoded(R"(("hi", 5 : nat8))")});
  CHECK(latest()["outcome"] == "running");
  await(id);
  CHECK(latest()["outcome"] == "replied");
  CHECK(details(latest())["argument"]["text"] == R"(("hi", 5 : nat8))");
  CHECK(details(latest())["reply"] == details(latest())["argument"]);
  CHECK(details(call("echo", bytes_with("raw")))["reply"]["text"] == "726177");

  CHECK(call("refuse", bytes_with("no\x1b"))["outcome"] == "rejected");
  CHECK(details(latest())["error"] == "no\\x1b");
  CHECK(details(latest())["errorCode"] == "IC0406");
  CHECK(call("absent")["outcome"] == "rejected");

  const std::string long_text = repeated("a", 15'000) + "end";
  CHECK(call("fail", bytes_with(long_text))["outcome"] == "trapped");
  CHECK_HAS(latest()["cause"].get<std::string>(), "more bytes)");
  CHECK_HAS(details(latest())["executions"][0]["trap"].get<std::string>(), long_text);
  CHECK_HAS(details(latest())["executions"][0]["backtrace"].get<std::string>(), "at culprit");

  // A call that wants no response is no failure.
  CHECK(call("notify")["executions"] == 3);
  CHECK(latest()["hasFailed"] == false);

  manage("stop_canister", canister);
  CHECK(latest()["group"] == "helpers");
  CHECK_HAS(details(latest())["argument"]["text"].get<std::string>(), "canister_id = principal");
  CHECK_REFUSED(submit({canister, "echo"}), "is stopped");
  CHECK(latest()["outcome"] == "refused");
  CHECK_HAS(latest()["cause"].get<std::string>(), "is stopped");
}

TEST_CASE_FIXTURE(Watcher, "page: calls that run together keep their own executions and profiles") {
  const Json first = submit({canister, "notify"});
  await(submit({canister, "echo"}));
  await(first);
  const Json all = calls();
  const Json& notify = all[all.size() - 2];
  std::vector<std::string> trace;
  std::uint64_t instructions = 0;
  const Json opened = details(notify);
  for (const Json& each : opened["executions"]) {
    trace.push_back(fmt::format("{} {} {}", each["depth"].dump(), each["entry"].get<std::string>(),
                                each["method"].get<std::string>()));
    instructions += each["counter0"].get<std::uint64_t>();
  }
  CHECK(trace == std::vector<std::string>{"0 update notify", "1 update echo", "0 reply_callback notify"});
  CHECK(notify["instructions"] == instructions);
  CHECK(all.back()["executions"] == 1);
  CHECK_HAS(profile(notify).body, "call_echo");
  CHECK_HAS(profile(notify).body, R"("messages":3,)");
  CHECK_HAS(profile(all.back()).body, R"("messages":1,)");
  CHECK(part("profile/99999").status == 404);
  CHECK(part("profile/x").status == 400);
}

TEST_CASE_FIXTURE(Watcher, "page: neither timers nor successes push out a failure") {
  const Json failure = call("fail");
  call("arm");
  for (int sent = 0; sent < 1'100; ++sent) update({canister, "echo"});
  std::map<std::string, int> kept;
  for (const Json& each : calls()) {
    ++kept[each["group"].get<std::string>() + " " + each["outcome"].get<std::string>()];
    if (each["group"] == "timers") CHECK(each["executions"] == 3);
  }
  CHECK(kept == std::map<std::string, int>{
                    {"calls replied", 1'000}, {"calls trapped", 1}, {"helpers replied", 1}, {"timers ran", 200}});
  CHECK_HAS(profile(failure).body, "culprit");
}

TEST_CASE_FIXTURE(Watcher,
                  "page: a slow timer keeps one row beside a fast one, and a rare failure beside a frequent one") {
  const Principal fast = install(create(), kWatched);
  const Principal broken = install(create(), kWatched);
  install(create(), R"((module (func (export "canister_heartbeat") unreachable)))");
  update({fast, "arm"});
  update({broken, "break"});
  call("wait");
  const auto timers_of = [&](const Principal& id) {
    std::vector<std::string> timers;
    for (const Json& each : calls()) {
      if (each["group"] == "timers" && each["methods"][0][0] == id.text())
        timers.push_back(each["outcome"].get<std::string>() + " " + each["executions"].dump());
    }
    return timers;
  };
  tick(1'100);
  CHECK(timers_of(canister) == std::vector<std::string>{"ran 250"});
  CHECK(timers_of(broken) == std::vector<std::string>{"trapped 1"});
}

TEST_CASE_FIXTURE(Watcher, "page: a slow call is the youngest once it is answered") {
  const Principal other = deploy();
  const Json slow = forward(other, "raw_rand", "()");
  const Json number = latest()["number"];
  for (int sent = 0; sent < 1'050; ++sent) query({other, "fired"});
  await(slow);
  CHECK(part("call/" + number.dump()).status == 200);
}

TEST_CASE_FIXTURE(Watcher, "page: an installation has its fee, and a long argument is cut") {
  const Json installation = latest();
  CHECK(installation["group"] == "calls");
  CHECK(installation["cycles"] != "0");
  const Json argument =
      details(call("refuse", candid::encode({candid::Value::vec(candid::Values(100'000))})))["argument"];
  CHECK(argument["text"].get<std::string>().size() == 64 << 10);
  CHECK_HAS(argument["note"].get<std::string>(), "The text is cut");
}

TEST_CASE_FIXTURE(Watcher, "page: a heap counts against the profiles only once its canister no longer has it") {
  std::vector<std::pair<Principal, Json>> filled;
  for (int made = 0; made < 10; ++made) {
    canister = install(create(), kWatched);
    call("fill");
    filled.emplace_back(canister, call("echo"));
  }
  CHECK(profile(filled[0].second).status == 200);
  for (const auto& [id, row] : filled) manage("uninstall_code", id);
  tick(2);
  CHECK(profile(filled[0].second).status == 404);
  CHECK(profile(filled.back().second).status == 200);
}

TEST_CASE_FIXTURE(Watcher, "page: heavy calls lose their profiles, oldest first, and keep their rows") {
  const Json failure = call("fail");
  const Json first = call("fill");
  for (int sent = 0; sent < 10; ++sent) call("fill");
  CHECK(profile(latest()).status == 200);
  CHECK(profile(failure).status == 200);
  CHECK_HAS(profile(first).body, "later calls needed the memory");
  CHECK(details(first)["executions"].size() == 1);

  const Json chain = call("chain");
  const Json opened = details(chain);
  CHECK(chain["executions"] > 2'000);
  CHECK(chain["hasProfile"] == false);
  CHECK(opened["executions"].size() + opened["omitted"].get<std::size_t>() == chain["executions"]);
}

TEST_CASE_FIXTURE(Watcher, "page: only this machine sees data, and no other origin reads any of it") {
  const Json secret = call("echo", encoded(R"(("secret"))"));
  CHECK_HAS(details(secret).dump(), "secret");
  const httplib::Headers elsewhere{{"X-Forwarded-For", "192.0.2.1"}};
  for (const std::string& path : {"call/" + secret["number"].dump(), "profile/" + secret["number"].dump(),
                                  std::string("calls-since/0"), std::string("canisters")}) {
    INFO(path);
    CHECK(part(path, elsewhere).status == 200);
    CHECK(part(path, elsewhere).body.find("secret") == std::string::npos);
    const httplib::Response from_site = part(path, {{"Origin", "http://" + canister.text() + ".localhost"}});
    CHECK_FALSE(from_site.has_header("Access-Control-Allow-Origin"));
    CHECK(from_site.get_header_value("Cross-Origin-Resource-Policy") == "same-origin");
    CHECK(part(path, {{"Sec-Fetch-Site", "same-site"}}).status == 403);
    CHECK(get("example.test", "/_/tally/" + path).status == 404);
  }
}

TEST_CASE_FIXTURE(Watcher, "page: a canister's status is its true one") {
  const auto status = [&] { return Json::parse(part("canisters").body)["canisters"][0]["status"]; };
  CHECK(status() == "running");
  manage("update_settings", canister, "settings = record { freezing_threshold = opt 10000000000000000000 }");
  CHECK(status() == "frozen");
  manage("update_settings", canister, "settings = record { freezing_threshold = opt 1 }");
  manage("uninstall_code", canister);
  CHECK(status() == "empty");
  manage("stop_canister", canister);
  CHECK(status() == "stopped");
}

}  // namespace
}  // namespace tally::test
