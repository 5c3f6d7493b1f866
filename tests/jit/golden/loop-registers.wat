;; After the call every local is in the frame. They are loaded once, before the loop.
(module (table 1 funcref)
  (func $triangle (param $n i32) (param $total i32) (result i32)
    (call_indirect (i32.const 0))
    (loop
      (local.set $total (i32.add (local.get $total) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $total)))
