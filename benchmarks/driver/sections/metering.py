"""The laboratory: what each way of counting costs, and the rollback barrier, and a System API call."""

from ..engines import Engine, Tally
from ..process import BENCHMARKS, TALLY, seconds_of
from ..report import Findings, Measure, Table, figure
from ..timing import Plan, time_engines
from ..workloads import Workload


def _mode(name: str) -> Tally:
    return Tally(f"`{name}`", metered=name != "none", flags=("--metering", name))


NONE, REGISTER, MEMORY, HELPER, INTERFACE = map(_mode, ("none", "register", "memory", "helper", "interface"))
NO_ROLLBACK = Tally("`register`, no rollback", metered=True, flags=("--no-rollback",))
# The closer two modes are, the more repeats it takes to tell them apart.
REPEATS: dict[Engine, int] = {NONE: 11, REGISTER: 11, NO_ROLLBACK: 11, MEMORY: 5, HELPER: 1, INTERFACE: 1}


def _system_api_calls(plan: Plan) -> list[Measure]:
    calls = 1_000_000 if plan.quick else 20_000_000
    methods = {
        "wasm_call": "A call of a Wasm function",
        "time": "A call of `ic0.time`",
        "performance_counter": "A call of `ic0.performance_counter`",
    }
    canister = BENCHMARKS / "workloads/system_calls.wat"
    best = dict.fromkeys(["empty_loop", *methods], float("inf"))
    for _ in range(plan.repeats(3)):
        for method, seconds in best.items():
            best[method] = min(seconds, seconds_of(TALLY, "call", canister, method, f"({calls} : nat32)"))
    return [Measure(text, (best[method] - best["empty_loop"]) / calls * 1e9, "ns") for method, text in methods.items()]


def _cached_and_uncached(plan: Plan, sha1: Workload) -> Table:
    rows = []
    for mode in (NONE, REGISTER, MEMORY, HELPER, INTERFACE):
        samples = [mode.run(sha1, rounds=1) for _ in range(plan.repeats(10))]
        cached = min(sample.run_s for sample in samples)
        uncached = min(sample.run_s + (sample.compile_s or 0) for sample in samples)
        rows.append([mode.name, figure(cached * 1000), figure(uncached * 1000), figure(uncached / cached)])
    return Table("SHA-1 of 2 MiB", ["Metering", "Cached (run), ms", "Uncached (load and run), ms", "Ratio"], rows)


def metering(plan: Plan) -> Findings:
    timings = time_engines(plan, REPEATS)
    return Findings(
        [
            Measure("`register` / `none`", timings.mean(REGISTER, NONE), at_most=1.05),
            *(Measure(f"{mode.name} / `none`", timings.mean(mode, NONE)) for mode in (MEMORY, HELPER, INTERFACE)),
            Measure("With the rollback barrier / without", timings.mean(REGISTER, NO_ROLLBACK)),
            *_system_api_calls(plan),
        ],
        [timings.table(NONE), *(_cached_and_uncached(plan, each) for each in plan.workloads if each.name == "sha1")],
    )
