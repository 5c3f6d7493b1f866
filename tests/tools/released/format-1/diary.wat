;; The canister of the state folder beside it. It keeps something in each place that a canister has.
(module
  (import "ic0" "call_cycles_add128" (func $call_cycles (param i64 i64)))
  (import "ic0" "call_new" (func $call_new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_perform" (func $call_perform (result i32)))
  (import "ic0" "canister_self_copy" (func $self_copy (param i32 i32 i32)))
  (import "ic0" "canister_self_size" (func $self_size (result i32)))
  (import "ic0" "certified_data_set" (func $certify (param i32 i32)))
  (import "ic0" "debug_print" (func $print (param i32 i32)))
  (import "ic0" "global_timer_set" (func $timer_set (param i64) (result i64)))
  (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
  (import "ic0" "performance_counter" (func $counter (param i32) (result i64)))
  (import "ic0" "stable64_grow" (func $stable_grow (param i64) (result i64)))
  (import "ic0" "stable64_read" (func $stable_read (param i64 i64 i64)))
  (import "ic0" "stable64_write" (func $stable_write (param i64 i64 i64)))
  (import "ic0" "time" (func $time (result i64)))

  (memory 1)
  ;; A Candid message of four nat64, which are at 10, 18, 26 and 34.
  (data (i32.const 0) "DIDL\00\04\78\78\78\78")
  ;; One of a single nat64, which is at 71.
  (data (i32.const 64) "DIDL\00\01\78")
  (data (i32.const 96) "write")
  (global $entries (mut i64) (i64.const 0))
  (global $alarms (mut i64) (i64.const 0))
  (table funcref (elem $reply_with_counter_1))

  (func (export "canister_init")
    (drop (memory.grow (i32.const 2)))
    (drop (call $stable_grow (i64.const 2)))
    (drop (call $timer_set (i64.add (call $time) (i64.const 3_600_000_000_000)))))

  (func (export "canister_global_timer") (global.set $alarms (i64.add (global.get $alarms) (i64.const 1))))

  ;; Adds 1 to a global, 10 to a number on the heap, and 100 to one in stable memory.
  (func (export "canister_update write")
    (global.set $entries (i64.add (global.get $entries) (i64.const 1)))
    (i64.store (i32.const 150_000) (i64.add (i64.load (i32.const 150_000)) (i64.const 10)))
    (call $stable_read (i64.const 200) (i64.const 70_000) (i64.const 8))
    (i64.store (i32.const 200) (i64.add (i64.load (i32.const 200)) (i64.const 100)))
    (call $stable_write (i64.const 70_000) (i64.const 200) (i64.const 8))
    (call $certify (i32.const 200) (i32.const 8))
    (call $print (i32.const 96) (i32.const 5))
    (call $read))

  (func $read (export "canister_query read")
    (i64.store (i32.const 10) (global.get $entries))
    (i64.store (i32.const 18) (i64.load (i32.const 150_000)))
    (call $stable_read (i64.const 26) (i64.const 70_000) (i64.const 8))
    (i64.store (i32.const 34) (global.get $alarms))
    (call $append (i32.const 0) (i32.const 42))
    (call $reply))

  ;; Awaits `write`, and sends cycles that come back.
  (func (export "canister_update write_later")
    (call $self_copy (i32.const 128) (i32.const 0) (call $self_size))
    (call $call_new (i32.const 128) (call $self_size) (i32.const 96) (i32.const 5)
      (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
    (call $call_cycles (i64.const 0) (i64.const 5_000))
    (if (call $call_perform) (then unreachable)))

  (func $reply_with_counter_1 (param i32)
    (i64.store (i32.const 71) (call $counter (i32.const 1)))
    (call $append (i32.const 64) (i32.const 15))
    (call $reply)))
