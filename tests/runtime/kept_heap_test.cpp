// Upgrades that keep the heap, between modules that disagree about it.
#include "tests/runtime/managed.hpp"

namespace tally::test {
namespace {

/// `read` adds up the heap's first number, its size in pages, and the two globals.
std::string keeper(std::string_view memory, int global, std::string_view more = "") {
  const bool wasm64 = memory.starts_with("i64");
  return canister(fmt::format(R"((memory {0}) (global $fixed i64 (i64.const {1}))
    (global $counted (mut i64) (i64.const 0)) (data (PTR.const 0) "\01")
    (func $size (result i64) (memory.size) {2})
    (func (export "canister_update grow") (drop (memory.grow (PTR.const 1))) (call $reply64 (call $size)))
    (func (export "canister_update add") (global.set $counted (i64.const 20000))
      (i64.store (PTR.const 0) (i64.const 700)) (call $msg_reply))
    (func (export "canister_query read") (call $reply64 (i64.add (i64.add (i64.load (PTR.const 0)) (call $size))
      (i64.add (global.get $fixed) (global.get $counted))))) {3})",
                              memory, global, wasm64 ? "" : "(i64.extend_i32_u)", more),
                  wasm64);
}

class Kept : public Network {
 public:
  Kept(Engine engine, std::string_view memory)
      : Network({.code = {engine}}), id(subnet.deploy(Module(with_persistent_heap(keeper(memory, 1000))))) {
    REQUIRE(outcome(id, "add") == "replied");
  }
  std::string upgrade(const std::string& text) {
    return outcome_of(
        subnet.install(id, Module(with_persistent_heap(text)), {.mode = InstallMode::upgrade, .keep_heap = true}));
  }

  Principal id;
};

TEST_CASE("a kept heap takes the new module's limits and width, and none of its data") {
  on_each_engine([](Engine engine) {
    for (const char* before : {"2 2", "i64 2 2", "i64 2"}) {
      for (const char* after : {"3 4", "i64 3 4", "i64 3 60000"}) {
        INFO(before, " to ", after);
        Kept kept(engine, before);
        REQUIRE(kept.upgrade(keeper(after, 3000)) == "replied");
        CHECK(kept.number(kept.id, "read") == 3703);
        CHECK(kept.number(kept.id, "grow") == 4);
        CHECK(kept.number(kept.id, "grow") == (std::string_view(after).ends_with(" 4") ? 4 : 5));
      }
    }
  });
}

TEST_CASE("a failed upgrade gives the heap back with its contents, size and limits, and the old module's globals") {
  constexpr const char* kTraps = R"((start $start)
    (func $start (drop (memory.grow (PTR.const 1))) (i64.store (PTR.const 0) (i64.const 9)))
    (func (export "canister_post_upgrade") (i64.store (PTR.const 8) (i64.const 9)) unreachable))";
  on_each_engine([](Engine engine) {
    Kept kept(engine, "2 3");
    const std::string hash = kept.subnet.state_hash();
    CHECK_HAS(kept.upgrade(keeper("5", 3000, kTraps)), "unreachable");
    CHECK_HAS(kept.upgrade(keeper("i64 5", 3000, kTraps)), "unreachable");
    CHECK_HAS(kept.upgrade(keeper("1 1", 3000)), "does not fit");
    CHECK_HAS(kept.upgrade(keeper("1", 3000, R"((data (PTR.const 65536) "x"))")),
              "a segment of the module does not fit");
    CHECK(kept.subnet.state_hash() == hash);
    CHECK(kept.number(kept.id, "read") == 21702);
    CHECK(kept.number(kept.id, "grow") == 3);
    CHECK(kept.number(kept.id, "grow") == 3);
  });
}

TEST_CASE("an upgrade keeps a heap only between two modules that persist it, and drops one only when asked to") {
  const std::string text = keeper("1", 1000);
  const Module plain(text);
  const Module persistent(with_persistent_heap(text));
  const auto upgrade = [](const Module& from, const Module& to, std::optional<bool> keep_heap) {
    Network network;
    const Principal id = network.subnet.deploy(from);
    REQUIRE(network.outcome(id, "add") == "replied");
    const u64 before = network.number(id, "read");
    const Response response = network.subnet.install(id, to, {.mode = InstallMode::upgrade, .keep_heap = keep_heap});
    if (!response.reject) return std::string(network.number(id, "read") % 1000 >= 700 ? "kept" : "dropped");
    CHECK(network.number(id, "read") == before);
    return response.reject->message;
  };
  CHECK(upgrade(persistent, persistent, std::nullopt) == "kept");
  CHECK(upgrade(plain, plain, std::nullopt) == "dropped");
  CHECK(upgrade(plain, persistent, std::nullopt) == "dropped");
  CHECK(upgrade(persistent, plain, false) == "dropped");
  CHECK_HAS(upgrade(persistent, plain, std::nullopt), "the upgrade would lose them");
  CHECK_HAS(upgrade(persistent, plain, true), "the new canister module");
  CHECK_HAS(upgrade(plain, plain, true), "the new canister module");
  CHECK_HAS(upgrade(plain, persistent, true), "the old canister module");
}

}  // namespace
}  // namespace tally::test
