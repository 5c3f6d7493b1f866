"""tally and its peers, each a live process that keeps one instance from call to call.

Such a process answers each line of its input with one line, and ends with its input:

    load PATH        ->  SECONDS                           makes a new instance of the module
    METHOD NUMBER    ->  SECONDS REPLY [INSTRUCTIONS]      calls it
    send PATH        ->  SECONDS REPLY,... [INSTRUCTIONS]  sends the file's messages, one after another

The seconds are the processor time of the whole process, the kernel's share included.

Only an engine with a System API knows `send`. A line of its file is `update|query CANISTER SENDER METHOD ARGUMENT`, and
principals, arguments and replies are in hexadecimal. The module is installed at each new CANISTER before the timing.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib import metadata, util
from pathlib import Path

from . import sandboxed
from .process import BENCHMARKS, BUILD, CARGO_TARGET, TALLY, TOP, WORKLOADS, BenchmarkError, files_in, make, output_of
from .workloads import CARGO_FILES, CLANG, Kind, Workload

# A module cannot count the pages that it touches, so an injected counter is compared under the prices without them.
INJECTED_COSTS = "--costs=ic-2025"


@dataclass(frozen=True)
class Sample:
    seconds: float
    replies: tuple[str, ...]
    instructions: int | None = None

    @property
    def messages(self) -> int:
        return len(self.replies)


@dataclass(frozen=True)
class Engine(ABC):
    name: str
    options: tuple[str, ...] = ()

    @property
    def counting(self) -> str | None:
        """Names its way of counting. Engines with the same name must count alike, and None is compared with none."""
        return None

    @property
    def is_metered(self) -> bool:
        return self.counting is not None

    def is_installed(self) -> bool:
        return True

    def can_run(self, workload: Workload) -> bool:
        return workload.kind != Kind.MESSAGES

    def module_of(self, workload: Workload) -> Path:
        return workload.standalone()

    @abstractmethod
    def command(self) -> list[str | Path]: ...


class Peer:
    """An engine's process."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(engine.command(), cwd=TOP, stdin=pipe, stdout=pipe, text=True)

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def ask(self, request: str) -> list[str]:
        assert self._process.stdin and self._process.stdout
        # A process that has ended gives no answer, which is reported below.
        with contextlib.suppress(BrokenPipeError):
            print(request, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise BenchmarkError(f"{self.engine.name} exited with {self._process.wait()} on '{request}'")
        return answer.split()

    def load(self, module: Path) -> float:
        """Compiling may use every core. Then all peers run on the same one, since virtual cores differ in speed."""
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(self._process.pid, cores)
        seconds = float(self.ask(f"load {module}")[0])
        os.sched_setaffinity(self._process.pid, {max(cores)})
        return seconds

    def call(self, method: str, argument: int | Path) -> Sample:
        seconds, replies, *instructions = self.ask(f"{method} {argument}")
        return Sample(float(seconds), tuple(replies.split(",")), *map(int, instructions))


class Tally(Engine):
    """Whole messages to the unmodified canister. The options are those of benchmarks/peers/tally."""

    @property
    def counting(self) -> str | None:
        if "--metering=none" in self.options:
            return None
        # Pages are found by the barriers that rollback needs, so only these two options may change a count.
        return " ".join(["tally", *(each for each in self.options if each.startswith(("--costs", "--no-rollback")))])

    def can_run(self, workload: Workload) -> bool:
        # Short messages include queries, whose changes must be rolled back.
        return workload.kind != Kind.MESSAGES or "--no-rollback" not in self.options

    def module_of(self, workload: Workload) -> Path:
        return workload.canister()

    def command(self) -> list[str | Path]:
        program = BUILD / "benchmarks/tally_peer"
        if not program.exists():
            raise BenchmarkError(f"{program} is missing; benchmarks/run.sh builds it")
        return [program, *self.options]


def wasmtime_version() -> str | None:
    return metadata.version("wasmtime") if util.find_spec("wasmtime") else None


class Wasmtime(Engine):
    @property
    def is_metered(self) -> bool:
        return super().is_metered or "--fuel" in self.options

    def is_installed(self) -> bool:
        return wasmtime_version() is not None

    def command(self) -> list[str | Path]:
        return [sys.executable, "-m", "benchmarks.peers.wasmtime", *self.options]


class WasmtimeWithCounter(Wasmtime):
    """Runs the module that `tally instrument` writes."""

    @property
    def counting(self) -> str:
        return "an injected counter"

    def module_of(self, workload: Workload) -> Path:
        return _instrumented(workload.standalone())


@cache
def _instrumented(module: Path) -> Path:
    output = module.with_suffix(".counted.wasm")
    output_of(TALLY, "instrument", module, output, INJECTED_COSTS)
    return output


class Sandbox(Engine):
    """Whole messages to the instrumented canister, run as a replica's sandbox runs them."""

    @property
    def is_metered(self) -> bool:
        return True

    def is_installed(self) -> bool:
        return wasmtime_version() is not None

    def can_run(self, workload: Workload) -> bool:
        return True

    def module_of(self, workload: Workload) -> Path:
        return compiled_for_sandbox(workload.canister())

    def command(self) -> list[str | Path]:
        return [_sandbox_program()]


@cache
def _sandbox_program() -> Path:
    package = util.find_spec("wasmtime")
    assert package and package.origin
    library = next(Path(package.origin).parent.glob("linux-*/_libwasmtime.so"))
    folder, program = BENCHMARKS / "peers/sandbox", WORKLOADS / "sandbox-peer"
    options = [*CLANG, "-D_GNU_SOURCE", library, f"-Wl,-rpath,{library.parent}"]
    sources = sorted(folder.glob("*.c"))
    return make(program, files_in(folder), lambda: output_of(*options, *sources, "-o", program), options)


@cache
def compiled_for_sandbox(canister: Path) -> Path:
    """Its machine code, which is kept because Cranelift takes many seconds over a canister."""
    instrumented = _instrumented(canister)
    module, code = canister.with_suffix(".sandboxed.wasm"), canister.with_suffix(".sandboxed.cwasm")

    def compile_it() -> None:
        sandboxed.make_sandboxed(instrumented, module)
        # A peer may still have the old file mapped, so that must not be overwritten.
        code.unlink(missing_ok=True)
        output_of(_sandbox_program(), module, code)

    return make(code, [instrumented, Path(sandboxed.__file__), _sandbox_program()], compile_it, wasmtime_version())


@cache
def node_version() -> str | None:
    """The version of a Node.js that is new enough for 64-bit tables."""
    version = output_of("node", "--print", "process.versions.node").strip() if shutil.which("node") else "0"
    return version if int(version.split(".")[0]) >= 24 else None


class V8(Engine):
    """It also answers `compile PATH`, with the seconds that compiling the module takes."""

    def is_installed(self) -> bool:
        return node_version() is not None

    def command(self) -> list[str | Path]:
        return ["node", *self.options, BENCHMARKS / "peers/v8.mjs"]


class Wasmi(Engine):
    @property
    def is_metered(self) -> bool:
        return True

    def is_installed(self) -> bool:
        return shutil.which("cargo") is not None

    def command(self) -> list[str | Path]:
        folder, program = BENCHMARKS / "peers/wasmi", WORKLOADS / "wasmi-peer"

        def build() -> None:
            output_of("cargo", "build", "--locked", "--profile=peer", "--manifest-path", folder / "Cargo.toml")
            shutil.copy(CARGO_TARGET / "peer/wasmi-peer", program)

        return [make(program, [*files_in(folder), *CARGO_FILES], build)]


class Native(Engine):
    def can_run(self, workload: Workload) -> bool:
        return workload.is_kernel

    def module_of(self, workload: Workload) -> Path:
        return workload.native_library()

    def command(self) -> list[str | Path]:
        return [sys.executable, "-m", "benchmarks.peers.native"]


JIT = Tally("tally")
NEITHER = Tally("tally, no pages or rollback", ("--costs=ic-2025", "--no-rollback"))
INTERPRETER = Tally("tally interpreter", ("--engine=interpreter",))
REFERENCE = Tally("tally reference", ("--engine=reference",))
CRANELIFT = Wasmtime("Cranelift")
FUEL = Wasmtime("Cranelift, fuel", ("--fuel",))
INJECTED = WasmtimeWithCounter("Cranelift, counter")
REPLICA = WasmtimeWithCounter("Replica set-up", ("--as-replica",))
SANDBOX = Sandbox("Sandbox")
WINCH = Wasmtime("Winch", ("--winch",))
# V8 compiles a function when it is first called, which is in the calls that are not timed.
TURBOFAN = V8("TurboFan", ("--no-liftoff",))
LIFTOFF = V8("Liftoff", ("--liftoff-only", "--no-wasm-dynamic-tiering"))
LIFTOFF_AT_ONCE = V8("Liftoff", (*LIFTOFF.options, "--no-wasm-lazy-compilation", "--single-threaded"))
WASMI = Wasmi("wasmi, fuel")
NATIVE = Native("Native")

NAMED: dict[str, Engine] = {
    "neither": NEITHER,
    "turbofan": TURBOFAN,
    "liftoff": LIFTOFF,
    "cranelift": CRANELIFT,
    "replica": REPLICA,
    "sandbox": SANDBOX,
    "counter": INJECTED,
    "fuel": FUEL,
    "winch": WINCH,
    "wasmi": WASMI,
    "native": NATIVE,
    "control": Tally("tally again"),
}


def engine_named(name: str) -> Engine:
    """One of NAMED, or else tally with these options of its peer, such as "metering=memory,no-rollback"."""
    return NAMED.get(name) or Tally(f"`{name}`", tuple(f"--{option}" for option in name.split(",")))
