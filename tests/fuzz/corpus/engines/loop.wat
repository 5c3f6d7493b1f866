;; A loop with a store, a call and a float.
(module
  (memory 1)
  (func $half (param f64) (result f64) (f64.div (local.get 0) (f64.const 0)))
  (func (export "f") (param i32 f64) (result f64)
    (loop
      (f64.store offset=250 (local.get 0) (local.tee 1 (call $half (local.get 1))))
      (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 7))) (i32.const 700))))
    (local.get 1)))
