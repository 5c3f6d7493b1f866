;; Code that can run under protection needs no barrier there. It is listed as a long execution runs it.
(module (memory 1)
  (func $increment (param $at i32)
    (i32.store (local.get $at) (i32.add (i32.load (local.get $at)) (i32.const 1)))))
