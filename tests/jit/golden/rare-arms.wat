;; The arm that ends in a trap leaves the straight path.
(module (import "ic0" "trap" (func $trap (param i32 i32)))
  (func $checked (param $index i32) (param $length i32) (result i32)
    (if (i32.ge_u (local.get $index) (local.get $length))
      (then (call $trap (i32.const 0) (i32.const 0)) (unreachable)))
    (local.get $index)))
