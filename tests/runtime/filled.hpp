// A canister whose memories the tests of state folders fill, change and add up.
#pragma once

#include <filesystem>
#include <map>

#include "tally/state_folder.hpp"
#include "tests/runtime/managed.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"

namespace tally::test {

/// `fill` takes a number of pages and a byte, and sets so much of both memories to it. `add` changes eight bytes of
/// each.
inline constexpr const char* kFilled = R"((memory 64)
  (func (export "canister_init") (drop (call $stable64_grow (i64.const 64))))
  (func (export "canister_update fill") (local $bytes i32)
    (call $msg_arg_data_copy (i32.const 0) (i32.const 0) (i32.const 8))
    (local.set $bytes (i32.shl (i32.load (i32.const 0)) (i32.const 16)))
    (memory.fill (i32.const 0) (i32.load (i32.const 4)) (local.get $bytes))
    (call $stable64_write (i64.const 0) (i64.const 0) (i64.extend_i32_u (local.get $bytes))) (call $msg_reply))
  (func (export "canister_update add") (i64.store (i32.const 0) (i64.add (i64.load (i32.const 0)) (i64.const 1)))
    (call $stable64_write (i64.const 0) (i64.const 0) (i64.const 8)) (call $msg_reply))
  (func $sum (result i64) (local $at i32) (local $sum i64)
    (loop (local.set $sum (i64.add (local.get $sum) (i64.load (local.get $at))))
      (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4096))) (i32.const 0x400000))))
    (local.get $sum))
  (func (export "canister_query heap") (call $reply64 (call $sum)))
  (func (export "canister_query stable") (call $stable64_read (i64.const 0) (i64.const 0) (i64.const 0x400000))
    (call $reply64 (call $sum))))";

class Filled : public Network {
 public:
  explicit Filled(u32 pages, SubnetOptions options = {}) : Network(std::move(options)), id(deploy(kFilled)) {
    fill(pages, 1);
  }

  void fill(u32 pages, u32 byte) { REQUIRE(outcome(id, "fill", bytes_from(pages, byte)) == "replied"); }
  void add() { REQUIRE(outcome(id, "add") == "replied"); }
  void save() { StateFolder(path, StateFolder::Access::write).save(subnet); }
  /// As a new process would find it.
  [[nodiscard]] Subnet load() const {
    StateFolder folder(path, StateFolder::Access::read);
    Subnet loaded(folder.options());
    folder.load(loaded);
    return loaded;
  }

  [[nodiscard]] std::map<std::string, Bytes> files() const {
    std::map<std::string, Bytes> all;
    for (const auto& entry : std::filesystem::directory_iterator(path))
      all[entry.path().filename()] = read_bytes(entry.path());
    return all;
  }
  [[nodiscard]] u64 folder_bytes() const {
    u64 bytes = 0;
    for (const auto& entry : std::filesystem::directory_iterator(path)) bytes += entry.file_size();
    return bytes;
  }

  Scratch scratch;
  std::string path = scratch.path("state");
  Principal id;
};

}  // namespace tally::test
