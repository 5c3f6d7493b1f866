;; A function's entry and a loop's head are charged and tested, wherever the counter is kept.
(module
  (func $count_down (param $n i32)
    (loop (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
