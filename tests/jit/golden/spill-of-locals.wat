;; A call through a table may change any register, so the values that outlive it go to the frame.
(module (table 1 funcref)
  (func $around (param $a i32) (param $b i64) (result i64)
    (i64.add (i64.mul (local.get $b) (local.get $b)) (call_indirect (result i64) (local.get $a)))
    (i64.xor (local.get $b))))
