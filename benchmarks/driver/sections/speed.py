"""Run time of the JIT beside the other compilers, and of the interpreters beside wasmi."""

from dataclasses import replace

from .. import engines
from ..engines import CRANELIFT, INTERPRETER, JIT, LIFTOFF, REFERENCE, REPLICA, WASMI
from ..process import TALLY, BenchmarkError, json_of
from ..report import Bar, Findings, Measure
from ..timing import Plan, Timings, time_engines

PEERS = [CRANELIFT, REPLICA, engines.INJECTED, engines.FUEL, engines.WINCH, LIFTOFF, engines.TURBOFAN, engines.NATIVE]


def _check_canisters(plan: Plan, timings: Timings) -> None:
    """The real canister, on the real System API, must reply what its standalone form returned."""
    for workload, (sample, *_) in timings.samples[JIT].items():
        if workload.canister:
            report = json_of(TALLY, "call", workload.canister, "run", f"({plan.rounds(workload)} : nat32)", "--json")
            if not report["reply_hex"].endswith(sample.result.to_bytes(8, "little", signed=True).hex()):
                raise BenchmarkError(f"the canister {workload.name} replied {report['reply']}, not {sample.result}")


def compilers(plan: Plan) -> Findings:
    timings = time_engines(plan, dict.fromkeys([JIT, *PEERS], 3) | dict.fromkeys([JIT, CRANELIFT, REPLICA], 11))
    _check_canisters(plan, timings)
    worst = max(timings.ratios(JIT, REPLICA).values(), default=None)
    return Findings(
        [
            Measure("tally / Cranelift unmetered", timings.mean(JIT, CRANELIFT), at_most=1.10),
            Measure("tally / replica set-up", timings.mean(JIT, REPLICA), at_most=0.7),
            Measure("tally / replica set-up, on the worst workload", worst, at_most=1.0),
            Measure("tally / Liftoff unmetered", timings.mean(JIT, LIFTOFF), at_most=1.0),
        ],
        [timings.table(CRANELIFT if CRANELIFT.is_installed() else JIT)],
        [
            Bar(engine.name, engine.metered, {workload.name: ratio for workload, ratio in ratios.items()})
            for engine in timings.samples
            if (ratios := timings.ratios(engine, CRANELIFT))
        ],
    )


def interpreters(plan: Plan) -> Findings:
    timings = time_engines(plan, dict.fromkeys([CRANELIFT, INTERPRETER, WASMI], 3))
    # The reference engine would take minutes over the whole workloads.
    short = time_engines(replace(plan, quick=True), {INTERPRETER: 1, REFERENCE: 1})
    return Findings(
        [
            Measure("Interpreter / Cranelift unmetered", timings.mean(INTERPRETER, CRANELIFT), at_most=10),
            Measure("Interpreter / wasmi with fuel", timings.mean(INTERPRETER, WASMI), at_most=1.0),
            Measure("Reference engine / interpreter, on one round", short.mean(REFERENCE, INTERPRETER)),
        ],
        [timings.table(CRANELIFT if CRANELIFT.is_installed() else INTERPRETER)],
    )
