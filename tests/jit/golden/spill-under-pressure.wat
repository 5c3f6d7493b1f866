;; Fourteen operands do not fit in twelve registers.
(module (global $g (mut i64) (i64.const 0))
  (func $sum (result i64)
    global.get $g global.get $g global.get $g global.get $g global.get $g global.get $g global.get $g
    global.get $g global.get $g global.get $g global.get $g global.get $g global.get $g global.get $g
    i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub i64.sub))
