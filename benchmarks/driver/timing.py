"""Runs engines in turn on the same workloads, checks that they agree, and compares their times."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from .engines import Engine, Sample
from .process import BenchmarkError, show_progress
from .report import Table, figure
from .workloads import Workload


@dataclass(frozen=True)
class Plan:
    """What the command line asked for. A quick run does the least that still checks every result."""

    workloads: Sequence[Workload]
    quick: bool

    def repeats(self, wanted: int) -> int:
        return 1 if self.quick else wanted

    def rounds(self, workload: Workload) -> int:
        return 1 if self.quick else workload.rounds


@dataclass(frozen=True)
class Timings:
    """The samples of each engine on each workload that it ran, one for each pass."""

    workloads: Sequence[Workload]
    samples: dict[Engine, dict[Workload, list[Sample]]]

    def ratios(self, engine: Engine, base: Engine) -> dict[Workload, float]:
        """The median over the passes. The machine's speed drifts, so only runs of one pass are compared."""
        ours, theirs = self.samples[engine], self.samples[base]
        return {
            workload: median(a.run_s / b.run_s for a, b in zip(ours[workload], theirs[workload], strict=False))
            for workload in ours
            if workload in theirs
        }

    def mean(self, engine: Engine, base: Engine) -> float | None:
        ratios = self.ratios(engine, base)
        return geometric_mean(ratios.values()) if ratios else None

    def table(self, base: Engine) -> Table:
        others = [engine for engine in self.samples if engine != base]
        rows = [
            [workload.name, figure(median(sample.run_s for sample in samples) * 1000)]
            + [figure(self.ratios(engine, base).get(workload), missing="") for engine in others]
            for workload, samples in self.samples[base].items()
        ]
        means = [figure(self.mean(engine, base), "" if engine.is_installed() else "absent") for engine in others]
        return Table(
            f"Run time, with {base.name} as 1",
            ["Workload", f"{base.name}, ms", *(engine.name for engine in others)],
            [*rows, ["**Geometric mean**", "", *means]],
        )


def check(workload: Workload, rounds: int, samples: Sequence[tuple[Engine, Sample]]) -> None:
    results = {(engine.name, sample.result) for engine, sample in samples}
    if rounds == workload.rounds:
        results.add(("workloads.toml", workload.result))
    counts = {(engine.name, sample.instructions) for engine, sample in samples if sample.instructions is not None}
    for what, answers in (("results", results), ("instruction counts", counts)):
        if len({value for _, value in answers}) > 1:
            listed = "".join(f"\n  {name}: {value}" for name, value in sorted(answers))
            raise BenchmarkError(f"the {what} of {workload.name}, run({rounds}), differ:{listed}")


def time_engines(plan: Plan, repeats: dict[Engine, int]) -> Timings:
    """Runs each installed engine as often as `repeats` says.

    A workload's repeats are a whole pass apart and its engines run back to back, so a slow spell of the machine
    spoils one repeat of every engine rather than every repeat of one.
    """
    samples: dict[Workload, list[tuple[Engine, Sample]]] = {workload: [] for workload in plan.workloads}
    for repeat in range(plan.repeats(max(repeats.values()))):
        for workload, taken in samples.items():
            for engine, wanted in repeats.items():
                if repeat < wanted and engine.is_installed() and engine.can_run(workload):
                    show_progress(f"pass {repeat + 1}: {workload.name} on {engine.name}")
                    taken.append((engine, engine.run(workload, plan.rounds(workload))))
            check(workload, plan.rounds(workload), taken)

    by_engine: dict[Engine, dict[Workload, list[Sample]]] = {engine: {} for engine in repeats}
    for workload, taken in samples.items():
        for engine, sample in taken:
            by_engine[engine].setdefault(workload, []).append(sample)
    return Timings(plan.workloads, by_engine)
