"""How fast tally compiles beside Liftoff, and whether time and memory grow in step with the code."""

from pathlib import Path
from statistics import median

from ..engines import LIFTOFF_AT_ONCE, Peer
from ..estimates import median_of, ratios_of
from ..process import BUILD, TALLY, assemble, json_of, peak_bytes_of
from ..report import Findings, Measure, Table, figure
from ..timing import Plan
from ..workloads import CANISTERS, Build, build_canister

# The limit on cost per byte, large over small. A quadratic compiler would give ten, and cache misses a little over one.
LINEAR = 1.5
LOCALS = "(param i32) (result i64) (local" + " i32" * 100 + ")"
# The functions of a small module and of a large one, and the pieces in each. A replica takes no function much larger.
SHAPES = {"Larger functions": [(40, 350), (40, 3500)], "More functions": [(700, 20), (7000, 20)]}


def _inspect(module: Path) -> tuple[object, ...]:
    """A call compiles only what it reaches, but this command compiles every function."""
    return TALLY, "inspect", module, "--json"


def liftoff_seconds(module: Path) -> float:
    """In a new process, since V8 would find the code of a module that it has seen."""
    with Peer(LIFTOFF_AT_ONCE) as peer:
        return float(peer.ask(f"compile {module}")[0])


def _throughput(plan: Plan) -> list[Measure]:
    azle = build_canister(CANISTERS / "quickjs", Build.AZLE)
    ours, theirs = [], []
    for _ in range(plan.turns(11)):
        report = json_of(*_inspect(azle))
        megabytes = report["code_section_bytes"] / 1e6
        ours.append(megabytes / report["compile_s"])
        if LIFTOFF_AT_ONCE.is_installed():
            theirs.append(megabytes / liftoff_seconds(azle))
    return [
        Measure(f"tally on Azle's {megabytes:.1f} MB of code", median(ours), "MB/s"),
        Measure("Liftoff on the same", median(theirs) if theirs else None, "MB/s"),
        Measure.of(
            "Compile throughput / Liftoff's", median_of(ratios_of(ours, theirs)) if theirs else None, at_least=0.45
        ),
    ]


def _piece(number: int) -> str:
    """A loop with a branch, a load and a store, on two of a hundred locals."""
    a, b = 1 + number % 100, 1 + number * 7 % 100
    return f"""
        block loop
          local.get {a} i32.const 255 i32.and i32.load offset={number % 1000} local.get {b} i32.add local.tee {a}
          i32.const {number} i32.lt_u br_if 1
          local.get {b} local.get {a} i32.store local.get 0 br_if 0
        end end"""


def _generate(functions: int, pieces: int) -> Path:
    function = f"(func {LOCALS} {''.join(map(_piece, range(pieces)))} i64.const 0)"
    return assemble(f"(module (memory 1) {function * functions})", BUILD / f"generated-{functions}-{pieces}.wasm")


def compilation(plan: Plan) -> Findings:
    measures, rows = _throughput(plan), []
    idle_bytes = peak_bytes_of(*_inspect(_generate(0, 0)))
    for shape, counts in SHAPES.items():
        modules = [_generate(functions // (10 if plan.quick else 1), pieces) for functions, pieces in counts]
        sizes = [module.stat().st_size for module in modules]
        peaks = [peak_bytes_of(*_inspect(module)) - idle_bytes for module in modules]
        turns = [[json_of(*_inspect(module))["compile_s"] for module in modules] for _ in range(plan.turns(7))]
        for size, seconds, peak in zip(sizes, zip(*turns, strict=True), peaks, strict=True):
            rows.append([shape, figure(size / 1e6), figure(median(seconds) * 1000), figure(peak / 1e6)])

        growth = sizes[1] / sizes[0]
        time = median_of([large / small / growth for small, large in turns])
        measures += [
            Measure.of(f"{shape}: time per byte, large / small", time, at_most=LINEAR),
            Measure(f"{shape}: memory per byte, large / small", peaks[1] / max(peaks[0], 1) / growth, at_most=LINEAR),
        ]
    return Findings(measures, [Table("Generated modules", ["Shape", "Size, MB", "Compile, ms", "Memory, MB"], rows)])
