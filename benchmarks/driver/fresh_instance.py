"""The peer that, like a replica, makes a new Wasmtime instance for each message.

It is flattered: the System API does nothing, and no state is saved or restored.
"""

import re
from collections.abc import Callable
from importlib import util
from pathlib import Path

from .engines import wasmtime_version
from .process import BENCHMARKS, BUILD, TALLY, assemble, output_of
from .workloads import CLANG

Message = str | tuple[int, int]
"""An exported entry point, or a callback's table index and argument."""


def _messages_of(module: Path, method: str) -> list[Message]:
    """Runs the update once, following the calls that it makes to its own canister."""
    import wasmtime

    store = wasmtime.Store()
    compiled = wasmtime.Module.from_file(store.engine, module)
    messages: list[Message] = [f"canister_update {method}"]

    def call_new(_callee: int, _size: int, name: int, name_size: int, on_reply: int, env: int, *_: int) -> None:
        assert isinstance(memory, wasmtime.Memory)
        messages.extend([f"canister_update {memory.read(store, name, name + name_size).decode()}", (on_reply, env)])

    linker = wasmtime.Linker(store.engine)
    linker.define_func("ic0", "call_new", wasmtime.FuncType([wasmtime.ValType.i32()] * 8, []), call_new)
    linker.define_unknown_imports_as_default_values(store, compiled)
    exports = linker.instantiate(store, compiled).exports(store)
    memory, entry = exports["peer memory"], exports[f"canister_update {method}"]
    assert isinstance(entry, wasmtime.Func)
    entry(store)
    return messages


def _with_fields(text: str, fields: str) -> str:
    return f"{text.rstrip().removesuffix(')')} {fields})"


def _without_imports(text: str) -> str:
    """Replaces each import with a function that returns zero, if anything."""
    results = dict(re.findall(r"^  \(type \(;(\d+);\) .*\(result (\w+)\)", text, re.MULTILINE))
    return re.sub(
        r"^  \(import .*\(type (\d+)\)\)\)$",
        lambda found: f"(func (type {found[1]}) {f'{results[found[1]]}.const 0' if found[1] in results else ''})",
        text,
        flags=re.MULTILINE,
    )


def _program() -> Path:
    package = util.find_spec("wasmtime")
    assert package and package.origin
    library = next(Path(package.origin).parent.glob("linux-*/_libwasmtime.so"))
    program = BUILD / "benchmarks/fresh_instance"
    output_of(*CLANG, BENCHMARKS / "peers/fresh_instance.c", library, f"-Wl,-rpath,{library.parent}", "-o", program)
    return program


def prepare(canister: Path, method: str, seconds: float) -> Callable[[], list[float]] | None:
    """Gives what measures the calls a second, with Wasmtime's default allocator and its pool, if it is installed."""
    if wasmtime_version() is None:
        return None
    module = BUILD / "fresh_instance.wasm"
    output_of(TALLY, "instrument", canister, module)
    text = output_of("wasm2wat", "--no-debug-names", module)
    messages = _messages_of(assemble(_with_fields(text, '(export "peer memory" (memory 0))'), module), method)

    from ..peers.wasmtime import COUNTER_EXPORT

    exports = dict(re.findall(r'^  \(export "(.*)" \(\w+ (\d+)\)\)', text, re.MULTILINE))
    entries = ""
    for number, message in enumerate(messages):
        if isinstance(message, str):
            call = f"(call {exports[message]})"
        else:
            call = f"(call_indirect (param i32) (i32.const {message[1]}) (i32.const {message[0]}))"
        entries += f'(func (export "{number}") (global.set {exports[COUNTER_EXPORT]} (i64.const 40000000000)) {call})'
    assemble(_with_fields(_without_imports(text), entries), module)
    command = (_program(), module, seconds, *range(len(messages)))
    return lambda: [float(rate) for rate in output_of(*command).split()]
