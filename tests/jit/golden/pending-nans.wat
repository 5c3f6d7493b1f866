;; Only the last result is tested for NaN.
(module
  (func $line (param $a f64) (param $x f64) (param $b f64) (result f64)
    (f64.add (f64.mul (local.get $a) (local.get $x)) (local.get $b))))
