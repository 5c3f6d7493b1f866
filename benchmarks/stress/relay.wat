;; Many messages, a deep chain of calls, or a large heap. Each argument is a nat32, which follows seven bytes of Candid.
;; A canister may await only 500 calls to one callee, so each calls the next in a ring of 128 with consecutive ids.
(module
  (import "ic0" "msg_arg_data_copy" (func $copy_argument (param i32 i32 i32)))
  (import "ic0" "canister_self_size" (func $self_size (result i32)))
  (import "ic0" "canister_self_copy" (func $self_copy (param i32 i32 i32)))
  (import "ic0" "call_new" (func $call_new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_data_append" (func $call_append (param i32 i32)))
  (import "ic0" "call_perform" (func $call_perform (result i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
  (import "ic0" "msg_reply" (func $reply))
  (memory 1)
  ;; Candid for (), the start of Candid for a nat32, and a method's name. The canister's id goes to 32.
  (data (i32.const 0) "DIDL\00\00")
  (data (i32.const 8) "DIDL\00\01\79")
  (data (i32.const 24) "descend")
  (table funcref (elem $fail $finish $repeat))

  (func $fail (param i32) unreachable)
  (func $finish (param i32) (call $append (i32.const 0) (i32.const 6)) (call $reply))
  (func $argument (result i32)
    (call $copy_argument (i32.const 15) (i32.const 7) (i32.const 4))
    (i32.load (i32.const 15)))
  (func $call_descend (param $depth i32) (param $callback i32) (param $environment i32)
    (call $self_copy (i32.const 32) (i32.const 0) (call $self_size))
    (i32.store8 (i32.const 39) (i32.and (i32.add (i32.load8_u (i32.const 39)) (i32.const 1)) (i32.const 127)))
    (call $call_new (i32.const 32) (call $self_size) (i32.const 24) (i32.const 7)
      (local.get $callback) (local.get $environment) (i32.const 0) (i32.const 0))
    (i32.store (i32.const 15) (local.get $depth))
    (call $call_append (i32.const 8) (i32.const 11))
    (if (call $call_perform) (then unreachable)))

  ;; Makes that many calls, one after another.
  (func (export "canister_update repeat") (call $repeat (call $argument)))
  (func $repeat (param $left i32)
    (if (i32.eqz (local.get $left)) (then (return (call $finish (i32.const 0)))))
    (call $call_descend (i32.const 0) (i32.const 2) (i32.sub (local.get $left) (i32.const 1))))

  ;; Makes that many calls, one inside another.
  (func (export "canister_update descend") (local $depth i32)
    (local.set $depth (call $argument))
    (if (i32.eqz (local.get $depth)) (then (return (call $finish (i32.const 0)))))
    (call $call_descend (i32.sub (local.get $depth) (i32.const 1)) (i32.const 1) (i32.const 0)))

  ;; Adds that many pages, and leaves none of their bytes zero.
  (func (export "canister_update fill") (local $pages i32)
    (local.set $pages (call $argument))
    (memory.fill (i32.shl (memory.grow (local.get $pages)) (i32.const 16)) (i32.const 1)
      (i32.shl (local.get $pages) (i32.const 16)))
    (call $finish (i32.const 0))))
