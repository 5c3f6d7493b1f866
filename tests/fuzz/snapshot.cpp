// Any bytes as the metadata.json of a snapshot's folder, which is then uploaded, loaded and called.
#include "runtime/snapshots/snapshot_transfer.hpp"
#include "tally/thread.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/scratch.hpp"
#include "vm/module/source.hpp"

namespace {

using namespace tally;

void write_contents(test::Scratch& folder) {
  const Bytes module = vm::parse_wat(R"((module (import "ic0" "msg_reply" (func $reply)) (memory 1)
    (global (mut i32) (i32.const 0)) (global (mut f64) (f64.const 0)) (global (mut v128) (v128.const i64x2 0 0))
    (func (export "canister_update go") (i32.store (global.get 0) (i32.const 1)) (call $reply))))");
  folder.write("wasm_module.bin", text_of(module));
  folder.write("wasm_memory.bin", std::string(65536, 'h'));
  folder.write("stable_memory.bin", std::string(65536, 's'));
}

}  // namespace

void fuzz(tally::ByteView input) {
  static test::Scratch folder;
  write_contents(folder);
  folder.write("metadata.json", text_of(input));

  const AttachedThread attached;
  Subnet subnet;
  const Principal canister = subnet.create_canister();
  const runtime::ManagementCall manage = [&](const std::string& method, Bytes arg) {
    return subnet.call({Principal::management(), method, std::move(arg)});
  };
  const Bytes snapshot = runtime::upload_snapshot(manage, canister, std::nullopt, folder.path());
  runtime::ManagedCanister(manage, canister).call_about(snapshot, "load_canister_snapshot");
  subnet.call({canister, "go"});
  Bytes first(1);
  subnet.read_stable_memory(canister, 0, first);
  expect(first[0] == 's', "a snapshot loaded without its stable memory");
}
