"""Sections that are programs of their own: benchmarks/NAME/benchmark.py, or the C++ in benchmarks/NAME/.

A program checks its own results, takes --quick, and prints the fields of a Measure as one JSON object a line.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..fresh_instance import calls_per_second
from ..process import BENCHMARKS, BUILD, TOP, output_of
from ..report import Findings, Measure
from ..timing import Plan
from ..workloads import CANISTERS, build_canister


def _run(command: list[object], plan: Plan) -> Findings:
    for folder in CANISTERS.iterdir():
        build_canister(folder.name)
    measures = []
    for line in output_of(*command, *(["--quick"] if plan.quick else [])).splitlines():
        fields = json.loads(line)
        peer = fields.pop("fresh_instance", None)
        measures.append(Measure(**fields))
        if peer:
            rates = calls_per_second(TOP / peer["module"], peer["method"], seconds=0.05 if plan.quick else 1)
            for name, rate in zip(("fresh Wasmtime instances", "pooled ones"), rates, strict=True):
                ratio = fields["value"] / rate if rate else None
                measures.append(Measure(f"{fields['measure']} / {name}", ratio, at_least=10))
    return Findings(measures)


def _command_of(folder: Path) -> list[object] | None:
    if (folder / "benchmark.py").exists():
        return [sys.executable, folder / "benchmark.py"]
    return [BUILD / f"benchmarks/{folder.name}_benchmark"] if any(folder.glob("*.cpp")) else None


def sections() -> dict[str, Callable[[Plan], Findings]]:
    commands = {folder.name: _command_of(folder) for folder in sorted(BENCHMARKS.iterdir())}
    return {name: partial(_run, command) for name, command in commands.items() if command}
