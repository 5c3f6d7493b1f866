"""Turns a canister into a module without imports, for the peers, which have no System API.

Each import becomes a function in its place, so the canister's own code is unchanged. Each update
`NAME : (nat32) -> (nat64)` becomes the export `NAME(i32) -> i64`, and the first call also initialises the canister.
"""

import re
from pathlib import Path

from .process import assemble, output_of

STABLE_PAGES = 1280
CANDID_NAT32_HEADER = int.from_bytes(b"DIDL\x00\x01\x79", "little")


def _system_api(address: str) -> dict[str, str]:
    """The body of each function that the workloads call. Any other traps."""
    narrow = "i32.wrap_i64" if address == "i32" else ""
    widen = "i64.extend_i32_u" if address == "i32" else ""
    stable = "global.get $host.stable_base i64.add"
    return {
        "msg_arg_data_size": f"{address}.const 11",
        "msg_arg_data_copy": f"""
            (i64.store (local.get 0) (i64.const {CANDID_NAT32_HEADER}))
            (i32.store offset=7 (local.get 0) (global.get $host.argument))""",
        "msg_reply_data_append": f"""
            local.get 0 local.get 1 {address}.add {address}.const 8 {address}.sub i64.load global.set $host.reply""",
        "msg_reply": "",
        # Stable memory is a piece of the heap, taken when it first grows.
        "stable64_size": "global.get $host.stable_pages",
        "stable64_grow": f"""
            (if (i64.eqz (global.get $host.stable_base)) (then
              {address}.const {STABLE_PAGES} memory.grow {widen} i64.const 65536 i64.mul global.set $host.stable_base))
            (global.get $host.stable_pages)
            (global.set $host.stable_pages (i64.add (global.get $host.stable_pages) (local.get 0)))
            (if (i64.gt_u (global.get $host.stable_pages) (i64.const {STABLE_PAGES})) (then unreachable))""",
        "stable64_read": f"local.get 0 {narrow} local.get 1 {stable} {narrow} local.get 2 {narrow} memory.copy",
        "stable64_write": f"local.get 0 {stable} {narrow} local.get 1 {narrow} local.get 2 {narrow} memory.copy",
        "msg_caller_size": f"{address}.const 1",
        "msg_caller_copy": "(i32.store8 (local.get 0) (i32.const 4))",
        "time": "i64.const 1620328630000000000",
        "global_timer_set": "i64.const 0",
        "performance_counter": "i64.const 0",
        "in_replicated_execution": "i32.const 1",
    }


def make_standalone(canister: Path, module: Path) -> None:
    # Without the module's closing parenthesis, every field is a line that closes itself.
    text = output_of("wasm2wat", "--enable-memory64", canister).rstrip().removesuffix(")")
    bodies = _system_api("i64" if re.search(r"^  \(memory \S+ i64 ", text, re.MULTILINE) else "i32")
    text = re.sub(
        r'^  \(import "ic0" "(\w+)" (\(func .*)\)\)$',
        lambda found: f"{found[2]} {bodies.get(found[1], 'unreachable')})",
        text,
        flags=re.MULTILINE,
    )

    # The start function moves into the first call, since engines differ in whether instantiation is metered.
    start, init = r"^  \(start (\S+)\)$", r'^  \(export "canister_init" \(func (\S+)\)\)$'
    calls = [f"(call {name})" for entry in (start, init) for name in re.findall(entry, text, re.MULTILINE)]
    text = re.sub(start, "", text, flags=re.MULTILINE)
    methods = [
        f"""(func (export "{method}") (param i32) (result i64)
              (call $host.begin (local.get 0)) (call {function}) (global.get $host.reply))"""
        for method, function in re.findall(r'^  \(export "canister_update (\w+)" \(func (\S+)\)\)$', text, re.MULTILINE)
    ]
    assemble(
        f"""{text}
          (global $host.initialised (mut i32) (i32.const 0))
          (global $host.argument (mut i32) (i32.const 0))
          (global $host.reply (mut i64) (i64.const 0))
          (global $host.stable_base (mut i64) (i64.const 0))
          (global $host.stable_pages (mut i64) (i64.const 0))
          (func $host.begin (param i32)
            (global.set $host.argument (local.get 0))
            (if (i32.eqz (global.get $host.initialised)) (then
              (global.set $host.initialised (i32.const 1)) {" ".join(calls)})))
          {" ".join(methods)})""",
        module,
    )
