;; A copy of a known short length is a few moves.
(module (memory 1)
  (func $copy (param $to i32) (param $from i32)
    (memory.copy (local.get $to) (local.get $from) (i32.const 24))))
