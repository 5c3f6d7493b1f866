// An update that a server has answered is in its folder, exactly once, whatever happens to the server afterwards.
#include <sys/resource.h>

#include <atomic>
#include <deque>
#include <fstream>
#include <future>
#include <random>

#include "tests/tools/served_folder.hpp"

namespace tally::test {
namespace {

/// `mark` takes a number, adds 1 to that byte of stable memory, and replies with the byte. It also fills a page of the
/// heap, so that the data file is often written anew. `hang` prints, and then calls `spin`, which never ends.
constexpr const char* kMarks = R"((module
  (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32))) (import "ic0" "debug_print" (func $print (param i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "stable64_grow" (func $grow (param i64) (result i64)))
  (import "ic0" "stable64_read" (func $read (param i64 i64 i64))) (import "ic0" "stable64_write" (func $write (param i64 i64 i64)))
  (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32))) (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (memory 64) (data (i32.const 16) "spin") (table funcref (elem $back))
  (func (export "canister_init") (drop (call $grow (i64.const 4))))
  (func $mark (export "canister_update mark")
    (call $copy (i32.const 0) (i32.const 0) (i32.const 4))
    (call $read (i64.const 8) (i64.load32_u (i32.const 0)) (i64.const 1))
    (i32.store8 (i32.const 8) (i32.add (i32.load8_u (i32.const 8)) (i32.const 1)))
    (call $write (i64.load32_u (i32.const 0)) (i64.const 8) (i64.const 1))
    (memory.fill (i32.const 65536) (i32.load (i32.const 0)) (i32.const 20000))
    (call $append (i32.const 8) (i32.const 1)) (call $reply))
  (func (export "canister_update fill") (memory.fill (i32.const 65536) (i32.const 7) (i32.const 0x3f0000)) (call $reply))
  (func (export "canister_update scan") (memory.copy (i32.const 65536) (i32.const 65537) (i32.const 0x3e0000)) (call $reply))
  (func (export "canister_update hang") (call $print (i32.const 16) (i32.const 4))
    (call $self (i32.const 32) (i32.const 0) (i32.const 10))
    (call $new (i32.const 32) (i32.const 10) (i32.const 16) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
    (drop (call $perform)))
  (func $back (param i32) (call $reply))
  (func (export "canister_update spin") (loop (br 0)))))";

class Marks {
 public:
  explicit Marks(SubnetOptions options = {}) {
    Subnet subnet(std::move(options));
    canister = subnet.deploy(Module(kMarks));
    other = subnet.deploy(Module(kMarks));
    StateFolder(folder, StateFolder::Access::write).save(subnet);
  }

  [[nodiscard]] Call mark(std::uint32_t number) const {
    Bytes arg(sizeof number);
    std::memcpy(arg.data(), &number, sizeof number);
    return {canister, "mark", arg};
  }
  /// How often each number has been marked, once the calls that were saved in flight have run too.
  [[nodiscard]] Bytes marks() const {
    Subnet subnet = subnet_in(folder);
    subnet.run();
    return subnet.stable_memory(canister);
  }

  AttachedThread attached;
  Scratch scratch;
  std::string folder = scratch.path("state");
  Principal canister;
  Principal other;
};

void limit(const Running& server, decltype(RLIMIT_FSIZE) resource, rlim_t most) {
  rlimit limits{};
  REQUIRE(prlimit(server.process, resource, nullptr, &limits) == 0);
  limits.rlim_cur = std::min(most, limits.rlim_max);
  REQUIRE(prlimit(server.process, resource, &limits, nullptr) == 0);
}

/// Clients that send one update after another, until the server is gone.
class Crowd {
 public:
  struct Sent {
    std::uint32_t number;
    std::uint64_t expiry;
    Caller::Answer answer;
  };

  Crowd(const ServedFolder& server, const Marks& marks, std::atomic<std::uint32_t>& next) {
    for (auto& client : clients_) {
      client = std::async(std::launch::async, [&] {
        std::vector<Sent> sent;
        for (Caller caller(server); sent.empty() || sent.back().answer.status != 0;) {
          Sent& last = sent.emplace_back(Sent{next++, Caller::usual_expiry(), {}});
          last.answer = caller.update(marks.mark(last.number), last.expiry);
          ++(last.answer.reply ? replies : failures);
        }
        return sent;
      });
    }
  }

  /// Waits until the count has grown by so much.
  static bool see(const std::atomic<int>& count, int more) {
    const int wanted = count + more;
    for (int tries = 0; count < wanted && tries < 600'000; ++tries)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    return count >= wanted;
  }
  std::vector<Sent> end() {
    std::vector<Sent> all;
    for (auto& client : clients_) std::ranges::move(client.get(), std::back_inserter(all));
    return all;
  }

  std::atomic<int> replies = 0;
  std::atomic<int> failures = 0;

 private:
  std::array<std::future<std::vector<Sent>>, 4> clients_;
};

enum class Hardship : std::uint8_t { none, full_disk, disk_full_for_a_while, no_descriptors };

TEST_CASE("a server that is killed under several clients has lost no answered update, and runs none twice" *
          doctest::test_suite("threads")) {
  for (const Protocol protocol : {Protocol::pocket_ic, Protocol::agent}) {
    std::mt19937 random(static_cast<int>(protocol));
    const Marks marks;
    std::atomic<std::uint32_t> next = 0;
    std::vector<std::uint32_t> answered;
    std::vector<Crowd::Sent> before;
    for (int life = 0; life < 24; ++life) {
      INFO("protocol ", static_cast<int>(protocol), ", life ", life);
      ServedFolder server(protocol, marks.folder);
      // An agent that is in doubt sends its request again.
      for (const Crowd::Sent& sent : protocol == Protocol::agent ? before : decltype(before)()) {
        REQUIRE(Caller(server).update(marks.mark(sent.number), sent.expiry).reply == Bytes{1});
        answered.push_back(sent.number);
      }

      Crowd crowd(server, marks, next);
      CHECK(Crowd::see(crowd.replies, 4 + static_cast<int>(random() % 20)));
      const auto hardship = static_cast<Hardship>(life % 4);
      if (hardship == Hardship::full_disk || hardship == Hardship::disk_full_for_a_while) {
        limit(server, RLIMIT_FSIZE, random() % 100'000);
        CHECK(Crowd::see(crowd.failures, 6));
      }
      if (hardship == Hardship::disk_full_for_a_while) limit(server, RLIMIT_FSIZE, RLIM_INFINITY);
      if (hardship == Hardship::no_descriptors) limit(server, RLIMIT_NOFILE, 8);
      if (hardship != Hardship::full_disk) CHECK(Crowd::see(crowd.replies, 1 + static_cast<int>(random() % 40)));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 1'000));
      server.end_with(SIGKILL);

      before = crowd.end();
      for (const Crowd::Sent& sent : before) {
        if (sent.answer.reply) {
          answered.push_back(sent.number);
        } else if (sent.answer.status != 0) {
          CHECK(sent.answer.status == 500);
          CHECK_HAS(sent.answer.body, "was not saved");
        }
      }
      const Bytes found = marks.marks();
      REQUIRE(std::ranges::all_of(answered, [&](std::uint32_t number) { return found.at(number) == 1; }));
      REQUIRE(std::ranges::max(found) == 1);
    }
  }
}

TEST_CASE("instances come and go beside a busy network, while its page and the profile are read" *
          doctest::test_suite("threads")) {
  const Marks marks;
  ServedFolder server(Protocol::agent, marks.folder, "TALLY_PROFILE=" + shell_quoted(marks.scratch.path("all.folded")));
  REQUIRE(eventually([&] { return read_text(server.path("log")).find("on port") != std::string::npos; }));
  const std::string log = read_text(server.path("log"));
  const int control_port = std::stoi(log.substr(log.rfind("port ") + 5));
  const auto come_and_go = [&](int user) {
    httplib::Client control("127.0.0.1", control_port);
    const auto post = [&](const std::string& path, const Json& body) {
      return Json::parse(control.Post(path, body.dump(), "application/json").value().body);
    };
    const std::string folder = marks.scratch.path(std::to_string(user));
    int failures = 0;
    for (int round = 0; round < 6; ++round) {
      const Json created =
          post("/instances", {{"subnet_config_set", {{"application", {Json::object()}}}}, {"state_dir", folder}});
      const std::string instance = "/instances/" + created.at("Created").at("instance_id").dump();
      post(instance + "/auto_progress", Json::object());
      const Call create{{}, "provisional_create_canister_with_cycles", encoded("(record {})")};
      const Json id = post(instance + "/update/submit_ingress_message", Client::request(create, "None")).at("Ok");
      failures += post(instance + "/update/await_ingress_message", id).contains("Ok") ? 0 : 1;
      failures += control.Delete(instance).value().status == 200 ? 0 : 1;
    }
    return failures == 0 && subnet_in(folder).canisters().size() == 6;
  };

  std::atomic<std::uint32_t> next = 0;
  Crowd crowd(server, marks, next);
  std::array users{std::async(std::launch::async, come_and_go, 1), std::async(std::launch::async, come_and_go, 2)};
  for (const char* page : {"/profile", "/_/tally/calls-since/0", "/_/tally/canisters", "/_/tally/call/1",
                           "/_/tally/profile/1", "/_/tally/profile/2", "/profile"}) {
    CHECK(Crowd::see(crowd.replies, 5));
    // On a fast machine, the first calls may have been pushed out already.
    const httplib::Result reply = server.client->Get(page);
    CHECK((reply->status == 200 || reply->body.find("only its latest calls") != std::string::npos));
  }
  for (std::future<bool>& user : users) CHECK(user.get());
  CHECK(server.stop());
  crowd.end();
  REQUIRE(eventually([&] { return std::filesystem::exists(marks.scratch.path("all.folded")); }));
  CHECK_HAS(read_text(marks.scratch.path("all.folded")), ".mark;");
}

TEST_CASE("a server with more connections than descriptors saves, also as it ends") {
  const Marks marks;
  ServedFolder server(Protocol::agent, marks.folder, "ulimit -n 100;");
  Caller caller(server);
  REQUIRE(caller.update(marks.mark(0)).reply);
  std::deque<httplib::Client> idle;
  for (int connection = 0; connection < 110; ++connection) {
    httplib::Client& client = idle.emplace_back("127.0.0.1", server.port);
    client.set_keep_alive(true);
    client.set_read_timeout(0, 20'000);
    client.Get("/api/v2/status");
  }
  for (std::uint32_t number = 1; number < 40; ++number) REQUIRE(caller.update(marks.mark(number)).reply);
  server.end_with(SIGTERM);
  CHECK(std::ranges::count(marks.marks(), 1) == 40);
  CHECK(read_text(server.path("log")).find("error") == std::string::npos);
}

TEST_CASE("once a damaged page has been met, no update is answered, and the refusal gives the cause") {
  for (const Protocol protocol : {Protocol::pocket_ic, Protocol::agent}) {
    Marks marks;
    Subnet subnet = subnet_in(marks.folder);
    REQUIRE(!subnet.update({marks.other, "fill"}).reject);
    const std::string folder = marks.scratch.path("damaged");
    StateFolder(folder, StateFolder::Access::write).save(subnet);
    std::fstream(folder + "/data-1", std::ios::in | std::ios::out).seekp(2'000'000).put('x');

    const ServedFolder server(protocol, folder);
    Caller caller(server);
    CHECK(caller.update(marks.mark(0)).reply);
    for (const Call& call : {Call{marks.other, "scan"}, marks.mark(1)}) {
      const Caller::Answer answer = caller.update(call);
      CHECK(answer.status == 500);
      CHECK_HAS(answer.body, "data-1 is damaged");
    }
  }
}

TEST_CASE("a message that is running when the server is told to end runs again after the restart" *
          doctest::test_suite("threads")) {
  for (const Protocol protocol : {Protocol::pocket_ic, Protocol::agent}) {
    const Marks marks({.limits = InstructionLimits::benchmarking()});
    ServedFolder server(protocol, marks.folder);
    auto waiting = std::async(std::launch::async, [&] { return Caller(server).update({marks.canister, "hang"}); });
    CHECK(eventually([&] { return read_text(server.path("log")).find("spin") != std::string::npos; }));
    server.end_with(SIGTERM);
    CHECK(!waiting.get().reply);

    Subnet subnet = subnet_in(marks.folder);
    std::string running;
    subnet.hooks().on_slice = [&](const Progress& progress) {
      running = progress.method;
      return false;
    };
    subnet.run();
    CHECK(running == "spin");
  }
}

TEST_CASE("the server answers for its status while 600 requests wait for one instance") {
  const Marks marks({.limits = InstructionLimits::benchmarking()});
  ServedFolder server(Protocol::pocket_ic, marks.folder);
  std::vector<std::future<Caller::Answer>> waiting;
  const auto wait = [&] { return Caller(server).update({marks.canister, "hang"}); };
  waiting.push_back(std::async(std::launch::async, wait));
  CHECK(eventually([&] { return read_text(server.path("log")).find("spin") != std::string::npos; }));
  while (waiting.size() < 600) waiting.push_back(std::async(std::launch::async, wait));
  const auto entries_in = [&](const char* list) {
    return std::ranges::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/{}", server.process, list)));
  };
  CHECK(eventually([&] { return entries_in("task") > 512 && entries_in("fd") > 600; }));
  const httplib::Result status = server.client->Get("/status");
  CHECK((status && status->status == 200));
  server.end_with(SIGKILL);
}

}  // namespace
}  // namespace tally::test
