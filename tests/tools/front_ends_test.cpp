// One subnet behind a script, the C++ API, PocketIC's routes and an agent, which hand one folder to each other.
#include "tests/tools/served_folder.hpp"

namespace tally::test {
namespace {

/// Each method replies with counter 1 and the number of its executions so far. `work` writes to both memories before
/// and after an await, and `talk` prints ten bytes.
constexpr const char* kWorker = R"((module
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "debug_print" (func $print (param i32 i32))) (import "ic0" "performance_counter" (func $counter (param i32) (result i64)))
  (import "ic0" "stable64_grow" (func $grow (param i64) (result i64))) (import "ic0" "stable64_write" (func $write (param i64 i64 i64)))
  (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32))) (import "ic0" "call_perform" (func $perform (result i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (memory 2) (data (i32.const 0) "DIDL\00\02\78\78") (data (i32.const 64) "inner") (table funcref (elem $back))
  (func (export "canister_init") (drop (call $grow (i64.const 1))))
  (func $touch (memory.fill (i32.const 65536) (i32.load (i32.const 16)) (i32.const 9000))
    (call $write (i64.const 0) (i64.const 65536) (i64.const 9000)))
  (func $answer (i64.store (i32.const 16) (i64.add (i64.load (i32.const 16)) (i64.const 1)))
    (i64.store (i32.const 8) (call $counter (i32.const 1))) (call $append (i32.const 0) (i32.const 24)) (call $reply))
  (func (export "canister_update inner") (call $answer))
  (func (export "canister_update work") (call $touch) (call $self (i32.const 32) (i32.const 0) (i32.const 10))
    (call $new (i32.const 32) (i32.const 10) (i32.const 64) (i32.const 5) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
    (drop (call $perform)))
  (func $back (param i32) (call $touch) (call $answer))
  (func (export "canister_update talk") (call $print (i32.const 64) (i32.const 10)) (call $answer))))";

class HandedFolder : public Workspace {
 public:
  HandedFolder() {
    write("worker.wat", kWorker);
    REQUIRE(script("install worker worker.wat", "--state s").status == 0);
    worker = subnet_in(folder).canisters().at(0);
  }

  Bytes through_script(const Call& call) {
    return from_hex(script("call worker " + call.method, "--state s --json").json()["reply_hex"].get<std::string>());
  }
  Bytes through_library(const Call& call) {
    StateFolder state(folder, StateFolder::Access::write);
    Subnet subnet(state.options());
    state.load(subnet);
    const Response response = subnet.update(call);
    state.save(subnet, state.notes());
    return response.reply;
  }
  Bytes through_server(Protocol protocol, const Call& call) {
    ServedFolder server(protocol, folder);
    const Caller::Answer answer = Caller(server).update(call);
    server.end_with(SIGTERM);
    return answer.reply.value();
  }

  AttachedThread attached;
  std::string folder = path("s");
  Principal worker;
};

TEST_CASE_FIXTURE(HandedFolder,
                  "every front end counts and bills a call alike, but that the server's prints cost more") {
  struct FrontEnd {
    const char* name;
    std::function<Bytes(const Call&)> update;
    std::uint64_t for_ten_printed_bytes = 0;
  };
  const FrontEnd by_script{"script", [&](const Call& call) { return through_script(call); }};
  const std::array front_ends{
      by_script,
      FrontEnd{"library", [&](const Call& call) { return through_library(call); }},
      FrontEnd{"routes", [&](const Call& call) { return through_server(Protocol::pocket_ic, call); }, 10},
      by_script,
      FrontEnd{"agent", [&](const Call& call) { return through_server(Protocol::agent, call); }, 10},
      by_script};

  std::uint64_t executions = 0;
  std::map<std::string, std::string> first_costs;
  for (const FrontEnd& front_end : front_ends) {
    for (const std::string method : {"work", "talk"}) {
      INFO(front_end.name, " ", method);
      const CyclesBurnt before = subnet_in(folder).cycles_burnt();
      const candid::Values reply = candid::decode(front_end.update({worker, method, encoded("()")}));
      const CyclesBurnt burnt = subnet_in(folder).cycles_burnt() - before;
      executions += method == "work" ? 2 : 1;
      CHECK(reply.at(1).as_nat64() == executions);
      const std::uint64_t extra = method == "talk" ? front_end.for_ten_printed_bytes : 0;
      const std::string costs =
          fmt::format("{} instructions; cycles for ingress {}, execution {}, calls {}", reply.at(0).as_nat64() - extra,
                      burnt[CyclesCause::ingress], burnt[CyclesCause::execution] - extra, burnt[CyclesCause::calls]);
      CHECK(costs == first_costs.try_emplace(method, costs).first->second);
    }
  }
  CHECK_EXIT(script("repeat 1025\nstart x$i worker inner\nend\nawait x1024", "--state s"), 0, "");
}

TEST_CASE_FIXTURE(HandedFolder, "the command line tops a canister up, and the server does not, in the same folder") {
  constexpr std::uint64_t kTwoCenturies = kSecond * 86'400 * 365 * 200;
  script(
      "call aaaaa-aa update_settings (record { canister_id = $worker; settings = record { compute_allocation = opt 1 } "
      "})",
      "--state s");
  std::filesystem::copy(folder, path("copy"));
  CHECK_EXIT(script(fmt::format("advance {}s\ncall worker inner", kTwoCenturies / kSecond), "--state copy"), 0,
             "given it back its fees");

  Client client("{}", std::nullopt, fmt::format(R"(, "state_dir": {})", json_string(folder)));
  client.advance(kTwoCenturies);
  client.tick(2);
  CHECK(client.cycles(worker) == 0);
}

TEST_CASE_FIXTURE(HandedFolder,
                  "a script calls the ledger of a local network's folder, and the network sees the payment") {
  const Call balance{Principal::from_text("ryjl3-tyaaa-aaaaa-aaaba-cai"), "icrc1_balance_of",
                     encoded(fmt::format(R"((record {{ owner = principal "{}" }}))", worker.text()))};
  CHECK(through_server(Protocol::agent, balance) == encoded("(0 : nat)"));
  CHECK_EXIT(script("call ryjl3-tyaaa-aaaaa-aaaba-cai icrc1_transfer (record { to = record { owner = $worker }; amount "
                    "= 77 : nat })",
                    "--state s"),
             0, "");
  CHECK(through_server(Protocol::agent, balance) == encoded("(77 : nat)"));
}

TEST_CASE_FIXTURE(Client, "server: submitting runs nothing, however many calls wait") {
  const Principal canister = deploy();
  const Json first = submit({canister, "disarm"});
  for (int call = 0; call < 1'100; ++call) submit({canister, "disarm"});
  CHECK(!is_answered(first));
  tick();
  CHECK(is_answered(first));
}

}  // namespace
}  // namespace tally::test
