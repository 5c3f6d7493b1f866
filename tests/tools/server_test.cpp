// tally-server's life and its guards. tests/clients runs the real clients against it.
#include <fmt/core.h>

#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <future>

#include "tests/tools/running_server.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

constexpr const char* kSmallestInstance = R"({"subnet_config_set": {"application": [{}]}})";

TEST_CASE("the port file goes with the server: on SIGTERM, when idle, and at the hard limit") {
  Running terminated("--unknown-flag 3");
  const std::string port = read_text(terminated.path("port"));
  CHECK(run_shell(terminated.command()).status == 0);
  CHECK(read_text(terminated.path("port")) == port);
  CHECK(terminated.stop());

  const Running idle("--ttl 0.5");
  const Running limited("--ttl 600 --hard-ttl 0.5");
  CHECK(eventually([&] { return !idle.has_port_file() && !limited.has_port_file(); }));

  terminated.write("port", "1\n");
  CHECK(run_shell(terminated.command() + " --ttl 0").status == 0);
  CHECK(!terminated.has_port_file());
  CHECK(run_shell("TALLY_POCKET_IC_VERSION=9.1.0 " + terminated.command() + " --version").output ==
        "pocket-ic-server 9.1.0\n");
}

TEST_CASE("an instance's folder has its last change, however the server ends") {
  const Scratch scratch;
  const Json request{{"subnet_config_set", {{"application", {Json::object()}}}}, {"state_dir", scratch.path("state")}};
  constexpr std::uint64_t kLater = 1'700'000'000'000'000'000;
  const auto use = [&](Running& server) {
    REQUIRE(server.client->Post("/instances", request.dump(), "application/json")->status == 200);
    server.client->Post("/instances/0/update/set_time", Json{{"nanos_since_epoch", kLater}}.dump(), "application/json");
  };
  SUBCASE("on SIGTERM") {
    Running server;
    use(server);
    REQUIRE(server.stop());
  }
  SUBCASE("when idle") {
    Running server("--ttl 1");
    use(server);
    REQUIRE(eventually([&] { return !server.has_port_file(); }));
  }
  SUBCASE("on SIGKILL") {
    Running server;
    use(server);
    REQUIRE(kill(server.process, SIGKILL) == 0);
    std::filesystem::remove(server.path("port"));
  }
  const Running next;
  // The system frees a killed process's lock a little later.
  REQUIRE(eventually([&] {
    next.client->Post("/instances", request.dump(), "application/json");
    return next.client->Get("/instances")->body != "[]";
  }));
  CHECK(Json::parse(next.client->Get("/instances/0/read/get_time")->body)["nanos_since_epoch"] >= kLater);
}

TEST_CASE("the server goes on when it cannot write its profile") {
  const Scratch scratch;
  const Running server("--ttl 60", "TALLY_PROFILE=" + shell_quoted(scratch.path("missing/suite.lcov")));
  server.client->Post("/instances", kSmallestInstance, "application/json");
  server.client->Delete("/instances/0");
  REQUIRE(
      eventually([&] { return read_text(server.path("log")).find("warning: TALLY_PROFILE") != std::string::npos; }));
  CHECK(server.client->Post("/instances", kSmallestInstance, "application/json"));
}

TEST_CASE("the server warns once of each flag and setting that has no effect") {
  const Running server("--ttl 60 --log-levels debug");
  for (int instance = 0; instance < 2; ++instance) {
    server.client->Post("/instances", R"({"subnet_config_set": {"application": [{}]}, "log_level": "info",
      "bitcoind_addr": null, "icp_config": {"canister_backtrace": "Disabled", "beta_features": null}})",
                        "application/json");
  }
  CHECK(read_text(server.path("log")) ==
        "warning: these flags are unknown, and have no effect: --log-levels debug\n"
        "warning: the setting log_level has no effect in tally-server\n"
        "warning: the setting icp_config.canister_backtrace has no effect in tally-server\n");
}

TEST_CASE("the server checks the flags of its profile, and says why its coverage is empty") {
  const Scratch scratch;
  const auto run = [&](const std::string& flags) {
    return run_shell(fmt::format("TALLY_PROFILE={} TALLY_PROFILE_FLAGS={} {} --ttl 0 2>&1",
                                 shell_quoted(scratch.path("suite-%p.lcov")), shell_quoted(flags),
                                 shell_quoted(build_path("tally-server"))));
  };
  CHECK_HAS(run("--by-line").output, "error: TALLY_PROFILE_FLAGS: ");
  CHECK_HAS(run("--by-function").output, "coverage needs lines");
  CHECK_HAS(run("--no-source --innermost-lines").output, "warning: the coverage is empty");
  CHECK(run("").succeeded);
  CHECK(run_shell("ls " + shell_quoted(scratch.path()) + " | grep -c '^suite-[0-9][0-9]*.lcov$'").output == "2\n");
}

TEST_CASE("the server counts by the model of the version that it reports, unless it is given one") {
  const Scratch scratch;
  const std::string profile = scratch.path("profile.svg");
  // The profile's title names the model that every instance is made with.
  const auto run = [&](const std::string& settings) {
    return run_shell(fmt::format("env -u TALLY_COSTS -u TALLY_POCKET_IC_VERSION TALLY_PROFILE={} {} {} --ttl 0 2>&1",
                                 shell_quoted(profile), settings, shell_quoted(build_path("tally-server"))));
  };
  const std::vector<std::array<std::string, 2>> models{
      {"", "ic-2026"},
      {"TALLY_POCKET_IC_VERSION=9.1.0", "ic-2025"},
      {"TALLY_POCKET_IC_VERSION=15.99.0", "ic-2025"},
      {"TALLY_POCKET_IC_VERSION=16.0.0", "ic-2026"},
      {"TALLY_POCKET_IC_VERSION=100.0.0-rc.1", "ic-2026"},
      {"TALLY_POCKET_IC_VERSION=16.1.0 TALLY_COSTS=ic-2025", "ic-2025"},
      {"TALLY_COSTS=ic-2026", "ic-2026"}};
  for (const auto& [settings, model] : models) {
    const ShellResult ran = run(settings);
    CHECK(ran.succeeded);
    CHECK_HAS(read_text(profile), "Test suite (" + model + ")");
    CHECK((ran.output.find("note: tally-server counts by ic-2025") != std::string::npos) == (model == "ic-2025"));
  }
  CHECK_HAS(run("TALLY_POCKET_IC_VERSION=13.0.0 TALLY_COSTS=ic-2026").output, "with the fees of PocketIC 13");
  CHECK(run_shell("env -u TALLY_POCKET_IC_VERSION " + shell_quoted(build_path("tally-server")) + " --version").output ==
        "pocket-ic-server 16.1.0\n");
  for (const std::string version : {"16", "v16.1.0", "16.1.x", "-16.0.0", "99999999999.0.0"}) {
    const ShellResult refused = run("TALLY_POCKET_IC_VERSION=" + version);
    CHECK(refused.status == 2);
    CHECK_HAS(refused.output, "TALLY_POCKET_IC_VERSION: '" + version + "' is not a version");
  }
  const ShellResult refused = run("TALLY_COSTS=cheap");
  CHECK(refused.status == 2);
  CHECK_HAS(refused.output, "TALLY_COSTS: there is no cost model 'cheap'");
}

TEST_CASE("what a web page could send, and what is too large or malformed, gets a 4xx and harms nothing") {
  const Running server;
  httplib::Client& client = *server.client;
  CHECK(client.Post("/instances", kSmallestInstance, "application/json")->status == 200);
  CHECK(client.Post("/instances", {{"Origin", "https://example.test"}}, kSmallestInstance, "text/plain")->status ==
        403);
  CHECK(client.Get("/status", {{"Host", "localhost.example.test"}})->status == 403);
  CHECK(client.Post("/instances/0/read/query", std::string((32 << 20) + 1, ' '), "application/json")->status == 413);
  CHECK(client.Post("/instances/0/update/tick", std::string((32 << 20) - 2, ' ') + "{}", "application/json")->status ==
        200);
  CHECK(client.Get("/" + std::string(5000, 'a'))->status == 414);
  CHECK_HAS(client.Post("/instances/0/read/query", "{\xff", "application/json")->body, "not JSON");
  CHECK(client.Get("/instances")->body == R"(["Available"])");
  CHECK(client.Delete("/instances/0")->status == 200);
  CHECK(client.Get("/instances/0/read/get_time")->status == 404);
}

TEST_CASE("a body is unzipped within its limit, and one that is announced as huge is refused unread") {
  const Running server;
  server.client->set_compress(true);
  CHECK(server.client->Post("/instances", kSmallestInstance, "application/json")->status == 200);
  CHECK_HAS(server.client->Post("/instances", std::string(33 << 20, ' '), "application/json")->body, "unzips to more");
  CHECK(server.client->Get("/status", {{"Content-Length", "99999999999"}})->status == 413);
}

/// Starts a call of `go`, in a canister whose method has this body, on instance 0. Gives its message id.
std::string submit(httplib::Client& client, std::string_view body) {
  const auto post = [&](const std::string& operation, const std::string& request) {
    return Json::parse(client.Post("/instances/0/update/" + operation, request, "application/json")->body)["Ok"].dump();
  };
  const auto call = [&](const Principal& canister, const std::string& method, std::string_view arg) {
    return post("submit_ingress_message", Json{{"sender", "BA=="},
                                               {"canister_id", server::base64(canister.bytes())},
                                               {"method", method},
                                               {"payload", server::base64(encoded(arg))}}
                                              .dump());
  };
  const Principal canister = Principal::from_text("xp3jw-ot777-77777-aaaaa-cai");
  const Bytes module = vm::parse_wat(fmt::format(R"((module (import "ic0" "debug_print" (func $print (param i32 i32)))
    (import "ic0" "msg_reply" (func $reply)) (memory 1) (func (export "canister_update go") (local $i i32) {})))",
                                                 body));
  client.Post("/instances", kSmallestInstance, "application/json");
  post("await_ingress_message", call({}, "provisional_create_canister_with_cycles", "(record {})"));
  post("await_ingress_message",
       call({}, "install_code",
            fmt::format(R"((record {{ mode = variant {{ install }}; arg = blob ""; wasm_module = {};
                                               canister_id = principal "{}" }}))",
                        blob_text(module), canister.text())));
  return call(canister, "go", "()");
}

TEST_CASE("the server says when a folder has older prices, and when the network may refuse a module") {
  const Running server;
  std::filesystem::copy(source_path("tests/tools/released/format-1/server-state"), server.path("state"));
  submit(*server.client, fmt::format("(local {})", repeated(" i32", 10'000)));
  const Json request{{"subnet_config_set", {{"application", {Json::object()}}}}, {"state_dir", server.path("state")}};
  CHECK(server.client->Post("/instances", request.dump(), "application/json")->status == 200);
  const std::string log = read_text(server.path("log"));
  CHECK_HAS(log, "has 10,001 locals; the network may refuse more than 10,000");
  CHECK_HAS(log, "is counted by ic-2025, with the fees of PocketIC 13");
}

TEST_CASE("the server answers and ends whether its standard error is closed or never read") {
  const Scratch scratch;
  const std::string pipe = scratch.path("pipe");
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  // Opened for reading too, the pipe has a reader that never reads.
  for (const std::string& redirection : {std::string("2>&-"), "2<>" + shell_quoted(pipe)}) {
    Running server(redirection);
    server.client->set_read_timeout(60);
    const std::string id = submit(*server.client, R"(
      (loop $again (call $print (i32.const 0) (i32.const 10000))
        (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 20)))) (call $reply))");
    CHECK(server.client->Post("/instances/0/update/await_ingress_message", id, "application/json")->body ==
          R"({"Ok":""})");
    CHECK(server.stop());
  }
}

TEST_CASE("a runaway message does not keep the server once its client has left") {
  const Running server("--ttl 2");
  // Each division waits for the one before, so this takes minutes to reach the limit on instructions.
  const std::string id = submit(
      *server.client, "(loop $again (local.set $i (i32.const 1)) " +
                          repeated("(local.set $i (i32.div_u (local.get $i) (local.get $i)))", 100) + "(br $again))");
  server.client->set_read_timeout(std::chrono::milliseconds(100));
  CHECK(!server.client->Post("/instances/0/update/await_ingress_message", id, "application/json"));
  CHECK(eventually([&] { return !server.has_port_file(); }));
}

TEST_CASE("idle connections take no thread") {
  const Running server;
  std::deque<httplib::Client> clients;
  for (int i = 0; i < 100; ++i) {
    httplib::Client& client = clients.emplace_back("127.0.0.1", server.port);
    client.set_keep_alive(true);
    REQUIRE(client.Get("/status")->status == 200);
  }
  const std::filesystem::directory_iterator threads(fmt::format("/proc/{}/task", server.process));
  CHECK(std::ranges::distance(threads) < 20);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// The sanitizers need more address space than this cap leaves.
TEST_CASE("under a cap on memory, requests wait for a thread and the server lives") {
  const Running server("--ttl 60", "ulimit -v 500000;");
  std::vector<std::future<int>> statuses(200);
  for (std::future<int>& status : statuses) {
    status = std::async(std::launch::async, [&] {
      httplib::Client client("127.0.0.1", server.port);
      client.set_read_timeout(60);
      const httplib::Result result = client.Post("/instances", kSmallestInstance, "application/json");
      return result ? result->status : 0;
    });
  }
  for (std::future<int>& status : statuses) CHECK(status.get() == 200);
}

TEST_CASE("under a cap on addresses, the cache and the profile make room for new modules") {
  const Scratch scratch;
  const Running server("--ttl 60", "ulimit -v 16777216; TALLY_PROFILE=" + shell_quoted(scratch.path("all.folded")));
  for (int number = 0; number < 100; ++number) {
    const auto update = [&](const std::string& method, const std::string& arg) {
      const auto post = [&](const char* operation, const Json& body) {
        const std::string path = fmt::format("/instances/{}/update/{}_ingress_message", number, operation);
        return Json::parse(server.client->Post(path, body.dump(), "application/json")->body).at("Ok");
      };
      return post("await", post("submit", Client::request({{}, method, encoded(arg)}, "None")));
    };
    server.client->Post("/instances", kSmallestInstance, "application/json");
    update("provisional_create_canister_with_cycles", "(record {})");
    const Bytes module = vm::parse_wat(
        fmt::format(R"((module (memory 1) (func (export "canister_init") (drop (i32.const {})))))", number));
    REQUIRE_NOTHROW(
        update("install_code", fmt::format(R"((record {{ canister_id = principal "xp3jw-ot777-77777-aaaaa-cai";
        mode = variant {{ install }}; arg = blob ""; wasm_module = {} }}))",
                                           blob_text(module))));
    server.client->Delete(fmt::format("/instances/{}", number));
  }
}
#endif

TEST_CASE("a call that is refused at submission is logged") {
  const Running server;
  server.client->Post("/instances", kSmallestInstance, "application/json");
  const Json call{{"sender", "BA=="}, {"canister_id", "f//////gAAABAQ=="}, {"method", "go"}, {"payload", ""}};
  CHECK_HAS(server.client->Post("/instances/0/update/submit_ingress_message", call.dump(), "application/json")->body,
            R"("certified":false)");
  CHECK_HAS(read_text(server.path("log")),
            R"(Failed to submit ingress message: UserError { code: CanisterNotFound, description: "Canister xp3jw-)");
}

TEST_CASE("bad requests name their cause, and what is not offered is refused by name") {
  server::Service service;
  REQUIRE(service.handle("POST", "/instances", kSmallestInstance).status == 200);
  const std::vector<std::array<std::string, 3>> cases{
      {"/instances", R"({"subnet_config_set": {}})", "at least one subnet"},
      {"/instances", R"({"subnet_config_set": {}, "state_dir": "a\u0000b"})", "'state_dir' must be a path"},
      {"/instances", R"({"subnet_config_set": {"nns": {"state_config": {"FromBlobStore": ""}}}})", "New and FromPath"},
      {"/instances", R"({"icp_features": {"ii": null, "sns": "DefaultConfig"}})",
       "system canisters (icp_features.sns)"},
      {"/http_gateway", R"({"forward_to": {"Replica": "http://127.0.0.1:1"}})", "a gateway to a replica"},
      {"/http_gateway", R"({"forward_to": {"PocketIcInstance": 0}, "https_config": {}})", "HTTPS on a gateway"},
      {"/http_gateway", R"({"forward_to": {"PocketIcInstance": 0}, "ip_addr": "localhost"})", "not an IP address"},
      {"/http_gateway", R"({"forward_to": {"PocketIcInstance": 0}, "domains": ["a/b"]})", "not a host name"},
      {"/instances/0/read/pub_key", R"({"subnet_id": "BA=="})", "SubnetNotFound"},
      {"/instances/0/read/query", "[]", "lacks 'canister_id'"},
      {"/instances/0/read/get_cycles", R"({"canister_id": "%%%%"})", "base64"},
      {"/instances/0/read/get_cycles", R"({"canister_id": "BA=="})", "2vxsx-fae not found"},
      {"/instances/0/update/set_time", R"({"nanos_since_epoch": 18446744073709551616})",
       "at most 18446744073709551615"},
      {"/instances/0/update/set_time", R"({"nanos_since_epoch": 1})", "cannot go back"},
      {"/instances/0/update/nothing", "{}", "no operation 'update/nothing'"},
      {"/instances/0/update/await_ingress_message", R"({"message_id": ""})", "knows no call"},
      {"/instances/0/read/query", repeated("[", 65), "64 deep"},
      {"/instances/0/read/query", repeated("[", 64) + repeated("]", 64), "lacks"},
      {"/instances/0/read/query", "[" + repeated("null,", 999'998) + "0]", "lacks"},
      {"/instances/0/read/query", "[" + repeated("null,", 999'999) + "0]", "1000000 JSON values"},
      {"/instances", R"({"subnet_config_set": {"system": [)" + repeated("{},", 256) + "{}]}}", "256 subnets"},
      {"/instances/7/update/tick", "", "no instance 7"},
  };
  for (const auto& [path, body, cause] : cases) {
    const server::Reply reply = service.handle("POST", path, body);
    CHECK(reply.status / 100 == 4);
    CHECK_HAS(reply.body, cause);
  }
}

TEST_CASE("integers of 64 and 128 bits stay exact") {
  server::Service service;
  service.handle("POST", "/instances", kSmallestInstance);
  const auto post = [&](const std::string& operation, const std::string& body) {
    return service.handle("POST", "/instances/0/" + operation, body).body;
  };
  const Json call{{"sender", "BA=="},
                  {"canister_id", ""},
                  {"method", "provisional_create_canister_with_cycles"},
                  {"payload", "RElETAFsAAEA"}};
  CHECK_HAS(post("update/await_ingress_message",
                 Json::parse(post("update/submit_ingress_message", call.dump()))["Ok"].dump()),
            "Ok");
  CHECK(post("update/add_cycles",
             R"({"canister_id": "f//////gAAABAQ==", "amount": 170141183460469231731687303715884105729})") ==
        R"({"cycles":170141183460469231731687403715884105729})");
  post("update/set_time", R"({"nanos_since_epoch": 18446744073709551557})");
  CHECK(post("read/get_time", "") == R"({"nanos_since_epoch":18446744073709551557})");
}

}  // namespace
}  // namespace tally::test
