;; A division by a constant is a multiplication, and a mask of the low half is a move.
(module
  (func $tenth (param $x i32) (result i32) (i32.div_u (local.get $x) (i32.const 10)))
  (func $low_half (param $x i64) (result i64) (i64.and (local.get $x) (i64.const 0xffffffff))))
