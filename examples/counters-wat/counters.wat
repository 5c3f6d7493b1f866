;; Both performance counters across two awaits, written against the System API alone.
;; A method works, awaits a call to this canister, works, awaits another, works, and replies with both counters.
(module
  (import "ic0" "performance_counter" (func $performance_counter (param i32) (result i64)))
  (import "ic0" "debug_print" (func $debug_print (param i32 i32)))
  (import "ic0" "canister_self_size" (func $canister_self_size (result i32)))
  (import "ic0" "canister_self_copy" (func $canister_self_copy (param i32 i32 i32)))
  (import "ic0" "call_new" (func $call_new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_data_append" (func $call_data_append (param i32 i32)))
  (import "ic0" "call_perform" (func $call_perform (result i32)))
  (import "ic0" "msg_reply_data_append" (func $msg_reply_data_append (param i32 i32)))
  (import "ic0" "msg_reply" (func $msg_reply))
  (import "ic0" "msg_reject" (func $msg_reject (param i32 i32)))

  ;; Each text is its length in one byte, then its characters.
  (memory 1)
  (data (i32.const 0x00) "\0dnested_update")
  (data (i32.const 0x10) "\0cnested_query")
  (data (i32.const 0x20) "\06before")
  (data (i32.const 0x30) "\06inside")
  (data (i32.const 0x40) "\05after")
  (data (i32.const 0x50) "\0e: counter 0 = ")
  (data (i32.const 0x60) "\0e, counter 1 = ")
  (data (i32.const 0x70) "the nested call failed")
  (data (i32.const 0x90) "DIDL\00\00")        ;; Candid for ()
  (data (i32.const 0xa0) "DIDL\00\02\78\78")  ;; Candid for (nat64, nat64); the values follow at 0xa8 and 0xb0
  ;; The work's result goes to 0xb8, this canister's id to 0xc0, and a line to print to 0x100.

  ;; An await ends the message. What follows it is a callback, which the System API names by its place here.
  (table funcref (elem $failed $after_first_call $after_second_call))

  (func (export "canister_update for_update") (call $begin (i32.const 0x00)))
  (func (export "canister_composite_query for_composite_query") (call $begin (i32.const 0x10)))
  (export "canister_update nested_update" (func $nested))
  (export "canister_query nested_query" (func $nested))

  (func $begin (param $method i32)
    (call $work)
    (call $report (i32.const 0x20))
    (call $await_self (local.get $method) (i32.const 1)))

  (func $after_first_call (param $method i32)
    (call $work)
    (call $report (i32.const 0x40))
    (call $await_self (local.get $method) (i32.const 2)))

  (func $after_second_call (param $method i32)
    (call $work)
    (call $report (i32.const 0x40))
    (call $msg_reply_data_append (i32.const 0xa0) (i32.const 24))
    (call $msg_reply))

  (func $failed (param $method i32)
    (call $msg_reject (i32.const 0x70) (i32.const 22)))

  (func $nested
    (call $report (i32.const 0x30))
    (call $msg_reply_data_append (i32.const 0x90) (i32.const 6))
    (call $msg_reply))

  ;; A million instructions: 62,500 rounds of 16.
  (func $work (local $state i64) (local $round i32)
    (loop $next
      (local.set $state (i64.add (i64.mul (local.get $state) (i64.const 6364136223846793005)) (i64.const 1)))
      (local.set $round (i32.add (local.get $round) (i32.const 1)))
      (br_if $next (i32.eqz (i32.eq (local.get $round) (i32.const 62500)))))
    (i64.store (i32.const 0xb8) (local.get $state)))

  ;; Calls the method whose name is at $method, and hands that address to the callback.
  (func $await_self (param $method i32) (param $callback i32) (local $id_size i32)
    (call $canister_self_copy (i32.const 0xc0) (i32.const 0) (local.tee $id_size (call $canister_self_size)))
    (call $call_new
      (i32.const 0xc0) (local.get $id_size)
      (i32.add (local.get $method) (i32.const 1)) (i32.load8_u (local.get $method))
      (local.get $callback) (local.get $method)
      (i32.const 0) (local.get $method))
    (call $call_data_append (i32.const 0x90) (i32.const 6))
    (if (call $call_perform) (then (call $failed (local.get $method)))))

  ;; Reads both counters into the reply, and prints them after the text at $label.
  (func $report (param $label i32) (local $end i32)
    ;; Both readings wait on the stack, because a message's first store pays for its page and would part them.
    (i32.const 0xa8) (call $performance_counter (i32.const 0))
    (i32.const 0xb0) (call $performance_counter (i32.const 1))
    (i64.store)
    (i64.store)
    (local.set $end (call $put_text (i32.const 0x100) (local.get $label)))
    (local.set $end (call $put_text (local.get $end) (i32.const 0x50)))
    (local.set $end (call $put_number (local.get $end) (i64.load (i32.const 0xa8))))
    (local.set $end (call $put_text (local.get $end) (i32.const 0x60)))
    (local.set $end (call $put_number (local.get $end) (i64.load (i32.const 0xb0))))
    (call $debug_print (i32.const 0x100) (i32.sub (local.get $end) (i32.const 0x100))))

  ;; These two write at $at and return the end of what they wrote.
  (func $put_text (param $at i32) (param $text i32) (result i32)
    (memory.copy (local.get $at) (i32.add (local.get $text) (i32.const 1)) (i32.load8_u (local.get $text)))
    (i32.add (local.get $at) (i32.load8_u (local.get $text))))

  (func $put_number (param $at i32) (param $number i64) (result i32)
    (if (i64.ge_u (local.get $number) (i64.const 10))
      (then (local.set $at (call $put_number (local.get $at) (i64.div_u (local.get $number) (i64.const 10))))))
    (i64.store8 (local.get $at) (i64.add (i64.rem_u (local.get $number) (i64.const 10)) (i64.const 48)))
    (i32.add (local.get $at) (i32.const 1))))
