// A module with the shape of QuickJS, whose heap a test can choose.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tally::test {

/// `go` copies its argument to address 0, and has the interpreter call the object there. The interpreter reads an
/// object's class at `class_offset`, and only spins.
inline std::string mock_quickjs(std::string_view bundle_as_wat, int class_offset = 6) {
  std::string padding;
  for (int i = 0; i < 17'000; ++i) padding += " nop";
  return fmt::format(R"((module
    (import "ic0" "msg_arg_data_size" (func $size (result i32))) (import "ic0" "msg_reply" (func $reply))
    (import "ic0" "msg_arg_data_copy" (func $copy (param i32 i32 i32)))
    (memory 2) (data (i32.const 70000) "QuickJS-ng") (data "{}")
    (func $spin (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    (func (param i32 i64 i64 i64 i32 i32 i32) (result i64)
      (if (local.get 0) (then
        (drop (i32.eq (i32.load16_u offset={} (local.get 0)) (i32.const 13))) (drop (i32.load offset=32 (local.get 0)))
        (drop (i32.load16_u offset=40 (local.get 0))) (drop (i32.load16_u offset=42 (local.get 0)))
        (drop (i32.load16_u offset=46 (local.get 0))) {}))
      (call $spin (i32.const 100000)) (i64.const 0))
    (func (export "canister_update go") (call $copy (i32.const 0) (i32.const 0) (call $size))
      (drop (call 4 (i32.const 0) (i64.const 0xffffffff00000000) (i64.const 0) (i64.const 0) (i32.const 0) (i32.const 0) (i32.const 0)))
      (call $reply))))",
                     bundle_as_wat, class_offset, padding);
}

}  // namespace tally::test
