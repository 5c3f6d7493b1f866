"""What `tally bench` and `tally profile` add to the time of a test suite."""

import shutil
from collections.abc import Sequence
from statistics import median

from ..estimates import median_of, ratios_of
from ..process import BUILD, TALLY, TOP, WORKLOADS, assemble, output_of, seconds_of
from ..report import Findings, Measure
from ..timing import Plan

CLIENTS = TOP / "tests/clients"
FOLDER = WORKLOADS / "suites"
SAMPLE = CLIENTS / "sample"
IN_FOLDER = ("env", f"--chdir={FOLDER}")
JAVASCRIPT = (
    *("node", "--test", "--test-concurrency=2", f"--test-global-setup={SAMPLE / 'setup.mjs'}"),
    *(SAMPLE / "counters.mjs", SAMPLE / "subject.mjs"),
)
# Cargo takes its settings from the working folder. A server that the Rust client leaves would hold our pipes open.
RUST = (
    *("env", f"--chdir={TOP}", f"COUNTERS_WASM={FOLDER / 'counters.wasm'}", "POCKET_IC_MUTE_SERVER=1"),
    *("cargo", "test", "--quiet", "--locked", "--manifest-path", CLIENTS / "suite/Cargo.toml", "costs::"),
)


def _prepare() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    output_of("npm", "ci", "--prefix", CLIENTS, "--ignore-scripts")
    output_of(TOP / "examples/build.sh", CLIENTS / "subject")
    shutil.copy(BUILD / "canisters/subject.wasm", FOLDER)
    assemble((TOP / "examples/counters-wat/counters.wat").read_text(), FOLDER / "counters.wasm")
    # A client changes the mode of the file that it is given.
    shutil.copy(BUILD / "tally-server", FOLDER)


def _measures(name: str, suite: Sequence[object], plan: Plan) -> list[Measure]:
    output_of(*IN_FOLDER, TALLY, "bench", "--persist", "--", *suite)
    alone, gated, profiled = [], [], []
    for _ in range(plan.turns(11)):
        alone.append(seconds_of(*IN_FOLDER, f"POCKET_IC_BIN={FOLDER / 'tally-server'}", *suite))
        gated.append(seconds_of(*IN_FOLDER, TALLY, "bench", "--noise-threshold", "0", "--", *suite))
        profiled.append(seconds_of(*IN_FOLDER, TALLY, "profile", "-o", "suite.html", "--", *suite))
    return [
        Measure(f"{name}, alone on tally", median(alone) * 1000, "ms"),
        Measure.of(f"{name}: under `tally bench` / alone", median_of(ratios_of(gated, alone)), at_most=1.5),
        Measure.of(f"{name}: under `tally profile`, with a page / alone", median_of(ratios_of(profiled, alone))),
    ]


def suites(plan: Plan) -> Findings:
    _prepare()
    return Findings([*_measures("A JavaScript suite", JAVASCRIPT, plan), *_measures("A Rust suite", RUST, plan)])
