// A downloaded snapshot's folder in the place of a module.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "runtime/snapshots/snapshot_transfer.hpp"
#include "tests/tools/command.hpp"
#include "vm/module/text_format.hpp"
#include "vm/support/text.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::uint64_t kTakenAt = 1'780'000'000'000'000'000;
constexpr std::uint64_t kPage = 1 << 16;
constexpr std::string_view kChunkFile =
    "wasm_chunk_store/ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad.bin";

/// Each method replies with a nat64, except `self`. The two that read a memory take an address in eight raw bytes.
/// Installing it traps. WORD is the type of an address.
constexpr std::string_view kModule = R"((module
  (import "ic0" "msg_arg_data_copy" (func $copy (param WORD WORD WORD)))
  (import "ic0" "msg_reply_data_append" (func $append (param WORD WORD))) (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "stable64_read" (func $read (param i64 i64 i64))) (import "ic0" "time" (func $time (result i64)))
  (import "ic0" "canister_self_copy" (func $self (param WORD WORD WORD)))
  (memory WORD 1) (data (WORD.const 100) "from the module")
  (global $count (mut i64) (i64.const 0)) (global $wide (mut v128) (v128.const i64x2 0 0))
  (global $ratio (export "ratio") (mut f32) (f32.const 0))
  (func $answer (param i64)
    (i64.store (WORD.const 0) (i64.const 0x7801004c444944)) (i64.store (WORD.const 7) (local.get 0))
    (call $append (WORD.const 0) (WORD.const 15)) (call $reply))
  (func $argument (call $copy (WORD.const 0) (WORD.const 0) (WORD.const 8)))
  (func (export "canister_init") unreachable)
  (func $bump (export "canister_global_timer") (global.set $count (i64.add (global.get $count) (i64.const 1))))
  (func (export "canister_update next") (call $bump) (call $answer (global.get $count)))
  (func (export "canister_query high") (call $answer (i64x2.extract_lane 1 (global.get $wide))))
  (func (export "canister_query percent") (call $answer (i64.trunc_f32_u (f32.mul (global.get $ratio) (f32.const 100)))))
  (func (export "canister_query time") (call $answer (call $time)))
  (func (export "canister_update heap") (call $argument) (call $answer (i64.load (WORD.load (WORD.const 0)))))
  (func (export "canister_update grow") (call $answer (i64.extend_i32_u (WORD.ne (memory.grow (WORD.const 1)) (WORD.const -1)))))
  (func (export "canister_query stable")
    (call $argument) (call $read (i64.const 0) (i64.load (WORD.const 0)) (i64.const 8)) (call $answer (i64.load (WORD.const 0))))
  (func (export "canister_query self")
    (call $self (WORD.const 0) (WORD.const 0) (WORD.const 10)) (call $append (WORD.const 0) (WORD.const 10)) (call $reply))))";

/// Has a snapshot in the folder `shot`, as dfx 0.31 writes it, in which the last word of each memory is not zero.
class Download : public Workspace {
 public:
  explicit Download(std::uint64_t heap_bytes = 40 * kPage, std::uint64_t stable_bytes = 2 * kPage,
                    std::string_view word = "i32") {
    std::string wat(kModule);
    for (std::size_t at = wat.find("WORD"); at != std::string::npos; at = wat.find("WORD", at))
      wat.replace(at, 4, word);
    const std::string module = write("shot/wasm_module.bin", text_of(vm::parse_wat(wat)));
    write_memory("shot/wasm_memory.bin", heap_bytes, '\7');
    write_memory("shot/stable_memory.bin", stable_bytes, '\11');
    write("shot/" + std::string(kChunkFile), "abc");
    const Bytes hash = from_hex(fs::path(kChunkFile).stem().string());
    metadata = {{"source", {{"taken_from_canister", nullptr}}},
                {"taken_at_timestamp", kTakenAt},
                {"wasm_module_size", fs::file_size(module)},
                {"globals", json::parse(R"([{"f32": 0.25}, {"i64": 41}, {"v128": [1, 0, 5]}])")},
                {"wasm_memory_size", heap_bytes},
                {"stable_memory_size", stable_bytes},
                {"wasm_chunk_store", {{{"hash", hash}}}},
                {"canister_version", 12},
                {"certified_data", {1, 2, 3}},
                {"global_timer", {{"active", kTakenAt + 5'000'000'000}}},
                {"on_low_wasm_memory_hook_status", "executed"}};
    save();
  }

  void save() { write("shot/metadata.json", metadata.dump(2)); }
  Ran word_at(const char* method, std::uint64_t address) {
    return tally(fmt::format("call shot {} --arg-hex {:016x}", method, __builtin_bswap64(address)));
  }

  json metadata;

 private:
  void write_memory(const std::string& name, std::uint64_t size, char last_word) {
    fs::resize_file(write(name, ""), size - 8);
    std::ofstream(path(name), std::ios::app) << last_word << std::string(7, '\0');
  }
};

TEST_CASE("snapshot: each tool's folder is called with its globals and memories") {
  Download folder;
  SUBCASE("dfx 0.29.0") {
    folder.metadata["source"] = "taken_from_canister";
    folder.metadata["exported_globals"] = folder.metadata["globals"];
    folder.metadata.erase("globals");
  }
  SUBCASE("icp") { folder.write("shot/.lock", ""); }
  SUBCASE("PocketIC") { folder.metadata["globals"][2]["v128"] = "92233720368547758081"; }
  SUBCASE("with the replica's counter") { folder.metadata["globals"].push_back({{"i64", 123456}}); }
  SUBCASE("a gzipped module") {
    run_shell("cd " + shell_quoted(folder.path("shot")) + " && gzip wasm_module.bin && mv *.gz wasm_module.bin");
    folder.metadata["wasm_module_size"] = fs::file_size(folder.path("shot/wasm_module.bin"));
  }
  folder.save();
  CHECK_EXIT(folder.script("install a shot\ncall a next\ncall a high\ncall a percent"), 0,
             "(42 : nat64)\n(5 : nat64)\n(25 : nat64)\n");
  CHECK_EXIT(folder.word_at("heap", 40 * kPage - 8), 0, "(7 : nat64)");
  CHECK_EXIT(folder.word_at("stable", 2 * kPage - 8), 0, "(9 : nat64)");
}

TEST_CASE("snapshot: a folder stands for a module in every command") {
  Download folder;
  for (const char* flags : {"", "--engine interpreter", "--costs unit", "--costs ic-2025", "--caller aaaaa-aa"})
    CHECK_EXIT(folder.tally(fmt::format("call shot/ next {}", flags)), 0, "(42 : nat64)");
  CHECK_EXIT(folder.word_at("heap", 100), 0, "(0 : nat64)");
  CHECK_EXIT(folder.tally("call shot time"), 0, "(1_780_000_000_000_000_000 : nat64)");
  const json profiled = folder.tally("profile shot next --json").json();
  CHECK(profiled["messages"].size() == 1);
  CHECK_HAS(profiled["functions"].dump(), "bump");
  CHECK_EXIT(folder.tally("inspect shot"), 0, "taken at 2026-05-28 20:26:40 UTC\n  2,621,440 bytes of heap");
  CHECK(folder.tally("inspect shot --json").json()["snapshot"]["certified_data_hex"] == "010203");
  if (kHasJit) {
    CHECK_EXIT(folder.tally("disasm shot bump"), 0, "i64.add");
    CHECK_EXIT(folder.tally("lab shot high --time 0.1"), 0, "instructions");
  }
  CHECK_EXIT(folder.tally("call shot next"), 0, "the snapshot shot gets a new canister id");
  CHECK(count_of("new canister id", folder.tally("call shot next --canister-id ryjl3-tyaaa-aaaaa-aaaba-cai").err) == 0);
  CHECK_EXIT(folder.tally("call shot next --init-arg '(1)'"), 2, "shot is a snapshot, so canister_init does not run");

  folder.write("shot.did", "service : (text) -> { next : () -> (opt nat64) }");
  CHECK_EXIT(folder.tally("call shot next"), 0, "(opt (42");
  CHECK_EXIT(folder.tally("call shot next --candid echo.did"), 0, "(42 : nat64)");

  CHECK_EXIT(folder.tally("call shot self --canister-id ryjl3-tyaaa-aaaaa-aaaba-cai"), 0, "0x00000000000000020101");
  fs::rename(folder.path("shot"), folder.path("rrkah-fqaaa-aaaaa-aaaaq-cai"));
  CHECK_EXIT(folder.tally("call rrkah-fqaaa-aaaaa-aaaaq-cai self"), 0, "0x00000000000000010101");
}

TEST_CASE("snapshot: a saved state loads a folder once, and another of the same code is another canister") {
  Download folder;
  fs::copy(folder.path("shot"), folder.path("later"), fs::copy_options::recursive);
  CHECK_EXIT(folder.tally("call shot next --state s"), 0, "(42 : nat64)");
  const Ran again = folder.tally("call ./shot next --state s");
  CHECK_EXIT(again, 0, "the snapshot is not loaded again");
  CHECK(again.out == "(43 : nat64)\n");
  CHECK_EXIT(folder.tally("call later next --state s"), 0, "(42 : nat64)");
  CHECK_EXIT(folder.tally("profile shot next --state s"), 0, "(44 : nat64)");
}

TEST_CASE("snapshot: a script goes on from the timer, the chunks and the certified data") {
  Download folder;
  CHECK_EXIT(folder.script(R"(create a ryjl3-tyaaa-aaaaa-aaaba-cai
      install a shot
      advance 4s
      call a next
      expect (42)
      advance 1s
      call a next
      expect (44)
      reinstall a shot
      call a next
      expect (43)
      call aaaaa-aa list_canister_snapshots (record { canister_id = $a })
      expect (vec {})
      call aaaaa-aa take_canister_snapshot (record { canister_id = $a })
      call aaaaa-aa read_canister_snapshot_metadata (record { canister_id = $a;
        snapshot_id = blob "\00\00\00\00\00\00\00\02\00\00\00\00\00\00\00\02\01\01" }))"),
             0, R"(= blob "\01\02\03")");
  CHECK_EXIT(folder.script("install a shot\ncall aaaaa-aa stored_chunks (record { canister_id = $a })"), 0,
             R"(= blob "\ba\78)");
  CHECK_EXIT(folder.script("install a shot (1)"), 2, "takes no argument");
  CHECK_EXIT(folder.script("install a echo.wat\ninstall a shot"), 2, "the canister has a module");
  CHECK_EXIT(folder.script("install a echo.wat\nupgrade a shot"), 2, "an upgrade takes a module");
}

TEST_CASE("snapshot: a Motoko canister costs from its snapshot what it cost where that was taken") {
  if (!have_shared()) return;
  Workspace workspace;
  const AttachedThread attached;
  Subnet subnet;
  const Principal store =
      subnet.deploy(Module::from_file(shared_path("canisters/store.wasm.gz")), bytes_of({"DIDL\0\0", 6}));
  const Call fill{store, "fill", candid::encode(candid::parse("(500 : nat)"))};
  const std::uint64_t when_empty = subnet.update(fill).instructions;
  const runtime::ManagementCall call = [&](const std::string& method, Bytes arg) {
    return subnet.update({{}, method, std::move(arg)});
  };
  const candid::Value taken = runtime::ManagedCanister(call, store).call("take_canister_snapshot");
  runtime::download_snapshot(call, store, taken.field("id").as_blob(), workspace.path("shot"));

  const Response expected = subnet.update(fill);
  REQUIRE(expected.instructions != when_empty);
  const json loaded = workspace.tally("call shot fill '(500)' --json").json();
  CHECK(loaded["instructions"] == expected.instructions);
  CHECK(loaded["reply_hex"] == to_hex(expected.reply));
  CHECK(loaded["state_hash"] == subnet.state_hash());
}

TEST_CASE("snapshot: the largest memories load, and the heap may still grow") {
  constexpr std::uint64_t kStable = std::uint64_t{500} << 30;
  std::uint64_t heap = std::uint64_t{7} << 29;
  const char* word = "i32";
  SUBCASE("wasm32, above the default limit") {}
  SUBCASE("wasm64, above 4 GiB") {
    heap = std::uint64_t{5} << 30;
    word = "i64";
  }
  Download folder(heap, kStable, word);
  CHECK_EXIT(folder.word_at("heap", heap - 8), 0, "(7 : nat64)");
  CHECK_EXIT(folder.word_at("stable", kStable - 8), 0, "(9 : nat64)");
  CHECK_EXIT(folder.tally("call shot grow"), 0, "(1 : nat64)");
}

TEST_CASE("snapshot: an unfinished or damaged folder is refused, with the file and the cause") {
  Download folder;
  std::string cause;
  SUBCASE("dfx stopped after the metadata") {
    fs::remove(folder.path("shot/wasm_module.bin"));
    cause = "shot/wasm_module.bin: No such file or directory; if the download was cut short";
  }
  SUBCASE("dfx stopped within a memory") {
    fs::resize_file(folder.path("shot/wasm_memory.bin"), 2'000'000);
    cause = "shot/wasm_memory.bin: it has 2000000 bytes, and metadata.json says 2621440; if the download";
  }
  SUBCASE("dfx stopped within a chunk") {
    folder.write("shot/" + std::string(kChunkFile), "ab");
    cause = "15ad.bin: its contents do not have the hash in its name";
  }
  SUBCASE("icp stopped") {
    folder.write("shot/.download_progress.json", "{}");
    cause = "shot/.download_progress.json: icp has not finished";
  }
  SUBCASE("a float that was not finite") {
    folder.metadata["globals"][0]["f32"] = nullptr;
    cause = "shot/metadata.json: 'f32' is null";
  }
  SUBCASE("too many digits") {
    folder.metadata["globals"][2]["v128"] = {1, 2, 3, 4, 5};
    cause = "shot/metadata.json: 'v128' must be";
  }
  SUBCASE("another module's globals") {
    folder.metadata["globals"] = {{{"i64", 1}}};
    cause = "shot/metadata.json describes cannot be loaded: Wasm exported globals";
  }
  SUBCASE("no module") {
    folder.write("shot/wasm_module.bin", std::string(folder.metadata["wasm_module_size"].get<std::size_t>(), '\0'));
    cause = "shot/wasm_module.bin";
  }
  folder.save();
  CHECK_EXIT(folder.tally("call shot next"), 2, cause);
}

}  // namespace
}  // namespace tally::test
