;; A shift and an addition are one `lea`.
(module
  (func $element (param $base i32) (param $index i32) (result i32)
    (i32.add (local.get $base) (i32.shl (local.get $index) (i32.const 3)))))
