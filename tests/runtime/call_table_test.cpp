// What a subnet remembers of users' calls, and for how long.
#include "runtime/crypto/hashes.hpp"
#include "tally/state_folder.hpp"
#include "tests/runtime/canisters.hpp"
#include "tests/support/scratch.hpp"

namespace tally::test {
namespace {

/// `zeros` replies with as many bytes as its argument has.
struct Requests {
  static constexpr u64 kLifetime = 1'000'000'000;

  static RequestId id_of(int number) { return runtime::sha256(bytes_of(std::to_string(number))); }
  void send(int number, std::size_t reply_bytes = 0) {
    const Ticket ticket = subnet.submit({callee, "zeros", Bytes(reply_bytes), user});
    subnet.publish(ticket, {id_of(number), user, callee, callee, subnet.time() + kLifetime});
  }
  void answer(int first, int last, std::size_t reply_bytes = 0) {
    for (int number = first; number <= last; ++number) {
      send(number, reply_bytes);
      subnet.run();
    }
  }
  [[nodiscard]] std::string status(int number) const {
    const std::optional<RequestStatus> found = subnet.request_status(id_of(number));
    if (!found) return "unknown";
    CHECK(found->is_from(user));
    CHECK(!found->is_from(callee));
    return !found->request ? "done" : found->response ? "answered" : "waiting";
  }
  /// Goes on with a new subnet that has only what a state folder kept.
  void restart() {
    StateFolder(scratch.path("state"), StateFolder::Access::write).save(subnet);
    subnet = Subnet();
    StateFolder(scratch.path("state"), StateFolder::Access::read).load(subnet);
  }

  AttachedThread attached;
  Scratch scratch;
  Subnet subnet;
  Principal user = canister_id(7);
  Principal callee = subnet.deploy(Module(canister(R"((memory 32)
    (func (export "canister_update zeros") (call $msg_reply_data_append (i32.const 0) (call $msg_arg_data_size)) (call $msg_reply)))")));
};

TEST_CASE_FIXTURE(Requests,
                  "limit: the latest 10,000 responses are kept, and older requests are done until they expire") {
  answer(1, 10'000);
  CHECK(status(1) == "answered");
  answer(10'001, 10'001);
  for (int run = 0; run < 2; ++run) {
    CHECK(status(1) == "done");
    CHECK(status(2) == "answered");
    CHECK_REFUSED(send(1), "known already");
    CHECK_REFUSED(send(2), "known already");
    restart();
  }
  subnet.set_time(subnet.time() + 2 * kLifetime);
  answer(10'002, 10'002);
  CHECK(status(2) == "unknown");
}

TEST_CASE_FIXTURE(Requests, "limit: the kept responses have 256 MiB, whether or not anybody asks for them") {
  answer(1, 256, 1 << 20);
  CHECK(status(1) == "answered");
  answer(257, 257, 1);
  CHECK(status(1) == "done");
  CHECK(status(2) == "answered");
}

TEST_CASE_FIXTURE(Requests, "a request that waits is kept whole, however many come after it, and so is its answer") {
  const Ticket waiting = subnet.submit({callee, "zeros", Bytes(3), user});
  subnet.publish(waiting, {id_of(0), user, callee, callee, 0});
  CHECK_REFUSED(subnet.collect(waiting), "void");
  for (int number = 1; number <= 10'001; ++number) {
    // A call to a missing canister is refused at once, so the first stays queued.
    subnet.publish(subnet.submit({canister_id(9), "any", {}, user}), {id_of(number), user, {}, {}, 0});
  }
  restart();
  CHECK(status(0) == "waiting");
  CHECK(!subnet.request_status(id_of(0))->is_processing);
  subnet.tick();
  CHECK(subnet.request_status(id_of(0))->response->reply == Bytes(3));
}

TEST_CASE_FIXTURE(Requests, "an abandoned call still runs, and leaves nothing in the state") {
  const auto saved_bytes = [&](const char* name) {
    StateFolder folder(scratch.path(name), StateFolder::Access::write);
    folder.save(subnet);
    return folder.verify();
  };
  const u64 before = saved_bytes("before");
  const Ticket ticket = subnet.submit({callee, "zeros", Bytes(1 << 20)});
  CHECK(subnet.abandon(ticket).reject);
  CHECK_REFUSED(subnet.abandon(ticket), "void");
  const u64 messages = subnet.totals().messages;
  subnet.run();
  CHECK(subnet.totals().messages == messages + 1);
  CHECK(saved_bytes("after") < before + 1'000);
}

}  // namespace
}  // namespace tally::test
