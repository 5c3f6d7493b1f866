"""Short messages to a token ledger that is in use, beside the peer that works as a replica's sandbox does."""

from statistics import mean, median

from ..engines import INTERPRETER, JIT, SANDBOX
from ..estimates import median_of
from ..report import Findings, Measure, Table, cell, figure
from ..timing import Plan, Timings, over_each, time_engines
from ..workloads import Build

# Building and compiling the canisters is slow, so a quick run has one canister for each width of memory.
QUICK_BUILDS = (Build.RUST_3, Build.MOTOKO_64)


def _rates(timings: Timings) -> Table:
    rows = []
    ratios = timings.ratios(JIT, SANDBOX)
    for workload, turns in timings.samples[JIT].items():
        theirs = timings.samples[SANDBOX].get(workload)
        rows.append(
            [
                workload.name,
                cell(median_of([turn.messages / turn.seconds for turn in turns])),
                figure(sum(turn.messages for turn in turns) / sum(turn.seconds for turn in turns)),
                figure(mean((turn.instructions or 0) / turn.messages for turn in turns)),
                figure(median(turn.messages / turn.seconds for turn in theirs) if theirs else None),
                cell(ratios.get(workload)),
            ]
        )
    header = [
        "Message",
        "tally, a second",
        "Over all turns",
        "Instructions",
        "Sandbox, a second",
        "Time / the sandbox's",
    ]
    return Table("", header, rows)


def messages(plan: Plan) -> Findings:
    workloads = plan.messages
    turns = dict.fromkeys([JIT, SANDBOX], 11)
    if plan.quick:
        workloads = [workload for workload in workloads if workload.build in QUICK_BUILDS] or workloads
        # The sandbox charges no fees, so it takes a second engine of tally's to check the counts.
        turns[INTERPRETER] = 1
    timings = time_engines(plan, workloads, turns)
    return Findings(
        [Measure.of("Short messages / the sandbox", timings.mean(JIT, SANDBOX), at_most=0.33)],
        [
            _rates(timings),
            timings.by_build("tally's time over the sandbox's, in geometric means", over_each(JIT, [SANDBOX])),
        ],
    )
