"""Runs the sections that the command line names, and writes what they find."""

import argparse
import json
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from . import chart, summary, workloads
from .engines import NAMED, engine_named, node_version, wasmtime_version
from .process import BENCHMARKS, BUILD, TALLY, TOP, BenchmarkError, output_of, show_progress
from .report import Findings, Table, replace_figures, table_of
from .sections import (
    charges,
    compilation,
    external,
    long_runs,
    messages,
    metering,
    optimisations,
    speed,
    startup,
    suites,
)
from .timing import Plan

SECTIONS: dict[str, Callable[[Plan], Findings]] = {
    "programs": speed.programs,
    "long_runs": long_runs.long_runs,
    "messages": messages.messages,
    "kernels": speed.kernels,
    "metering": metering.metering,
    "optimisations": optimisations.optimisations,
    "interpreters": speed.interpreters,
    "compilation": compilation.compilation,
    "startup": startup.startup,
    **external.sections(),
    "suites": suites.suites,
    "charges": charges.charges,
}
# It runs only when it is named, and has no place in the manual.
COMPARE = "compare"
RESULTS = BUILD / "benchmark-results"
PAGE = TOP / "docs/benchmarks.md"
CHART = "benchmarks.svg"


def names_of(workload: workloads.Workload) -> set[str]:
    return {workload.stem, workload.kind.value}


def parse_arguments() -> argparse.Namespace:
    names = sorted({name for workload in workloads.listed_workloads() for name in names_of(workload)})
    builds = [build.slug for build in workloads.Build]
    parser = argparse.ArgumentParser(
        prog="benchmarks/run.sh",
        description=f"Times tally beside its peers, checks every result, and writes {RESULTS.relative_to(TOP)}/.",
        epilog="A wrong result exits with 1; a missed target does not. "
        f"Example: %(prog)s {COMPARE} --workload json --with turbofan --with metering=memory",
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (all these by default), or {COMPARE}")
    add("--workload", action="append", choices=names, metavar="NAME", help=", ".join(names))
    add("--build", action="append", choices=builds, metavar="NAME", help=", ".join(builds))
    add(
        "--with",
        action="append",
        dest="compared",
        default=[],
        metavar="ENGINE",
        help=f"for {COMPARE}: {', '.join(NAMED)}, or options of tally's peer, as in costs=ic-2025,no-rollback; "
        "neither and turbofan by default, or sandbox for short messages",
    )
    add("--turns", type=int, metavar="N", help="timed turns, except in sections that are programs of their own")
    add("--quick", action="store_true", help="check results on short runs, whose times mean little")
    add("--update-docs", action="store_true", help="rewrite the figures in the manual")
    arguments = parser.parse_args()
    for name in arguments.sections:
        if name not in (*SECTIONS, COMPARE):
            parser.error(f"no section '{name}'; there are: {', '.join(SECTIONS)}, {COMPARE}")
    if arguments.compared and COMPARE not in arguments.sections:
        parser.error(f"--with is for the section {COMPARE}")
    if arguments.turns is not None and arguments.turns < 1:
        parser.error("--turns must be at least 1")
    if arguments.update_docs and (arguments.quick or arguments.workload or arguments.build):
        parser.error("--update-docs needs full runs of all the workloads")
    if arguments.update_docs and COMPARE in arguments.sections:
        parser.error(f"{COMPARE} has no place in {PAGE.relative_to(TOP)}")
    return arguments


def plan_of(arguments: argparse.Namespace) -> Plan:
    chosen = [
        workload
        for workload in workloads.listed_workloads()
        if (not arguments.workload or names_of(workload) & set(arguments.workload))
        and (not arguments.build or workload.build.slug in arguments.build)
    ]
    if not chosen:
        raise BenchmarkError("no workload has both such a name and such a build")
    return Plan(chosen, arguments.quick, arguments.turns, [engine_named(name) for name in arguments.compared])


def describe_machine() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    # A virtual machine may give all generations of a processor one name.
    name, family, model = (re.findall(rf"{key}\s*: (.*)", cpuinfo)[0] for key in ("model name", "cpu family", "model"))
    crates = tomllib.loads((BENCHMARKS / "Cargo.lock").read_text())["package"]
    v8 = output_of("node", "--print", "process.versions.v8").split("-")[0] if node_version() else None
    return {
        "Processor": f"{name} (family {family}, model {model}), {os.cpu_count()} cores",
        "tally": output_of(TALLY, "--version").split()[-1],
        "Wasmtime (Cranelift, Winch)": wasmtime_version() or "absent",
        "V8 (Liftoff, TurboFan)": f"{v8}, in Node.js {node_version()}" if v8 else "absent",
        "wasmi": next(crate["version"] for crate in crates if crate["name"] == "wasmi"),
    }


def write_results(machine: dict[str, str], found: dict[str, Findings], update_docs: bool) -> None:
    parts = {name: findings.markdown() for name, findings in found.items()}
    parts["machine"] = Table("", ["Measured with", ""], [list(row) for row in machine.items()]).markdown()
    shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir()
    (RESULTS / "results.md").write_text("\n".join(f"## {name}\n\n{text}\n" for name, text in parts.items()))
    sections = {name: asdict(findings) for name, findings in found.items()}
    (RESULTS / "results.json").write_text(json.dumps({"machine": machine, "sections": sections}, indent=1) + "\n")
    if bars := [bar for findings in found.values() for bar in findings.bars]:
        chart.draw(bars, RESULTS / CHART)
    if "charges" in found:
        chart.draw_charges(found["charges"].charges, RESULTS / "charges.svg")

    if update_docs:
        # Sections are measured one by one, and not always on one machine, so each names its own processor.
        versions = Table("", ["Measured with", ""], [list(row) for row in machine.items() if row[0] != "Processor"])
        PAGE.write_text(replace_figures(PAGE.read_text(), "machine", versions.markdown()))
        for name, findings in found.items():
            text, rest = summary.lift_headlines(PAGE.read_text(), name, findings)
            PAGE.write_text(replace_figures(text, name, f"{rest.markdown()}\n\nProcessor: {machine['Processor']}."))
        for drawn in RESULTS.glob("*.svg"):
            shutil.copy(drawn, PAGE.parent)


def main() -> int:
    arguments = parse_arguments()
    plan = plan_of(arguments)
    names = arguments.sections or list(SECTIONS)
    found = {}
    for name in names:
        show_progress(name)
        # A section that fails does not cost the others their figures.
        try:
            found[name] = speed.compare(plan) if name == COMPARE else SECTIONS[name](plan)
        except BenchmarkError as error:
            show_progress("")
            print(f"error: {name}: {error}", file=sys.stderr)
        else:
            show_progress("")
            print(f"## {name}\n\n{found[name].markdown()}\n", flush=True)

    if len(found) > 1:
        targets = [measure for findings in found.values() for measure in findings.measures if measure.verdict]
        print(f"## All targets\n\n{table_of(targets).markdown()}")
    write_results(describe_machine(), found, arguments.update_docs)
    return 0 if found.keys() == set(names) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
