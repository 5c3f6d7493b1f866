;; The callee's entry is still charged and tested.
(module
  (func $square (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))
  (func $norm (param $x i32) (param $y i32) (result i32)
    (i32.add (call $square (local.get $x)) (call $square (local.get $y)))))
