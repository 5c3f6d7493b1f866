"""tally and its peers, each behind one method that times a workload."""

import ctypes
import functools
import json
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .process import BENCHMARKS, CARGO_TARGET, TALLY, BenchmarkError, json_of, output_of
from .workloads import Workload

if TYPE_CHECKING:
    import wasmtime

COUNTER_EXPORT = "canister counter_instructions"
BUDGET = 2**62
LIFTOFF_FLAGS = ("--liftoff-only", "--no-wasm-dynamic-tiering", "--no-wasm-lazy-compilation")
V8_PEER = BENCHMARKS / "peers/v8.mjs"


@dataclass(frozen=True)
class Sample:
    result: int
    run_s: float
    compile_s: float | None = None
    instructions: int | None = None
    """As a replica counts them. An engine that counts nothing, or something else, has none."""

    @staticmethod
    def of(report: dict[str, Any]) -> "Sample":
        return Sample(int(report["results"][0]), report["run_s"], report.get("compile_s"), report.get("instructions"))


@dataclass(frozen=True)
class Engine(ABC):
    name: str
    metered: bool

    def is_installed(self) -> bool:
        return True

    def can_run(self, workload: Workload) -> bool:
        return True

    @abstractmethod
    def run(self, workload: Workload, rounds: int) -> Sample:
        """Calls `run(rounds)` on a fresh instance. Only the call is timed."""


@dataclass(frozen=True)
class Tally(Engine):
    flags: tuple[str, ...] = ()

    def run(self, workload: Workload, rounds: int) -> Sample:
        report = json_of(TALLY, "invoke", workload.module, "run", rounds, "--json", *self.flags)
        return Sample.of(report if self.metered else report | {"instructions": None})


@functools.cache
def instrumented(module: Path) -> Path:
    output = module.with_suffix(".counted.wasm")
    output_of(TALLY, "instrument", module, output)
    return output


def wasmtime_version() -> str | None:
    return metadata.version("wasmtime") if util.find_spec("wasmtime") else None


@dataclass(frozen=True)
class Wasmtime(Engine):
    fuel: bool = False
    injected_counter: bool = False
    as_replica: bool = False
    winch: bool = False

    def is_installed(self) -> bool:
        return wasmtime_version() is not None

    def run(self, workload: Workload, rounds: int) -> Sample:
        import wasmtime

        engine, module = _compiled(self, instrumented(workload.module) if self.injected_counter else workload.module)
        with wasmtime.Store(engine) as store:
            if self.fuel:
                store.set_fuel(BUDGET)
            exports = wasmtime.Instance(store, module, []).exports(store)
            function, counter = exports["run"], exports.get(COUNTER_EXPORT)
            assert isinstance(function, wasmtime.Func)
            if self.injected_counter:
                assert isinstance(counter, wasmtime.Global)
                counter.set_value(store, BUDGET)
            start = time.perf_counter()
            result = function(store, rounds)
            run_s = time.perf_counter() - start
            assert isinstance(result, int)
            used = BUDGET - counter.value(store) if isinstance(counter, wasmtime.Global) else None
            return Sample(result, run_s, instructions=used)


@functools.cache
def _compiled(peer: Wasmtime, path: Path) -> "tuple[wasmtime.Engine, wasmtime.Module]":
    import wasmtime

    config = wasmtime.Config()
    config.consume_fuel = peer.fuel
    if peer.as_replica:
        config.cranelift_opt_level = "none"
        config.cranelift_nan_canonicalization = True
    if peer.winch:
        # The Python package's `strategy` setter does not know Winch, but the library under it does.
        winch_strategy = 2
        wasmtime._bindings.wasmtime_config_strategy_set(config.ptr(), winch_strategy)
    engine = wasmtime.Engine(config)
    return engine, wasmtime.Module.from_file(engine, path)


@functools.cache
def node_version() -> str | None:
    """The version of a Node.js that is new enough for 64-bit tables."""
    version = output_of("node", "--print", "process.versions.node").strip() if shutil.which("node") else "0"
    return version if int(version.split(".")[0]) >= 24 else None


@dataclass(frozen=True)
class V8(Engine):
    flags: tuple[str, ...]

    def is_installed(self) -> bool:
        return node_version() is not None

    def run(self, workload: Workload, rounds: int) -> Sample:
        node = _node(self.flags)
        assert node.stdin and node.stdout
        print(json.dumps({"module": str(workload.module), "rounds": rounds}), file=node.stdin, flush=True)
        answer = node.stdout.readline()
        if not answer:
            raise BenchmarkError(f"{self.name} failed on {workload.name}")
        return Sample.of(json.loads(answer))


@functools.cache
def _node(flags: tuple[str, ...]) -> "subprocess.Popen[str]":
    """A process that keeps its compiled modules, and ends when its input closes with ours."""
    return subprocess.Popen(["node", *flags, V8_PEER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@dataclass(frozen=True)
class Wasmi(Engine):
    def is_installed(self) -> bool:
        return shutil.which("cargo") is not None

    def run(self, workload: Workload, rounds: int) -> Sample:
        return Sample.of(json_of(_wasmi_peer(), workload.module, "run", rounds))


@functools.cache
def _wasmi_peer() -> Path:
    output_of("cargo", "build", "--locked", "--profile=peer", "--manifest-path", BENCHMARKS / "peers/wasmi/Cargo.toml")
    return CARGO_TARGET / "peer/wasmi-peer"


@dataclass(frozen=True)
class Native(Engine):
    def can_run(self, workload: Workload) -> bool:
        return workload.native_library is not None

    def run(self, workload: Workload, rounds: int) -> Sample:
        function = ctypes.CDLL(str(workload.native_library)).run
        function.restype = ctypes.c_int64
        start = time.perf_counter()
        result = function(rounds)
        return Sample(result, time.perf_counter() - start)


JIT = Tally("tally", metered=True)
INTERPRETER = Tally("tally interpreter", metered=True, flags=("--engine", "interpreter"))
REFERENCE = Tally("tally reference", metered=True, flags=("--engine", "reference"))
CRANELIFT = Wasmtime("Cranelift", metered=False)
FUEL = Wasmtime("Cranelift, fuel", metered=True, fuel=True)
INJECTED = Wasmtime("Cranelift, counter", metered=True, injected_counter=True)
REPLICA = Wasmtime("Replica set-up", metered=True, injected_counter=True, as_replica=True)
WINCH = Wasmtime("Winch", metered=False, winch=True)
LIFTOFF = V8("Liftoff", metered=False, flags=LIFTOFF_FLAGS)
TURBOFAN = V8("TurboFan", metered=False, flags=("--no-liftoff", "--no-wasm-lazy-compilation"))
WASMI = Wasmi("wasmi, fuel", metered=True)
NATIVE = Native("Native", metered=False)
