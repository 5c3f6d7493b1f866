"""Prepares an instrumented canister for benchmarks/peers/sandbox, which makes an instance for each execution.

As on a replica, a new instance must neither write the data segments nor run the start function. Four exports are added:

    sandbox install     does both of those, once
    sandbox save        returns the mutable globals
    sandbox restore     takes them
    sandbox callback    calls a function of the table
"""

import re
from pathlib import Path

from .process import BenchmarkError, assemble, output_of

# kMostGlobals in benchmarks/peers/sandbox/system_api.h
MOST_GLOBALS = 64
ACTIVE_DATA = re.compile(r'^  \(data \(;(\d+);\) (\(i\d\d\.const \d+\)) "(.*)"\)$', re.MULTILINE)
START = re.compile(r"^  \(start (\d+)\)$", re.MULTILINE)


def _installation(text: str) -> str:
    steps = []
    for index, offset, escaped in ACTIVE_DATA.findall(text):
        # Each escape is a backslash and two digits.
        size = len(escaped) - 2 * escaped.count("\\")
        steps.append(f"(memory.init {index} {offset} (i32.const 0) (i32.const {size}))")
    steps += [f"(call {function})" for function in START.findall(text)]
    return f'(func (export "sandbox install") {" ".join(steps)})'


def _persistence(text: str) -> str:
    # The last global is the injected counter, which starts afresh in each execution.
    kept = re.findall(r"^  \(global \(;(\d+);\) \(mut (\w+)\)", text, re.MULTILINE)[:-1]
    if len(kept) > MOST_GLOBALS:
        raise BenchmarkError(f"the sandbox keeps at most {MOST_GLOBALS} globals, and a canister has {len(kept)}")
    types = " ".join(kind for _, kind in kept)
    gets = " ".join(f"(global.get {index})" for index, _ in kept)
    sets = " ".join(f"(global.set {index} (local.get {place}))" for place, (index, _) in enumerate(kept))
    return f"""(func (export "sandbox save") (result {types}) {gets})
               (func (export "sandbox restore") (param {types}) {sets})"""


def _callback(text: str) -> str:
    table = re.search(r"^  \(table \S+ (i64 )?", text, re.MULTILINE)
    if not table:
        return ""
    address = "i64" if re.search(r"^  \(memory \S+ i64 ", text, re.MULTILINE) else "i32"
    return f"""(func (export "sandbox callback") (param {"i64" if table[1] else "i32"} {address})
                 (call_indirect (param {address}) (local.get 1) (local.get 0)))"""


def make_sandboxed(instrumented: Path, module: Path) -> None:
    # Without the module's closing parenthesis, every field is a line that closes itself.
    text = output_of("wasm2wat", "--enable-memory64", "--no-debug-names", instrumented).rstrip().removesuffix(")")
    added = [_installation(text), _persistence(text), _callback(text)]
    text = START.sub("", ACTIVE_DATA.sub(r'(data "\3")', text))
    assemble(f"{text} {' '.join(added)})", module)
