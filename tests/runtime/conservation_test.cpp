// Random histories, in random orders that the scheduler offers: no cycle appears or vanishes.
#include "runtime/management/outcalls.hpp"
#include "runtime/replica.hpp"
#include "tests/runtime/traders.hpp"

namespace tally::test {
namespace {

class Economy : Traders {
 public:
  Economy(Engine engine, u64 seed)
      : Traders(seed),
        replica_({.code = {engine},
                  .ranges = {{.first = 10, .last = 99}, {.first = 100, .last = 199, .kind = SubnetKind::fiduciary}},
                  .pocket_ic_version = 16}) {}

  void step() {
    switch (random_() % 12) {
      case 0: return create();
      case 1: return replica_.rounds().advance(random_() % 20 == 0 ? 400 * kDay : random_() % 40 * kSecond);
      case 2: return submit(management_call());
      case 3: return submit(some_installation());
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
    submit(installation(id, "install", 0));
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
    for (const auto& [id, canister] : replica_.state().roster().all()) REQUIRE(canister->message_memory == 0);
    return audit.burnt;
  }

 private:
  static constexpr u64 kDay = 86'400 * kSecond;

  void submit(Call call) { replica_.submit(std::move(call)); }
  std::size_t last_runnable() { return replica_.scheduler().runnable().back(); }

  Response run_now(Call call) {
    const Ticket ticket = replica_.submit(std::move(call));
    replica_.scheduler().step(last_runnable());
    return replica_.state().calls().collect(static_cast<u64>(ticket)).value();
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
  runtime::Replica replica_;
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
    Message message{.kind = kind, .to = canister_id(to)};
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
