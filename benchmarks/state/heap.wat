;; A heap of a chosen size, and a small update to it.
(module
  (import "ic0" "msg_arg_data_copy" (func $copy_argument (param i32 i32 i32)))
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
  (import "ic0" "msg_reply" (func $reply))
  (memory 1)
  (data (i32.const 0) "DIDL\00\00")

  (func $reply_with_nothing (call $append (i32.const 0) (i32.const 6)) (call $reply))

  ;; The argument is four bytes: the pages to add. None of their bytes is left zero.
  (func (export "canister_update fill") (local $start i32) (local $pages i32)
    (call $copy_argument (i32.const 8) (i32.const 0) (i32.const 4))
    (local.set $pages (i32.load (i32.const 8)))
    (local.set $start (memory.grow (local.get $pages)))
    (memory.fill (i32.shl (local.get $start) (i32.const 16)) (i32.const 1) (i32.shl (local.get $pages) (i32.const 16)))
    (call $reply_with_nothing))

  ;; It counts its calls, and each time writes the count to another page as well.
  (func (export "canister_update add") (local $count i32)
    (local.set $count (i32.add (i32.load (i32.const 16)) (i32.const 1)))
    (i32.store (i32.const 16) (local.get $count))
    (i32.store offset=32768
      (i32.shl (i32.rem_u (i32.mul (local.get $count) (i32.const 7919)) (memory.size)) (i32.const 16))
      (local.get $count))
    (call $reply_with_nothing)))
