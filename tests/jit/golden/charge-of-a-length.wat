;; A bulk instruction pays for a length that is known only when it runs.
(module (memory 1)
  (func $fill (param $at i32) (param $length i32)
    (memory.fill (local.get $at) (i32.const 0) (local.get $length))))
