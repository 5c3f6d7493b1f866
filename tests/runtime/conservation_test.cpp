// Random histories, in random orders that the scheduler offers: no cycle appears or vanishes.
#include <random>

#include "runtime/management/outcalls.hpp"
#include "runtime/replica.hpp"
#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

/// The argument is the cycles to attach, a timeout, flags, the sizes of the callee and the method, those two, and the
/// argument to pass on. The flags trap the update (1), its callback (2) and its cleanup (4), or reply first (8). Every
/// execution accepts and burns what it may.
constexpr const char* kTrader = R"((table funcref (elem $back $cleanup))
  (func $burn (call $cycles_burn128 (i64.const 0) (i64.const 1000) (i32.const 9000)))
  (func $take (call $burn) (call $msg_cycles_accept128 (i64.const 0) (i64.const 70000) (i32.const 9000)))
  (func $trap_if (param i32 i32) (if (i32.and (local.get 0) (local.get 1)) (then unreachable)))
  (func (export "canister_update trade") (local $flags i32)
    (call $take)
    (if (i32.eqz (call $msg_arg_data_size)) (then (return (call $msg_reply))))
    (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (call $msg_arg_data_size))
    (local.set $flags (i32.load (i32.const 12)))
    (call $call_new (i32.const 24) (i32.load (i32.const 16)) (i32.const 64) (i32.load (i32.const 20))
      (i32.const 0) (local.get $flags) (i32.const 0) (local.get $flags))
    (call $call_on_cleanup (i32.const 1) (local.get $flags))
    (call $call_cycles_add128 (i64.const 0) (i64.load (i32.const 0)))
    (if (i32.load (i32.const 8)) (then (call $call_with_best_effort_response (i32.load (i32.const 8)))))
    (call $call_data_append (i32.const 128) (i32.sub (call $msg_arg_data_size) (i32.const 128)))
    (drop (call $call_perform))
    (if (i32.and (local.get $flags) (i32.const 8)) (then (call $msg_reply)))
    (call $trap_if (local.get $flags) (i32.const 1)))
  (func $back (param i32) (call $take) (call $trap_if (local.get 0) (i32.const 2))
    (if (i32.eqz (i32.and (local.get 0) (i32.const 8))) (then (call $msg_reply))))
  (func $cleanup (param i32) (call $burn) (call $trap_if (local.get 0) (i32.const 4)))
  (func (export "canister_heartbeat") (export "canister_pre_upgrade") (call $burn))
  (func (export "canister_init") (export "canister_post_upgrade") (call $burn) (call $trap_if (call $msg_arg_data_size) (i32.const 1))))";

class Economy {
 public:
  Economy(Engine engine, u64 seed)
      : random_(seed),
        modules_{vm::parse_wat(canister(kTrader)), {1, 2, 3}},
        replica_({.code = {engine},
                  .ranges = {{.first = 10, .last = 99}, {.first = 100, .last = 199, .kind = SubnetKind::fiduciary}},
                  .pocket_ic_version = 16}) {}

  void step() {
    switch (random_() % 12) {
      case 0: return create();
      case 1: return replica_.rounds().advance(random_() % 20 == 0 ? 400 * kDay : random_() % 40 * kSecond);
      case 2: return submit(management_call());
      case 3:
        return install(some_canister(), std::array{"upgrade", "reinstall", "install"}[random_() % 3], random_() % 3);
      case 4: return answer_outcall();
      case 5:
      case 6:
      case 7: return submit(trade(2));
      default: return run_some();
    }
  }

  void create() {
    const u64 cycles = random_() % 4 == 0 ? kTrillion : 20 * kTrillion;
    Call call = Managed::request("provisional_create_canister_with_cycles", fmt::format("amount = opt {}", cycles), {});
    call.effective_id = canister_id(random_() % 2 == 0 ? 10 : 100);
    const Principal id = Managed::reply(run_now(call)).field("canister_id").as_principal();
    minted_ += cycles;
    ids_.push_back(id);
    install(id, "install", 0);
    replica_.scheduler().step(last_runnable());
  }

  /// The test keeps its own sum of what it has minted, and the audit finds the cycles wherever they are.
  void check() {
    const runtime::Audit audit = replica_.state().audit();
    REQUIRE((audit.minted == minted_));
    REQUIRE((audit.in_accounts + audit.in_purses + audit.burnt.total() == minted_));
  }

  CyclesBurnt finish() {
    replica_.scheduler().run_all();
    for (int i = 0; i < 3; ++i) replica_.rounds().advance(400 * kSecond);
    check();
    const runtime::Audit audit = replica_.state().audit();
    REQUIRE((audit.in_purses == 0));
    for (const auto& [id, canister] : replica_.state().canisters()) REQUIRE(canister->message_memory == 0);
    return audit.burnt;
  }

 private:
  static constexpr u64 kDay = 86'400 * kSecond;

  Principal some_canister() { return ids_[random_() % ids_.size()]; }
  void submit(Call call) { replica_.submit(std::move(call)); }
  std::size_t last_runnable() { return replica_.scheduler().runnable().back(); }

  Response run_now(Call call) {
    const Ticket ticket = replica_.submit(std::move(call));
    replica_.scheduler().step(last_runnable());
    return replica_.state().ingress().collect(static_cast<u64>(ticket)).value();
  }

  /// A `fault` of 1 traps in the hook, and 2 is no module.
  void install(const Principal& id, const char* mode, u64 fault) {
    submit(Managed::request(
        "install_code", fmt::format(R"(mode = variant {{ {} }}; arg = blob "{}")", mode, fault == 1 ? "x" : ""),
        {{"canister_id", Value::principal(id)}, {"wasm_module", Value::blob(modules_[fault == 2 ? 1 : 0])}}));
  }

  Call management_call() {
    constexpr std::array kMethods{"stop_canister",   "stop_canister",  "start_canister",         "delete_canister",
                                  "delete_canister", "uninstall_code", "take_canister_snapshot", "update_settings"};
    const std::string settings =
        fmt::format("settings = record {{ compute_allocation = opt {}; freezing_threshold = opt 9 }}", random_() % 2);
    return Managed::request(kMethods[random_() % kMethods.size()], settings,
                            {{"canister_id", Value::principal(some_canister())}});
  }

  Call trade(int depth) {
    Call next{some_canister(), "trade"};
    const u64 choice = random_() % 8;
    if (choice == 0)
      next = Managed::request(
          "create_canister", fmt::format("settings = opt record {{ compute_allocation = opt {} }}", random_() % 2), {});
    if (choice == 1)
      next = Managed::request("deposit_cycles", "", {{"canister_id", Value::principal(some_canister())}});
    if (choice == 2)
      next = Managed::request("http_request", R"(url = ""; method = variant { get }; headers = vec {})", {});
    if (choice > 3 && depth != 0) next = trade(depth - 1);
    const u64 cycles = random_() % (random_() % 2 == 0 ? 100'000 : 2 * kTrillion);
    const auto timeout = static_cast<u32>(random_() % 2 * (1 + random_() % 20));
    const auto flags = static_cast<u32>(random_() % 2 == 0 ? 0 : random_() % 16);
    Bytes arg = bytes_from(cycles, timeout, flags, static_cast<u32>(next.canister.bytes().size()),
                           static_cast<u32>(next.method.size()));
    arg.resize(128);
    std::ranges::copy(next.canister.bytes(), &arg[24]);
    std::ranges::copy(next.method, &arg[64]);
    arg.insert(arg.end(), next.arg.begin(), next.arg.end());
    return {some_canister(), "trade", arg};
  }

  void answer_outcall() {
    if (!replica_.state().outcalls().empty())
      runtime::answer_outcall(replica_.driver(), replica_.state().outcalls().begin()->first, HttpResponse{});
  }

  void run_some() {
    for (int i = 0; i < 3 && !replica_.state().queue().empty(); ++i) {
      const std::vector<std::size_t> offered = replica_.scheduler().runnable();
      replica_.scheduler().step(offered[random_() % offered.size()]);
      check();
    }
  }

  AttachedThread attached_;
  std::mt19937_64 random_;
  std::array<Bytes, 2> modules_;
  runtime::Replica replica_;
  std::vector<Principal> ids_;
  Cycles minted_ = 0;
};

TEST_CASE("cycles are conserved through calls, traps, timeouts, upgrades, failed installations, rent and deletion") {
  on_each_engine([](Engine engine) {
    CyclesBurnt burnt;
    for (u64 seed = 0; seed < 12; ++seed) {
      INFO("seed ", seed);
      Economy economy(engine, seed);
      economy.create();
      for (int event = 0; event < 250; ++event) {
        economy.step();
        economy.check();
      }
      burnt += economy.finish();
    }
    // The histories reach every way of paying.
    for (std::size_t i = 0; i < CyclesBurnt::kCauses; ++i) CHECK_MESSAGE((burnt[static_cast<CyclesCause>(i)] != 0), i);
  });
}

TEST_CASE("the scheduler offers every message but a request that would overtake one between the same two canisters") {
  using runtime::Message;
  using runtime::Origin;
  runtime::Replica replica({});
  const auto post = [&](Message::Kind kind, Origin::Kind from, u64 caller, u64 to) {
    Message message{.kind = kind, .to = canister_id(to), .lineage = {std::make_shared<runtime::RootTotals>()}};
    message.origin.kind = from;
    message.origin.caller = canister_id(caller);
    replica.state().post(std::move(message));
  };
  for (const u64 to : {2, 2, 3}) post(Message::Kind::request, Origin::Kind::canister, 1, to);
  for (int i = 0; i < 2; ++i) post(Message::Kind::request, Origin::Kind::user, 1, 2);
  for (int i = 0; i < 2; ++i) post(Message::Kind::response, Origin::Kind::canister, 1, 1);
  CHECK(replica.scheduler().runnable() == std::vector<std::size_t>{0, 2, 3, 4, 5, 6});
  replica.scheduler().step(0);
  CHECK(replica.scheduler().runnable() == std::vector<std::size_t>{0, 1, 2, 3, 4, 5, 6});
}

}  // namespace
}  // namespace tally::test
