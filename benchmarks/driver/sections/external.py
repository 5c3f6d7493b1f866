"""Sections that are programs of their own: benchmarks/NAME/benchmark.py, or the C++ in benchmarks/NAME/.

A program checks its own results, takes --quick, and prints the fields of a Measure as one JSON object a line.
In place of a `value` it may give `turns`: for each workload, a list of what each turn measured. The figure is then the
geometric mean of their medians, with an interval.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..estimates import mean_of
from ..process import BENCHMARKS, BUILD, WORKLOADS, output_of
from ..report import Findings, Measure
from ..timing import Plan
from ..workloads import CANISTERS, Build, Kind, build_canister, build_with_dwarf, listed_workloads

# Those that benchmarks/support/measure.hpp names.
REAL_CANISTERS = {"accounts": Build.RUST_3, "motoko": Build.MOTOKO_32, "quickjs": Build.AZLE}


def _run(command: list[object], plan: Plan) -> Findings:
    for name, build in REAL_CANISTERS.items():
        build_canister(CANISTERS / name, build)
    measures = []
    for line in output_of(*command, *(["--quick"] if plan.quick else [])).splitlines():
        fields = json.loads(line)
        turns = fields.pop("turns", None)
        measures.append(Measure.of(estimate=mean_of(turns), **fields) if turns else Measure(**fields))
    return Findings(measures)


def _profile(command: list[object], plan: Plan) -> Findings:
    """Hands over the real programs. A quick run does without the long build with DWARF, and so without lines."""
    rows = []
    for listed in listed_workloads():
        if listed.kind != Kind.PROGRAM or listed.build not in (Build.RUST_3, Build.MOTOKO_64, Build.AZLE):
            continue
        workload = listed.shrunk(50) if plan.quick else listed
        has_dwarf = workload.build != Build.AZLE and not plan.quick
        canister = build_with_dwarf(workload.source, workload.build) if has_dwarf else workload.canister()
        language = workload.build.value.split()[0]
        rows.append(f"{language} {canister.stem} {workload.stem} {workload.size} {workload.rounds}\n")
    (WORKLOADS / "profiled.txt").write_text("".join(rows))
    return _run(command, plan)


def _command_of(folder: Path) -> list[object] | None:
    if (folder / "benchmark.py").exists():
        return [sys.executable, "-m", f"benchmarks.{folder.name}.benchmark"]
    return [BUILD / f"benchmarks/{folder.name}_benchmark"] if any(folder.glob("*.cpp")) else None


def sections() -> dict[str, Callable[[Plan], Findings]]:
    commands = {folder.name: _command_of(folder) for folder in sorted(BENCHMARKS.iterdir())}
    runners = {"profile": _profile}
    return {name: partial(runners.get(name, _run), command) for name, command in commands.items() if command}
