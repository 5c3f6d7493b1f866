;; Only the last result is tested for NaN: of a formula, and of a sum in a loop. A stored one is tested in memory.
(module (memory 1)
  (func $line (param $a f64) (param $x f64) (param $b f64) (result f64)
    (f64.add (f64.mul (local.get $a) (local.get $x)) (local.get $b)))
  (func $sum (param $at i32) (local $sum f64)
    (loop (local.set $sum (f64.add (local.get $sum) (f64.load (local.get $at))))
      (br_if 0 (local.tee $at (i32.sub (local.get $at) (i32.const 8)))))
    (f64.store (local.get $at) (local.get $sum))))
