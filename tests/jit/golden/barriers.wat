;; One load and one store, under each need to hear of them.
(module (memory 1)
  (func $move (param $to i32) (param $from i32)
    (i64.store (local.get $to) (i64.load (local.get $from)))))
