"""The workloads that benchmarks/workloads/workloads.toml lists, and how they are built."""

import shutil
import tomllib
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from pathlib import Path

from . import standalone
from .process import BENCHMARKS, BUILD, CARGO_TARGET, TOP, WORKLOADS, files_in, make, output_of

SOURCES = BENCHMARKS / "workloads"
CANISTERS = SOURCES / "canisters"
KERNELS = SOURCES / "kernels"
CARGO_FILES = [BENCHMARKS / "Cargo.toml", BENCHMARKS / "Cargo.lock"]
CLANG = ["clang-16", "-std=c17", "-O2", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-fno-math-errno"]
FOR_WASM = ["-nostdlib", "-mbulk-memory", "-mnontrapping-fptoint", "-Wl,--no-entry"]


class Build(Enum):
    """A language with its compiler's settings. The report gives each a mean of its own."""

    RUST_3 = "Rust 3"
    RUST_Z = "Rust z"
    MOTOKO_64 = "Motoko 64"
    MOTOKO_32 = "Motoko 32"
    AZLE = "Azle"
    C_32 = "C 32"
    C_64 = "C 64"

    @property
    def slug(self) -> str:
        return self.value.lower().replace(" ", "-")


class Kind(Enum):
    """The tables of workloads.toml. Workloads of two kinds never share a mean."""

    PROGRAM = "programs"
    MESSAGES = "messages"
    KERNEL = "kernels"


BUILDS_BY_SOURCE = {
    "Cargo.toml": [Build.RUST_3, Build.RUST_Z],
    "main.mo": [Build.MOTOKO_64, Build.MOTOKO_32],
    "index.ts": [Build.AZLE],
}


@dataclass(frozen=True)
class Workload:
    """A real program, a kind of short message, or a kernel, in one build."""

    stem: str
    build: Build
    source: Path
    rounds: int
    size: int | None = None
    """The argument of a program's set-up call, or the accounts of a ledger. A kernel has none."""
    simd: bool = False
    kind: Kind = Kind.KERNEL

    @property
    def name(self) -> str:
        return f"{self.stem} ({self.build.value})"

    @property
    def is_kernel(self) -> bool:
        return self.kind == Kind.KERNEL

    @property
    def call(self) -> tuple[str, int]:
        return "run" if self.is_kernel else self.stem, self.rounds

    @property
    def first_call(self) -> tuple[str, int]:
        return self.call if self.size is None else (f"{self.stem}_setup", self.size)

    def shrunk(self, divisor: int) -> "Workload":
        """With less state and fewer rounds."""
        size = self.size and max(10, self.size // divisor)
        return replace(self, rounds=max(1, self.rounds // divisor), size=size)

    def canister(self) -> Path:
        if self.is_kernel:
            return _kernel(self.source, self.build, self.simd)
        return build_canister(self.source, self.build)

    def standalone(self) -> Path:
        return _standalone(self.canister())

    def native_library(self) -> Path:
        library = WORKLOADS / f"{self.stem}.so"
        command = [*CLANG, "-shared", "-fPIC", self.source, "-o", library]
        return make(library, [self.source, KERNELS / "kernel.h"], lambda: output_of(*command), CLANG)


def listed_workloads() -> list[Workload]:
    table = tomllib.loads((SOURCES / "workloads.toml").read_text())
    canisters = [
        Workload(stem, build, CANISTERS / canister, row["rounds"], row["size"], kind=kind)
        for kind in (Kind.PROGRAM, Kind.MESSAGES)
        for canister, rows in table[kind.value].items()
        for source, builds in BUILDS_BY_SOURCE.items()
        if (CANISTERS / canister / source).exists()
        for build in builds
        for stem, row in rows.items()
    ]
    kernels = [
        Workload(stem, build, KERNELS / f"{stem}.c", row["rounds"], simd=row.get("simd", False))
        for stem, row in table["kernels"].items()
        for build in ([Build.C_32, Build.C_64] if row.get("wasm64") else [Build.C_32])
    ]
    return sorted(canisters + kernels, key=lambda workload: list(Build).index(workload.build))


@cache
def build_canister(folder: Path, build: Build) -> Path:
    canister = WORKLOADS / f"{folder.name}-{build.slug}.wasm"
    if build in (Build.RUST_3, Build.RUST_Z):
        return make(canister, _rust_sources(folder), lambda: shutil.copy(_compile_rust(folder, build), canister))

    def as_an_example() -> None:
        output_of(TOP / "examples/build.sh", folder)
        shutil.copy(BUILD / f"canisters/{folder.name}{'64' if build == Build.MOTOKO_64 else ''}.wasm", canister)

    tools = [TOP / "examples" / name for name in ("build.sh", "motoko.mjs", "package-lock.json")]
    return make(canister, [*files_in(folder), *tools], as_an_example)


def build_with_dwarf(folder: Path, build: Build) -> Path:
    """The canister of Build.RUST_3 or Build.MOTOKO_64, with debug information."""
    canister = WORKLOADS / f"{folder.name}-dwarf.wasm"

    def as_an_example() -> None:
        output_of("env", "DEBUG=1", TOP / "examples/build.sh", folder)
        shutil.copy(BUILD / f"canisters/{folder.name}64-debug.wasm", canister)

    if build == Build.MOTOKO_64:
        return make(canister, [*files_in(folder), TOP / "examples/motoko.mjs"], as_an_example)

    def compile_it() -> None:
        shutil.copy(_compile_rust(folder, Build.RUST_3, "--config=profile.release.debug=true"), canister)

    return make(canister, _rust_sources(folder), compile_it)


def _rust_sources(folder: Path) -> list[Path]:
    return [*files_in(folder), *files_in(SOURCES / "support"), *CARGO_FILES]


def _compile_rust(folder: Path, build: Build, *more_options: str) -> Path:
    # The level is no Cargo profile of its own, because each profile would compile the procedural macros again.
    # All the canisters are named together, so that the crates that they share get one set of features.
    level = "3" if build == Build.RUST_3 else '"z"'
    packages = [f"--package={manifest.parent.name}" for manifest in CANISTERS.glob("*/Cargo.toml")]
    target = "wasm32-unknown-unknown"
    options = ["--locked", "--release", f"--target={target}", f"--config=profile.release.opt-level={level}"]
    output_of("cargo", "build", "--manifest-path", BENCHMARKS / "Cargo.toml", *options, *more_options, *packages)
    return CARGO_TARGET / target / "release" / f"{folder.name.replace('-', '_')}.wasm"


@cache
def _kernel(source: Path, build: Build, simd: bool) -> Path:
    canister = WORKLOADS / f"{source.stem}-{build.slug}.wasm"
    clang = [*CLANG, f"--target=wasm{64 if build == Build.C_64 else 32}", *FOR_WASM, *(["-msimd128"] if simd else [])]
    sources = [source, KERNELS / "canister.c"]
    return make(canister, [*sources, KERNELS / "kernel.h"], lambda: output_of(*clang, *sources, "-o", canister), clang)


@cache
def _standalone(canister: Path) -> Path:
    module = canister.with_suffix(".standalone.wasm")
    return make(module, [canister, Path(standalone.__file__)], lambda: standalone.make_standalone(canister, module))
