;; A 64-bit pointer is compared with the memory's size once.
(module (memory i64 1)
  (func $pair (param $at i64) (result i64)
    (i64.add (i64.load (local.get $at)) (i64.load offset=1024 (local.get $at)))))
