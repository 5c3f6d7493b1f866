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
    SANDBOX,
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
# The kernels of floats, of SIMD and of dispatch.
WEAKEST_KERNELS = ("nbody", "simd", "bytecode")


def _bars(timings: Timings) -> list[Bar]:
    bars = []
    for engine in timings.seconds:
        mean = timings.mean(engine, TURBOFAN)
        if mean and engine != NEITHER:
            ratios = {workload.name: ratio.value for workload, ratio in timings.ratios(engine, TURBOFAN).items()}
            bars.append(Bar(engine.name, engine.is_metered, mean, ratios))
    return bars


def programs(plan: Plan) -> Findings:
    # Each set-up of Wasmtime compiles megabytes here, so a quick run uses one. The kernels and the short messages check
    # the others.
    peers = [TURBOFAN, REPLICA, NEITHER, LIFTOFF] if plan.quick else [*MAIN_PEERS, SANDBOX, *OTHER_PEERS]
    turns = TURNS | {SANDBOX: 17}
    timings = time_engines(plan, plan.programs, {engine: turns[engine] for engine in (JIT, *peers)})
    return Findings(
        [
            *timings.against_targets("Real programs / TurboFan unmetered", (JIT, TURBOFAN), mean=0.98, worst=1.5),
            *timings.against_targets("Real programs / the replica's set-up", (JIT, REPLICA), mean=0.6),
            *timings.against_targets("Real programs / the sandbox", (JIT, SANDBOX), mean=0.5),
            *timings.against_targets("With page tracking and rollback / neither", (JIT, NEITHER), mean=1.12),
        ],
        [
            timings.by_build(f"{TITLE}, in geometric means", over_each(JIT, peers)),
            timings.by_workload(TITLE, JIT, over_each(JIT, [peer for peer in peers if peer not in OTHER_PEERS])),
        ],
        _bars(timings),
    )


def kernels(plan: Plan) -> Findings:
    timings = time_engines(plan, plan.kernels, TURNS | {NATIVE: 6})
    ratios = timings.ratios(JIT, TURBOFAN)
    return Findings(
        [
            Measure.of(f"{kernel.name} / TurboFan unmetered", ratios.get(kernel), at_most=1.2)
            for kernel in plan.kernels
            if kernel.stem in WEAKEST_KERNELS
        ],
        [
            timings.by_build(f"{TITLE}, in geometric means", over_each(JIT, [*MAIN_PEERS, *OTHER_PEERS, NATIVE])),
            timings.by_workload(TITLE, JIT, over_each(JIT, MAIN_PEERS)),
        ],
    )


def compare(plan: Plan) -> Findings:
    """The short loop for tuning: tally beside only the engines that the command line names."""
    # Kinds never share a mean, so the others run only when no program is chosen.
    workloads = plan.programs or plan.messages or plan.kernels
    peers = plan.compared or ([SANDBOX] if workloads == plan.messages else [NEITHER, TURBOFAN])
    timings = time_engines(plan, workloads, dict.fromkeys([JIT, *peers], 9))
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
