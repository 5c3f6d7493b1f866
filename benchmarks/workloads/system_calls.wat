;; Loops that differ only in what they call. Each method takes the number of rounds as a nat32, and replies with
;; the nat64 zero.
(module
  (import "ic0" "msg_arg_data_copy" (func $msg_arg_data_copy (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $msg_reply_data_append (param i32 i32)))
  (import "ic0" "msg_reply" (func $msg_reply))
  (import "ic0" "performance_counter" (func $performance_counter (param i32) (result i64)))
  (import "ic0" "stable64_grow" (func $stable64_grow (param i64) (result i64)))
  (import "ic0" "stable64_read" (func $stable64_read (param i64 i64 i64)))
  (import "ic0" "stable64_write" (func $stable64_write (param i64 i64 i64)))
  (import "ic0" "time" (func $time (result i64)))
  (memory 1)
  (data (i32.const 0) "DIDL\00\01\78")

  (func (export "canister_init") (drop (call $stable64_grow (i64.const 1))))

  (func $rounds (result i32)
    (call $msg_arg_data_copy (i32.const 16) (i32.const 7) (i32.const 4))
    (i32.load (i32.const 16)))

  (func $reply
    (call $msg_reply_data_append (i32.const 0) (i32.const 15))
    (call $msg_reply))

  (func $load (result i64) (i64.load (i32.const 0)))

  (func (export "canister_update empty_loop") (local $left i32)
    (local.set $left (call $rounds))
    (loop $next
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $reply))

  (func (export "canister_update wasm_call") (local $left i32)
    (local.set $left (call $rounds))
    (loop $next
      (drop (call $load))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $reply))

  (func (export "canister_update time") (local $left i32)
    (local.set $left (call $rounds))
    (loop $next
      (drop (call $time))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $reply))

  (func (export "canister_update stable64_read") (local $left i32)
    (local.set $left (call $rounds))
    (loop $next
      (call $stable64_read (i64.const 32) (i64.const 32) (i64.const 8))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $reply))

  (func (export "canister_update stable64_write") (local $left i32)
    (local.set $left (call $rounds))
    (loop $next
      (call $stable64_write (i64.const 32) (i64.const 32) (i64.const 8))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $reply))

  (func (export "canister_update performance_counter") (local $left i32)
    (local.set $left (call $rounds))
    (loop $next
      (drop (call $performance_counter (i32.const 1)))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $reply)))
