;; The shift and the sum with zero are worked out by the compiler.
(module
  (func $offset (param $x i32) (result i32)
    (i32.add (i32.add (local.get $x) (i32.const 0)) (i32.shl (i32.const 3) (i32.const 4)))))
