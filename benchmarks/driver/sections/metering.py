"""The laboratory: what each way of counting costs, and a System API call."""

from statistics import median

from ..engines import JIT, Engine, Peer, Tally
from ..estimates import median_of, ratios_of
from ..report import Findings, Measure, Table, cell, figure
from ..timing import Plan, each_over, time_engines
from ..workloads import SOURCES, Build, Workload

# Code without a counter cannot move from barriers to protection, so every mode has protection from the start.
MODES = [
    Tally(f"`{mode}`", (f"--metering={mode}", "--tracking=protection"))
    for mode in ("none", "register", "memory", "helper", "interface")
]
NONE, REGISTER, MEMORY, HELPER, INTERFACE = MODES
CONTROL = Tally("`none` again, as a control", NONE.options)
# The closer two modes are, the more turns it takes to tell them apart.
TURNS: dict[Engine, int] = {NONE: 17, CONTROL: 17, REGISTER: 17, MEMORY: 17, HELPER: 6, INTERFACE: 6}


def _system_api_calls(plan: Plan) -> list[Measure]:
    calls = 1_000_000
    methods = {
        "wasm_call": "A call of a small Wasm function",
        "time": "A call of `ic0.time`",
        "performance_counter": "A call of `ic0.performance_counter`",
        "stable64_read": "A call of `ic0.stable64_read`, for 8 bytes",
        "stable64_write": "A call of `ic0.stable64_write`, for 8 bytes",
    }
    nanoseconds: dict[str, list[float]] = {method: [] for method in methods}
    with Peer(JIT) as peer:
        peer.load(SOURCES / "system_calls.wat")
        for _ in range(plan.turns(25)):
            for method, turns in nanoseconds.items():
                empty = peer.call("empty_loop", calls).seconds
                turns.append((peer.call(method, calls).seconds - empty) / calls * 1e9)
    return [Measure.of(text, median_of(nanoseconds[method]), "ns") for method, text in methods.items()]


def _cached_and_uncached(plan: Plan, sha1: Workload) -> Table:
    rows = []
    for mode in MODES:
        cached, uncached = [], []
        with Peer(mode) as peer:
            for _ in range(plan.turns(11)):
                uncached.append(peer.load(sha1.canister()) + peer.call("run", 1).seconds)
                cached.append(peer.call("run", 1).seconds)
        ratio = median_of(ratios_of(uncached, cached))
        rows.append([mode.name, figure(median(cached) * 1000), figure(median(uncached) * 1000), cell(ratio)])
    header = ["Metering", "Cached (call), ms", "Uncached (compile, install and call), ms", "Ratio"]
    return Table("SHA-1 of 2 MiB", header, rows)


def metering(plan: Plan) -> Findings:
    timings = time_engines(plan, plan.programs_or_a_sample, TURNS, divisor=2)
    pairs = each_over([CONTROL, REGISTER, MEMORY, HELPER, INTERFACE], NONE)
    return Findings(
        [
            Measure.of("`register` / `none`", timings.mean(REGISTER, NONE), at_most=1.03),
            *(
                Measure.of(f"On {build.value}: `register` / `none`", ratio, at_most=1.05)
                for build in Build
                if (ratio := timings.mean(REGISTER, NONE, build))
            ),
            Measure.of("`memory` / `register`", timings.mean(MEMORY, REGISTER)),
            *_system_api_calls(plan),
        ],
        [
            timings.by_build("Each mode's time over that of `none`, in geometric means of the real programs", pairs),
            *(
                _cached_and_uncached(plan, each)
                for each in plan.kernels
                if (each.stem, each.build) == ("sha1", Build.C_32)
            ),
        ],
    )
