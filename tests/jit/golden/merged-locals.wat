;; The locals that outlive a call are never live at once, so they share one slot.
(module (import "host" "next" (func $next (result i32)))
  (func $twice (result i32) (local $a i32) (local $b i32) (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local.set $a (call $next))
    (local.set $b (i32.add (call $next) (local.get $a)))
    (i32.add (call $next) (local.get $b))))
