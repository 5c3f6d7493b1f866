// What a state folder writes, and what it refuses.
#include <fstream>
#include <future>

#include "tests/runtime/filled.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;

constexpr auto kRead = StateFolder::Access::read;
constexpr auto kWrite = StateFolder::Access::write;

void flip_bit(const std::string& path, u64 offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  const auto byte = static_cast<char>(file.get() ^ 2);
  file.seekp(static_cast<std::streamoff>(offset));
  REQUIRE(file.put(byte).flush());
}

TEST_CASE("a state folder gives back the options and notes, and a missing one has no state and is not made") {
  Filled filled(1, {.code = {Engine::reference, Costs::ic_2025}, .seed = 5, .workers = 2});
  CHECK(!StateFolder(filled.path, kRead).has_state());
  CHECK_REFUSED(StateFolder(filled.path, kWrite).load(filled.subnet), "there is no state in");
  CHECK(!fs::exists(filled.path));

  StateFolder(filled.path, kWrite).save(filled.subnet, std::string_view("a\0b", 3));
  StateFolder folder(filled.path, kRead);
  CHECK(folder.notes() == std::string("a\0b", 3));
  CHECK(folder.options().seed == 5);
  CHECK(folder.options().code.costs == Costs::ic_2025);
  CHECK(folder.options().code.engine == kDefaultEngine);
  CHECK(folder.options().workers == 1);
  CHECK_REFUSED(folder.save(filled.subnet), "open for reading only");
}

TEST_CASE("a save writes only what has changed, in the same process or a later one, and a snapshot shares its pages") {
  Filled filled(64);
  std::optional<StateFolder> folder(std::in_place, filled.path, kWrite);
  folder->save(filled.subnet);
  const u64 whole = filled.folder_bytes();
  CHECK(whole < 8'600'000);
  const auto files = filled.files();
  folder->save(filled.subnet);
  CHECK((filled.files() == files));

  for (int turn = 0; turn < 4; ++turn) {
    const u64 before = filled.folder_bytes();
    if (turn % 2 == 1) {
      folder.emplace(filled.path, kWrite);
      filled.subnet = Subnet();
      folder->load(filled.subnet);
    }
    filled.add();
    Managed::reply(filled.subnet.update(
        Managed::request("take_canister_snapshot", "", {{"canister_id", Value::principal(filled.id)}})));
    filled.add();
    folder->save(filled.subnet);
    CHECK(filled.folder_bytes() - before < 40'000);
  }
  CHECK(filled.load().state_hash() == filled.subnet.state_hash());
  CHECK(folder->verify() < whole + 160'000);
}

TEST_CASE("a folder stays near the size of its state, and a reader keeps the state that it opened") {
  Filled filled(20);
  StateFolder folder(filled.path, kWrite);
  folder.save(filled.subnet);
  const u64 whole = filled.folder_bytes();
  const u64 sum = filled.number(filled.id, "heap");
  Subnet early = filled.load();
  for (u32 byte = 2; byte < 12; ++byte) {
    filled.fill(12, byte);
    folder.save(filled.subnet);
    CHECK(filled.folder_bytes() < 2 * whole + 300'000);
    if (byte == 4) folder.load(filled.subnet);
  }
  CHECK(!filled.files().contains("data-1"));
  CHECK(number_in(early.query({filled.id, "heap"})) == sum);
  CHECK(number_in(filled.load().query({filled.id, "stable"})) == filled.number(filled.id, "stable"));
}

TEST_CASE("a folder is near the size of its distinct pages, however many snapshots share them") {
  Filled filled(20);
  for (int snapshot = 0; snapshot < 10; ++snapshot) {
    Managed::reply(filled.subnet.update(
        Managed::request("take_canister_snapshot", "", {{"canister_id", Value::principal(filled.id)}})));
  }
  filled.fill(20, 2);
  StateFolder folder(filled.path, kWrite);
  folder.save(filled.subnet);
  const u64 distinct = filled.folder_bytes();
  CHECK(distinct < 4 * 20 * 65'536 + 200'000);
  for (u32 byte = 3; byte < 20; ++byte) {
    filled.fill(20, byte);
    folder.save(filled.subnet);
    CHECK(filled.folder_bytes() < 2 * distinct + 300'000);
  }
}

TEST_CASE("a state that is saved to another folder, or copied with hard links, is independent of the first") {
  Filled filled(20);
  filled.save();
  const std::string hash = filled.subnet.state_hash();
  const std::string linked = filled.scratch.path("linked");
  fs::copy(filled.path, linked, fs::copy_options::create_hard_links | fs::copy_options::recursive);
  const auto files = filled.files();
  StateFolder copy(linked, kWrite);
  copy.load(filled.subnet);
  filled.add();
  copy.save(filled.subnet);
  CHECK((filled.files() == files));

  StateFolder(filled.scratch.path("other"), kWrite).save(filled.load());
  fs::remove_all(filled.path);
  filled.path = filled.scratch.path("other");
  CHECK(StateFolder(filled.path, kRead).verify() > 2'600'000);
  CHECK(filled.load().state_hash() == hash);
}

TEST_CASE("forks of one loaded state read its pages on several threads, and keep their changes apart" *
          doctest::test_suite("executor")) {
  Filled filled(30);
  filled.save();
  const Snapshot loaded = filled.load().snapshot();
  const auto sum_after = [&](int additions) {
    const AttachedThread attached;
    Subnet fork;
    fork.restore(loaded);
    for (int i = 0; i < additions; ++i) fork.update({filled.id, "add"});
    fork.restore(fork.snapshot());
    return fork.query({filled.id, "stable"});
  };
  std::future<Response> one = std::async(std::launch::async, sum_after, 1);
  std::future<Response> other = std::async(std::launch::async, sum_after, 5);
  const u64 sum = filled.number(filled.id, "stable");
  CHECK(number_in(one.get()) == sum + 1);
  CHECK(number_in(other.get()) == sum + 5);
}

TEST_CASE("a second writer, a foreign folder, a newer version and another cost model are refused, and change nothing") {
  Filled filled(1);
  filled.save();
  const auto files = filled.files();
  {
    const StateFolder writer(filled.path, kWrite);
    CHECK_REFUSED(StateFolder(filled.path, kWrite), "is in use by another writer");
    CHECK(StateFolder(filled.path, kRead).has_state());
  }
  Subnet earlier({.code = {.costs = Costs::ic_2025}});
  CHECK_REFUSED(StateFolder(filled.path, kWrite).load(earlier), "cost model ic-2026, and cannot go on under ic-2025");
  CHECK_REFUSED(earlier.restore(filled.subnet.snapshot()), "counted by ic-2026, and this subnet's by ic-2025");
  Subnet elsewhere({.ranges = {{.first = 10, .last = 99}}});
  CHECK_REFUSED(StateFolder(filled.path, kWrite).load(elsewhere), "other ranges of ids");
  CHECK(earlier.canisters().empty());
  flip_bit(filled.path + "/head", 13);
  CHECK_REFUSED(StateFolder(filled.path, kWrite), ", and this tally reads up to 2");
  flip_bit(filled.path + "/head", 13);
  CHECK((filled.files() == files));

  const std::string file = filled.scratch.write("letters/to mother.txt", "Dear");
  CHECK_REFUSED(StateFolder(filled.scratch.path("letters"), kWrite),
                "not a state folder of tally's: it holds 'to mother");
  CHECK_REFUSED(StateFolder(file, kWrite), "Not a directory");
  CHECK_REFUSED(StateFolder(file + "/state", kWrite), "Not a directory");
  filled.scratch.write("letters/head", "of the household");
  CHECK_REFUSED(StateFolder(filled.scratch.path("letters"), kWrite), "its file 'head' is of another kind");
}

TEST_CASE("a flipped bit anywhere in a small state, a short file and a missing one are all found when it is loaded") {
  Filled filled(1);
  filled.save();
  for (const auto& [name, contents] : filled.files()) {
    const std::string path = filled.path + "/" + name;
    for (u64 offset = 0; offset < contents.size(); offset += name == "head" ? 1 : 251) {
      INFO(name, " at ", offset);
      flip_bit(path, offset);
      CHECK_REFUSED(filled.load(), filled.path);
      CHECK_REFUSED(StateFolder(filled.path, kRead).verify(), filled.path);
      flip_bit(path, offset);
    }
    for (const u64 size : {contents.size() - 1, u64{20}, u64{0}}) {
      fs::resize_file(path, size);
      CHECK_REFUSED(StateFolder(filled.path, kWrite), "is damaged");
    }
    fs::remove(path);
    CHECK_REFUSED(StateFolder(filled.path, kWrite), "is damaged: its file '" + name + "' is missing");
    filled.scratch.write("state/" + name, std::string(contents.begin(), contents.end()));
    CHECK(filled.load().state_hash() == filled.subnet.state_hash());
  }
}

TEST_CASE("a damaged page of a large state stops the call that needs it, each time, and then nothing is saved") {
  on_each_engine([](Engine engine) {
    for (const Costs costs : {Costs::ic_2025, Costs::ic_2026}) {
      Filled filled(64, {.code = {engine, costs}});
      filled.save();
      const u64 size = fs::file_size(filled.path + "/data-1");
      for (const auto& [method, offset] : {std::pair("heap", size / 4), {"stable", size * 3 / 4}}) {
        flip_bit(filled.path + "/data-1", offset);
        const auto files = filled.files();
        StateFolder folder(filled.path, kWrite);
        Subnet subnet(filled.subnet.options());
        folder.load(subnet);
        CHECK(outcome_of(subnet.update({filled.id, "add"})) == "replied");
        CHECK_REFUSED(subnet.query({filled.id, method}), "data-1 is damaged");
        CHECK_REFUSED(subnet.update({filled.id, method}), "the wrong checksum");
        CHECK_REFUSED(folder.save(subnet), "is damaged");
        CHECK_REFUSED(folder.verify(), "is damaged");
        CHECK((filled.files() == files));
        flip_bit(filled.path + "/data-1", offset);
      }
    }
  });
}

TEST_CASE(
    "damage that no canister meets is reported by a management call that does, and before the folder outgrows it") {
  Filled filled(64);
  const Call take = Managed::request("take_canister_snapshot", "", {{"canister_id", Value::principal(filled.id)}});
  const Value snapshot = Managed::reply(filled.subnet.update(take)).field("id");
  filled.save();
  const u64 whole = filled.folder_bytes();
  flip_bit(filled.path + "/data-1", whole * 2 / 5);
  const Call read = Managed::request("read_canister_snapshot_data",
                                     "kind = variant { wasm_memory = record { offset = 2_100_000; size = 2_000_000 } }",
                                     {{"canister_id", Value::principal(filled.id)}, {"snapshot_id", snapshot}});
  CHECK_REFUSED(filled.load().update(read), "data-1 is damaged");

  std::string error = "no error";
  for (u32 byte = 2; byte < 20 && error == "no error"; ++byte) {
    StateFolder folder(filled.path, kWrite);
    folder.load(filled.subnet);
    filled.fill(32, byte);
    error = error_of([&] { folder.save(filled.subnet); });
  }
  CHECK_HAS(error, "data-1 is damaged");
}

TEST_CASE("a module with more methods than the network takes stays loadable in a subnet that would not install it") {
  std::string exports;
  for (int i = 0; i < 1100; ++i) exports += fmt::format(R"((export "canister_query m{}"))", i);
  Filled filled(1, {.code = {.lift_method_limits = true}});
  const Principal id =
      filled.subnet.deploy(Module(canister("(func " + exports + " (call $msg_reply))"), filled.subnet.options().code));
  filled.save();
  filled.subnet = Subnet();
  StateFolder(filled.path, kRead).load(filled.subnet);
  filled.save();
  CHECK(outcome_of(filled.load().query({id, "m1099"})) == "replied");
}

TEST_CASE("a save that changes nothing still removes what a killed one has left") {
  Filled filled(1);
  StateFolder folder(filled.path, kWrite);
  folder.save(filled.subnet);
  filled.scratch.write("state/data-2", "tally data\n");
  folder.save(filled.subnet);
  CHECK(filled.files().size() == 2);
}

}  // namespace
}  // namespace tally::test
