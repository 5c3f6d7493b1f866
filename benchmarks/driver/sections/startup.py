"""How long a whole `tally call` takes to its first reply."""

import gzip
import os
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ..engines import LIFTOFF_AT_ONCE
from ..estimates import median_of, ratios_of
from ..process import BUILD, TALLY, TOP, json_of, make, output_of, peak_bytes_of, seconds_of
from ..report import Findings, Measure
from ..timing import Plan
from ..workloads import CANISTERS, Build, build_canister
from .compilation import liftoff_seconds

REFERENCE_CANISTER = TOP.parent / "shared/canisters/counters.wasm.gz"


def _large_canister(plan: Plan) -> list[Measure]:
    canister = build_canister(CANISTERS / "documents", Build.RUST_3)
    zipped = canister.with_suffix(".wasm.gz")
    make(zipped, [canister], lambda: zipped.write_bytes(gzip.compress(canister.read_bytes())))

    # The first method reaches few of the canister's functions, and the second many: it compiles regular expressions.
    call = (TALLY, "call", zipped, "json_setup", "(10 : nat32)", "--no-cache")
    few, one_core, many, liftoff = [], [], [], []
    for _ in range(plan.turns(21)):
        few.append(seconds_of(*call))
        one_core.append(seconds_of("taskset", "--cpu-list", max(os.sched_getaffinity(0)), *call))
        if LIFTOFF_AT_ONCE.is_installed():
            liftoff.append(liftoff_seconds(canister))
        many.append(seconds_of(TALLY, "call", zipped, "regex_setup", "(10 : nat32)", "--no-cache"))
    megabytes = json_of(TALLY, "inspect", canister, "--json")["code_section_bytes"] / 1e6
    subject = f"a gzipped Rust canister with {megabytes:.1f} MB of code"
    return [
        Measure(f"First reply of {subject}, whole process", median(few) * 1000, "ms"),
        Measure("Liftoff compiling it on one thread", median(liftoff) * 1000 if liftoff else None, "ms"),
        Measure.of(
            "First reply / Liftoff compiling", median_of(ratios_of(few, liftoff)) if liftoff else None, at_most=0.7
        ),
        Measure.of("The same, on one core", median_of(ratios_of(one_core, liftoff)) if liftoff else None),
        Measure.of(
            "The same, of a method that reaches more code", median_of(ratios_of(many, liftoff)) if liftoff else None
        ),
    ]


def _small_canister(plan: Plan) -> list[Measure]:
    canister = REFERENCE_CANISTER
    if not canister.exists():
        canister = build_canister(TOP / "examples/counters-motoko", Build.MOTOKO_64)
    call = (TALLY, "call", canister, "for_update", "--no-cache")

    ours, node = [], []
    for _ in range(plan.turns(21)):
        ours.append(seconds_of(*call))
        if shutil.which("node"):
            node.append(seconds_of("node", "-e", "0"))
    return [
        Measure(f"Cold `tally call` of `{canister.name}`", median(ours) * 1000, "ms"),
        Measure("`node -e 0`", median(node) * 1000 if node else None, "ms"),
        Measure.of("Cold call / `node -e 0`", median_of(ratios_of(ours, node)) if node else None, at_most=1.0),
        Measure("Peak memory of the cold call", peak_bytes_of(*call) / 1e6, "MB", at_most=50),
    ]


def _archive(plan: Plan) -> list[Measure]:
    """The programs of the archive that `tools/package.sh x64` last made, if any, beside those of the build."""
    name = f"tally-{output_of(TALLY, '--version').split()[-1]}-linux-x64"
    archive = BUILD / f"dist/{name}.tar.gz"
    commands = {
        "Cold call": ("tally", "call", TOP / "examples/counters-wat/counters.wat", "for_update", "--no-cache"),
        "`tally-server --version`": ("tally-server", "--version"),
    }
    ratios = {}
    if archive.exists():
        with TemporaryDirectory() as folder:
            output_of("tar", "--extract", "--file", archive, "--directory", folder)
            for subject, (program, *words) in commands.items():
                packaged, built = [], []
                for _ in range(plan.turns(101)):
                    packaged.append(seconds_of(Path(folder, name, "bin", program), *words))
                    built.append(seconds_of(BUILD / program, *words))
                ratios[subject] = median_of(ratios_of(packaged, built))
    return [Measure.of(f"{subject}, archive / build", ratios.get(subject), at_most=1.0) for subject in commands]


def startup(plan: Plan) -> Findings:
    return Findings([*_large_canister(plan), *_small_canister(plan), *_archive(plan)])
