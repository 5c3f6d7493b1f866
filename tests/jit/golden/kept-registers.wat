;; The host leaves four registers alone, so `$total` and `$n` stay in them across the call.
(module (import "ic0" "time" (func $time (result i64))) (table 1 funcref)
  (func $add_times (param $n i32) (result i64) (local $total i64)
    (loop
      (local.set $total (i64.add (call $time) (local.get $total)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (call_indirect (param i64) (result i64) (local.get $total) (i32.const 0))))
