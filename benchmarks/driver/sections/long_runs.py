"""What a module gains by running for long enough to be compiled again, in the order of its own counts."""

from ..engines import JIT, TURBOFAN, Tally
from ..estimates import mean_of, median_of, ratios_of
from ..report import Findings, Measure, Table, cell, figure
from ..timing import Plan, time_engines

OPTIMISATION = "counted-layout"
AS_WRITTEN = Tally("never compiled again", (f"--without={OPTIMISATION}",))
TURNS = 600
# The end of a run, by when the code has been arranged.
LAST_TURNS = 100


def long_runs(plan: Plan) -> Findings:
    """Every fourth program is taken, since each runs for some seconds on each engine."""
    workloads = plan.programs[:1] if plan.quick else plan.programs[::4]
    seconds = time_engines(plan, workloads, dict.fromkeys([JIT, AS_WRITTEN, TURBOFAN], TURNS)).seconds
    ours = seconds[JIT]
    at_end = {
        base: {each: ratios_of(ours[each], turns)[-LAST_TURNS:] for each, turns in seconds[base].items()}
        for base in (AS_WRITTEN, TURBOFAN)
    }
    rows = [
        [
            each.name,
            figure(sum(turns)),
            figure(sum(turns) / sum(seconds[AS_WRITTEN][each])),
            *(cell(median_of(ratios[each])) if ratios else "absent" for ratios in at_end.values()),
        ]
        for each, turns in ours.items()
    ]
    header = ["Workload", "tally, s", f"Whole run / {AS_WRITTEN.name}", *(f"End / {base.name}" for base in at_end)]
    measures = [
        Measure.of(f"The end of a long run / {base.name}", mean_of(list(ratios.values())) if ratios else None)
        for base, ratios in at_end.items()
    ]
    return Findings(measures, [Table("tally's time over the other's", header, rows)])
