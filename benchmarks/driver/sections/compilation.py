"""How fast tally compiles beside Liftoff, and whether time and memory grow in step with the code."""

import json
from collections.abc import Callable

from ..engines import LIFTOFF, LIFTOFF_FLAGS, V8_PEER
from ..process import TALLY, WORKLOADS, assemble, json_of, output_of, peak_bytes_of
from ..report import Findings, Measure, Table, figure
from ..timing import Plan
from ..workloads import build_canister

# A quadratic compiler would show ten here. Caches account for a little above one.
LINEAR = 1.5
LOCALS = "(param i32) (result i64) (local" + " i32" * 100 + ")"


def _throughput(plan: Plan) -> list[Measure]:
    azle = build_canister("quickjs")
    ours, theirs = [], []
    for _ in range(plan.repeats(21)):
        report = json_of(TALLY, "inspect", azle, "--json")
        megabytes = report["code_section_bytes"] / 1e6
        ours.append(megabytes / report["compile_s"])
        if LIFTOFF.is_installed():
            request = json.dumps({"module": str(azle)})
            answer = output_of("node", *LIFTOFF_FLAGS, "--single-threaded", V8_PEER, stdin=request)
            theirs.append(megabytes / json.loads(answer)["compile_s"])
    liftoff = max(theirs, default=None)
    return [
        Measure(f"tally on Azle's {megabytes:.1f} MB of code", max(ours), "MB/s"),
        Measure("Liftoff on the same", liftoff, "MB/s"),
        Measure("Compile throughput / Liftoff's", max(ours) / liftoff if liftoff else None, at_least=1.2),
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


def _one_function(pieces: int) -> str:
    return f"(func {LOCALS} {''.join(map(_piece, range(pieces)))} i64.const 0)"


def _many_functions(pieces: int) -> str:
    return _one_function(20) * (pieces // 20)


def _cost_of(plan: Plan, functions: str) -> tuple[int, float, int]:
    """The size of a module of these functions, the seconds to compile it, and the peak memory of doing so."""
    module = assemble(f'(module (memory 1) (func (export "nothing")) {functions})', WORKLOADS / "generated.wasm")
    command = (TALLY, "invoke", module, "nothing", "--json")
    seconds = min(json_of(*command)["compile_s"] for _ in range(plan.repeats(5)))
    return module.stat().st_size, seconds, peak_bytes_of(*command)


def compilation(plan: Plan) -> Findings:
    measures, rows = _throughput(plan), []
    _, _, idle_bytes = _cost_of(plan, "")
    shapes: dict[str, Callable[[int], str]] = {"One function": _one_function, "Many functions": _many_functions}
    for shape, generate in shapes.items():
        per_byte = []
        for pieces in (15_000, 150_000):
            size, seconds, peak = _cost_of(plan, generate(pieces))
            per_byte.append((seconds / size, (peak - idle_bytes) / size))
            rows.append([shape, figure(size / 1e6), figure(seconds * 1000), figure((peak - idle_bytes) / 1e6)])
        for resource, small, large in zip(("time", "memory"), *per_byte, strict=True):
            measures.append(Measure(f"{shape}: {resource} per byte, large / small", large / small, at_most=LINEAR))
    return Findings(measures, [Table("Generated modules", ["Shape", "Size, MB", "Compile, ms", "Memory, MB"], rows)])
