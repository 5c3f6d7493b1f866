;; What is pending is debited before the call, whose stub stores the counter in the call-context record.
(module (import "ic0" "performance_counter" (func $performance_counter (param i32) (result i64)))
  (func $read (param $kind i32) (result i64)
    (if (local.get $kind) (then (return (call $performance_counter (i32.const 1)))))
    (i64.const 0)))
