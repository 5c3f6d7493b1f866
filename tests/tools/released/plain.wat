;; A module without imports, for the first release's `invoke`, `disasm` and `instrument`.
(module
  (func (export "halve") (param i32) (result i32) (i32.div_u (local.get 0) (i32.const 2)))
  (func (export "fail") (export "canister_update fail") unreachable))
