;; The function that docs/jit.md takes apart.
(module (memory 1)
  (func $sum (param $at i32) (param $end i32) (result i32) (local $total i32)
    (block $done
      (loop $again
        (br_if $done (i32.eq (local.get $at) (local.get $end)))
        (local.set $total (i32.add (local.get $total) (i32.load (local.get $at))))
        (local.set $at (i32.add (local.get $at) (i32.const 4)))
        (br $again)))
    (local.get $total)))
