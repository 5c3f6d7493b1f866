(module
  (import "ic0" "msg_reply" (func $reply))
  (memory 1)
  (func $_ZN4demo2go17h0123456789abcdefE (export "canister_update go") (block (loop (br_if 1 (i32.const 1)))) (call $reply))
  (func $_RNvCs1234_7mycrate3foo))
