"""Run time of the JIT beside the other compilers, and of the interpreters beside wasmi."""

from ..engines import (
    CRANELIFT,
    FUEL,
    INJECTED,
    INTERPRETER,
    JIT,
    LIFTOFF,
    NATIVE,
    NEITHER,
    REFERENCE,
    REPLICA,
    TURBOFAN,
    WASMI,
    WINCH,
    Engine,
)
from ..report import Bar, Findings, Measure
from ..timing import Plan, Timings, over_each, time_engines

TITLE = "tally's time over that of each engine"
MAIN_PEERS: list[Engine] = [TURBOFAN, CRANELIFT, REPLICA, NEITHER]
OTHER_PEERS: list[Engine] = [LIFTOFF, WINCH, INJECTED, FUEL]
TURNS = dict.fromkeys([JIT, *MAIN_PEERS], 17) | dict.fromkeys(OTHER_PEERS, 6)


def _bars(timings: Timings) -> list[Bar]:
    bars = []
    for engine in timings.seconds:
        mean = timings.mean(engine, TURBOFAN)
        if mean and engine != NEITHER:
            ratios = {workload.name: ratio.value for workload, ratio in timings.ratios(engine, TURBOFAN).items()}
            bars.append(Bar(engine.name, engine.is_metered, mean, ratios))
    return bars


def programs(plan: Plan) -> Findings:
    # Each set-up of Wasmtime compiles megabytes here, so a quick run uses one. The kernels check the others.
    peers = [TURBOFAN, REPLICA, NEITHER, LIFTOFF] if plan.quick else MAIN_PEERS + OTHER_PEERS
    timings = time_engines(plan, plan.programs, {engine: TURNS[engine] for engine in (JIT, *peers)})
    return Findings(
        [
            *timings.against_targets("Real programs / TurboFan unmetered", (JIT, TURBOFAN), mean=1.15, worst=1.6),
            *timings.against_targets("Real programs / the replica's set-up", (JIT, REPLICA), mean=0.6, worst=0.9),
            *timings.against_targets(
                "With page tracking and rollback / neither", (JIT, NEITHER), mean=1.08, worst=1.25
            ),
        ],
        [
            timings.by_build(f"{TITLE}, in geometric means", over_each(JIT, peers)),
            timings.by_workload(TITLE, JIT, over_each(JIT, [peer for peer in peers if peer in MAIN_PEERS])),
        ],
        _bars(timings),
    )


def kernels(plan: Plan) -> Findings:
    timings = time_engines(plan, plan.kernels, TURNS | {NATIVE: 6})
    return Findings(
        [],
        [
            timings.by_build(f"{TITLE}, in geometric means", over_each(JIT, [*MAIN_PEERS, *OTHER_PEERS, NATIVE])),
            timings.by_workload(TITLE, JIT, over_each(JIT, MAIN_PEERS)),
        ],
    )


def compare(plan: Plan) -> Findings:
    """The short loop for tuning: tally beside only the engines that the command line names."""
    peers = plan.compared or [NEITHER, TURBOFAN]
    # Programs and kernels never share a mean, so kernels run only when they alone are chosen.
    timings = time_engines(plan, plan.programs or plan.kernels, dict.fromkeys([JIT, *peers], 9))
    pairs = over_each(JIT, peers)
    return Findings([], [timings.by_workload(TITLE, JIT, pairs), timings.by_build("In geometric means", pairs)])


def interpreters(plan: Plan) -> Findings:
    turns = dict.fromkeys([INTERPRETER, WASMI, JIT], 6)
    real = time_engines(plan, plan.programs_or_a_sample, turns, divisor=5)
    small = time_engines(plan, plan.kernels, turns, divisor=5)
    reference = time_engines(plan, plan.programs_or_a_sample, {REFERENCE: 6, INTERPRETER: 6}, divisor=50)
    title, pairs = "The interpreter's time over that of each engine", over_each(INTERPRETER, [WASMI, JIT])
    return Findings(
        [
            Measure.of("Interpreter / wasmi with fuel, real programs", real.mean(INTERPRETER, WASMI), at_most=1),
            Measure.of("Interpreter / wasmi with fuel, kernels", small.mean(INTERPRETER, WASMI)),
            Measure.of("Reference engine / interpreter, real programs", reference.mean(REFERENCE, INTERPRETER)),
        ],
        [
            real.by_build(f"{title}, in geometric means of the real programs", pairs),
            small.by_workload(f"{title}, on the kernels", INTERPRETER, pairs),
        ],
    )
