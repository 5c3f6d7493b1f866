;; A counter with a method that awaits, and one that prints twenty lines. Each replies with Candid for ().
(module
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
  (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "debug_print" (func $print (param i32 i32)))
  (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
  (import "ic0" "call_new" (func $call_new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_perform" (func $call_perform (result i32)))
  (memory 1)
  (data (i32.const 0) "DIDL\00\00")
  (data (i32.const 16) "add")
  (data (i32.const 64) "a log line of some length")
  (table funcref (elem $called_back))

  (func $add (export "canister_update add")
    (i64.store (i32.const 8) (i64.add (i64.load (i32.const 8)) (i64.const 1)))
    (call $append (i32.const 0) (i32.const 6))
    (call $reply))

  (func (export "canister_update hop")
    (call $self (i32.const 32) (i32.const 0) (i32.const 10))
    (call $call_new (i32.const 32) (i32.const 10) (i32.const 16) (i32.const 3)
      (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
    (drop (call $call_perform)))
  (func $called_back (param i32) (call $add))

  (func (export "canister_update print") (local $lines i32)
    (loop
      (call $print (i32.const 64) (i32.const 25))
      (br_if 0 (i32.ne (local.tee $lines (i32.add (local.get $lines) (i32.const 1))) (i32.const 20))))
    (call $add)))
