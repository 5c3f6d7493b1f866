"""Runs a module on Wasmtime. Its machine code is kept on disk, since Cranelift takes many seconds over a canister."""

import argparse
import hashlib
import os
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

import wasmtime

from .serve import serve

COUNTER_EXPORT = "canister counter_instructions"
BUDGET = 2**62
# The Python package's `strategy` setter does not know Winch, but the library under it does.
WINCH_STRATEGY = 2


def engine_of(options: argparse.Namespace) -> wasmtime.Engine:
    config = wasmtime.Config()
    config.consume_fuel = options.fuel
    if options.as_replica:
        config.cranelift_opt_level = "none"
        config.cranelift_nan_canonicalization = True
    if options.winch:
        wasmtime._bindings.wasmtime_config_strategy_set(config.ptr(), WINCH_STRATEGY)
    return wasmtime.Engine(config)


def compiled(engine: wasmtime.Engine, options: argparse.Namespace, path: Path) -> wasmtime.Module:
    binary = path.read_bytes()
    key = hashlib.sha256(f"{metadata.version('wasmtime')} {options}".encode() + Path(__file__).read_bytes() + binary)
    kept = path.parent / "wasmtime" / f"{path.stem}-{key.hexdigest()[:16]}.cwasm"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        unfinished = kept.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(wasmtime.Module(engine, binary).serialize())
        unfinished.replace(kept)
    return wasmtime.Module.deserialize_file(engine, str(kept))


class Instance:
    def __init__(self, engine: wasmtime.Engine, options: argparse.Namespace, path: Path) -> None:
        self.store = wasmtime.Store(engine)
        if options.fuel:
            self.store.set_fuel(BUDGET)
        self.exports = wasmtime.Instance(self.store, compiled(engine, options, path), []).exports(self.store)
        counter = self.exports.get(COUNTER_EXPORT)
        self.counter = counter if isinstance(counter, wasmtime.Global) else None

    def prepare(self, method: str) -> Callable[[int], int]:
        function = self.exports[method]
        assert isinstance(function, wasmtime.Func)
        if self.counter:
            self.counter.set_value(self.store, BUDGET)

        def call(argument: int) -> int:
            reply = function(self.store, argument)
            assert isinstance(reply, int)
            return reply

        return call

    def instructions(self) -> int | None:
        return BUDGET - int(self.counter.value(self.store)) if self.counter else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--fuel", "--as-replica", "--winch"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    serve(partial(Instance, engine_of(arguments), arguments))
