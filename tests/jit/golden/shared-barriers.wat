;; Three fields of one record have one barrier.
(module (memory 1)
  (func $total (param $record i32) (result i32)
    (i32.add (i32.add (i32.load (local.get $record)) (i32.load offset=4 (local.get $record)))
             (i32.load offset=8 (local.get $record)))))
