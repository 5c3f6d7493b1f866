"""The workloads that benchmarks/workloads/workloads.toml lists, and how they are built."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from . import standalone
from .process import BENCHMARKS, BUILD, TOP, WORKLOADS, is_stale, output_of

SOURCES = BENCHMARKS / "workloads"
CANISTERS = SOURCES / "canisters"
CLANG = ["clang-16", "-std=c17", "-O2", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-fno-math-errno"]
FOR_WASM = ["-nostdlib", "-mbulk-memory", "-mnontrapping-fptoint", "-Wl,--no-entry,--export=run"]


@dataclass(frozen=True)
class Workload:
    """A module that exports `run(rounds: i32) -> i64`."""

    stem: str
    wasm64: bool
    rounds: int
    result: int
    simd: bool = False

    @property
    def name(self) -> str:
        return f"{self.stem} (wasm64)" if self.wasm64 else self.stem

    @property
    def module(self) -> Path:
        return WORKLOADS / f"{self.stem}{'-64' if self.wasm64 else ''}.wasm"

    @property
    def canister(self) -> Path | None:
        """The canister that the module is made of, unless it is a C kernel."""
        return _built_canister(self.stem, self.wasm64) if (CANISTERS / self.stem).is_dir() else None

    @property
    def native_library(self) -> Path | None:
        return None if self.canister else WORKLOADS / f"{self.stem}.so"


def listed_workloads() -> list[Workload]:
    table = tomllib.loads((SOURCES / "workloads.toml").read_text())
    return [
        Workload(stem, wasm64, row["rounds"], row["result"], row.get("simd", False))
        for stem, row in table.items()
        for wasm64 in ([False, True] if row.get("wasm64") else [False])
    ]


def _built_canister(name: str, wasm64: bool) -> Path:
    return BUILD / "canisters" / f"{name}{'64' if wasm64 else ''}.wasm"


def build_canister(name: str, parent: Path = CANISTERS, wasm64: bool = False) -> Path:
    canister = _built_canister(name, wasm64)
    if is_stale(canister, *(parent / name).rglob("*")):
        output_of(TOP / "examples/build.sh", parent / name)
    return canister


def build(workload: Workload) -> None:
    if workload.canister:
        canister = build_canister(workload.stem, wasm64=workload.wasm64)
        if is_stale(workload.module, canister, Path(standalone.__file__)):
            standalone.make_standalone(canister, workload.module)
        return

    source = SOURCES / "kernels" / f"{workload.stem}.c"
    if is_stale(workload.module, source, source.with_name("kernel.h"), Path(__file__)):
        target = f"--target=wasm{64 if workload.wasm64 else 32}"
        output_of(*CLANG, "-shared", "-fPIC", source, "-o", workload.native_library)
        output_of(*CLANG, target, *FOR_WASM, *(["-msimd128"] if workload.simd else []), source, "-o", workload.module)
