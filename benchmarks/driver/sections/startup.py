"""A whole `tally call` of a Motoko canister, beside a Node.js that does nothing."""

import shutil
from statistics import median

from ..process import TALLY, TOP, peak_bytes_of, seconds_of
from ..report import Findings, Measure
from ..timing import Plan
from ..workloads import build_canister

REFERENCE_CANISTER = TOP.parent / "shared/canisters/counters.wasm.gz"


def startup(plan: Plan) -> Findings:
    canister = REFERENCE_CANISTER
    if not canister.exists():
        canister = build_canister("counters-motoko", TOP / "examples", wasm64=True)
    call = (TALLY, "call", canister, "for_update", "--no-cache")

    ours, theirs = [], []
    for _ in range(plan.repeats(30)):
        ours.append(seconds_of(*call))
        if shutil.which("node"):
            theirs.append(seconds_of("node", "-e", "0"))
    return Findings(
        [
            Measure(f"Cold `tally call` of `{canister.name}`", median(ours) * 1000, "ms"),
            Measure("`node -e 0`", median(theirs) * 1000 if theirs else None, "ms"),
            Measure("Cold call / `node -e 0`", median(ours) / median(theirs) if theirs else None, at_most=1.0),
            Measure("Peak memory of the cold call", peak_bytes_of(*call) / 1e6, "MB", at_most=50),
        ]
    )
