"""tally under valgrind, which does not keep registers exact at a fault. `.ci/run examples` runs this."""

import json
import subprocess

from test_examples import TOP
from test_lines import InFolder

# `sum` counts in a local while it walks slowly over new pages. `stray` then stores past the end of the memory.
MODULE = """(module (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
  (import "ic0" "msg_reply" (func $reply)) (memory 9)
  (func $walk (param $end i32) (result i64) (local $i i32) (local $sum i64)
    (loop (local.set $sum (i64.add (local.get $sum) (i64.const 1)))
      (i32.store offset=65536 (i32.shr_u (local.get $i) (i32.const 4)) (local.get $i))
      (local.set $sum (i64.add (local.get $sum) (i64.const 1)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $end))))
    (local.get $sum))
  (func (export "canister_update sum")
    (i64.store (i32.const 0) (call $walk (i32.const 8000000))) (call $append (i32.const 0) (i32.const 8)) (call $reply))
  (func (export "canister_update stray") (drop (call $walk (i32.const 9000000)))))"""


class Valgrind(InFolder):
    def test_replies_and_counts_are_those_of_a_plain_run(self) -> None:
        module = self.folder / "walk.wat"
        module.write_text(MODULE)
        for method in ("sum", "stray"):
            call = (TOP / "build/tally", "call", module, method, "--json")
            plain, watched = (
                json.loads(subprocess.run((*prefix, *call), capture_output=True, check=False).stdout)
                for prefix in ((), ("valgrind", "--quiet", "--tool=none"))
            )
            self.assertEqual(watched, plain)
            self.assertEqual(plain.get("reply_hex"), "0024f40000000000" if method == "sum" else None)
