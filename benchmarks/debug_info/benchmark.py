"""What 50 MB of DWARF adds to a profile, and to a call. The driver runs this.

The module is one generated C file, compiled once and linked many times. As in Rust, nearly all of its code is inlined,
several calls deep. Its method runs every unit, so a profile has to read them all.
"""

import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

QUICK = "--quick" in sys.argv
MEGABYTES = 2 if QUICK else 50
FOLDER = Path("build/debug_info")
FUNCTIONS = 10 if QUICK else 40
DEPTH = 6

MAIN = """
__attribute__((import_module("ic0"), import_name("msg_reply"))) void reply(void);
void __wasm_call_ctors(void);
volatile unsigned state = 1;
__attribute__((export_name("canister_query run"))) void run(void) {
  __wasm_call_ctors();
  reply();
}
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def unit_source() -> str:
    inline = "static inline __attribute__((always_inline)) unsigned"
    lines = ["extern volatile unsigned state;"]
    for function in range(FUNCTIONS):
        lines += [f"{inline} step_{function}_0(unsigned a, unsigned b) {{", "  return a * state + b;", "}"]
        for level in range(1, DEPTH + 1):
            lines += [
                f"{inline} step_{function}_{level}(unsigned a, unsigned b) {{",
                f"  const unsigned first = step_{function}_{level - 1}(a, b);",
                f"  return step_{function}_{level - 1}(first, a);",
                "}",
            ]
        lines += [
            f"__attribute__((noinline)) static void work_{function}(void) {{",
            f"  state = step_{function}_{DEPTH}(state, {function});",
            "}",
        ]
    calls = [f"  work_{function}();" for function in range(FUNCTIONS)]
    return "\n".join([*lines, "__attribute__((constructor)) static void all(void) {", *calls, "}\n"])


def compiled(name: str, source: str) -> str:
    (FOLDER / f"{name}.c").write_text(source)
    subprocess.run(["clang-16", "--target=wasm32", "-O2", "-g", "-c", f"{name}.c"], cwd=FOLDER, check=True)
    return f"{name}.o"


def linked(name: str, *arguments: str) -> Path:
    subprocess.run(["wasm-ld-16", "--no-entry", *arguments, "-o", name], cwd=FOLDER, check=True)
    return FOLDER / name


def build_modules() -> tuple[Path, Path, Path]:
    """The module with DWARF, without it, and with as many bytes in sections that mean nothing to tally."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    main, unit = compiled("main", MAIN), compiled("unit", unit_source())

    def link_with(units: int) -> int:
        full = linked("full.wasm", main, *[unit] * units)
        return full.stat().st_size - linked("bare.wasm", "--strip-debug", main, *[unit] * units).stat().st_size

    # The linker merges the units' strings, so the first unit adds more than the others.
    per_unit = link_with(2) - link_with(1)
    link_with(math.ceil(MEGABYTES * 1e6 / per_unit))
    full, inert = FOLDER / "full.wasm", FOLDER / "inert.wasm"
    inert.write_bytes(full.read_bytes().replace(b".debug_", b".inert_"))
    return full, FOLDER / "bare.wasm", inert


def cost_of(*arguments: str | Path) -> Cost:
    peak = FOLDER / "peak.txt"
    start = time.perf_counter()
    command: list[str | Path] = ["time", "--format=%M", f"--output={peak}", "build/tally", *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return Cost(time.perf_counter() - start, int(peak.read_text()) * 1024 / 1e6)


def check(full: Path, bare: Path) -> None:
    def json_of(command: str, module: Path) -> Any:
        return json.loads(subprocess.check_output(["build/tally", command, str(module), "run", "--json"]))

    total = json_of("call", bare)["instructions"]
    lines = json_of("profile", full)["lines"]
    if sum(line["self"] for line in lines) != total:
        sys.exit("error: the lines do not sum to the count without DWARF")
    if sum(line["self"] for line in lines if str(line["file"]).endswith("unit.c")) < total / 4:
        sys.exit("error: too little of the profile has lines")


def main() -> None:
    full, bare, inert = build_modules()
    check(full, bare)
    turns = range(1 if QUICK else 7)

    def added(title: str, pairs: list[tuple[Cost, Cost]], seconds: float | None, megabytes: float | None) -> None:
        # A difference can be negative, and so has no geometric mean.
        for resource, index, unit, limit in (("time", 0, "s", seconds), ("memory", 1, "MB", megabytes)):
            value = statistics.median(ours[index] - theirs[index] for ours, theirs in pairs)
            measure = f"{title}: {resource} that {MEGABYTES} MB of DWARF adds"
            print(json.dumps({"measure": measure, "value": value, "unit": unit, "at_most": limit}))

    coverage = ("--profile", FOLDER / "run.lcov")
    ways = {"Profile": ("profile", ()), "Coverage": ("call", coverage), "Both at once": ("profile", coverage)}
    for title, (command, flags) in ways.items():
        pairs = [(cost_of(command, full, "run", *flags), cost_of(command, bare, "run")) for _ in turns]
        added(title, pairs, seconds=2, megabytes=500)

    calls = [[cost_of("call", module, "run") for module in (full, bare, inert)] for _ in range(3 * len(turns))]
    added("Call", [(ours, theirs) for ours, theirs, _ in calls], seconds=None, megabytes=None)
    ratios = [ours.seconds / theirs.seconds for ours, _, theirs in calls]
    measure = "Call: with DWARF / with other sections of that size"
    print(json.dumps({"measure": measure, "turns": [ratios], "at_most": 1.05}))


if __name__ == "__main__":
    main()
