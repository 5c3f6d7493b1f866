// Random histories, lived once in one subnet and once through a state folder, with messages in flight.
#include <fmt/format.h>

#include "tally/state_folder.hpp"
#include "tests/runtime/traders.hpp"
#include "tests/support/scratch.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

/// Keeps all that a user could see, as lines of text.
class Life : Traders {
 public:
  Life(Engine engine, u64 seed)
      : Traders(seed),
        subnet_({.code = {engine, seed % 3 == 0 ? Costs::ic_2025 : Costs::ic_2026},
                 .counter_1 = seed % 4 == 1 ? Counter1::call_graph : Counter1::call_context,
                 .ranges = {{.first = 10, .last = 99}, {.first = 100, .last = 199, .kind = SubnetKind::fiduciary}},
                 .seed = seed,
                 .pocket_ic_version = seed % 2 == 0 ? std::optional(16U) : std::nullopt}) {
    listen();
    create();
  }

  void step() {
    switch (random_() % 16) {
      case 0: return create();
      case 1: return subnet_.set_time(subnet_.time() + random_() % 40 * kSecond);
      case 2: return submit(management_call());
      case 3: return submit(some_installation());
      case 4: return submit(other_management_call());
      case 5: return answer_outcall();
      case 6: return subnet_.tick();
      case 7:
      case 8:
      case 9: return await();
      case 10: return look();
      default: return submit(trade(3));
    }
  }

  /// As if the process ended, and another went on.
  void resume() {
    in_flight += subnet_.queued_messages() != 0 ? 1 : 0;
    if (!folder_) folder_.emplace(scratch_.path("state"), StateFolder::Access::write);
    folder_->save(subnet_);
    folder_.emplace(scratch_.path("state"), StateFolder::Access::write);
    SubnetOptions options = folder_->options();
    options.code.engine = subnet_.options().code.engine;
    options.pocket_ic_version = subnet_.options().pocket_ic_version;
    subnet_ = Subnet(options);
    folder_->load(subnet_);
    listen();
  }

  void finish() {
    for (int i = 0; i < 3; ++i) subnet_.advance(400 * kSecond);
    while (!tickets_.empty()) await();
    look();
  }

  std::vector<std::string> seen;
  int in_flight = 0;

 private:
  void listen() {
    subnet_.hooks().on_message = [this](const MessageRecord& record) {
      seen.push_back(fmt::format("{} {} {} {} {} {} {} {} {}", record.id, record.call_context, record.parent,
                                 record.canister.text(), record.caller.text(), name_of(record.entry),
                                 record.instructions, record.call_context_instructions,
                                 record.trap ? record.trap->call_chain.size() : 0));
    };
  }
  void note(const Response& response) {
    seen.push_back(fmt::format("{} {} {}", outcome_of(response), to_hex(response.reply), response.instructions));
  }

  void create() {
    ids_.push_back(subnet_.create_canister({.id = canister_id(ids_.size() % 2 * 90 + 50 + ids_.size() / 2),
                                            .cycles = (random_() % 2 == 0 ? 20 : 200) * kTrillion,
                                            .environment = {{"NAME", "value"}}}));
    note(subnet_.install(ids_.back(), Module(modules_[0])));
  }
  void submit(Call call) { tickets_.push_back(subnet_.submit(std::move(call))); }

  Call other_management_call() {
    const Principal id = some_canister();
    const candid::Field target{"canister_id", Value::principal(id)};
    Bytes first_snapshot(8);
    first_snapshot.insert(first_snapshot.end(), id.bytes().begin(), id.bytes().end());
    const std::array calls{
        Managed::request("upload_chunk", fmt::format(R"(chunk = blob "{}")", random_() % 3), {target}),
        Managed::request("take_canister_snapshot", "", {target}),
        Managed::request("load_canister_snapshot", "", {target, {"snapshot_id", Value::blob(first_snapshot)}}),
        Managed::request("provisional_create_canister_with_cycles", "", {}),
        Managed::request("stored_chunks", "", {target})};
    return calls[random_() % calls.size()];
  }

  void answer_outcall() {
    const std::vector<HttpRequest> pending = subnet_.pending_http_requests();
    if (!pending.empty()) subnet_.answer_http_request(pending[0].id, HttpResponse{});
  }

  /// It stops as soon as this call is answered, and so leaves the others half done.
  void await() {
    if (tickets_.empty()) return;
    const auto ticket = tickets_.begin() + static_cast<std::ptrdiff_t>(random_() % tickets_.size());
    if (const std::optional<Response> response = subnet_.await(*ticket)) note(*response);
    tickets_.erase(ticket);
  }

  void look() {
    seen.push_back(fmt::format("{} {} {}", subnet_.state_hash(), subnet_.time(), subnet_.cycles_burnt().total()));
    for (const Principal& id : subnet_.canisters()) {
      for (const char* method : {"canister_status", "fetch_canister_logs"})
        note(subnet_.query(Managed::request(method, "", {{"canister_id", Value::principal(id)}})));
    }
  }

  Scratch scratch_;
  std::optional<StateFolder> folder_;
  Subnet subnet_;
  std::vector<Ticket> tickets_;
};

TEST_CASE("saving and loading at any point changes no later reply, count, balance or hash") {
  const AttachedThread attached;
  on_each_engine([](Engine engine) {
    for (u64 seed = 0; seed < 6; ++seed) {
      INFO("seed ", seed);
      Life plain(engine, seed);
      Life resumed(engine, seed);
      for (int event = 0; event < 120; ++event) {
        plain.step();
        resumed.step();
        resumed.resume();
      }
      plain.finish();
      resumed.finish();
      const auto [expected, found] = std::ranges::mismatch(plain.seen, resumed.seen);
      REQUIRE((expected != plain.seen.end() ? *expected : "") == (found != resumed.seen.end() ? *found : ""));
      CHECK(plain.seen.size() > 80);
      CHECK(resumed.in_flight > 40);
    }
  });
}

}  // namespace
}  // namespace tally::test
