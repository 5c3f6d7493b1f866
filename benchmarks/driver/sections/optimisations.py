"""What each of the JIT's optimisations is worth: the time without it, over the time with all of them."""

from ..engines import JIT, Engine, Tally
from ..process import output_of
from ..report import Findings, Table, cell
from ..timing import Plan, time_engines
from ..workloads import Build
from . import long_runs

CONTROL = Tally("Nothing, as a control")
LANGUAGES = {"Rust": (Build.RUST_3, Build.RUST_Z), "Motoko": (Build.MOTOKO_64, Build.MOTOKO_32)}
# There is a process for each optimisation, so the workloads are smaller, and the turns the fewest that give intervals.
DIVISOR = 2
TURNS = 6


def optimisations(plan: Plan) -> Findings:
    names = output_of(*JIT.command(), "--list-optimisations").split()
    # These runs are over before it starts.
    names.remove(long_runs.OPTIMISATION)
    engines = [*(Tally(f"`{name}`", (f"--without={name}",)) for name in names), CONTROL]
    turns: dict[Engine, int] = dict.fromkeys([JIT, *engines], TURNS)
    real = time_engines(plan, plan.programs[:1] if plan.quick else plan.programs, turns, DIVISOR)
    small = time_engines(plan, plan.kernels[:1] if plan.quick else plan.kernels, turns, DIVISOR)
    rows = [
        [
            engine.name,
            cell(real.mean(engine, JIT)),
            *(cell(real.mean(engine, JIT, *builds)) for builds in LANGUAGES.values()),
            cell(small.mean(engine, JIT)),
        ]
        for engine in engines
    ]
    title = "Time without an optimisation over the time with all, in geometric means with 95% intervals"
    return Findings([], [Table(title, ["Left out", "Real programs", *LANGUAGES, "Kernels"], rows)])
