// A canister with state, for the tests of scripts, the prompt and saved states.
#pragma once

#include "tests/tools/command.hpp"

namespace tally::test {

/// Adds `counter.wat` and its interface. `inc` and a timer, which `arm` sets, each add 1. `hang` adds 1 and calls
/// `spin`, which never ends; its print says that the 1 has been committed.
class CounterWorkspace : public Workspace {
 public:
  CounterWorkspace() {
    write("counter.wat", counter(1));
    write("counter.did", "service : (opt nat8) -> {\n  get : () -> (record { count : nat32 }) query;\n}\n");
  }

  static std::string counter(int step) {
    return R"((module
      (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
      (import "ic0" "msg_caller_size" (func $caller_size (result i32)))
      (import "ic0" "msg_caller_copy" (func $caller (param i32 i32 i32)))
      (import "ic0" "global_timer_set" (func $set (param i64) (result i64)))
      (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
      (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
      (import "ic0" "call_perform" (func $perform (result i32)))
      (import "ic0" "debug_print" (func $print (param i32 i32)))
      (memory 1) (table funcref (elem $back))
      (data (i32.const 0) "DIDL\01\6c\01\cf\89\8d\d3\04\79\01\00")
      (data (i32.const 32) "DIDL\00\01\68\01") (data (i32.const 96) "spinning")
      (func $add (i32.store (i32.const 15) (i32.add (i32.load (i32.const 15)) (i32.const )" +
           std::to_string(step) + R"())))
      (func $get (export "canister_query get") (call $append (i32.const 0) (i32.const 19)) (call $reply))
      (func $inc (export "canister_update inc") (call $add) (call $append (i32.const 0) (i32.const 19)) (call $reply))
      (func $tick (export "canister_global_timer") (call $add))
      (func $arm (export "canister_update arm") (drop (call $set (i64.const 1))) (call $get))
      (func $fail (export "canister_update fail") unreachable)
      (func $whoami (export "canister_query whoami") (i32.store8 (i32.const 40) (call $caller_size))
        (call $caller (i32.const 41) (i32.const 0) (call $caller_size))
        (call $append (i32.const 32) (i32.add (i32.const 9) (call $caller_size))) (call $reply))
      (func $spin (export "canister_update spin") (loop (br 0)))
      (func $back (param i32) (call $get))
      (func $hang (export "canister_update hang") (call $add) (call $print (i32.const 96) (i32.const 8))
        (call $self (i32.const 128) (i32.const 0) (i32.const 10))
        (call $new (i32.const 128) (i32.const 10) (i32.const 96) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 0)
          (i32.const 0))
        (drop (call $perform)))))";
  }
};

}  // namespace tally::test
